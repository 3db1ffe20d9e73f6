"""How well benchmark scores predict votes."""
