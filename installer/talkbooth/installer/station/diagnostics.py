"""A file that a site can send for help. It is made from a fixed list of facts, none of them about a participant."""

import contextlib
import shutil
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store import home_folder, size_in_words
from talkbooth.installer.known_stations import last_amendment
from talkbooth.study.base.errors import SoundDeviceError
from talkbooth.study.checks.bug_report import computer
from talkbooth.study.lifecycle.station import require_station
from talkbooth.study.record import durable, events, layout, study_log
from talkbooth.study.record.journal import read_events, split_lines

MOST_FAULT_BYTES = 20_000
Section = Callable[[], Iterable[str]]


def record_fault(error: BaseException) -> None:
    """Keeps where it happened. Its message is kept only if it cannot hold an id or anyone's words."""
    said = f": {error}" if isinstance(error, ModelError | SoundDeviceError) else ""
    said = f": {error.strerror}" if isinstance(error, OSError) else said
    frames = (
        f"  {Path(x.filename).name}:{x.lineno} {x.name}" for x in traceback.extract_tb(error.__traceback__)
    )
    text = "\n".join([f"{datetime.now(UTC):%Y-%m-%d %H:%M} {type(error).__name__}{said}", *frames, ""])
    with contextlib.suppress(OSError):
        _faults_file().parent.mkdir(parents=True, exist_ok=True)
        latest = ("\n".join(_faults()) + f"\n{text}")[-MOST_FAULT_BYTES:]
        durable.write_file(_faults_file(), latest.encode(errors="replace"))


def diagnostics(folder: Path | None, sound_devices: Section) -> str:
    """A section that fails says so, and the others are still written."""
    sections: dict[str, Section] = {"Computer": _computer, "Sound devices": sound_devices}
    if folder:
        sections |= {"Station": lambda: _station(folder), "Last check": lambda: _last_check(folder)}
    lines = ["Talkbooth diagnostics", "It holds nothing about participants. It may name models."]
    for title, section in (sections | {"Faults": _faults}).items():
        lines += ["", title, "-" * len(title)]
        try:
            lines += section()
        except Exception as error:
            lines.append(f"Cannot be read: {type(error).__name__}")
    return "\n".join([*lines, ""])


def _faults_file() -> Path:
    return home_folder() / "faults.txt"


def _faults() -> list[str]:
    return _faults_file().read_text("utf-8", "replace").splitlines() if _faults_file().exists() else []


def _computer() -> Iterator[str]:
    yield from computer()
    yield f"clock: {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"


def _station(folder: Path) -> Iterator[str]:
    station = require_station(folder)
    yield f"name: {station.name}, install {station.install} of study {station.study}"
    yield f"amendment: {last_amendment(folder)}"
    yield f"disk: {size_in_words(shutil.disk_usage(folder).free)} free"
    journals = layout.session_journals(folder)
    damage = sum(len(split_lines(path.read_bytes(), path).damage) for path in journals)
    yield f"journals: {len(journals)}, with {damage} damaged lines"
    facts = (event.fact for path in journals for event in read_events(path, {events.Paused, events.Voided}))
    causes = Counter(fact.cause for fact in facts if isinstance(fact, events.Paused | events.Voided))
    yield f"pauses and void attempts, by cause: {dict(causes)}"


def _last_check(folder: Path) -> Iterator[str]:
    for check in study_log.entries(folder, events.Checked)[-1:]:
        yield from (f"{each.level} {each.topic}: {each.text}" for each in check.findings)
