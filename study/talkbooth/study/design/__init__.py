"""What a study is before anyone speaks: its file, its items and its schedule."""
