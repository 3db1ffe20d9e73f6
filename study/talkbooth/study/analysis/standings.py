"""The findings of a study or a vote file. The windows, the terminal and the report all show these."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from talkbooth.study.analysis import diagnostics
from talkbooth.study.analysis.failures import failure_caution
from talkbooth.study.analysis.findings import Standings, WeighedRanking
from talkbooth.study.analysis.study_votes import read_study
from talkbooth.study.analysis.votes import Votes


def standings_of(votes: Votes, *, by: Sequence[str] = (), bootstrap: int = 0, seed: int = 0) -> Standings:
    """`by` are the labels to split the ratings by."""
    ranking, checks = votes.rank(bootstrap=bootstrap, seed=seed), diagnostics.sensitivity(votes)
    ratings = votes.rated.score(by) if votes.rated else None
    found = [
        *failure_caution(ranking.failures, "scores"),
        *(check.summary for check in checks if check.order_changed or check.findings_changed),
    ]
    # For a file, which may have hundreds of models, this test is made only on request.
    if votes.losses is not None and len(ranking.models) > 2:
        test = diagnostics.cycles(votes)
        found += [test.verdict] if any(cycle.significant for cycle in test.cycles) else []
    notes = [each for each in votes.warnings if each not in votes.cautions]
    cautions = [*found, *(each for each in ranking.warnings if each not in notes)]
    return Standings(
        ranking=dataclasses.replace(ranking, warnings=(*cautions, *notes)),
        ratings=ratings,
        compares=votes.compares,
        cautions=tuple(cautions),
        sensitivity=checks,
    )


def standings(folder: Path, *, rehearsal: bool = False) -> Standings:
    """Of the real votes and ratings, which is logged as unblinding, or else the simulated ones. They never mix."""
    return standings_of(read_study(folder, rehearsal=rehearsal, measures=False))


def rank_study(folder: Path, *, rehearsal: bool = False) -> WeighedRanking:
    return standings(folder, rehearsal=rehearsal).ranking
