"""The sections of a report. To add one, write a function that yields its blocks, and list it here."""

from collections.abc import Callable, Iterable

from talkbooth.study.reporting.document import Block, Section
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.sections import (
    benchmarks,
    blind,
    checks,
    dialogues,
    gap,
    judges,
    methods,
    people,
    ratings,
    replies,
    standings,
    themes,
)

SECTIONS: tuple[tuple[str, str, Callable[[ReportData], Iterable[Block]]], ...] = (
    ("ranking", "Ranking", standings.ranking),
    ("pairs", "Head to head", standings.head_to_head),
    ("scales", "Ratings", ratings.scales),
    ("rubric", "Rubric", ratings.rubric),
    ("dimensions", "By dimension", dialogues.dimensions),
    ("turns", "Turn by turn", dialogues.turns),
    ("biases", "Biases", checks.biases),
    ("robustness", "Robustness", checks.robustness),
    ("judges", "Models as judges", judges.judges),
    ("protocols", "Arena against rubric", judges.protocols),
    ("benchmarks", "Static benchmarks", benchmarks.results),
    ("subset", "A subset of the benchmarks", benchmarks.subset),
    ("gap", "Benchmarks against votes", gap.gap),
    ("topics", "What people asked", themes.topics),
    ("codes", "Why people chose", themes.codes),
    ("replies", "Failures, cuts and latency", replies.replies),
    ("participants", "Participant flow", people.flow),
    ("blind", "How well the blind held", blind.blind),
    ("reasons", "Reasons", people.reasons),
    ("methods", "Methods", methods.methods),
)


def sections_of(data: ReportData) -> list[Section]:
    """A section with nothing to say is left out."""
    sections = (Section(name, title, list(write(data))) for name, title, write in SECTIONS)
    return [section for section in sections if section.blocks]
