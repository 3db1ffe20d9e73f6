"""Every analysis of a study, from one reading of its record."""

from pathlib import Path

from talkbooth.study.analysis import diagnostics
from talkbooth.study.analysis.findings import Analysis
from talkbooth.study.analysis.labels import telling
from talkbooth.study.analysis.standings import standings_of
from talkbooth.study.analysis.study_votes import read_study


def analyse_study(folder: Path, *, rehearsal: bool = False, bootstrap: int = 0, seed: int = 0) -> Analysis:
    """Analyse the real votes and ratings, which is logged once as unblinding, or else the simulated ones."""
    votes = read_study(folder, rehearsal=rehearsal, by=None)
    by = telling(votes.rated.labels) if votes.rated else ()
    return Analysis(
        **vars(standings_of(votes, by=by, bootstrap=bootstrap, seed=seed)),
        votes=votes,
        simulated=votes.simulated,
        elo=diagnostics.elo_ratings(votes),
        controlled=diagnostics.controlled(votes),
        transitivity=diagnostics.cycles(votes),
        splits=tuple(diagnostics.split(votes, by) for by in telling(votes.all_labels)),
        attention=votes.attention,
        left_out=votes.left_out,
        troubles=votes.troubles,
    )
