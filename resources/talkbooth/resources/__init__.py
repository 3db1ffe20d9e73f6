"""Data only: study templates, the model catalogue, the theme and the texts on screen."""
