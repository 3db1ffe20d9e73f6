"""What a person touches: windows, sound devices and the command line. Internal."""
