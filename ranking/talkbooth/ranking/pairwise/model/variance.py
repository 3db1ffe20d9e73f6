"""Standard errors and degrees of freedom for one group's parameters and their differences."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from talkbooth.ranking.arrays import Floats
from talkbooth.ranking.pairwise.model.fit import Fit, diluted
from talkbooth.ranking.pairwise.model.sandwich import Linearised, contrasts, cr1, cr2
from talkbooth.ranking.pairwise.vote_counts import VoteCounts, crossed, how_many

# A clustered error is never taken to be less than this share of the error for independent votes.
FLOOR = 2 / 3
# An interval holds the estimate that this many more participants with no preference would give.
_UNDECIDED = 2


@dataclass(frozen=True)
class Errors:
    """One value per contrast: each parameter, then each difference in the order of `np.triu_indices`.

    `least` is the floor under `se`, and `cr1` the plain sandwich by participant.
    """

    se: Floats
    df: Floats
    least: Floats
    cr1: Floats | None


def errors(tally: VoteCounts, fitted: Fit) -> Errors:
    """CR2 errors over the tally's clusters. With none, the Fisher information takes votes as independent."""
    model = Linearised.at(tally, fitted.parameters)
    fisher = contrasts(model.covariance)
    # Unanimous votes have no spread to measure, so a provisional fit is never given credit for having little.
    least = np.sqrt(fisher) * (1.0 if fitted.provisional.any() else FLOOR)
    people = tally.participant
    plain = cr1(model, people) if people is not None and how_many(people) > 1 else None
    plain_se = None if plain is None else np.sqrt(np.maximum(plain, 0))
    ways = list(tally.clusters.values())
    if not ways:
        return Errors(np.sqrt(fisher), np.full(len(fisher), np.inf), least, plain_se)

    variances, freedoms = zip(
        *(cr2(model, way, plain if way is people else None) for way in ways), strict=True
    )
    variance, df = np.max(variances, axis=0), np.min(freedoms, axis=0)
    if len(ways) == 2:
        # Cameron, Gelbach and Miller: votes that share both a participant and an item are in both sums.
        variance = np.maximum(variance, variances[0] + variances[1] - cr1(model, crossed(*ways)))
    # Where votes are lopsided, a small panel often has none of the few people who disagree, and then the gap
    # is too large and its spread too small. The 95% interval is made to reach the estimate with them in it.
    shift = diluted(tally, _UNDECIDED / min(map(how_many, ways))) - fitted.parameters
    least = np.maximum(least, np.sqrt(np.abs(contrasts(np.outer(shift, shift)))) / stdtrit(df, 0.975))
    return Errors(np.maximum(np.sqrt(np.maximum(variance, 0)), least), df, least, plain_se)
