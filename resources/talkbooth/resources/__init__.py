"""What every part may use: templates, the model catalogue, the theme, the texts on screen, and the type of errors."""
