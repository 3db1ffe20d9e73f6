"""The window of a field station."""
