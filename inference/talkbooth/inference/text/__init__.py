"""A reply's text, cleaned for the screen and turned into the words that a voice says. No model is involved."""
