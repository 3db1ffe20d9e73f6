"""Looking through a study's results and trials, with the systems' names coded until unblinding."""
