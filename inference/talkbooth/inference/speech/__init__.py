"""From what a model writes to what a participant reads and hears, the same way for every system."""
