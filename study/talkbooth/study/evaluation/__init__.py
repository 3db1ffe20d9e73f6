"""Work that models do on their own: judging stored trials, and answering benchmarks."""
