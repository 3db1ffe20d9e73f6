"""Every analysis of a study, from one reading of its record."""

from pathlib import Path

from talkbooth.study.analysis import diagnostics
from talkbooth.study.analysis.findings import Analysis
from talkbooth.study.analysis.labels import telling
from talkbooth.study.analysis.study_votes import read_study


def analyse_study(folder: Path, *, rehearsal: bool = False, bootstrap: int = 0, seed: int = 0) -> Analysis:
    """Analyse the real votes and ratings, which is logged once as unblinding, or else the simulated ones."""
    votes = read_study(folder, rehearsal=rehearsal, by=None)
    checks = diagnostics.sensitivity(votes)
    ranking = votes.rank(bootstrap=bootstrap, seed=seed)
    return Analysis(
        votes=votes,
        simulated=votes.simulated,
        compares=votes.compares,
        ratings=votes.rated.score(telling(votes.rated.labels)) if votes.rated else None,
        cautions=votes.cautions + ranking.warnings[len(votes.warnings) :],
        ranking=diagnostics.with_changes(ranking, checks),
        elo=diagnostics.elo_ratings(votes),
        controlled=diagnostics.controlled(votes),
        transitivity=diagnostics.cycles(votes),
        splits=tuple(diagnostics.split(votes, by) for by in telling(votes.labels)),
        attention=votes.attention,
        sensitivity=checks,
        left_out=votes.left_out,
        troubles=votes.troubles,
    )
