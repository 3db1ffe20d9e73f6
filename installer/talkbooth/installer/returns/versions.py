"""Joining two versions of a session, or of a run. The result does not depend on which came first.

Versions agree if no sequence number stands for different events in them, and are then united. They disagree
when a session went on in two places, such as on a laptop and on its replacement. The one that got further then
counts, and each other one is kept whole in a folder within it.
"""

import hashlib
import json
from pathlib import Path

from talkbooth.resources.renaming import rename
from talkbooth.study.record import layout
from talkbooth.study.record.journal import split_lines
from talkbooth.study.record.merge_transaction import MergeTransaction

Lines = dict[int, bytes]


def join(transaction: MergeTransaction, unit: str, incoming: Path) -> bool:
    """Moves from the folder `incoming` whatever the study lacks. Returns whether there was any."""
    current, lines = transaction.current(unit), _lines(incoming)
    known = {version: _lines(version) for version in [current, *conflict_folders(current)]}
    agreeing = [
        version for version, own in known.items() if all(own.get(n, x) == x for n, x in lines.items())
    ]
    sounds = list(incoming.glob("*.wav"))
    if agreeing:
        match = agreeing[0]
        sounds = [sound for sound in sounds if not (match / sound.name).exists()]
        if not sounds and lines.keys() <= known[match].keys():
            return False
        place, before = match.relative_to(current), known[match]
    else:
        place, before = Path(_conflict_name(lines)), {}
    own = transaction.editable(unit)
    (own / place).mkdir(exist_ok=True)
    for sound in sounds:
        rename(sound, own / place / sound.name)
    if not before:
        rename(incoming / layout.JOURNAL, own / place / layout.JOURNAL)
    elif not lines.keys() <= before.keys():
        united = before | lines
        (own / place / layout.JOURNAL).write_bytes(b"".join(united[n] + b"\n" for n in sorted(united)))
    if conflict_folders(own):
        _promote_furthest(own)
    return True


def conflict_folders(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.glob(f"{layout.CONFLICT}*/{layout.JOURNAL}"))


def _lines(folder: Path) -> Lines:
    journal = folder / layout.JOURNAL
    found = split_lines(journal.read_bytes(), journal).lines if journal.exists() else []
    return {json.loads(line)["seq"]: line.rstrip(b"\r") for line in found}


def _conflict_name(lines: Lines) -> str:
    return layout.CONFLICT + hashlib.sha256(lines[max(lines)]).hexdigest()[:8]


def _extent(lines: Lines) -> tuple[int, bool, int, str]:
    """It only grows as a version goes on, which is what makes the order of merging irrelevant."""
    types = [json.loads(line)["type"] for line in lines.values()]
    given = sum(each in ("voted", "rated") for each in types)
    return given, "session_finished" in types, len(types), _conflict_name(lines)


def _promote_furthest(folder: Path) -> None:
    _move(folder, folder / _conflict_name(_lines(folder)))
    versions = {}
    for version in conflict_folders(folder):
        lines = _lines(version)
        versions[rename(version, folder / _conflict_name(lines))] = _extent(lines)
    winner = max(versions, key=versions.__getitem__)
    _move(winner, folder)
    winner.rmdir()


def _move(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for path in [source / layout.JOURNAL, *source.glob("*.wav")]:
        rename(path, target / path.name)
