"""A user's system within its worker. This runs on Python 3.10 or later, with nothing installed but NumPy."""

import contextlib
import dataclasses
import faulthandler
import hashlib
import importlib
import json
import operator
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from talkbooth.inference.base.errors import NoSpeechError, ResponseError
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.system import (
    Capabilities,
    Cut,
    Forgot,
    Heard,
    Phrase,
    Piece,
    Prompted,
    Request,
    Retracted,
    Text,
    Thought,
    ToolCall,
)
from talkbooth.resources.errors import Cause

LOWEST_RATE, HIGHEST_RATE = 4_000, 768_000
# A vocoder can overshoot a little. Samples past this are on another scale.
LOUDEST = 4.0
MOST_ERROR_CHARACTERS = 8_000

_cancel = threading.Event()
_END = object()


def cancel() -> None:
    _cancel.set()


class PythonHost:
    """`files` are checksums by path. A step that outlasts `step_s` writes where it stands to the worker's log."""

    def __init__(
        self, name: str, options: Mapping[str, Any], files: Mapping[str, str], step_s: float
    ) -> None:
        faulthandler.enable()
        sys.path.insert(0, str(Path.cwd()))
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _FingerprintedFinder(files))
        module, _, attribute = name.partition(":")
        with users_code():
            self.system = operator.attrgetter(attribute)(importlib.import_module(module))(**options)
            self._declared = getattr(self.system, "capabilities", None)
        if not isinstance(self._declared, Capabilities):
            raise ResponseError("It needs an attribute such as: capabilities = Capabilities(live=True)")
        if not any(map(self.has_method, ("respond", "connect"))):
            raise ResponseError("It needs a method: respond(self, request, cancel)")
        self._step_s = step_s
        self._pieces: Iterator[object] | None = None

    def declared(self) -> Capabilities:
        names = (field.name for field in dataclasses.fields(Capabilities))
        return Capabilities(**{name: bool(getattr(self._declared, name)) for name in names})

    def has_method(self, name: str) -> bool:
        return callable(getattr(self.system, name, None))

    def begin(self, request: Request) -> None:
        _cancel.clear()
        self._request, self._pieces = request, None

    def step(self) -> Piece | NoSpeechError | None:
        """None at the reply's end."""
        faulthandler.dump_traceback_later(self._step_s)
        try:
            with users_code():
                if self._pieces is None:
                    self._pieces = iter(self.system.respond(self._request, _cancel))
                piece = next(self._pieces, _END)
        except NoSpeechError as error:
            return NoSpeechError(str(error))
        finally:
            faulthandler.cancel_dump_traceback_later()
        return None if piece is _END else _plain(piece)

    def end(self) -> None:
        _cancel.set()
        with users_code():
            getattr(self._pieces, "close", lambda: None)()


@contextlib.contextmanager
def users_code() -> Iterator[None]:
    try:
        yield
    except NoSpeechError:
        raise
    except BaseException as error:
        shown = traceback.TracebackException.from_exception(error)
        ours = (str(Path(__file__).parent), contextlib.__file__, importlib.__file__, "<frozen importlib")
        shown.stack[:] = [frame for frame in shown.stack if not frame.filename.startswith(ours)]
        text = "".join(shown.format()).strip()[-MOST_ERROR_CHARACTERS:]
        cause = Cause.MEMORY if isinstance(error, MemoryError) else None
        raise ResponseError(f"It raised an exception.\n{plain_text(text)}", cause) from None


def _plain(piece: object) -> Piece:
    """A copy made only of Talkbooth's and Python's own types, so that reading it imports nothing in the app."""
    if isinstance(piece, Phrase):
        return plain_phrase(piece)
    if isinstance(piece, ToolCall):
        echo = json.loads(json.dumps(piece.echo, default=str))
        return ToolCall(plain_text(piece.name), plain_text(piece.arguments), echo=echo)
    if isinstance(piece, Forgot):
        return Forgot(int(piece.exchanges))
    for worded in (Text, Thought, Prompted, Heard):
        if isinstance(piece, worded):
            return worded(plain_text(piece.text))
    for bare in (Cut, Retracted):
        if isinstance(piece, bare):
            return bare()
    raise ResponseError(f"It gave a {type(piece).__name__}. Yield Text(words) or Phrase(words, sound).")


def plain_phrase(phrase: Phrase) -> Phrase:
    sound = None if phrase.sound is None else _sound(phrase.sound)
    return Phrase(plain_text(phrase.text), sound, unfinished=bool(phrase.unfinished))


def plain_text(text: object) -> str:
    if not isinstance(text, str):
        raise ResponseError(f"It gave a {type(text).__name__} as text, which should be a str.")
    # Half of a surrogate pair could be stored in no journal.
    return text.encode(errors="replace").decode()


def _sound(sound: object) -> Sound:
    if not isinstance(sound, Sound):
        raise ResponseError(
            f"It gave a {type(sound).__name__} as sound, which should be Sound(samples, rate)."
        )
    samples = np.atleast_1d(np.squeeze(np.asarray(sound.samples)))
    if samples.ndim != 1 or samples.dtype.kind != "f" or not np.all(np.abs(samples) <= LOUDEST):
        raise ResponseError(
            "Its sound should be one channel of floats between -1 and 1. "
            f"It is {samples.dtype} of shape {samples.shape}, up to {np.abs(samples).max(initial=0)}."
        )
    if not LOWEST_RATE <= sound.rate <= HIGHEST_RATE:
        raise ResponseError(
            f"Its sound's rate should be from {LOWEST_RATE} to {HIGHEST_RATE}, not {sound.rate}."
        )
    return Sound(np.clip(samples, -1, 1), int(sound.rate))


class _FingerprintedFinder:
    """Lets no code in the study's folder run but what the fingerprint covers, even if it is imported by a trick."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = {Path(path).resolve(): checksum for path, checksum in files.items()}
        self._folder = Path.cwd().resolve()
        # An environment can lie within the study's folder.
        places = (Path(each).resolve() for each in (sys.prefix, sys.base_prefix, *sys.path[1:]))
        self._libraries = [each for each in places if not self._folder.is_relative_to(each)]

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.origin is None:
            return None
        file = Path(spec.origin).resolve()
        if file in self._files:
            if file.suffix == ".py":
                spec.loader = _CheckedLoader(name, spec.origin, self._files[file])
        elif file.is_relative_to(self._folder) and not any(map(file.is_relative_to, self._libraries)):
            raise ImportError(
                f"{file.relative_to(self._folder)} is not part of the system's fingerprint. "
                "Import it with a plain `import` statement, or list it in the system's `files`."
            )
        return spec


class _CheckedLoader(SourceFileLoader):
    """It uses no cached bytecode, which can be that of an earlier version."""

    def __init__(self, name: str, path: str, checksum: str) -> None:
        super().__init__(name, path)
        self._checksum = checksum

    def get_code(self, fullname: str | None) -> CodeType:
        source = self.get_data(self.path)
        if hashlib.sha256(source).hexdigest() != self._checksum:
            raise ImportError(f"{self.path} has changed since Talkbooth read the study. Start it again.")
        return compile(source, self.path, "exec", dont_inherit=True)
