"""The steps of set-up. They run before anything is installed, so they import only the standard library."""
