"""Importing published benchmarks as item sets. Each set's layout has a file, and `sets.py` lists them."""
