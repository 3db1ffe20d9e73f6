"""What happened: events, the journals that hold them, and the database in which they are read."""
