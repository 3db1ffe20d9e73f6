"""What the stored benchmark scores come to. `talkbooth benchmark run --json` prints these fields: add, never rename."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, TypeVar

import duckdb

from talkbooth.ranking.estimates import wilson
from talkbooth.ranking.metrics import Baseline, error_rate, label_baselines, macro_f1
from talkbooth.study.base.names import label_key
from talkbooth.study.design.settings import TaskKind

K = TypeVar("K", bound=Hashable)

METRICS: dict[TaskKind, tuple[str, str | None]] = {
    "transcription": ("word error rate", None),
    "classification": ("accuracy", "macro-F1"),
    "question_answering": ("match", "token F1"),
    "open": ("criteria met", None),
    "published": ("mean score", None),
}
GROUPS = {"speaker_state": "Speaker state", "speaker_identity": "Speaker identity", "content": "Content"}


@dataclass(frozen=True, kw_only=True)
class SystemScore:
    """`value` is the task's metric over the `items` that have a score, with its 95% interval over items.

    `missing` counts the other items. `wordings` has the value under each prompt. What cannot be told is None.
    `failure_rate` is the share of its replies that failed, and `value_with_failures` counts each of those as wrong.
    `unparsed` replies named no answer, and scored 0.
    """

    name: str
    value: float | None
    low: float | None
    high: float | None
    f1: float | None
    items: int
    missing: int
    wordings: tuple[float, ...]
    failure_rate: float
    value_with_failures: float | None
    unparsed: int


@dataclass(frozen=True, kw_only=True)
class Result:
    """Best first, with failures counted as wrong. `judge` is the model that labelled open answers.

    An imported set has its `source`, and the `departures` of its scoring from the original's.
    """

    name: str
    task: TaskKind
    group: str
    metric: str
    items: int
    synthetic: bool
    sample: bool
    judge: str | None
    systems: tuple[SystemScore, ...]
    baselines: tuple[Baseline, ...]
    source: str | None
    departures: tuple[str, ...]


class _Row(NamedTuple):
    benchmark: str
    system: str
    item: str
    wording: int
    score: float | None
    f1: float
    word_errors: int
    words: int
    prediction: str | None
    reference: str
    judge: str | None
    synthetic: bool
    failed: bool
    unparsed: bool


def results_of(db: duckdb.DuckDBPyConnection, names: Set[str] | None = None) -> list[Result]:
    """The named ones or all, by group. Unnamed, the sample set counts only while there is no other."""
    query = f"""
        SELECT {", ".join(_Row._fields)}
        FROM (SELECT *, reply IS NULL AND error IS NOT NULL AS failed FROM benchmark_scores)
        ORDER BY benchmark, system, item, wording
    """
    rows = _by((_Row(*row) for row in db.execute(query).fetchall()), lambda row: row.benchmark)
    plans = db.execute("SELECT benchmark, plan FROM internal.benchmark_plans ORDER BY benchmark").fetchall()
    found = []
    for name, plan in ((name, json.loads(text)) for name, text in plans if name in rows):
        settings, own, about = plan["settings"], rows[name], plan.get("published") or {}
        task, items = settings["task"], len(plan["cases"]) // (len(settings["prompts"]) or 1)
        words = {row.item: row.words for row in own if row.words}
        systems = [
            _system(x, task, items, theirs, words) for x, theirs in _by(own, lambda row: row.system).items()
        ]
        sign = 1 if task == "transcription" else -1
        found.append(
            Result(
                name=name,
                task=task,
                group=settings["group"],
                metric=METRICS[task][0],
                items=items,
                synthetic=any(row.synthetic for row in own),
                sample=plan["sample"],
                judge=next(filter(None, (row.judge for row in own)), None),
                systems=tuple(
                    sorted(systems, key=lambda x: (x.value is None, sign * (x.value_with_failures or 0)))
                ),
                source=f"{about['title']} ({about['repository']}, revision {about['revision'][:14]})"
                if "title" in about
                else None,
                departures=tuple(about.get("departures", ())),
                baselines=_baselines(
                    task, len(settings["labels"]), list({x.item: x.reference for x in own}.values())
                ),
            )
        )
    chosen = [each for each in found if (each.name in names if names else not each.sample)] or found
    return sorted(chosen, key=lambda each: list(GROUPS).index(each.group))


def cautions(results: Sequence[Result]) -> list[str]:
    said = []
    if any(each.sample for each in results):
        said.append(
            "This is the sample set: a few model-written items in a synthetic voice. It shows that the method "
            "runs, and says little about the systems."
        )
    elif synthetic := [each.name for each in results if each.synthetic]:
        said.append(f"Spoken by a synthetic voice: {', '.join(synthetic)}.")
    if uneven := [each.name for each in results if any(system.missing for system in each.systems)]:
        said.append(
            f"Some items have no score, as they failed, await a judge or were not run: {', '.join(uneven)}. "
            "They are left out of the scores, so systems may stand on different items. The order counts each "
            "failure as wrong."
        )
    for departures in dict.fromkeys(each.departures for each in results if each.departures):
        names = ", ".join(each.name for each in results if each.departures == departures)
        said.append(f"Not the published figure for {names}. {' '.join(departures)}")
    for judge in dict.fromkeys(each.judge for each in results if each.judge):
        rival = any(system.name == judge for each in results for system in each.systems)
        said.append(
            f"Open answers are model-labelled, by {judge}.{' It also graded its own.' if rival else ''}"
        )
    return said


def _by(rows: Iterable[_Row], key: Callable[[_Row], K]) -> dict[K, list[_Row]]:
    found = defaultdict(list)
    for row in rows:
        found[key(row)].append(row)
    return found


def _system(
    name: str, task: TaskKind, total: int, rows: Sequence[_Row], words: Mapping[str, int]
) -> SystemScore:
    """`words` are those of each item's reference, where some system's transcript was marked."""
    scored = [row for row in rows if row.score is not None]
    items, wordings = _by(scored, lambda row: row.item), _by(scored, lambda row: row.wording)
    sizes = (
        (row, words.get(row.item) or len((row.reference or "").split()) or 1) for row in rows if row.failed
    )
    wrong = [row._replace(score=0, word_errors=size, words=size) for row, size in sizes]
    value = low = high = f1 = None
    if scored and task == "transcription":
        value, low, high = error_rate(
            *(
                [fmean(getattr(x, key) for x in own) for own in items.values()]
                for key in ("word_errors", "words")
            )
        )
    elif scored:
        value = _value(task, scored)
        # An item's wordings go together, so each item counts once.
        low, high = wilson(value, len(items))
        if task == "classification":
            f1 = fmean(macro_f1([(x.reference, x.prediction) for x in own]) for own in wordings.values())
        elif task == "question_answering":
            f1 = fmean(fmean(row.f1 for row in own) for own in items.values())
    return SystemScore(
        name=name,
        value=value,
        low=low,
        high=high,
        f1=f1,
        items=len(items),
        missing=total - len(items),
        wordings=tuple(_value(task, wordings[number]) for number in sorted(wordings)),
        failure_rate=len(wrong) / len(rows),
        value_with_failures=_value(task, [*scored, *wrong]) if wrong else value,
        unparsed=sum(row.unparsed for row in rows),
    )


def _value(task: TaskKind, rows: Sequence[_Row]) -> float:
    if task == "transcription":
        return sum(row.word_errors for row in rows) / sum(row.words for row in rows)
    return fmean(fmean(row.score or 0 for row in own) for own in _by(rows, lambda row: row.item).values())


def _baselines(task: TaskKind, labels: int, references: Sequence[str]) -> tuple[Baseline, ...]:
    if task == "classification":
        return label_baselines(labels, references)
    if task == "question_answering":
        answers = Counter(
            key for each in references for key in set(map(label_key, each.split("|"))) if key[0]
        )
        return (Baseline("majority", max(answers.values()) / len(references), None),)
    return ()
