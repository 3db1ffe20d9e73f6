"""Putting an import's dialogues and recorded replies before participants."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

from talkbooth.study.authoring import drafts
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.benchmark_source import ImportedSet
from talkbooth.study.design.item_table import REPLY_TEXT
from talkbooth.study.design.items import key_of, open_table, whole_table
from talkbooth.study.design.loading import load_study
from talkbooth.study.design.study_file import FILE_NAME, read_text
from talkbooth.study.design.toml_edits import add_entry, set_value
from talkbooth.study.record import durable, study_log
from talkbooth.study.record.events import Amended

TRIALS = 4


def use_in_sessions(folder: Path, benchmarks: Sequence[ImportedSet]) -> list[str]:
    """The study gets a block for each set in place of its own, and each recorded system that answers them all.

    Returns what to tell the user.
    """
    text = read_text(folder)
    document, sets = tomllib.loads(text), [each for each in benchmarks if each.systems]
    if not sets:
        raise StudyError("The set is imported, but it has no recorded replies for participants to judge.")
    if {each.folder for each in sets} <= {block.get("items") for block in document.get("blocks", ())}:
        return []
    if study_log.entries(folder, Amended):
        raise StudyError(
            "The set is imported, but this study has begun, so its trials stay. Use a new study."
        )
    text = set_value(text, ("blocks",), None)
    for each in sets:
        text = add_entry(text, ("blocks",), {"trials": min(TRIALS, each.items), "items": each.folder})
    asked = {key_of(row) for each in sets for row in whole_table(folder / each.folder)}
    taken, lacking = {each["name"].casefold() for each in document.get("systems", ())}, []
    for name, replies in {name: own for each in sets for name, own in each.systems.items()}.items():
        if name.casefold() in taken or asked - set(map(key_of, open_table(folder / replies, REPLY_TEXT))):
            lacking.append(f"{name} stays out of the sessions, since it lacks replies or its name is taken.")
        else:
            text = add_entry(text, ("systems",), {"name": name, "kind": "recorded", "folder": replies})
    load_study(folder, text)
    copy = durable.keep_copy(folder / FILE_NAME)
    drafts.save(folder, text)
    return [
        f"The study's trials are now these dialogues, so check its instructions. Its earlier design is in {copy.name}.",
        *lacking,
    ]
