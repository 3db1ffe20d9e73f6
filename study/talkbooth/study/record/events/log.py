"""The facts of the study's log: what was decided, packed, merged and looked at."""

from typing import Literal

from talkbooth.study.record.events.base import (
    EventPart,
    Fact,
    Setup,
)


class Coding(EventPart):
    trial: int
    attempt: int
    codes: tuple[str, ...]


class Coded(Fact):
    """Codes for some of a session's reasons: a `model`'s suggestions, or with none the investigator's own."""

    TYPE = "coded"
    session: str
    codings: tuple[Coding, ...]
    model: str | None
    author: str
    number: int


class Corrected(Fact):
    """The investigator's wording of what was said. The machine's transcript stays in the session's journal."""

    TYPE = "corrected"
    session: str
    trial: int
    attempt: int
    what: Literal["question", "reason"]
    text: str
    author: str
    number: int


class Approved(Fact):
    """The drafted criteria that count for an item from here on, in place of any approved before."""

    TYPE = "approved"
    items: str
    item: str
    criteria: tuple[str, ...]
    author: str
    # The log counts an item's approvals, so that the last one wins even if the clock was set back.
    number: int


class Amended(Fact):
    """The protocol from here on. Number 0 is the study as it was frozen."""

    TYPE = "amended"
    number: int
    author: str
    reason: str
    study_file: str
    setup: Setup


class Excluded(Fact):
    """With `excluded` false, it takes back the exclusion of that same session or trial."""

    TYPE = "excluded"
    session: str
    trial: int | None
    excluded: bool
    author: str
    reason: str
    # The log counts a session's exclusions, so that the last one wins even if the clock was set back.
    number: int = 0


class Unblinded(Fact):
    TYPE = "unblinded"
    author: str
    votes: int
    ratings: int = 0
    # What was written, if anything. For a copy that no withdrawal erases: where, and whose data is in it.
    output: str | None = None
    outside: str | None = None
    sessions: tuple[str, ...] = ()


class Looked(Fact):
    """The standings were shown with the systems' names coded."""

    TYPE = "looked"
    author: str
    votes: int
    ratings: int


class Withdrawn(Fact):
    """A tombstone. It names sessions, and the participant only by a salted hash.

    With no sessions, it waits for a field station to send the one that has this withdrawal code.
    """

    TYPE = "withdrawn"
    sessions: tuple[str, ...]
    salt: str
    hashes: tuple[str, ...]
    author: str
    # Where the session ran, if not at home.
    station: str | None = None


class Packed(Fact):
    """A kit was made. `study` is the same in all of a study's kits, and `kit` counts a station's."""

    TYPE = "packed"
    study: str
    station: str
    number: int
    prefix: str
    kit: int
    amendment: int
    public_key: str
    # Counts the study's keys, in case one was lost and replaced.
    key_number: int
    # A mark for each file and model that the station has with it, so that an update can leave those out.
    carried: tuple[str, ...]
    # The tombstones that it carried, by their salts.
    withdrawals: tuple[str, ...]
    author: str


class Merged(Fact):
    """A return was taken in. `sequence` counts those of one install, which then had these sessions."""

    TYPE = "merged"
    id: str
    station: str
    install: str
    sequence: int
    kit: int
    sessions: tuple[str, ...]
    withdrawn: tuple[str, ...]
    author: str


class Finding(EventPart):
    topic: str
    level: Literal["ok", "warning", "failure"]
    text: str


class Checked(Fact):
    TYPE = "checked"
    findings: tuple[Finding, ...]
    versions: dict[str, str]
