"""Sessions without a person: the real machine and real models, with clips for a microphone."""
