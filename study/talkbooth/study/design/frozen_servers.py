"""A frozen study's servers go on being asked as they were when it was frozen."""

from pathlib import Path
from typing import Any

from talkbooth.inference.systems.specs import ServerSpec
from talkbooth.study.design.settings import Settings
from talkbooth.study.record import study_log
from talkbooth.study.record.events import Amended


def as_frozen(settings: Settings, folder: Path) -> Settings:
    """With `send_defaults` as the protocol in force has it, where the file does not set it.

    Release 0.2.0 had no such key, and sent the defaults to every server. A server is known by its model, so
    that a new name or address changes nothing in its requests.
    """
    if not any(isinstance(spec, ServerSpec) for spec in (*settings.systems, *settings.judges)):
        return settings
    frozen = max(study_log.entries(folder, Amended), key=lambda entry: entry.number, default=None)
    if frozen is None:
        return settings

    def kept(specs: tuple[Any, ...], stored: list[dict[str, Any]]) -> tuple[Any, ...]:
        servers = [each for each in stored if each.get("kind") == "server"]
        found = []
        for spec in specs:
            if isinstance(spec, ServerSpec) and "send_defaults" not in spec.model_fields_set:
                alike = [each for each in servers if each["model"] == spec.model]
                alike = [each for each in alike if each["name"] == spec.name] or alike
                if alike and alike[0].get("send_defaults", True):
                    spec = spec.model_copy(update={"send_defaults": True})
            found.append(spec)
        return tuple(found)

    stored = frozen.setup.settings
    return settings.model_copy(
        update={key: kept(getattr(settings, key), stored.get(key, [])) for key in ("systems", "judges")}
    )
