"""The timing of hands-free conversations: the events in each, and what they come to for a system."""
