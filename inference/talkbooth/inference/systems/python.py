"""A user's own class as a system. It is imported only in its worker, which can be another Python."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from talkbooth.inference.base.conversation import Conversation, ConversationSetup
from talkbooth.inference.base.errors import ModelError, NoSpeechError, ResponseError
from talkbooth.inference.base.system import Capabilities, Piece, Request
from talkbooth.inference.systems.polling import whenever
from talkbooth.inference.systems.python_conversation import GRACE_S, PythonConversation
from talkbooth.inference.systems.secrets import refuse_secrets, without_secrets
from talkbooth.inference.systems.shared_settings import SharedSettings, digest
from talkbooth.inference.systems.source import (
    ModuleSource,
    checksum_of,
    files_under,
    installed_source,
    source_among,
    source_in,
)
from talkbooth.inference.systems.specs import (
    UNKNOWN_PLACE,
    Name,
    ReplyTimeout,
    SystemParts,
    SystemSpec,
    WordTimeout,
)
from talkbooth.inference.workers import python_host
from talkbooth.inference.workers.conversation_host import ConversationHost
from talkbooth.inference.workers.python_host import PythonHost
from talkbooth.inference.workers.worker import Program, Worker, users_program

# In a conversation no call should wait for a model, and the participant notices one that does.
CONVERSATION_CALL_S = 10.0
FINDING_S = 60
_FIND = (
    "import sys; sys.path[:] = filter(None, sys.path); import importlib.util, json; "
    "x = importlib.util.find_spec(sys.argv[1]); print(); "
    "print(json.dumps(list(x.submodule_search_locations or [x.origin or '']) if x else []))"
)
# In what Python writes of its threads at a crash or a hang.
_NOT_THE_USERS = re.compile(
    r'^(  File ".*(talkbooth.inference.workers|threading\.py|runpy|bundled\.py).*", line \d+ in '
    r"|  Binary file |Extension modules:).*\n?",
    re.MULTILINE,
)
_EMPTY_STACK = re.compile(r"^(.*\(most recent call first\):\n)?(\n|\Z)", re.MULTILINE)
_ONLY_CONVERSES = "Outside a hands-free block, it needs a method: respond(self, request, cancel)"


class PythonSpec(SystemSpec):
    """[Your own class](extending.md) with the `System` interface."""

    title = "Your own Python class"
    described_as = ("system that the investigators programmed", "systems that the investigators programmed")
    incidental = frozenset({"python", "files"})

    kind: Literal["python"]
    object: Name = Field(
        title="Class",
        description="The class, as `module:Class`. The module lies beside study.toml, or is installed.",
    )
    options: dict[str, Any] = Field({}, description="The class's keyword arguments.")
    python: Name | None = Field(
        None,
        title="Another Python, if any",
        description="An interpreter or a virtual environment to run it in. Default: Talkbooth's own.",
    )
    files: tuple[Name, ...] = Field(
        (),
        description="Files or folders that it reads, such as weights. They join its fingerprint and its kits.",
    )
    sends_data: bool = Field(
        True,
        title="It may send questions to another computer",
        description="If false, you vouch that questions stay on this machine, and nobody is asked to let them go.",
    )
    timeout_s: WordTimeout = None
    reply_timeout_s: ReplyTimeout = None

    @field_validator("object")
    @classmethod
    def _names_a_class(cls, name: str) -> str:
        module, _, attribute = name.partition(":")
        parts = [*module.split("."), *attribute.split(".")]
        if module.endswith(".py") or not all(part.isidentifier() for part in parts):
            raise ValueError('should be like "my_module:MySystem", for a class in my_module.py')
        return name

    @field_validator("options")
    @classmethod
    def _can_be_stored(cls, options: dict[str, Any]) -> dict[str, Any]:
        refuse_secrets(options, "`options`", "Have the class read it from an environment variable")
        return options

    def build(self, parts: SystemParts) -> "PythonSystem":
        shared, source = parts.shared, self._source(parts.shared)
        code = {source.root / name: checksum for name, checksum in source.files.items()}
        code |= {path: checksum_of(path) for path in self._files(shared).values()}
        program = users_program(self._interpreter(shared), shared.folder)
        step_s = min(parts.limits.word_s, parts.limits.reply_s)
        return PythonSystem(self, program, code, step_s, must_respond=not shared.only_hands_free)

    def destination(self) -> str | None:
        return UNKNOWN_PLACE if self.sends_data else None

    def identity(self, shared: SharedSettings) -> dict[str, Any]:
        files = {name: checksum_of(path) for name, path in self._files(shared).items()}
        return super().identity(shared) | {"source": digest({**self._source(shared).files, **files})}

    def telling_names(self) -> set[str]:
        return {*super().telling_names(), *self.object.split(":")}

    def carried_files(self, shared: SharedSettings) -> list[Path]:
        folder, source = shared.folder, source_in(shared.folder, self._module)
        code = [folder / name for name in source.files] if source else []
        packages = (each.parent for each in code if each.name == "__init__.py")
        return [*code, *(x for each in packages for x in files_under(each)), *self._files(shared).values()]

    def station_needs(self, shared: SharedSettings) -> list[str]:
        source = source_in(shared.folder, self._module)
        libraries = source.libraries - {"numpy", "talkbooth"} if source else {self._module.partition(".")[0]}
        names, needs = ", ".join(sorted(libraries)), []
        if self.python:
            needs.append(
                f"No kit carries a Python. The station needs {self.python}, with {names or 'NumPy'}."
            )
        elif libraries:
            needs.append(
                f"{self.name!r} imports {names}, which no kit carries unless Talkbooth itself uses it. "
                "Put it beside study.toml, or set `python` to an environment that the station will have."
            )
        carried = [path.resolve() for path in self.carried_files(shared)]
        for key, value in self.options.items():
            path = shared.folder / value if isinstance(value, str) and value else None
            # Unlike Path.exists, this takes a text that is too long to be a name.
            if path and os.path.exists(path) and not any(x.is_relative_to(path.resolve()) for x in carried):  # noqa: PTH110
                needs.append(
                    f"The option {key} of {self.name!r} names {value}, which travels only if in `files`."
                )
        return needs

    @property
    def _module(self) -> str:
        return self.object.partition(":")[0]

    def _source(self, shared: SharedSettings) -> ModuleSource:
        source = source_in(shared.folder.absolute(), self._module) or self._installed(shared)
        if source is None:
            raise ModelError(
                f"The system {self.name!r} is in the module {self._module}, but there is no "
                f"{self._module.replace('.', '/')}.py beside study.toml, "
                f"and it is not installed for {self.python or 'Talkbooth'}."
            )
        return source

    def _installed(self, shared: SharedSettings) -> ModuleSource | None:
        python = self._interpreter(shared)
        if python is None:
            return installed_source(self._module)
        if not shared.runs_plug_ins:
            raise ModelError(f"The source of {self.name!r} is looked for only when systems are started.")
        command = [python, "-c", _FIND, self._module.partition(".")[0]]
        environment = users_program(python, shared.folder).environment
        try:
            run = subprocess.run(command, env=environment, capture_output=True, timeout=FINDING_S, check=True)
            return source_among(json.loads(run.stdout.splitlines()[-1]), self._module)
        except (OSError, subprocess.SubprocessError, ValueError, IndexError) as error:
            raise ModelError(
                f"The `python` of {self.name!r}, {self.python}, does not run as a Python."
            ) from error

    def _interpreter(self, shared: SharedSettings) -> str | None:
        if self.python is None:
            return None
        # Links are not followed, since a virtual environment's python is a link that leads out of it.
        path = shared.folder.absolute() / Path(self.python.replace("\\", "/")).expanduser()
        for each in (
            path,
            path / "bin/python",
            path / "Scripts/python.exe",
            path / "python.exe",
            self.python,
        ):
            if found := shutil.which(each):
                return str(Path(found).absolute())
        raise ModelError(f"The system {self.name!r} is to run under {self.python}, and no Python is there.")

    def _files(self, shared: SharedSettings) -> dict[str, Path]:
        found: dict[str, Path] = {}
        for name in self.files:
            path = shared.folder.absolute() / name.replace("\\", "/")
            if shared.folder.resolve().is_relative_to(path.resolve()):
                raise ModelError(f"`files` of {self.name!r} names {name}, which holds the whole study.")
            if not (files := files_under(path)):
                raise ModelError(f"`files` of {self.name!r} names {name}, which is missing or empty.")
            found |= {(Path(name) / each.relative_to(path)).as_posix(): each for each in files}
        return found


class PythonSystem:
    """The app's end. `files` are the checksums that went into the fingerprint, and no other version is run."""

    def __init__(
        self, spec: PythonSpec, program: Program, files: dict[Path, str], step_s: float, *, must_respond: bool
    ) -> None:
        self._spec, self._program, self._files, self._step_s = spec, program, files, step_s
        self._worker: Worker[ConversationHost] | None = None
        self._capabilities: Capabilities | None = None
        self._busy, self._changing = threading.Lock(), threading.Lock()
        self._cancel = threading.Event()
        self._loaded = self._closed = self._responds = False
        self._must_respond = must_respond
        self.takes_turns = False
        """Whether the class has `connect`, once it has been started."""

    @property
    def capabilities(self) -> Capabilities:
        if self._capabilities is None:
            self.warm_up()
        assert self._capabilities
        return self._capabilities

    @property
    def warmed_up(self) -> bool:
        """Not while it works on a reply that nobody wants, which may yet end in a restart."""
        abandoned = self._busy.locked() and self._cancel.is_set()
        return self._loaded and self._worker is not None and self._worker.alive and not abandoned

    def warm_up(self) -> Sequence[Piece]:
        with self._busy:
            self._cancel = threading.Event()
            try:
                if not self.warmed_up:
                    self._start()
            except (ResponseError, OSError) as error:
                cause = error if isinstance(error, ResponseError) else ResponseError(str(error))
                raise ModelError.of([cause], f"The system {self._spec.name!r} cannot start.") from error
        return ()

    def close(self) -> None:
        with self._changing:
            self._closed = True
            if self._worker:
                self._worker.close()

    def respond(self, request: Request, cancel: threading.Event) -> Generator[Piece, None, None]:
        with self._borrowed(cancel) as worker:
            if not self._responds:
                raise ResponseError(_ONLY_CONVERSES)
            worker.call(PythonHost.begin, request)
            try:
                with whenever(cancel.is_set, lambda: worker.notify(python_host.cancel)):
                    while not cancel.is_set() and (piece := worker.call(PythonHost.step)) is not None:
                        if isinstance(piece, NoSpeechError):
                            raise piece
                        yield piece
            finally:
                with contextlib.suppress(ResponseError):
                    worker.call(PythonHost.end)

    def connect(self, setup: ConversationSetup) -> Conversation:
        if self._busy.locked() and not self._cancel.is_set():
            raise ResponseError(f"{self._spec.object} is still in another conversation.")
        over, call_s = threading.Event(), self._spec.timeout_s or CONVERSATION_CALL_S
        return PythonConversation(
            lambda: self._borrowed(over), setup, over, connect_s=self._step_s, call_s=call_s
        )

    @contextlib.contextmanager
    def _borrowed(self, cancel: threading.Event) -> Iterator[Worker[ConversationHost]]:
        with self._busy, self._readable_errors():
            worker, self._cancel = self._worker, cancel
            if worker is None or not self._loaded:
                raise ResponseError(f"{self._spec.object} is not loaded.")
            worker.set_timeout(self._step_s + GRACE_S)
            yield worker

    def _start(self) -> None:
        for path, checksum in self._files.items():
            if checksum_of(path) != checksum:
                raise ResponseError(
                    f"{path.name} has changed since Talkbooth read the study. Start it again."
                )
        with self._changing:
            if self._closed:
                raise ResponseError("It was unloaded.")
            if self._worker:
                self._worker.close()
            self._loaded = False
            worker = self._worker = Worker[ConversationHost](
                self._spec.object, self._step_s + GRACE_S, self._program
            )
        files = {str(path): checksum for path, checksum in self._files.items()}
        with self._readable_errors():
            worker.load(ConversationHost, self._spec.object, self._spec.options, files, self._step_s)
            declared = worker.call(PythonHost.declared)
            self._responds = worker.call(PythonHost.has_method, "respond")
            # A class that neither hears nor speaks may have a `connect` for some other purpose.
            speaks = declared.audio_in and declared.audio_out
            self.takes_turns = speaks and worker.call(PythonHost.has_method, "connect")
        if not (self._responds or self.takes_turns):
            raise ResponseError(
                "To take turns by itself, its capabilities need audio_in=True and audio_out=True."
            )
        if self._must_respond and not self._responds:
            raise ResponseError(_ONLY_CONVERSES)
        self._capabilities, self._loaded = declared, True

    @contextlib.contextmanager
    def _readable_errors(self) -> Iterator[None]:
        """They go into the record, where no key belongs, and the study's own folder only adds length."""
        try:
            yield
        except ResponseError as error:
            folder = f"{self._program.folder}{os.sep}"
            # The stack of a crash or a hang has it in ASCII.
            escaped = folder.encode("ascii", "backslashreplace").decode()
            text = without_secrets(str(error)).replace(folder, "").replace(escaped, "")
            text = _EMPTY_STACK.sub("", _NOT_THE_USERS.sub("", f"{text}\n")).strip()
            raise ResponseError(text, error.cause) from None
