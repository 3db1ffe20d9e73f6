"""The study: its file, schedule, sessions and record. Internal."""
