"""A study's systems as they run on this machine: planned, loaded and shared."""
