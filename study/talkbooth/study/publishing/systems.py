"""The systems as the sessions recorded them, with nothing that points to a machine."""

import json
import re
from dataclasses import dataclass
from typing import Any

from talkbooth.study.publishing.consent import Scope


@dataclass(frozen=True)
class System:
    """`name` is the one in votes, which has a fingerprint if the system changed during the study."""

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


def recorded_systems(scope: Scope) -> list[System]:
    found = {}
    for name, system, systems in scope.rows(
        "SELECT competitor, system, any_value(systems) FROM people JOIN internal.competitors USING (session) "
        "GROUP BY ALL ORDER BY ALL"
    ):
        found[name] = _system(name, json.loads(systems)[system])
    return list(found.values())


def _system(name: str, description: dict[str, Any]) -> System:
    settings, models = description.get("settings", {}), description.get("models", {})
    chat = models.get("chat", {})
    return System(
        name=name,
        kind=settings.get("kind", "unknown"),
        model=_without_folders(settings.get("model")),
        source=_without_folders(chat.get("source")),
        revision=chat.get("revision"),
        quantization=chat.get("quantization"),
        sha256=chat.get("sha256"),
        whisper=models.get("whisper", {}).get("name"),
        voice=models.get("voice", {}).get("name") or settings.get("server_voice"),
        temperature=settings.get("temperature"),
        top_p=settings.get("top_p"),
        prompt=description.get("identity", {}).get("prompt"),
        fingerprint=description["fingerprint"],
    )


def _without_folders(name: str | None) -> str | None:
    """Local servers often name a model by its path. A hub's owner/model is no path."""
    if name and re.match(r"[/\\~.]|[A-Za-z]:[/\\]", name):
        return re.split(r"[/\\]", name.rstrip("/\\"))[-1]
    return name
