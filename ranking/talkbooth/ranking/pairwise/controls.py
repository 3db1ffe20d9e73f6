"""A ranking with position, length and latency held equal."""

import math
import operator
from collections.abc import Mapping

from talkbooth.ranking.pairwise.results import Ranking
from talkbooth.ranking.pairwise.vote_table import Columns, Sides


def held_equal(votes: Columns, measures: Mapping[str, Sides], *, sided: bool) -> tuple[Ranking, list[str]]:
    """With warnings of what is not known well enough. `sided` is whether model A is the one that came first."""
    size, warnings = len(votes.winner), []
    sided = sided and votes.has_both_orders
    gaps: dict[str, list[float]] = {"position": [1.0] * size} if sided else {}
    if size and not sided:
        warnings.append("No pair is known to have come in both orders, so position is not controlled for.")
    for name, gap in (("length", _doublings), ("latency", operator.sub)):
        sides = zip(*measures.get(name, ((), ())), strict=True)
        found = [math.nan if a is None or b is None else gap(a, b) for a, b in sides]
        if known := sum(not math.isnan(value) for value in found):
            if 2 * known > size:
                gaps[name] = found
                continue
            warnings.append(
                f"The {name} is known for only {known:,} of {size:,} rows, so it is not controlled for."
            )
        elif size:
            warnings.append(f"The votes do not give each response's {name}, so it is not controlled for.")
    whole = [row for row in range(size) if not any(math.isnan(values[row]) for values in gaps.values())]
    if len(whole) < size:
        warnings.append(
            f"Left out here, as a length or latency is missing: {size - len(whole):,} of {size:,} rows."
        )
    controls = {name: [values[row] for row in whole] for name, values in gaps.items()}
    return votes.rows(whole).ranking(controls=controls), warnings


def _doublings(a: float, b: float) -> float:
    # An empty reply counts as one unit long, so that its ratio exists.
    return math.log2((a or 1) / (b or 1))
