"""The sections of a report. To add one, write a function that yields its blocks, and list it here."""

from collections.abc import Callable, Iterable

from talkbooth.study.publishing.report.document import Block, Section
from talkbooth.study.publishing.report.material import Material
from talkbooth.study.publishing.report.sections import blind, checks, methods, people, replies, standings

SECTIONS: tuple[tuple[str, str, Callable[[Material], Iterable[Block]]], ...] = (
    ("ranking", "Ranking", standings.ranking),
    ("pairs", "Head to head", standings.head_to_head),
    ("biases", "Biases", checks.biases),
    ("robustness", "Robustness", checks.robustness),
    ("replies", "Failures, cuts and latency", replies.replies),
    ("participants", "Participant flow", people.flow),
    ("blind", "How well the blind held", blind.blind),
    ("reasons", "Reasons", people.reasons),
    ("methods", "Methods", methods.methods),
)


def sections_of(material: Material) -> list[Section]:
    """A section with nothing to say is left out."""
    sections = (Section(name, title, list(write(material))) for name, title, write in SECTIONS)
    return [section for section in sections if section.blocks]
