"""The microphone and the speakers, through PortAudio."""
