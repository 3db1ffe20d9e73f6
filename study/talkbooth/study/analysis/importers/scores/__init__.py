"""Where scores and people's judgements come from."""
