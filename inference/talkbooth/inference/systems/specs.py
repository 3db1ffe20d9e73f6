"""How a study describes each kind of system."""

import os
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationInfo, field_validator

from talkbooth.inference.systems.extra_fields import refuse_unfit

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
History = Literal["audio", "transcript"]
TEMPERATURE = 0.7
TOP_P = 0.9
CONTEXT = 4096


class StudyFileTable(BaseModel):
    """A table of a study file. An unknown key is an error, so that a typing slip cannot pass for a setting."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class _Spec(StudyFileTable):
    name: Name = Field(description="Its name in results. Participants never see it.")
    voice: Name | None = Field(None, description="A Piper voice of its own, where voices are compared.")
    self_names: tuple[Name, ...] = Field(
        (), description="Words that give it away, such as its maker. A reply with one flags the trial."
    )


class _Generating(_Spec):
    model: Name = Field(description="The model's name in the store, or on the server.")
    prompt: str | None = Field(None, description="Its system prompt, in place of the study's.")
    thinking: bool = Field(False, description="Let it think before it replies. A thought is never shown.")
    timeout_s: float | None = Field(
        None,
        gt=0,
        le=3600,
        description="The longest wait for a word of the reply, the first or any other. "
        "Default: 30 for a server without `thinking`, and else `timeout_s` of `[machine]`.",
    )
    reply_timeout_s: float | None = Field(
        None,
        gt=0,
        le=86_400,
        description="The longest wait for a whole reply. "
        "Default: four times `timeout_s` and at least 60, and more with `max_words` over 250.",
    )


class _Local(_Generating):
    temperature: float = Field(TEMPERATURE, ge=0, le=2, description="0 always takes the likeliest token.")
    top_p: float = Field(TOP_P, gt=0, le=1, description="The share of probability that is sampled from.")
    repeat_penalty: float = Field(1.0, ge=1, le=2, description="Above 1, the last 64 tokens are less likely.")


class CascadeSpec(_Local):
    """Whisper, a chat model and a voice."""

    kind: Literal["cascade"] = "cascade"
    context: int = Field(CONTEXT, ge=256, le=262_144, description="Tokens of room for prompt and reply.")
    whisper: Name | None = Field(None, description="A Whisper of its own, in place of the study's.")


class AudioModelSpec(_Local):
    """A model that hears the waveform, with a voice."""

    kind: Literal["audio"]
    context: int | None = Field(
        None,
        ge=256,
        le=262_144,
        description="Tokens of room for prompt and reply. Default: 4096 for words, and room for the study's sounds.",
    )
    history: History = Field("audio", description="How it gets the earlier questions of a conversation.")


class RecordedSpec(_Spec):
    """Replies made elsewhere, for the items of a set."""

    kind: Literal["recorded"]
    folder: Name = Field(description="The folder with the replies and their table, relative to the study.")
    own_voice: bool = Field(
        True, description="Play the recordings. If false, a Piper voice reads their text."
    )


class ServerSpec(_Generating):
    """A server that speaks OpenAI's chat completions."""

    kind: Literal["server"]
    url: str = Field(description="The address up to `/chat/completions`, such as `http://gpu-box:8080/v1`.")
    key_variable: str | None = Field(None, description="The environment variable that holds the API key.")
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
        description="Send a seed, `temperature` (0.7) and `top_p` (0.9) whatever the server, and no field of "
        "its own kind. A frozen study keeps the value that it was frozen with.",
    )

    @property
    def sampling(self) -> dict[str, float]:
        """The fields that every request holds, whatever the server."""
        defaults = {"temperature": TEMPERATURE, "top_p": TOP_P} if self.send_defaults else {}
        return defaults | self.model_dump(include={"temperature", "top_p"}, exclude_none=True)

    @field_validator("extra")
    @classmethod
    def _can_be_stored_and_sent(cls, extra: dict[str, Any], earlier: ValidationInfo) -> dict[str, Any]:
        refuse_unfit(extra, os.environ.get(earlier.data.get("key_variable") or "", "").strip())
        return extra

    @field_validator("url")
    @classmethod
    def _is_a_plain_address(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("should start with http:// or https:// and name a host")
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


SystemSpec = CascadeSpec | AudioModelSpec | RecordedSpec | ServerSpec
