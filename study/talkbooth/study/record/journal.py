"""A journal: one writer's events as JSON Lines, each synced before anything relies on it."""

import codecs
import contextlib
import json
import os
import re
import uuid
import zlib
from collections.abc import Iterator, Set
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import filelock
from pydantic import ValidationError

from talkbooth.resources.drives import writing_to
from talkbooth.study.base.errors import StudyError, TooNewError
from talkbooth.study.record import durable
from talkbooth.study.record.events import FACTS, Fact

FORMAT = 1
# Every format starts a line with its number and ends it with the checksum, so a newer one is never taken for damage.
_SEALED = re.compile(rb'(\{"format":(\d+),.*),"crc":"([0-9a-f]{8})"\}\r?')
_ENVELOPE = re.compile(
    rb'\{"format":\d+,"id":"[^"]*","writer":"[^"]*","seq":(\d+),"time":"[^"]*","type":"(\w+)"'
)


def too_new(path: Path) -> TooNewError:
    return TooNewError(f"{path} was written by a newer Talkbooth. Update Talkbooth to open it.")


@dataclass(frozen=True)
class Lines:
    """The whole events in some bytes of a journal, still as JSON."""

    lines: list[bytes]
    damage: list[str]
    size: int
    """How many of the bytes were settled. What follows is a line that was cut off while being written."""
    count: int
    seq: int


def split_lines(data: bytes, path: Path, *, count: int = 0, seq: int = 0) -> Lines:
    """Check each line. `count` and `seq` are the lines and the last sequence number before these bytes."""
    *whole, tail = data.split(b"\n")
    lines: list[bytes] = []
    damage: list[str] = []
    after_damage = False
    for index, raw in enumerate([*whole, tail]):
        # An editor may have saved the file with a byte order mark.
        line = raw.removeprefix(codecs.BOM_UTF8)
        match = _SEALED.fullmatch(line)
        intact = match is not None and zlib.crc32(match[1]) == int(match[3], 16)
        if index == len(whole) and not intact:
            return Lines(lines, damage, len(data) - len(tail), count, seq)
        count += bool(line)
        if not line.strip():
            continue
        envelope = _ENVELOPE.match(line)
        if match is None or not intact:
            damage.append(f"{path}, line {count}, is damaged and was left out.")
        # An event that this release does not know could change what the others mean.
        elif int(match[2]) > FORMAT or envelope is None or envelope[2].decode() not in FACTS:
            raise too_new(path)
        elif int(envelope[1]) <= seq:
            damage.append(f"{path}, line {count}, repeats an earlier event and was left out.")
        else:
            if int(envelope[1]) != seq + 1 and not after_damage:
                damage.append(f"{path} lacks events before line {count}.")
            seq = int(envelope[1])
            lines.append(line)
        after_damage = not intact
    return Lines(lines, damage, len(data), count, seq)


@dataclass(frozen=True)
class Event:
    id: str
    seq: int
    time: datetime
    fact: Fact


def parse(line: bytes, path: Path) -> Event:
    envelope = json.loads(line)
    try:
        fact = FACTS[envelope["type"]].model_validate(envelope["data"])
    except ValidationError as error:
        raise too_new(path) from error
    return Event(envelope["id"], envelope["seq"], datetime.fromisoformat(envelope["time"]), fact)


def read_events(path: Path, kinds: Set[type[Fact]] | None = None) -> list[Event]:
    """The intact events, or only those of some kinds. Safe while another process writes."""
    lines = split_lines(path.read_bytes(), path).lines
    if kinds is not None:
        # Within a text, the quotes of such a mark would be escaped.
        marks = [f'"type":"{kind.TYPE}","data":'.encode() for kind in kinds]
        lines = [line for line in lines if any(mark in line[:300] for mark in marks)]
    return [parse(line, path) for line in lines]


def lock_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


@contextlib.contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    try:
        with filelock.FileLock(lock_file(path), timeout=0, thread_local=False):
            yield
    except filelock.Timeout:
        message = f"The session in {path.parent} is open in another Talkbooth. Close that one first."
        raise StudyError(message) from None


class Journal:
    """The one writer of a journal, from opening until `close`."""

    def __init__(self, path: Path, writer: str) -> None:
        self.path = path
        self.writer = writer
        durable.make_folder(path.parent)
        with contextlib.ExitStack() as stack:
            stack.enter_context(sole_writer(path))
            self._file = stack.enter_context(path.open("a+b", buffering=0))
            durable.sync_folder(path.parent)
            self._file.seek(0)
            data = self._file.read()
            found = split_lines(data, path)
            self.events = [parse(line, path) for line in found.lines]
            self.damage = found.damage
            # A damaged line used up a number too.
            self.seq = max(found.seq, found.count)
            self._size = found.size
            self._lead = b"\n" if data[: found.size][-1:] not in (b"", b"\n") else b""
            self._untidy = found.size != len(data)
            self._resources = stack.pop_all()

    def append(self, fact: Fact) -> Event:
        """Returns once the event is durable. After an `OSError` it was not recorded, and can be tried again."""
        event = Event(uuid.uuid4().hex, self.seq + 1, datetime.now(UTC), fact)
        envelope = {
            "format": FORMAT,
            "id": event.id,
            "writer": self.writer,
            "seq": event.seq,
            "time": event.time.isoformat(timespec="microseconds"),
            "type": fact.TYPE,
            "data": fact.model_dump(),
        }
        text = json.dumps(envelope, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        body = text[:-1].encode(errors="replace")
        line = self._lead + body + b',"crc":"%08x"}\n' % zlib.crc32(body)
        try:
            with writing_to(self.path):
                self._tidy()
                self._untidy = True
                rest = memoryview(line)
                while rest:
                    rest = rest[self._file.write(rest) :]
                durable.sync_file(self._file.fileno())
        except OSError:
            with contextlib.suppress(OSError):
                self._tidy()
            raise
        self._size, self._lead, self._untidy, self.seq = self._size + len(line), b"", False, event.seq
        return event

    def close(self) -> None:
        self._resources.close()

    def _tidy(self) -> None:
        if self._untidy:
            os.ftruncate(self._file.fileno(), self._size)
            self._untidy = False
