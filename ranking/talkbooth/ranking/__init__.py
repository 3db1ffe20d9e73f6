"""Statistics: tables in, typed results out."""
