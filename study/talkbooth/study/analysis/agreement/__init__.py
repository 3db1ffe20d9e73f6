"""How far a judge can be trusted: against people, against itself in the other order, and arena against rubric."""
