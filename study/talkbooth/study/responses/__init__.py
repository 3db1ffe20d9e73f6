"""Getting replies from the systems, during a session or ahead of time."""
