"""The return file. This is a stored format.

It is a plain tar archive sealed with age, so it can be opened without Talkbooth. First comes return.json, with
the size and checksum of every file, then return.hmac, which authenticates that, and then the files in order.
Nothing in it is compressed, and nothing is kept of it before the HMAC has been checked.
"""

import hashlib
import hmac
import itertools
import re
import shutil
import tarfile
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyrage
from pyrage import x25519

from talkbooth.inference.store.disk import BLOCK, blocks
from talkbooth.inference.store.manifest import ManifestPart, StoredFile
from talkbooth.installer.streams import BlockReader, PartWriter, parts_of
from talkbooth.resources.drives import writing_to
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record.documents import parse_document

FORMAT = 1
SUFFIX = ".tbreturn"
HEADER, SIGNATURE = "return.json", "return.hmac"
AGE = b"age-encryption.org/"
# age begins with some 100 bytes for each of our two keys, and would look for their end through the whole file.
LARGEST_AGE_HEADER = 2**16
LARGEST_HEADER = 64 * 2**20
# Far beyond ten minutes of sound, or the journal of a thousand trials.
LARGEST_FILE = 256 * 2**20
WRITER = r"\d{8}-\d{6}-[0-9a-f]{8}"
PATHS = re.compile(
    rf"log/{WRITER}\.jsonl|(sessions/{WRITER}|runs/{WRITER}(-about-{WRITER})?)"
    r"/(conflict-[0-9a-f]{8}/)?(journal\.jsonl|\d+-[\w-]+\.wav)",
    re.ASCII,
)
_END = 2 * tarfile.BLOCKSIZE


class ReturnHeader(ManifestPart):
    format: int = FORMAT
    id: str
    study: str
    station: str
    number: int
    install: str
    sequence: int | None
    """Counts what this install has written. None in a piece of a backup, which is not its whole state."""
    kit: int
    amendment: int
    sessions: tuple[str, ...]
    """All that the station had, which a backup keeps in other files."""
    withdrawn: tuple[str, ...]
    """The sessions that the tombstones in this file name."""
    files: dict[str, StoredFile]

    def without_files(self) -> "ReturnHeader":
        """So that many can be held at once."""
        return self.model_copy(update={"files": {}})


Parser = Generator[int, bytes, ReturnHeader]
"""Yields how many bytes it wants next, and is sent exactly those."""


@dataclass(frozen=True, repr=False)
class Keyring:
    """age identities, and the secrets that a header's station may have."""

    identities: Sequence[str]
    secrets: Callable[[ReturnHeader], Iterable[str]]


class NoKeyError(StudyError):
    """None of the identities opens it."""


class _EnoughError(Exception):
    """Stops age, which would otherwise open the whole file."""


def write_archive(
    path: Path,
    header: ReturnHeader,
    origins: Mapping[str, Path],
    secret: str,
    to: Sequence[str],
    advance: Callable[[int], None],
) -> None:
    """`to` are age recipients. A journal that has grown is cut at the size in the header."""

    def data() -> Iterator[bytes]:
        text = header.model_dump_json().encode()
        yield from _member(HEADER, len(text), [text])
        yield from _member(SIGNATURE, 64, [_sign(secret, text)])
        for name, file in header.files.items():
            yield from _member(name, file.size, blocks(origins[name], advance, file.size))
        yield bytes(_END)

    with PartWriter(path) as file:
        pyrage.encrypt_io(BlockReader(data()), file, [x25519.Recipient.from_str(each) for each in to])


def _member(name: str, size: int, data: Iterable[bytes]) -> Iterator[bytes]:
    member = tarfile.TarInfo(name)
    member.size = size
    yield member.tobuf(tarfile.USTAR_FORMAT)
    yield from data
    yield bytes(-size % tarfile.BLOCKSIZE)


def _sign(secret: str, text: bytes) -> bytes:
    return hmac.new(bytes.fromhex(secret), text, "sha256").hexdigest().encode()


def read_header(path: Path, keyring: Keyring) -> ReturnHeader:
    """Authenticated. The rest of the file is not read."""
    return _feed(path, keyring, _header(path, keyring), None, whole=False)


def read_archive(
    path: Path,
    keyring: Keyring,
    advance: Callable[[int], None] | None = None,
    scratch: Path | None = None,
    take: Callable[[ReturnHeader, str, Path], object] = lambda header, name, place: None,
) -> ReturnHeader:
    """Checks every byte. With `scratch`, each log entry or folder lies there for as long as `take` runs.

    What `take` got is authentic, but the rest of the file may yet turn out to be damaged.
    """

    def parse() -> Parser:
        header = yield from _header(path, keyring)
        for unit, names in itertools.groupby(header.files, _unit_of):
            for name in names:
                yield from _file(path, name, header.files[name], scratch and scratch / name)
            if scratch:
                take(header, unit, scratch / unit)
                shutil.rmtree(scratch)
        if any((yield _END)):
            raise _oversized(path)
        return header

    return _feed(path, keyring, parse(), advance, whole=True)


def _unit_of(name: str) -> str:
    return name if name.startswith("log/") else name.rpartition("/")[0]


def _feed(
    path: Path, keyring: Keyring, parser: Parser, advance: Callable[[int], None] | None, *, whole: bool
) -> ReturnHeader:
    start = next(blocks(path, limit=LARGEST_AGE_HEADER), b"") if path.is_file() else b""
    # The header's last line is followed by a nonce of 16 bytes.
    if not (start.startswith(AGE) and re.search(rb"(?s)\n--- \S+\n.{16}", start)):
        raise StudyError(f"{path} is not a Talkbooth return, or its beginning is damaged.")
    sink = _Sink(parser, _oversized(path) if whole else _EnoughError())
    source = (block for part in parts_of(path) for block in blocks(part, advance))
    try:
        pyrage.decrypt_io(
            BlockReader(source), sink, [x25519.Identity.from_str(x) for x in keyring.identities]
        )
    except _EnoughError:
        pass
    except pyrage.DecryptError:
        # age raises this only for its header, which has no entry for our keys or was altered.
        raise NoKeyError(f"{path} cannot be opened with any key on this computer.") from None
    except OSError as error:
        # age's own complaints come without a number.
        if error.errno is not None:
            raise
        raise _altered(path) from None
    finally:
        source.close()
        parser.close()
    if sink.result is None:
        raise _altered(path)
    return sink.result


class _Sink:
    """Hands what age has opened to a parser, and raises `surplus` if more comes than that wants."""

    def __init__(self, parser: Parser, surplus: Exception) -> None:
        self._parser, self._surplus, self._held = parser, surplus, bytearray()
        self._wanted = next(parser)
        self.result: ReturnHeader | None = None

    def write(self, data: bytes) -> int:
        self._held += data
        while self.result is None and len(self._held) >= self._wanted:
            piece = bytes(self._held[: self._wanted])
            del self._held[: self._wanted]
            try:
                self._wanted = self._parser.send(piece)
            except StopIteration as finished:
                self.result = finished.value
        if self.result is not None and self._held:
            raise self._surplus
        return len(data)

    def flush(self) -> None:
        """Nothing waits here that could be used."""


def _header(path: Path, keyring: Keyring) -> Parser:
    texts = []
    for name in (HEADER, SIGNATURE):
        size = yield from _entry(path, name, LARGEST_HEADER)
        texts.append((yield size + -size % tarfile.BLOCKSIZE)[:size])
    header = parse_document(texts[0], path, ReturnHeader, FORMAT, "Have the station collect again.")
    if not any(hmac.compare_digest(_sign(secret, texts[0]), texts[1]) for secret in keyring.secrets(header)):
        raise StudyError(f"{path} was not written by the station that it names, or was altered since.")
    for name, file in header.files.items():
        if not PATHS.fullmatch(name):
            raise StudyError(f"{path} holds a path that leads outside a study's record: {name[:200]!r}.")
        if not 0 <= file.size <= LARGEST_FILE:
            raise _oversized(path)
    return header


def _entry(path: Path, name: str, largest: int) -> Generator[int, bytes, int]:
    try:
        member = tarfile.TarInfo.frombuf((yield tarfile.BLOCKSIZE), "ascii", "replace")
    except tarfile.HeaderError:
        raise _altered(path) from None
    if member.name != name or member.type != tarfile.REGTYPE:
        raise StudyError(f"{path} holds {member.name!r} where the file {name} should be, so it was altered.")
    if not 0 <= member.size <= largest:
        raise _oversized(path)
    return member.size


def _file(path: Path, name: str, file: StoredFile, target: Path | None) -> Generator[int, bytes, None]:
    left = yield from _entry(path, name, file.size)
    padding, digest = -left % tarfile.BLOCKSIZE, hashlib.sha256()
    if target:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch()
    while left:
        block = yield min(left, BLOCK)
        left -= len(block)
        digest.update(block)
        if target:
            with writing_to(target), target.open("ab") as out:
                out.write(block)
    yield padding
    if digest.hexdigest() != file.sha256:
        raise StudyError(f"{path}: {name} does not match its checksum, so it was altered.")


def _altered(path: Path) -> StudyError:
    return StudyError(
        f"{path} is truncated or altered. Copy it again, with any .part files beside it, "
        "or have the station collect again."
    )


def _oversized(path: Path) -> StudyError:
    return StudyError(f"{path} is oversized: it holds more than it declares, or more than a station writes.")
