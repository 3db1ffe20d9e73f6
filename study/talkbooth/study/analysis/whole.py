"""Every analysis of a study, from one reading of its record."""

from pathlib import Path

from talkbooth.study.analysis import diagnostics
from talkbooth.study.analysis.findings import Analysis
from talkbooth.study.analysis.study_votes import read_study
from talkbooth.study.analysis.votes import Votes


def analyse_study(folder: Path, *, rehearsal: bool = False, bootstrap: int = 0, seed: int = 0) -> Analysis:
    """Analyse the real votes, which is logged once as unblinding, or else the simulated ones."""
    votes = read_study(folder, rehearsal=rehearsal, by=None)
    checks = diagnostics.sensitivity(votes)
    return Analysis(
        simulated=votes.simulated,
        ranking=diagnostics.with_changes(votes.rank(bootstrap=bootstrap, seed=seed), checks),
        elo=diagnostics.elo_ratings(votes),
        controlled=diagnostics.controlled(votes),
        transitivity=diagnostics.cycles(votes),
        splits=tuple(diagnostics.split(votes, by) for by in telling_labels(votes)),
        attention=votes.attention,
        sensitivity=checks,
        left_out=votes.left_out,
        troubles=votes.troubles,
    )


def telling_labels(votes: Votes) -> list[str]:
    """The labels that divide the votes into more than one part, and not into too many."""
    return [
        name
        for name, labels in votes.labels.items()
        if 1 < len({value for values in set(labels) for value in values or ("",)}) <= diagnostics.MOST_PARTS
    ]
