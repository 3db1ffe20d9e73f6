"""Reading other tools' files: votes, scores and judges' labels."""
