"""The commands that make something of a study's record: reports, exports, topics and codes."""
