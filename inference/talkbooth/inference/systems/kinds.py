"""The kinds of system by name, and reading a table as the kind that it names."""

from typing import Any, Literal, NoReturn

from pydantic import ConfigDict, ValidationInfo
from pydantic_core import PydanticCustomError

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.registry import Registry
from talkbooth.inference.systems.secrets import refuse_secrets
from talkbooth.inference.systems.shared_settings import SharedSettings
from talkbooth.inference.systems.source import installed_source
from talkbooth.inference.systems.specs import SystemParts, SystemSpec

KINDS = Registry(
    "kind of system",
    "talkbooth.systems",
    {
        "cascade": "talkbooth.inference.systems.local:CascadeSpec",
        "audio": "talkbooth.inference.systems.local:AudioModelSpec",
        "recorded": "talkbooth.inference.systems.recorded:RecordedSpec",
        "reader": "talkbooth.inference.systems.reader:ReaderSpec",
        "server": "talkbooth.inference.systems.server:ServerSpec",
        "realtime": "talkbooth.inference.systems.realtime:RealtimeSpec",
        "python": "talkbooth.inference.systems.python:PythonSpec",
    },
)
USUAL_KIND = "cascade"

AddedKinds = Literal["any", "installed", "imported"]
"""What is asked of a kind that is not Talkbooth's own. Only "imported" runs its package's code."""


class UnreadSpec(SystemSpec):
    """A table of a kind that a package adds, read without that package. It can be stored and shown, and not run."""

    model_config = ConfigDict(extra="allow")
    can_judge = True

    def build(self, parts: SystemParts) -> NoReturn:
        self.identity(parts.shared)

    def identity(self, shared: SharedSettings) -> NoReturn:
        raise ModelError(
            f"The kind {self.kind!r} is a package's, which is read only when systems are started."
        )


def spec_class(kind: str, added: AddedKinds = "any") -> type[SystemSpec]:
    """Raises `ModelError` if the kind is not all that `added` asks."""
    if kind not in KINDS.built_in and added != "imported":
        if added == "installed":
            KINDS.entry(kind)
        return UnreadSpec
    found = KINDS.load(kind)
    if not (
        isinstance(found, type) and issubclass(found, SystemSpec) and found.build is not SystemSpec.build
    ):
        raise ModelError(f"{KINDS.entry(kind).value} is no subclass of SystemSpec with a `build` method.")
    return found


def read_spec(table: object, info: ValidationInfo) -> SystemSpec:
    """A pydantic validator, whose context is an `AddedKinds` or None."""
    if isinstance(table, SystemSpec):
        return table
    kind = str(table.get("kind", USUAL_KIND)) if isinstance(table, dict) else USUAL_KIND
    added: AddedKinds = info.context or "any"
    try:
        found = spec_class(kind, added)
        if info.field_name == "judges" and not found.can_judge:
            raise ModelError(f"A system of the kind {kind!r} cannot judge.")
    except ModelError as error:
        context = {"problem": str(error).removesuffix("."), "within": ("kind",)}
        raise PydanticCustomError("kind", "{problem}", context) from None
    if isinstance(table, dict) and kind not in KINDS.built_in and added != "any":
        refuse_secrets(table, "this table", "Put it in an environment variable")
    return found.model_validate(table)


def added_identity(spec: SystemSpec, shared: SharedSettings) -> dict[str, Any]:
    """For the fingerprint of a system whose kind is a package's, and so may read any of these."""
    if spec.kind in KINDS.built_in:
        return {}
    source = installed_source(type(spec).__module__)
    if source is None:
        raise ModelError(f"The source of the kind {spec.kind!r} cannot be found, so it has no fingerprint.")
    return {"kind_source": source.checksum, "study_prompt": shared.prompt, "language": shared.language}
