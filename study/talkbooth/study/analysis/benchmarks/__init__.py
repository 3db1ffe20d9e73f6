"""Static benchmarks: small subsets that stand in for them, and their gap to what people prefer."""
