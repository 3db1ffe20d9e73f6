"""The steps of a session. Each shows one screen and records what happens on it."""
