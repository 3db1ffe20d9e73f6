"""How far benchmark scores are from what people prefer. `talkbooth benchmark gap --json` prints a `Gap`."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from talkbooth.ranking.gap.fitting import FEWEST_SYSTEMS, fit_gap
from talkbooth.ranking.gap.results import GapFit
from talkbooth.ranking.scores import Benchmarks
from talkbooth.study.analysis.importers.scores.people import from_votes
from talkbooth.study.analysis.votes import Votes
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import NearMiss


@dataclass(frozen=True)
class Matched:
    name: str
    name_in_votes: str
    score: float


@dataclass(frozen=True, kw_only=True)
class Gap(GapFit):
    """`models` are the systems with both scores and votes, as the scores name them, people's favourite first.

    `warnings` are about where the input came from, and end with the `cautions`.
    """

    simulated: bool
    models: tuple[str, ...]
    matched: tuple[Matched, ...]
    only_in_scores: tuple[str, ...]
    only_in_votes: tuple[str, ...]
    near_misses: tuple[NearMiss, ...]
    warnings: tuple[str, ...]


def measure_gap(
    benchmarks: Benchmarks,
    votes: Votes,
    *,
    maps: Sequence[str] = (),
    components: int | None = None,
    seed: int = 0,
) -> Gap:
    scored = [
        x for x, row in zip(benchmarks.systems, benchmarks.values, strict=True) if not np.isnan(row).all()
    ]
    people = from_votes(votes, scored, maps)
    names = sorted(people.values, key=lambda name: (-people.values[name], name))
    if len(names) < FEWEST_SYSTEMS:
        words = f"This takes {FEWEST_SYSTEMS} systems with both scores and votes, and there are {len(names)}."
        raise StudyError("\n".join([words, *people.warnings]))
    matched = tuple(Matched(name, people.matches.pairs[name], people.values[name]) for name in names)
    fit = fit_gap(
        benchmarks, votes, list(map(astuple, matched)), sided=votes.sided, components=components, seed=seed
    )
    return Gap(
        **vars(fit),
        simulated=votes.simulated,
        models=tuple(names),
        matched=matched,
        only_in_scores=people.matches.only_in_scores,
        only_in_votes=people.matches.only_with_people,
        near_misses=people.matches.near_misses,
        warnings=(*benchmarks.warnings, *people.warnings, *fit.cautions),
    )
