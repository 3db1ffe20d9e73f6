"""Benchmark replies that were marked under other rules than today's, marked again. The journals stay as they are."""

import contextlib
import dataclasses
import json
import re
from pathlib import Path
from typing import Any

import duckdb

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.marking import RULES
from talkbooth.study.base.tables.encoding import decode

# The first rules kept no more of a reply than this.
_CUT_AT = 4000
_OUTDATED = f"""
SELECT id, data FROM internal.events
WHERE type = 'tested' AND (data ->> 'score') IS NOT NULL AND (data ->> 'rules') IS DISTINCT FROM '{RULES}'
"""
_UNMARKED = f"""
SELECT id, data, settings FROM ({_OUTDATED}) e JOIN (
    SELECT unnest(plan ->> '$.cases[*]') AS key, plan -> 'settings' AS settings FROM internal.benchmark_plans
) c ON c.key = (e.data ->> 'key')
WHERE id NOT IN (SELECT id FROM internal.marks)
"""
_INSERT = """
INSERT INTO internal.marks SELECT e.id, ?, e.mark
FROM (SELECT unnest(from_json(?, '[{"id": "VARCHAR", "mark": "JSON"}]')) AS e)
"""


def refresh(db: duckdb.DuckDBPyConnection, folder: Path) -> None:
    """Each is marked once, and kept in `internal.marks`."""
    if not db.execute(f"{_OUTDATED} LIMIT 1").fetchall():
        return
    language = language_of(folder)
    basis = f"{RULES} {language}"
    db.execute("DELETE FROM internal.marks WHERE basis != ?", [basis])
    rows = db.execute(_UNMARKED).fetchall()
    marked = [
        {"id": event, "mark": _marked(json.loads(data), json.loads(settings), language)}
        for event, data, settings in rows
    ]
    if marked:
        db.execute(_INSERT, [basis, json.dumps(marked)])


def _marked(fact: dict[str, Any], settings: dict[str, Any], language: str) -> dict[str, Any]:
    from talkbooth.study.base.marking.marks import mark

    task, reply = settings["task"], fact["reply"]
    if task == "transcription" and "rules" not in fact and len(reply) == _CUT_AT:
        # The words that were taken from it are whole.
        reply = fact["prediction"]
    found = mark(task, reply, fact["reference"], settings["labels"], fact.get("language") or language)
    return dataclasses.asdict(found) if found else {}


def language_of(folder: Path) -> str:
    """The study's. A mistake elsewhere in the study file must not hide it."""
    path = folder / "study.toml"
    with contextlib.suppress(OSError, StudyError), path.open("rb") as file:
        text, _ = decode(path, file.read(10**6))
        if found := re.search(r"""(?m)^\s*["']?language["']?\s*=\s*["']([a-z]{2,3})["']""", text):
            return found[1]
    return "en"
