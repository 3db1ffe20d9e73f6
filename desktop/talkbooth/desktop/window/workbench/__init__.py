"""The investigator's window. Its pages call the same functions as the commands."""
