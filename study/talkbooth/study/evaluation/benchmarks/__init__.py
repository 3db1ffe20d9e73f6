"""Putting a study's systems through static benchmarks."""
