"""What a station needs on its own computer."""
