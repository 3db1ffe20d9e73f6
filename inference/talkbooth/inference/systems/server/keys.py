"""The keys of a server's table."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.systems.secrets import refuse_secrets
from talkbooth.inference.systems.shared_settings import SharedSettings
from talkbooth.inference.systems.specs import TEMPERATURE, TOP_P, ChatSpec, History, Name
from talkbooth.resources.errors import Cause

# With the key of the study file that sets each, if there is one.
RESERVED = {
    **{name: name for name in ("model", "temperature", "top_p", "grammar")},
    **dict.fromkeys(("audio", "modalities"), "server_voice"),
    **dict.fromkeys(("system", "prompt"), "prompt"),
    **dict.fromkeys(("messages", "stream", "n", "seed", "random_seed", "tools", "functions")),
}


class RemoteKeys(ChatSpec):
    """What every kind that is reached at an address has."""

    schemes: ClassVar[tuple[str, ...]] = ("http", "https")

    url: str
    key_variable: str | None = Field(
        None,
        title="Variable with the API key",
        description="The environment variable that holds the API key.",
    )

    def destination(self) -> str:
        return self.url

    def station_needs(self, shared: SharedSettings) -> list[str]:
        if self.key_variable is None:
            return []
        return [f"No API key travels. The station's computer must set {self.key_variable} itself."]

    def read_key(self) -> str:
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        if self.key_variable and not (key and key.isascii() and key.isprintable()):
            raise ModelError(
                f"The system {self.name!r} takes its key from the environment variable "
                f"{self.key_variable}, which holds no key. Set it, then start Talkbooth again.",
                Cause.API_KEY,
            )
        return key

    @field_validator("url")
    @classmethod
    def _is_a_plain_address(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in cls.schemes or not parts.hostname or parts.port == 0:
            raise ValueError(f"should start with {':// or '.join(cls.schemes)}:// and name a host")
        if not url.strip().isprintable() or " " in url.strip():
            raise ValueError("should hold no spaces")
        if parts.username or parts.password or parts.query or parts.fragment:
            raise ValueError(
                "is stored with each session, so it may hold no password or key. Use key_variable"
            )
        return url.strip().rstrip("/").removesuffix("/chat/completions")

    @field_validator("key_variable")
    @classmethod
    def _is_not_the_key(cls, name: str | None) -> str | None:
        if name is not None and not (name.isidentifier() and name.isupper()):
            raise ValueError("should be a name in capitals, such as OPENAI_API_KEY, and never the key itself")
        return name


class ServerKeys(RemoteKeys):
    kind: Literal["server"]
    url: str = Field(
        title="Address",
        description="The address up to `/chat/completions`, such as `http://gpu-box:8080/v1`.",
    )
    whisper: Name | None = Field(None, description="A Whisper of its own, in place of the study's.")
    audio_in: bool = Field(False, description="Send the recording, and not a transcript.")
    history: History = Field("audio", description="With `audio_in`, how it gets earlier questions.")
    server_voice: Name | None = Field(
        None, description="Ask the server to speak, with this voice of its own."
    )
    grammar: bool = Field(False, description="The server takes GBNF grammars, as llama-server does.")
    temperature: float | None = Field(
        None,
        ge=0,
        le=2,
        description="0 always takes the likeliest token. "
        "Default: 0.7 on llama-server, vLLM and Ollama, and any other server's own.",
    )
    top_p: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The share of probability that is sampled from. "
        "Default: 0.9 on llama-server, vLLM and Ollama, and any other server's own.",
    )
    extra: dict[str, Any] = Field(
        {}, description='More fields for each request, such as `{ reasoning_effort = "high" }`.'
    )
    send_defaults: bool = Field(
        False,
        description="Always send a seed, `temperature` (0.7) and `top_p` (0.9), and no server-specific field. "
        "A frozen study keeps the value that it was frozen with.",
    )

    @property
    def sampling(self) -> dict[str, float]:
        """The fields that every request holds, whatever the server."""
        defaults = {"temperature": TEMPERATURE, "top_p": TOP_P} if self.send_defaults else {}
        return defaults | self.model_dump(include={"temperature", "top_p"}, exclude_none=True)

    @field_validator("extra")
    @classmethod
    def _can_be_stored_and_sent(cls, extra: dict[str, Any], earlier: ValidationInfo) -> dict[str, Any]:
        return checked_extra(extra, extra, RESERVED, earlier)


def checked_extra(
    extra: dict[str, Any],
    names: Iterable[str],
    reserved_names: Mapping[str, str | None],
    earlier: ValidationInfo,
) -> dict[str, Any]:
    for name in names:
        if (reserved := name.strip().casefold()) in reserved_names:
            advice = f"Use the key `{reserved_names[reserved]}`" if reserved_names[reserved] else "Remove it"
            raise ValueError(f"`extra` may not set `{reserved}`, which is part of the protocol. {advice}")
    key = os.environ.get(earlier.data.get("key_variable") or "", "").strip()
    refuse_secrets(extra, "`extra`", "Use key_variable", key)
    return extra
