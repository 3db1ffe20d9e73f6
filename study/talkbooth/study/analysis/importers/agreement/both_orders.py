"""A vote file that holds a judge's verdicts, with each pair in both orders."""

import dataclasses
from collections import defaultdict, deque
from pathlib import Path

from talkbooth.ranking.agreement import statistics, verdicts
from talkbooth.ranking.agreement.results import Agreement, Rater
from talkbooth.ranking.pairwise.vote_table import Columns
from talkbooth.study.analysis.importers.votes import ColumnOptions, read_votes
from talkbooth.study.analysis.votes import errors_in
from talkbooth.study.base.errors import StudyError


def read(path: Path, choices: ColumnOptions, *, rehearsal: bool) -> Agreement:
    votes = read_votes(path, choices, rehearsal=rehearsal, measures=True, blanks_are_missing=True)
    if not votes.sided or (votes.count and set(votes.count) != {1}):
        raise StudyError(
            f"{path} does not hold single verdicts with the side that came first, so it can only be ranked."
        )
    warnings, size = list(votes.warnings), len(votes.winner)
    rows = [row for row in range(size) if votes.model_a[row] != votes.model_b[row]]
    if not rows:
        raise StudyError(" ".join([f"{path} has no verdict between two different models.", *warnings]))
    if len(rows) < size:
        warnings.append(f"Rows of a model against itself, left out: {size - len(rows):,}.")
    kept = votes.rows(rows)
    pairs = _paired(kept)
    if alone := len(rows) - 2 * len(pairs):
        warnings.append(
            f"Verdicts whose other order is not in the file: {alone:,}. They count only for the biases."
        )
    if pairs and not (kept.item and any(kept.item)):
        warnings.append(
            "No column says which question it was, so orders were matched as they come. See --item."
        )
    raters = len(set(kept.participant or ()))
    if raters > 1:
        warnings.append(f"The verdicts of {raters:,} raters are taken together.")
    # A pair's two orders go together, also where no column says so.
    within = {row: f"pair {number}" for number, pair in enumerate(pairs) for row in pair}
    known = kept.item if kept.item and len(set(kept.item)) > 1 else [None] * len(rows)
    items = [item or within.get(row) for row, item in enumerate(known)]
    kept = dataclasses.replace(
        kept, participant=kept.participant if raters > 1 else None, item=items, count=None
    )
    lengths = votes.measures.get("length")
    ways = statistics.among((kept.participant, kept.item), [first for first, _ in pairs])
    with errors_in(path):
        judge = Rater(
            name=path.name,
            labelled_by="unknown",
            labels=len(rows),
            missing=sum(each.votes for each in votes.left_out if each.cause == "missing"),
            orders=verdicts.orders([(kept.winner[a], kept.winner[b]) for a, b in pairs], ways),
            bias=verdicts.bias(
                kept, lengths and ([lengths[0][x] for x in rows], [lengths[1][x] for x in rows])
            ),
            scores=kept.ranking().models,
        )
    return Agreement(simulated=votes.simulated, judges=(judge,), warnings=tuple(warnings))


def _paired(votes: Columns) -> list[tuple[int, int]]:
    """Each row with the earliest free one by the same rater, on the same item, with the models swapped."""
    waiting: dict[tuple[str | None, ...], deque[int]] = defaultdict(deque)
    pairs = []
    for row, (a, b) in enumerate(zip(votes.model_a, votes.model_b, strict=True)):
        case = tuple(column[row] for column in (votes.participant, votes.item) if column)
        if others := waiting[*case, b, a]:
            pairs.append((others.popleft(), row))
        else:
            waiting[*case, a, b].append(row)
    return pairs
