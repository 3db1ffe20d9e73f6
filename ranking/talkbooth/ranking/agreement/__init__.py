"""How far two raters agree."""
