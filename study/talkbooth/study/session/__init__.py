"""One participant's sitting, as a state machine with no window and no sound device of its own."""
