"""The methods' tables of settings. They hold every key that the sessions recorded, unless it is withheld here."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from talkbooth.study.base.wording import listed
from talkbooth.study.design.blocks import TrialBlock
from talkbooth.study.design.settings import Settings
from talkbooth.study.design.study_file import models_in
from talkbooth.study.reporting.document import ResultTable
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.systems import without_places

WITHHELD = {
    # Paths, addresses and names of devices point to a machine or a person.
    "blocks.items",
    "machine.microphone",
    "machine.site",
    "machine.speakers",
    "systems.files",
    "systems.folder",
    "systems.key_variable",
    "systems.python",
    "systems.url",
    # These are put to the participant, and reach no system.
    "blocks.instructions",
    "blocks.tasks",
    "closing",
    "consent",
    "questionnaires",
    "rubric",
    "scales",
    "screening",
    "session.debrief",
    "session.instructions",
    "tasks",
    "texts",
    # These play no part in a trial, or are stated in another place.
    "benchmarks",
    "consent_outside",
    "format",
    "judges",
    "machine.apparatus",
    "participants",
    "systems.name",
    "title",
}
_AS_WRITTEN = {"prompt", "extra", "self_names"}
SETTINGS_TABLES = ("settings", "system-settings")
_SENT = """
SELECT DISTINCT r.competitor, p.amendment, r.sent::VARCHAR FROM people p JOIN responses r USING (session)
WHERE r.sent::VARCHAR != 'null' ORDER BY ALL
"""

# For each value that a key had, the amendments under which it had it.
Values = dict[str, set[int | None]]


def settings_tables(data: ReportData) -> Iterator[ResultTable]:
    study: dict[str, Values] = defaultdict(lambda: defaultdict(set))
    for amendment, text in data.study.rows("SELECT DISTINCT amendment, settings FROM people ORDER BY ALL"):
        for key, value in _of_the_study(json.loads(text)):
            study[key][value].add(amendment)
    yield ResultTable(
        SETTINGS_TABLES[0],
        "The study's settings",
        "As the sessions recorded them, under their names in the study file.",
        "ll",
        ("Setting", "Value"),
        [(key, _over_time(values)) for key, values in study.items()],
    )

    systems: dict[str, dict[str, Values]] = defaultdict(lambda: defaultdict(lambda: defaultdict(set)))
    for period in data.periods:
        for name, described in period.setup.systems.items():
            for key, value in _stated("systems", described.get("settings", {})):
                systems[key][period.labels[name]][value].add(period.amendment)
    for system, amendment, text in data.study.rows(_SENT):
        fields = {key: value for key, value in json.loads(text).items() if key not in ("model", "stream")}
        # Each reply has a seed of its own.
        fields |= {key: "one for each reply" for key in fields if key.endswith("seed")}
        systems["sent to its server"][system][_written(fields)].add(amendment)
    rows = []
    for key, by_system in systems.items():
        holders = defaultdict(list)
        for system, values in by_system.items():
            holders[_over_time(values)].append(system)
        rows += [
            ("" if row else key, "All" if len(names) == len(data.systems) else listed(names), value)
            for row, (value, names) in enumerate(holders.items())
        ]
    yield ResultTable(
        SETTINGS_TABLES[1],
        "The systems' settings",
        "What a system does not set is the study's, or else its engine's or server's default.",
        "lll",
        ("Setting", "System", "Value"),
        rows,
    )


def _of_the_study(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if name == "blocks":
            for number, block in enumerate(value, 1):
                keys = _unrecorded(TrialBlock) | block if block.get("hands_free") else block
                yield from ((f"blocks[{number}].{key}", each) for key, each in _stated(name, keys))
        elif name == "systems" or name in WITHHELD:
            continue
        elif isinstance(value, dict):
            keys = _unrecorded(*models_in(Settings.model_fields[name].annotation)) | value
            yield from ((f"{name}.{key}", each) for key, each in _stated(name, keys))
        else:
            yield name, _written(value)


def _unrecorded(*models: type[BaseModel]) -> dict[str, Any]:
    """The record leaves these out where they have their defaults."""
    return {key: x.default for model in models for key, x in model.model_fields.items() if x.exclude_if}


def _stated(table: str, keys: Mapping[str, Any]) -> Iterable[tuple[str, str]]:
    return (
        (key, _written(value if table != "systems" or key in _AS_WRITTEN else without_places(value)))
        for key, value in keys.items()
        if f"{table}.{key}" not in WITHHELD
    )


def _written(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_written, value)) or "none"
    if isinstance(value, str):
        return value or "empty"
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)


def _over_time(values: Values) -> str:
    def when(amendments: set[int | None]) -> str:
        names = [
            f"amendment {x}" if x else "as frozen" for x in sorted(x for x in amendments if x is not None)
        ]
        return f" ({listed(names)})" if names and len(values) > 1 else ""

    return "; ".join(value + when(amendments) for value, amendments in values.items())
