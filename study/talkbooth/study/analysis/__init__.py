"""What votes come to, from a study or a file: the ranking, and the checks on it."""

from talkbooth.study.analysis.diagnostics import EFFECT_UNITS, ELO_NOTE
from talkbooth.study.analysis.findings import (
    Analysis,
    Attention,
    LeftOut,
    RankedPart,
    Ratings,
    Sensitivity,
    Split,
    Trouble,
)
from talkbooth.study.analysis.whole import analyse_study

__all__ = [
    "EFFECT_UNITS",
    "ELO_NOTE",
    "Analysis",
    "Attention",
    "LeftOut",
    "RankedPart",
    "Ratings",
    "Sensitivity",
    "Split",
    "Trouble",
    "analyse_study",
]
