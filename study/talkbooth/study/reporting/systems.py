"""The systems as the sessions recorded them, with nothing that points to a machine."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from talkbooth.study.record.derived import Period


@dataclass(frozen=True)
class RecordedCompetitor:
    """As it last ran. `name` is the one in votes."""

    name: str
    kind: str
    model: str | None
    source: str | None
    revision: str | None
    quantization: str | None
    sha256: str | None
    whisper: str | None
    voice: str | None
    temperature: float | None
    top_p: float | None
    prompt: str | None
    fingerprint: str
    former_names: str | None


def recorded_systems(periods: Sequence[Period]) -> list[RecordedCompetitor]:
    found = {x.labels[name]: _system(x, name) for x in periods if x.sessions for name in x.competitors}
    return [found[name] for name in sorted(found)]


def _system(period: Period, name: str) -> RecordedCompetitor:
    description, competitor = period.setup.systems[name], period.competitors[name]
    settings, models = description.get("settings", {}), description.get("models", {})
    chat = models.get("chat", {})
    return RecordedCompetitor(
        name=period.labels[name],
        kind=settings.get("kind", "unknown"),
        model=without_folders(settings.get("model") or settings.get("object")),
        source=without_folders(chat.get("source")),
        revision=chat.get("revision"),
        quantization=chat.get("quantization"),
        sha256=chat.get("sha256") or description.get("identity", {}).get("source"),
        whisper=models.get("whisper", {}).get("name"),
        voice=models.get("voice", {}).get("name") or settings.get("server_voice"),
        temperature=settings.get("temperature"),
        top_p=settings.get("top_p"),
        prompt=description.get("identity", {}).get("prompt"),
        fingerprint=description["fingerprint"],
        former_names=", ".join(x for x in competitor.names if x != competitor.name) or None,
    )


def without_places(value: object) -> object:
    """Any key of a user's own system can hold a path or an address."""
    if isinstance(value, dict):
        return {key: without_places(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_places(each) for each in value]
    if isinstance(value, str):
        return (
            "an address"
            if re.search(r"\w://|\d\.\d+\.\d+\.\d|^[\w.-]*\.[a-z]+:\d+$", value)
            else without_folders(value)
        )
    return value


def without_folders(name: str | None) -> str | None:
    """Local servers often name a model by its path. A hub's owner/model is no path."""
    if isinstance(name, str) and re.match(r"[/\\~.]|[A-Za-z]:[/\\]", name):
        return re.split(r"[/\\]", name.rstrip("/\\"))[-1]
    return name
