"""The moderator's PIN, kept on disk from the start of a session until they leave it with that PIN.

A crash, a power cut or "Forgot the PIN" leaves the lock behind, so reopening the app gives nothing to whoever is
at the keyboard. It guards the app's windows. It does not guard the files, which the account can read anyway.
"""

import contextlib
import hashlib
import math
import os
import secrets
import time
from pathlib import Path

from pydantic import BaseModel, ValidationError

from talkbooth.inference.store import home_folder
from talkbooth.resources.renaming import delete
from talkbooth.study.record import durable

FREE_TRIES = 5
FIRST_WAIT_S, LONGEST_WAIT_S = 30, 300
ROUNDS = 100_000


class _State(BaseModel):
    salt: str = ""
    digest: str = ""
    """No PIN has an empty one, so a damaged file stays locked."""
    wrong: int = 0
    tried_at: float = 0.0


class Lock:
    def __init__(self, path: Path, state: _State) -> None:
        self._path, self._state = path, state

    @property
    def wait_s(self) -> int:
        """How long until another PIN is looked at."""
        if (over := self._state.wrong - FREE_TRIES) < 0:
            return 0
        wait, since = min(FIRST_WAIT_S * 2**over, LONGEST_WAIT_S), time.time() - self._state.tried_at
        # A clock that was set back must not lock the moderator out until it catches up.
        return math.ceil(wait - since) if 0 <= since < wait else 0

    def opens_with(self, pin: str) -> bool:
        if self.wait_s:
            return False
        state = self._state
        right = secrets.compare_digest(_digest(pin, state.salt).encode(), state.digest.encode())
        # The right PIN alone waits for no disk, which may be what the moderator has come about.
        if state.wrong or not right:
            state.wrong, state.tried_at = 0 if right else state.wrong + 1, time.time()
            self.keep()
        return right

    def keep(self) -> None:
        # A full disk must not shut the moderator out of the console that says so.
        with contextlib.suppress(OSError):
            self.write()

    def release(self) -> None:
        delete(self._path)

    def write(self) -> None:
        durable.make_folder(self._path.parent)
        durable.write_file(self._path, self._state.model_dump_json().encode())


def lock_with(pin: str, study: Path) -> Lock:
    salt = secrets.token_hex(16)
    lock = Lock(_path_of(study), _State(salt=salt, digest=_digest(pin, salt)))
    lock.write()
    return lock


def held_locks(study: Path | None = None) -> list[Lock]:
    """That of one study, or else all of this computer's."""
    locks = []
    for path in sorted(_folder().glob(_path_of(study).name if study else "*.json")):
        try:
            locks.append(Lock(path, _State.model_validate_json(path.read_bytes())))
        except ValidationError:
            locks.append(Lock(path, _State()))
    return locks


def release_all() -> int:
    """For whoever has a terminal or the kit, either of which shows more than a window does. Returns how many."""
    locks = held_locks()
    for lock in locks:
        lock.release()
    return len(locks)


def _folder() -> Path:
    return home_folder() / "session-locks"


def _path_of(study: Path) -> Path:
    return _folder() / f"{hashlib.sha256(os.fsencode(study.resolve())).hexdigest()[:16]}.json"


def _digest(pin: str, salt: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", pin.encode(errors="replace"), salt.encode(), ROUNDS).hex()
