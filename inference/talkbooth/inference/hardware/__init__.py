"""Where models run and whether they fit."""
