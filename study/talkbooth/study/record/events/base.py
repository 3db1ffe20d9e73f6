"""What every fact is made of."""

from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

Winner = Literal["model_a", "model_b", "tie", "both_bad"]
Side = Literal["a", "b"]
SessionKind = Literal["real", "pilot", "rehearsal"]
ConsentChoice = Literal["take_part", "keep_audio", "quote", "share", "share_audio", "send_to_server"]
Outcome = Literal["completed", "declined", "screened_out", "quota_full", "dropped_out"]
Level = Literal["scale", "general", "dimension", "item"]
SIDES: tuple[Side, Side] = ("a", "b")


class EventPart(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Fact(EventPart):
    TYPE: ClassVar[str]


class Setup(EventPart):
    """What a session ran with: the study's settings, each system in full, checksums and the software."""

    fingerprint: str
    settings: dict[str, Any]
    systems: dict[str, dict[str, Any]]
    files: dict[str, str]
    versions: dict[str, str]
