"""A return: a station's sessions, sealed, on their way home or into a backup."""
