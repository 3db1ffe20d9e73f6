"""The sections of a report. To add one, write a function that yields its blocks, and list it here."""

from collections.abc import Callable, Iterable

from talkbooth.study.reporting.document import Block, Figure, Paragraph, ResultTable, Section, is_empty
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.references import references
from talkbooth.study.reporting.report.sections import (
    answers,
    apparatus,
    benchmarks,
    blind,
    dialogues,
    judges,
    methods,
    people,
    ratings,
    replies,
    themes,
    timing,
    votes,
)

SECTIONS: tuple[tuple[str, str, Callable[[ReportData], Iterable[Block]]], ...] = (
    ("scorecard", "Scorecard", benchmarks.side_by_side),
    ("ranking", "Ranking", votes.scores),
    ("pairs", "Head to head", votes.head_to_head),
    ("scales", "Ratings", ratings.scales),
    ("rubric", "Rubric", ratings.rubric),
    ("questionnaires", "Questionnaires", answers.questionnaires),
    ("timing", "Timing and tasks", timing.timing),
    ("dimensions", "By dimension", dialogues.dimensions),
    ("turns", "Turn by turn", dialogues.turns),
    ("biases", "Biases", votes.biases),
    ("robustness", "Robustness", votes.robustness),
    ("judges", "Models as judges", judges.judges),
    ("protocols", "Arena against rubric", judges.protocols),
    ("benchmarks", "Static benchmarks", benchmarks.results),
    ("subset", "A subset of the benchmarks", benchmarks.subset),
    ("gap", "Benchmarks against votes", benchmarks.against_votes),
    ("topics", "What people asked", themes.topics),
    ("codes", "Why people chose", themes.codes),
    ("replies", "Failures, cuts and latency", replies.replies),
    ("participants", "Participant flow", people.flow),
    ("durations", "Durations and corrections", apparatus.durations),
    ("blind", "How well the blind held", blind.blind),
    ("reasons", "Reasons", people.reasons),
    ("closing", "Closing questions", answers.closing),
    ("methods", "Methods", methods.methods),
    ("references", "References", references),
)


def sections_of(data: ReportData) -> list[Section]:
    """A section with nothing to say is left out."""
    sections = (Section(name, title, _arranged(write(data))) for name, title, write in SECTIONS)
    return [section for section in sections if section.blocks]


def _arranged(blocks: Iterable[Block]) -> list[Block]:
    """A figure goes before its table, or else after the section's opening paragraphs."""
    given = [block for block in blocks if not is_empty(block)]
    tables = {block.name: place for place, block in enumerate(given) if isinstance(block, ResultTable)}
    opening = next(
        (at for at, x in enumerate(given) if not isinstance(x, Paragraph) or x.style == "heading"), len(given)
    )
    places = [
        tables.get(x.before or x.name, opening) - 0.5 if isinstance(x, Figure) else at
        for at, x in enumerate(given)
    ]
    return [given[at] for at in sorted(range(len(given)), key=places.__getitem__)]
