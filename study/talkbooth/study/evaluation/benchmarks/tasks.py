"""A benchmark read from its item set: every question that will be put, with its right answer."""

import dataclasses
import functools
import random
import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from talkbooth.inference.systems.shared_settings import digest
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import label_key, listed
from talkbooth.study.base.tables import Row, Table, normalise
from talkbooth.study.design import item_table
from talkbooth.study.design import items as tables
from talkbooth.study.design.dialogues import Item, read_items
from talkbooth.study.design.settings import Benchmark, TaskKind
from talkbooth.study.evaluation.benchmarks.cases import BenchmarkCase, Task
from talkbooth.study.evaluation.benchmarks.published_task import published_task

_USUAL_COLUMNS: Mapping[TaskKind, tuple[str, ...]] = {
    "classification": ("label", "class", "intent", "emotion", "accent"),
    "question_answering": ("answer", "answers", "reference", "expected"),
}
_INSTRUCTION = ("instruction", "prompt")
_OF_ITEMS = {*item_table.ID, *item_table.TURN, *item_table.AUDIO, *item_table.QUESTION_TEXT, *item_table.TAGS}
_OF_DIALOGUES = {"speaker", "cues", "cue", "ambient", "snr", "snr_db", "dimension", "scenario", "capability"}
_WORDINGS: Mapping[TaskKind, tuple[str, ...]] = {
    "transcription": ("Write down exactly the words of that recording, and nothing else.",),
    "classification": (
        "What is the {subject} in that? Answer with one of: {labels}.",
        "Classify that by its {subject}. The choices are {labels}. Give only your choice.",
        "Options: {labels}. Which of these is the {subject} in what was just said?",
    ),
}
MOST_LABELS = 200
# Part of each case's key, so raising it puts every case to the systems again.
_KEY_FORMAT = 1


def samples(voice: str) -> list[Task]:
    """The small synthetic set that comes with Talkbooth."""
    folder = Path(str(files("talkbooth.resources").joinpath("benchmarks")))
    listing = tomllib.loads((folder / "samples.toml").read_text(encoding="utf-8"))
    specs = (Benchmark.model_validate(each | {"voices": [voice]}) for each in listing["benchmarks"])
    return [read_task(folder, spec, sample=True) for spec in specs]


def read_tasks(folder: Path, specs: Sequence[Benchmark]) -> list[Task]:
    """Raises one `StudyError` for all that is wrong with any of them."""
    tasks, problems, replies_in = [], [], functools.cache(tables.read_replies)
    for spec in specs:
        try:
            replies = {each.name: replies_in(tables.find_file(folder, each.folder)) for each in spec.systems}
            tasks.append(dataclasses.replace(read_task(folder, spec), replies=replies))
        except StudyError as error:
            problems.append(str(error))
    names = [task.name.casefold() for task in tasks]
    if twice := dict.fromkeys(name for name in names if names.count(name) > 1):
        problems.append(f"Two benchmarks are named {listed(twice)}. Give each its own `name`.")
    if problems:
        raise StudyError("\n".join(problems))
    return tasks


def kind_of(folder: Path, answers: str | None) -> TaskKind:
    """The task that an item set's columns call for. Raises `StudyError` where they could mean several."""
    table = tables.whole_table(folder)
    if {"scorer", "expected"} <= set(table.columns):
        return "published"
    if answers:
        return (
            "question_answering"
            if normalise(answers) in _USUAL_COLUMNS["question_answering"]
            else "classification"
        )
    others, has_text = _other_columns(table), not set(item_table.QUESTION_TEXT).isdisjoint(table.columns)
    kinds = [kind for kind, usual in _USUAL_COLUMNS.items() if not set(usual).isdisjoint(others)]
    if len(kinds) == 1:
        return kinds[0]
    if len(others) == 1 and not has_text:
        return "classification"
    if not others and "criteria" in table.columns:
        return "open"
    if not others and has_text and not set(item_table.AUDIO).isdisjoint(table.columns):
        return "transcription"
    raise StudyError(
        f"The columns of {table.path} do not tell its task: {listed(table.headers)}. Give --task "
        "transcription, classification, question_answering or open, and --answers COLUMN if it has right answers."
    )


def read_task(base: Path, spec: Benchmark, *, sample: bool = False) -> Task:
    folder = tables.find_file(base, spec.items)
    if spec.task == "published":
        return published_task(folder, spec, read_items(folder))
    items, table = read_items(folder), tables.whole_table(folder)
    name, column = spec.name or folder.resolve().name, _answer_column(table, spec)
    rows: dict[str, list[Row]] = {item: [] for item in items}
    for row in table:
        rows[tables.key_of(row)[0]].append(row)
    references = {item: _last(rows[item], (column,)) if column else None for item in items}
    if spec.task == "transcription" and not column:
        references = {x.id: " ".join(line.text or "" for line in x.turns[0].lines) for x in items.values()}
    labels = _labels(table, spec, references) if spec.task == "classification" else {}
    tables.refuse(
        [
            f"{rows[item.id][-1].where}: {fault}"
            for item in items.values()
            if (
                fault := _two_answers(rows[item.id], spec, column)
                or _fault(spec, item, references[item.id], labels, column)
            )
        ]
    )
    subject = (
        table.header(column).replace("_", " ") if column and column not in ("label", "class") else "category"
    )
    spec = spec.model_copy(
        update={
            "name": name,
            "answers": column and table.header(column),
            "labels": tuple(labels.values()),
            "prompts": spec.prompts
            or tuple(each.replace("{subject}", subject) for each in _WORDINGS.get(spec.task, ())),
        }
    )
    cases = []
    for item in items.values():
        reference = references[item.id]
        reference = labels[label_key(reference or "")] if labels else reference
        for wording, prompt in enumerate(spec.prompts or ("",), start=1):
            # Shuffled, so that a liking for the first or last choice favours no label.
            order = random.Random(f"{item.id}/{wording}").sample(spec.labels, len(spec.labels))
            parts = (_last(rows[item.id], _INSTRUCTION), prompt.replace("{labels}", ", ".join(order)))
            instruction = "\n".join(filter(None, parts))
            asked = [name, spec.task, item.id, [turn.sha256 for turn in item.turns], spec.voices, instruction]
            key = digest([*asked, wording, reference, spec.labels, item.criteria, _KEY_FORMAT])[:20]
            cases.append(BenchmarkCase(key, item, wording, instruction, reference))
    return Task(name, spec, tuple(cases), sample)


def _other_columns(table: Table) -> list[str]:
    known = {*_OF_ITEMS, *_OF_DIALOGUES, *_INSTRUCTION, "criteria"}
    return [column for column in table.columns if column not in known and table.header(column)]


def _answer_column(table: Table, spec: Benchmark) -> str | None:
    others = _other_columns(table)
    if spec.answers:
        if normalise(spec.answers) not in table.columns:
            raise StudyError(f"{table.path} has no column {spec.answers!r}. It has {listed(table.headers)}.")
        return normalise(spec.answers)
    if spec.task == "transcription":
        return None
    usual = _USUAL_COLUMNS["question_answering" if spec.task == "open" else spec.task]
    found = [column for column in others if column in usual]
    if spec.task == "open":
        return found[0] if found else None
    if len(found := found or others) != 1:
        raise StudyError(
            f"{table.path}: say with `answers`, or --answers, which column holds the right answers. "
            f"It has {listed(table.headers)}."
        )
    return found[0]


def _last(rows: Sequence[Row], columns: tuple[str, ...]) -> str | None:
    return next(filter(None, (tables.cell(row, columns) for row in reversed(rows))), None)


def _labels(
    table: Table, spec: Benchmark, references: Mapping[str, str | None]
) -> dict[tuple[str, str], str]:
    """Each label by its key, in the first of its spellings."""
    labels: dict[tuple[str, str], str] = {}
    for label in spec.labels or filter(None, references.values()):
        labels.setdefault(label_key(label), " ".join(label.split()))
    if not 2 <= len(labels) <= MOST_LABELS:
        raise StudyError(
            f"{table.path} has {len(labels):,} different labels, and classification takes 2 to {MOST_LABELS}. "
            "List them in `labels`, or choose another task."
        )
    return dict(sorted(labels.items()))


def _two_answers(rows: Sequence[Row], spec: Benchmark, column: str | None) -> str | None:
    """Speakers who each have their own answer to one turn are separate items that share an id."""
    last = max(map(tables.key_of, rows))
    given = [tables.cell(row, (column or "",)) for row in rows if tables.key_of(row) == last]
    if spec.task != "open" and all(given) and len({answer.casefold() for answer in given}) > 1:
        return (
            f"item {last[0]!r} has rows with different answers: {listed(given)}. "
            "Give each its own `item`, or if they are one exchange, keep only the answer that counts."
        )
    return None


def _fault(
    spec: Benchmark,
    item: Item,
    reference: str | None,
    labels: Mapping[tuple[str, str], str],
    column: str | None,
) -> str | None:
    if spec.task == "transcription" and len(item.turns) > 1:
        return f"item {item.id!r} has several turns, and a transcription takes one."
    for turn in item.turns if not spec.voices else ():
        mixed = turn.ambient or any(line.audio for line in turn.lines)
        if turn.lacks_sound and (mixed or spec.task == "transcription"):
            return f"item {item.id!r} has a line with no sound. Add its `audio`, or set `voices`."
    if (
        spec.task != "open"
        and not any(character.isalnum() for character in reference or "")
        and not (labels and reference)
    ):
        return f"item {item.id!r} has no right answer. Fill `{column or 'text'}`, or delete the row."
    if labels and label_key(reference or "") not in labels:
        return f"{reference!r} is not one of the `labels`: {listed(labels.values())}."
    return None
