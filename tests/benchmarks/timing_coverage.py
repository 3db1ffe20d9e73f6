"""How often the intervals for timing hold the truth, in simulated studies.

    python tests/benchmarks/timing_coverage.py [RUNS]

Each event comes from a latent normal model, so the true median and the true share are known exactly.
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from talkbooth.ranking.timing.estimates import estimate


@dataclass(frozen=True)
class Design:
    """`events` are the fewest and the most of one person. `spread` is between people, where an event's own is 1.

    Without a `share` the events are times, whose true median is 1 and which run out at `limit`.
    """

    people: int
    events: tuple[int, int]
    spread: float
    share: float | None = None
    limit: float = np.inf


DESIGNS = [
    *(
        Design(people, events, spread, share)
        for share in (None, 0.5, 0.1)
        for people, events in (
            (3, (5, 40)),
            (5, (5, 40)),
            (10, (1, 1)),
            (10, (5, 40)),
            (30, (1, 4)),
            (30, (5, 40)),
        )
        for spread in (0.3, 1.0)
    ),
    Design(20, (1, 3), 1.0, limit=2.5),
]


def coverage(design: Design, runs: int, seed: int = 0) -> float:
    """Among the studies that got an interval."""
    random, held = np.random.default_rng(seed), []
    for _ in range(runs):
        who = np.repeat(
            np.arange(design.people), random.integers(*design.events, design.people, endpoint=True)
        )
        latent = random.normal(0, design.spread, design.people)[who] + random.normal(size=len(who))
        latent /= np.hypot(1, design.spread)
        times = np.where(np.exp(latent) < design.limit, np.exp(latent), np.inf)
        values = times if design.share is None else latent < ndtri(design.share)
        found = estimate("", values.tolist(), who.tolist(), median=design.share is None)
        if found.low is not None:
            held.append(found.low <= (design.share or 1) <= (np.inf if found.high is None else found.high))
    return float(np.mean(held))


if __name__ == "__main__":
    for each in DESIGNS:
        print(f"{coverage(each, int(sys.argv[1]) if sys.argv[1:] else 1000):6.1%}  {each}")
