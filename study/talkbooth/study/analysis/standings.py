"""The findings of a study or a vote file. The windows, the terminal and the report all show these."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from talkbooth.ranking import EloRating, Transitivity
from talkbooth.study.analysis import diagnostics
from talkbooth.study.analysis.failures import failure_caution
from talkbooth.study.analysis.findings import Attention, LeftOut, Split, Standings, Trouble, WeighedRanking
from talkbooth.study.analysis.labels import telling
from talkbooth.study.analysis.reading.counting import read_study
from talkbooth.study.analysis.votes import Votes


@dataclass(frozen=True, kw_only=True)
class Analysis(Standings):
    """Everything about one study's votes and ratings. `controlled` holds position, length and latency equal."""

    votes: Votes
    simulated: bool
    elo: tuple[EloRating, ...]
    controlled: WeighedRanking
    transitivity: Transitivity
    splits: tuple[Split, ...]
    attention: tuple[Attention, ...]
    left_out: tuple[LeftOut, ...]
    troubles: tuple[Trouble, ...]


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
        test = votes.cycles()
        found += [test.verdict] if any(cycle.significant for cycle in test.cycles) else []
    notes = [each for each in votes.warnings if each not in votes.cautions]
    cautions = [*found, *(each for each in ranking.warnings if each not in notes)]
    return Standings(
        ranking=dataclasses.replace(ranking, warnings=(*cautions, *notes)),
        ratings=ratings,
        timing=votes.conversations.timing() if votes.conversations else None,
        compares=votes.compares,
        cautions=tuple(cautions),
        sensitivity=checks,
    )


def standings(folder: Path, *, rehearsal: bool = False) -> Standings:
    """Of the real votes and ratings, which is logged as unblinding, or else the simulated ones. They never mix."""
    return standings_of(read_study(folder, rehearsal=rehearsal, measures=False))


def rank_study(folder: Path, *, rehearsal: bool = False) -> WeighedRanking:
    return standings(folder, rehearsal=rehearsal).ranking


def analysis_of(votes: Votes) -> Analysis:
    by = telling(votes.rated.labels) if votes.rated else ()
    return Analysis(
        **vars(standings_of(votes, by=by)),
        votes=votes,
        simulated=votes.simulated,
        elo=votes.elo_ratings(),
        controlled=diagnostics.controlled(votes),
        transitivity=votes.cycles(),
        splits=tuple(diagnostics.split(votes, by) for by in telling(votes.all_labels)),
        attention=votes.attention,
        left_out=votes.left_out,
        troubles=votes.troubles,
    )
