"""The simulated population from which a study is sized."""
