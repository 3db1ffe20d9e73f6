"""Bradley-Terry scores from counts: P(i beats j) = expit(score_i - score_j), a tie being half a win."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, log_expit

from talkbooth.ranking.arrays import Flags, Floats
from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.pairwise.model.design import Design
from talkbooth.ranking.pairwise.vote_counts import VoteCounts

_MAX_STEPS = 1000
_LONGEST_STEP = 4.0
_TOLERANCE = 1e-10
# Log-odds that a fit with controls reaches only on its way to infinity.
_RUNAWAY = 25.0


@dataclass(frozen=True)
class Fit:
    """Scores that sum to zero and then any effects, and which of them no finite maximum fixes."""

    parameters: Floats
    provisional: Flags


class _RunawayError(Exception):
    """The likelihood rises without end."""


def fit(tally: VoteCounts) -> Fit:
    """Fit one connected group, with its controls if it has any."""
    plain = _fit_scores(tally.pooled)
    if not tally.controls:
        return plain
    design = Design.of(tally)
    provisional = np.ones(design.size, bool)
    if plain.provisional.any():
        provisional[: design.models] = plain.provisional
    else:
        try:
            return Fit(_newton(design, tally.won, tally.lost, limit=_RUNAWAY), ~provisional)
        except (_RunawayError, np.linalg.LinAlgError):
            # The controls, with the scores, foretell some votes without fail.
            pass
    return Fit(_newton(design, tally.won, tally.lost, firth=True), provisional)


def diluted(tally: VoteCounts, share: float) -> Floats:
    """The parameters if every row had this share more votes, evenly split."""
    rows = tally if tally.controls else tally.pooled
    extra = share * rows.votes / 2
    return _newton(Design.of(rows), rows.won + extra, rows.lost + extra)


def distinct_controls(tally: VoteCounts) -> dict[str, Floats]:
    """The controls that say something which the models' names and the earlier controls do not."""
    design = Design.of(tally)
    matrix = design.information(tally.votes)[0]
    kept, chosen = list(range(1, design.models)), {}
    for place, (name, values) in enumerate(tally.controls.items(), design.models):
        explained = matrix[place, kept] @ np.linalg.solve(matrix[np.ix_(kept, kept)], matrix[kept, place])
        if explained < (1 - 1e-8) * matrix[place, place]:
            kept.append(place)
            chosen[name] = values
    return chosen


def _fit_scores(pairs: VoteCounts) -> Fit:
    """The likelihood has a finite maximum only if every model reaches every other by wins or ties.

    Otherwise it still fixes the differences inside each block for which that holds. Those are kept, and
    only the gaps between blocks, which would be infinite, are bias-reduced.
    """
    size, won, lost = len(pairs.names), pairs.won, pairs.lost
    beat = np.zeros((size, size), bool)
    beat[pairs.first, pairs.second] = won > 0
    beat[pairs.second, pairs.first] = lost > 0
    blocks, block = connected_components(csr_array(beat), connection="strong")
    sizes = np.bincount(block)

    scores = np.zeros(size)
    for label in np.flatnonzero(sizes > 1):
        members = np.flatnonzero(block == label)
        part = pairs.among(members)
        scores[members] = _newton(Design.of(part), part.won, part.lost)
    if blocks == 1:
        return Fit(scores, np.zeros(size, bool))

    across = block[pairs.first] != block[pairs.second]
    i, j = pairs.first[across], pairs.second[across]
    between = Design(blocks, block[i], block[j])
    scores += _newton(between, won[across], lost[across], scores[i] - scores[j], firth=True)[block]
    largest = sizes == sizes.max()
    provisional = ~largest[block] if largest.sum() == 1 else np.ones(size, bool)
    return Fit(scores - scores.mean(), provisional)


def _newton(
    design: Design,
    won: Floats,
    lost: Floats,
    offset: Floats | float = 0.0,
    *,
    firth: bool = False,
    limit: float = np.inf,
) -> Floats:
    """Maximise the likelihood, or with `firth` the likelihood times the Jeffreys prior."""
    parameters = np.zeros(design.size)
    for _ in range(_MAX_STEPS):
        gap = design.log_odds(parameters) + offset
        if np.abs(gap).max() > limit:
            raise _RunawayError
        p, q = expit(gap), expit(-gap)
        up, down = won, lost
        if firth:
            # The prior's gradient is that of extra votes, split evenly, as many as the row's leverage.
            weight = (won + lost) * p * q
            root = design.inverse_root(weight)
            leverage = weight * design.variances(root @ root.T)
            up, down = won + leverage / 2, lost + leverage / 2
        gradient = design.gradients(up * q - down * p)[0]
        root = design.inverse_root((up + down) * p * q)
        step = root @ (root.T @ gradient)
        move = design.log_odds(step)
        # Rounding in the gradient grows with the counts, so the step is also judged in standard errors.
        if np.abs(move).max() < _TOLERANCE or step @ gradient < _TOLERANCE**2:
            return np.asarray(parameters + step)
        parameters += step * _step_length(gap, move, up, down)
    raise RankingError("The fit did not converge. Check the counts for values that are far too large.")


def _step_length(gap: Floats, move: Floats, won: Floats, lost: Floats) -> float:
    """The share of a Newton step to take so that the likelihood rises."""

    def likelihood(at: Floats) -> float:
        return float(won @ log_expit(at) + lost @ log_expit(-at))

    longest = float(np.abs(move).max())
    length = min(1.0, _LONGEST_STEP / longest)
    # Over half a unit the curvature changes by less than a factor of two, so such a step always gains.
    while length * longest > 0.5 and likelihood(gap + length * move) < likelihood(gap):
        length /= 2
    return length
