"""The subset file, and the estimates that it gives for new systems."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from talkbooth.ranking.scores import ItemScores, ScoredItem
from talkbooth.ranking.subsets.training import Estimator
from talkbooth.study.analysis.importers.scores.people import Scale
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import listed, pair_up
from talkbooth.study.base.tables.encoding import decode
from talkbooth.study.record.durable import write_file

FORMAT = 1


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ChosenItem(_Record):
    task: str
    item: str
    mean: float
    weight: float


class Predictor(_Record):
    """`weights` are in the order of the subset's items."""

    scale: Scale
    simulated: bool
    systems: int
    base: float
    weights: tuple[float, ...]
    penalty: float
    held_out_r: float | None
    held_out_error: float
    mean_r: float | None


class Subset(_Record):
    """`systems` and `chosen_from` count the rows and columns of the scores that it was made from."""

    format: int = FORMAT
    method: str
    seed: int
    systems: int
    chosen_from: int
    held_out_r: float | None
    held_out_error: float | None
    random_r: float | None
    base: float
    items: Annotated[tuple[ChosenItem, ...], Field(min_length=1)]
    preference: Predictor | None = None

    @model_validator(mode="after")
    def _has_a_weight_for_each_item(self) -> Self:
        if self.preference and len(self.preference.weights) != len(self.items):
            raise ValueError("the preference needs one weight for each item")
        return self


@dataclass(frozen=True)
class SubsetEstimate:
    """`answered` counts the subset's items that the system has. With under half there is no estimate."""

    name: str
    answered: int
    score: float | None
    preference: float | None


def write_subset(path: Path, subset: Subset) -> None:
    write_file(path, subset.model_dump_json(indent=2).encode() + b"\n")


def read_subset(path: Path) -> Subset:
    advice = "Make one with: talkbooth benchmark subset SCORES --size N --out FILE"
    try:
        document = json.loads(decode(path, path.read_bytes())[0])
        if document["format"] > FORMAT:
            raise StudyError(
                f"{path} was made by a newer Talkbooth (format {document['format']}; this one reads up to "
                f"{FORMAT}). Update Talkbooth to use it."
            )
        return Subset.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the file"
        raise StudyError(f"{path} is not a whole subset file ({place}: {fault['msg']}).\n{advice}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise StudyError(f"{path} is not a subset file.\n{advice}") from error


def items_among(subset: Subset, sets: Mapping[str, Collection[str]]) -> set[tuple[str, str]]:
    """The subset's items under the names of these sets, which hold ids. Raises `StudyError` if any is absent."""
    same = _same_tasks(subset, list(sets))
    if absent := [
        f"{x.task}/{x.item}" for x in subset.items if x.item not in sets.get(same.get(x.task, ""), ())
    ]:
        raise StudyError(
            f"The subset has items that the benchmarks lack: {listed(absent)}.\n"
            f"The benchmarks are {listed(sets)}. Give each the name of its task, and use the same ids."
        )
    return {(same[each.task], each.item) for each in subset.items}


def _same_tasks(subset: Subset, others: Sequence[str]) -> dict[str, str]:
    tasks = list(dict.fromkeys(each.task for each in subset.items))
    return {tasks[0]: others[0]} if len(tasks) == len(others) == 1 else pair_up(tasks, others)


def estimate(subset: Subset, scores: ItemScores) -> list[SubsetEstimate]:
    """Each system's full score, and what people would think of it. Other items are not used."""
    same = _same_tasks(subset, scores.tasks)
    places = {item: place for place, item in enumerate(scores.items)}
    columns = np.array([places.get(ScoredItem(same.get(x.task, ""), x.item), -1) for x in subset.items])
    if (columns < 0).all():
        raise StudyError(
            f"The scores have none of the subset's items: {listed(f'{x.task}/{x.item}' for x in subset.items)}.\n"
            f"Their tasks are {listed(scores.tasks)}. Name each table after its task, or add a column `task`."
        )
    # An absent item's place, -1, is this column of gaps.
    values = np.column_stack([scores.values, np.full(len(scores.systems), np.nan)])
    means, weights = np.array([(each.mean, each.weight) for each in subset.items]).T
    chosen, ridge = Estimator(columns, means, weights, subset.base), subset.preference
    found = []
    for name, row, full, deviations in zip(
        scores.systems, values, chosen.estimate(values), chosen.deviations(values), strict=True
    ):
        answered = int(np.count_nonzero(~np.isnan(row[columns])))
        enough = 2 * answered >= len(columns)
        liking = float(ridge.base + deviations @ ridge.weights) if ridge and enough else None
        found.append(SubsetEstimate(name, answered, float(full) if enough else None, liking))
    return found
