"""What every part may use: templates, the model catalogue, the theme, the texts on screen, errors and progress."""
