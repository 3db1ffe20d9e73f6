"""The `talkbooth` command."""
