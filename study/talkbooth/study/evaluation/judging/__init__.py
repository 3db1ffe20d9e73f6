"""Models as judges of stored trials, and as drafters of criteria. All that they say is model-labelled."""
