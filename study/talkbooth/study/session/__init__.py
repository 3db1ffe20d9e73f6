"""One participant's session, as a state machine with no window and no sound device of its own."""
