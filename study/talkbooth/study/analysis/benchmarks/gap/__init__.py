"""How far static benchmarks are from what people prefer."""
