"""What one rater's verdicts on pairs show, whether people or a model gave them."""

import math
from collections import Counter
from collections.abc import Sequence

from talkbooth.ranking import ModelScore
from talkbooth.ranking.agreement.results import Bias, Orders
from talkbooth.ranking.agreement.statistics import Ways, among, share
from talkbooth.ranking.pairwise.vote_table import Columns, Sides, largest_group

_SWAPPED = {"model_a": "model_b", "model_b": "model_a"}


def plain(winner: str) -> str:
    """A judge has no "both bad", which counts as a tie everywhere."""
    return winner if winner in _SWAPPED else "tie"


def settled(forward: str, backward: str) -> str:
    """The verdict on a pair as it stood in `forward`. A win that does not survive the swap is a tie."""
    return forward if _SWAPPED.get(backward) == forward else "tie"


def orders(both: Sequence[tuple[str, str]], ways: Ways) -> Orders | None:
    """From each pair's verdict in one order and in the other."""
    kinds = [tuple(sorted(map(plain, verdicts))) for verdicts in both]
    consistent = share([kind in (("model_a", "model_b"), ("tie", "tie")) for kind in kinds], ways)
    counts = Counter(kinds)
    if consistent is None:
        return None
    return Orders(
        pairs=len(both),
        first_both_times=counts["model_a", "model_a"],
        second_both_times=counts["model_b", "model_b"],
        same_both_times=counts["model_a", "model_b"],
        tie_both_times=counts["tie", "tie"],
        tie_once=counts["model_a", "tie"] + counts["model_b", "tie"],
        consistent=consistent,
    )


def bias(votes: Columns, lengths: Sides | None) -> Bias | None:
    """Position and length are fitted together with the systems' scores, as for any ranking."""
    size, ways = len(votes.winner), (votes.participant, votes.item)
    if not size:
        return None
    gaps = [math.log2(a / b) if a and b else None for a, b in zip(*lengths or ((), ()), strict=True)]
    measured = [row for row, gap in enumerate(gaps) if gap is not None]
    rows = measured if 2 * len(measured) > size else list(range(size))
    controls = {"length": [gaps[row] or 0.0 for row in rows]} if rows is measured else {}
    sided = votes.has_both_orders
    controls = ({"position": [1.0] * len(rows)} if sided else {}) | controls
    decided = [row for row, winner in enumerate(votes.winner) if winner in _SWAPPED]
    uneven = [row for row in decided if gaps and gaps[row]]
    longer = [((gaps[row] or 0) > 0) == (votes.winner[row] == "model_a") for row in uneven]
    return Bias(
        first=share([votes.winner[row] == "model_a" for row in decided], among(ways, decided))
        if sided
        else None,
        longer=share(longer, among(ways, uneven)),
        effects=votes.rows(rows).ranking(controls=controls).effects if controls else (),
    )


def comparable(scores: Sequence[ModelScore]) -> dict[str, float]:
    return {each.name: each.score for each in largest_group(scores)}
