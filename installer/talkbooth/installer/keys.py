"""The investigator's private key, and the station keys that follow from it.

A key file is an ordinary age identity. Since every station's keys are derived from it, one copy of that file
is all that has to be kept safe, and the study's folder holds no secret.
"""

import hmac
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import bech32
import pyrage
from pyrage import x25519

from talkbooth.inference.store import home_folder
from talkbooth.resources.drives import drive_of, writing_to
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables.encoding import decode
from talkbooth.study.lifecycle.station import KIT_NAME
from talkbooth.study.record import durable

LARGEST_FILE = 100_000
SECOND_COPY = (
    "Keep a second copy of it away from this computer, such as in a password manager or on a drive in a locked "
    "drawer, and never with a kit. Only this key opens the stations' returns and backups: if it is lost with "
    "this computer, every station must be sent a new kit and return its sessions again."
)


class KeyMissingError(StudyError):
    """The remedy is the second copy."""


@dataclass(frozen=True, repr=False)
class PrivateKey:
    text: str
    path: Path

    @property
    def public(self) -> str:
        return str(x25519.Identity.from_str(self.text).to_public())

    def secret_of(self, study: str, station: int) -> str:
        """Authenticates that station's returns."""
        return self._derive("returns", study, station).hex()

    def backup_key_of(self, study: str, station: int) -> str:
        """An age identity with which that station opens its own backups."""
        words = bech32.convertbits(self._derive("backups", study, station), 8, 5) or []
        return bech32.bech32_encode("age-secret-key-", words).upper()

    def _derive(self, purpose: str, study: str, station: int) -> bytes:
        return hmac.digest(self.text.encode(), f"talkbooth {purpose} {study} {station}".encode(), "sha256")


def keys_folder() -> Path:
    return home_folder() / "keys"


def new_key(study: str) -> PrivateKey:
    """It is not on the disk until `save_key`."""
    identity = x25519.Identity.generate()
    return PrivateKey(str(identity), keys_folder() / f"{study}-{str(identity.to_public())[-8:]}.key")


def save_key(key: PrivateKey, path: Path) -> None:
    """Only its owner can read it, and nothing is overwritten."""
    durable.make_folder(path.absolute().parent)
    text = (
        f"# The private key of a Talkbooth study. Keep it secret.\n# public key: {key.public}\n{key.text}\n"
    )
    with (
        writing_to(path),
        os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file,
    ):
        file.write(text.encode())
        file.flush()
        durable.sync_file(file.fileno())
    durable.sync_folder(path.absolute().parent)


def save_second_copy(public: str, place: Path, study: Path) -> Path:
    key = key_for(public, available_keys(None))
    if place.resolve().is_relative_to(study.resolve()) or any(
        (x / KIT_NAME).exists() for x in (place, *place.parents)
    ):
        raise StudyError(
            f"{place} is within the study or a kit, and those are passed on. Choose another place."
        )
    if any(next(x.glob(f"*/{KIT_NAME}"), None) for x in (place, drive_of(place))):
        raise StudyError(
            f"{place} is on a drive with a kit, and the key must not travel with one. Choose another."
        )
    path = place / f"talkbooth-{key.path.name}"
    if not path.exists():
        save_key(key, path)
    key_for(public, [read_key(path)])
    return path


def read_key(path: Path) -> PrivateKey:
    is_small = path.stat().st_size <= LARGEST_FILE and path.is_file()
    try:
        text = decode(path, path.read_bytes())[0] if is_small else ""
        if found := re.search(r"AGE-SECRET-KEY-1[0-9A-Z]{58}", text.upper()):
            return PrivateKey(str(x25519.Identity.from_str(found[0])), path)
    except (StudyError, pyrage.IdentityError):
        pass
    raise StudyError(f"{path} holds no whole private key. One is a line that begins with AGE-SECRET-KEY-1.")


def available_keys(given: Path | None) -> list[PrivateKey]:
    """The given one, and this computer's. A damaged file of some other study is no obstacle."""
    keys = [read_key(given)] if given else []
    for path in sorted(keys_folder().glob("*.key")):
        try:
            keys.append(read_key(path))
        except (StudyError, OSError):
            continue
    return keys


def key_for(public: str, keys: Sequence[PrivateKey]) -> PrivateKey:
    if key := next((each for each in keys if each.public == public), None):
        return key
    raise KeyMissingError(
        f"The study's private key is not in {keys_folder()}. Copy your second copy there, or name it with --key. "
        "If every copy is lost, pack for each station with --update --new-key, and have it collect again."
    )
