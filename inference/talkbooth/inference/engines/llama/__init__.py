"""llama.cpp through its C interface, which alone lets systems share weights and lets a model hear."""
