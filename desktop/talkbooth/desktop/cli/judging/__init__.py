"""`talkbooth judge`, `criteria` and `agreement`: models as judges, and how far to trust them."""
