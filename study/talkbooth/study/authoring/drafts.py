"""A study file as it is being written: what is wrong with it, and saving it."""

from dataclasses import dataclass
from pathlib import Path

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store import Store
from talkbooth.resources.errors import Problem
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.wording import capital
from talkbooth.study.design.loading import load_study
from talkbooth.study.design.study import Study
from talkbooth.study.design.study_file import FILE_NAME
from talkbooth.study.design.toml_text import Fault, Key
from talkbooth.study.lifecycle import protocol
from talkbooth.study.record import durable


@dataclass(frozen=True)
class DraftProblem:
    text: str
    line: int | None = None
    key: Key = ()


@dataclass(frozen=True)
class Assessment:
    """`changes` are those since the study was frozen, and None if that cannot be told without its models."""

    study: Study | None
    problems: tuple[DraftProblem, ...]
    amendment: int | None = None
    changes: tuple[str, ...] | None = ()
    renewed: int = 0
    """How many systems the changes would rank apart from their votes so far."""


def assess(folder: Path, text: str, store: Store) -> Assessment:
    try:
        study = load_study(folder, text)
    except StudyError as error:
        return Assessment(None, tuple(map(_for_editor, error.problems)))
    frozen = protocol.in_force(study)
    if frozen is None:
        return Assessment(study, ())
    try:
        old, new = frozen.setup, protocol.setup_from(study, store)
    except ModelError:
        return Assessment(study, (), frozen.number, None)
    return Assessment(study, (), frozen.number, tuple(protocol.changes(old, new)), protocol.renewed(old, new))


def save(folder: Path, text: str) -> None:
    """Even with faults in it, so that no work is lost."""
    durable.write_file(folder / FILE_NAME, text.encode(errors="replace"))


def _for_editor(problem: Problem) -> DraftProblem:
    if not isinstance(problem, Fault):
        return DraftProblem(problem.in_words())
    return DraftProblem(capital(problem.reason.strip()), problem.line, problem.key)
