"""Models and the systems made of them."""
