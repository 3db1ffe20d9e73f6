"""The keys of a realtime server's table, and the session that they ask the server for."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from talkbooth.inference.base.system import Tool
from talkbooth.inference.systems.server.keys import RemoteKeys, checked_extra
from talkbooth.inference.systems.server.stream import PCM_RATE
from talkbooth.inference.systems.shared_settings import SharedSettings
from talkbooth.inference.systems.specs import History, Name

Fields = dict[str, Any]

# With the key of the study file that sets each, if there is one.
RESERVED = {
    **{name: name for name in ("model", "turn_detection")},
    **dict.fromkeys(("voice", "audio.output.voice"), "server_voice"),
    "audio.input.turn_detection": "turn_detection",
    "instructions": "prompt",
    **dict.fromkeys(("type", "tools", "tool_choice", "modalities", "output_modalities")),
    **dict.fromkeys(
        ("audio.input.format", "audio.output.format", "input_audio_format", "output_audio_format")
    ),
}
TRANSCRIBER = "whisper-1"


class RealtimeKeys(RemoteKeys):
    schemes = ("ws", "wss")

    kind: Literal["realtime"]
    url: str = Field(
        title="Address", description="The whole address, such as `ws://gpu-box:8765/v1/realtime`."
    )
    server_voice: Name | None = Field(
        None, title="The server's voice", description="One of the server's voices. Default: its own choice."
    )
    history: History = Field("audio", description="How it gets earlier questions, unless it is hands-free.")
    turn_detection: dict[str, Any] = Field(
        {}, description="The server's settings for hands-free turns, such as `{ silence_duration_ms = 700 }`."
    )
    extra: dict[str, Any] = Field(
        {}, description="More fields for the session, such as `{ audio.output.speed = 1.1 }`."
    )

    def yields_in(self, shared: SharedSettings) -> bool:
        return self.turn_taking_in(shared).interruptions != "never"

    def detection_in(self, shared: SharedSettings) -> Fields:
        usual = {"type": "server_vad", "create_response": True, "interrupt_response": self.yields_in(shared)}
        return usual | self.turn_detection

    def session(
        self,
        shared: SharedSettings,
        detection: Fields | None,
        tools: Sequence[Tool] = (),
        *,
        beta: bool = False,
    ) -> Fields:
        """The fields of `session.update`. Only a server that takes turns by itself is asked for transcripts."""
        speaks = shared.blinding_options.speech
        voice = {"voice": self.server_voice} if self.server_voice else {}
        is_hands_free = detection and detection["create_response"]
        transcription = {"model": TRANSCRIBER, "language": shared.language} if is_hands_free else None
        fields: Fields
        if beta:
            fields = {
                "modalities": ["text", "audio"] if speaks else ["text"],
                "input_audio_format": "pcm16",
                "output_audio_format": "pcm16",
                "turn_detection": detection,
                **({"input_audio_transcription": transcription} if transcription else {}),
                **voice,
            }
        else:
            pcm = {"format": {"type": "audio/pcm", "rate": PCM_RATE}}
            heard = (
                pcm
                | {"turn_detection": detection}
                | ({"transcription": transcription} if transcription else {})
            )
            fields = {
                "type": "realtime",
                "output_modalities": ["audio" if speaks else "text"],
                "audio": {"input": heard, "output": pcm | voice},
            }
        fields["instructions"] = self.full_prompt(shared)
        if tools:
            fields["tools"] = [
                {
                    "type": "function",
                    "name": x.name,
                    "description": x.description,
                    "parameters": dict(x.parameters),
                }
                for x in tools
            ]
        return dict(_merged(fields, self.extra))

    @field_validator("url", mode="before")
    @classmethod
    def _names_no_model(cls, url: object) -> object:
        if "?model=" in str(url):
            raise ValueError("should end before the question mark. The model goes in `model`")
        return url

    @field_validator("extra", "turn_detection")
    @classmethod
    def _can_be_stored_and_sent(cls, fields: Fields, earlier: ValidationInfo) -> Fields:
        if not fields.get("create_response", True):
            raise ValueError("may not turn `create_response` off, since nothing would answer")
        if "interrupt_response" in fields:
            raise ValueError("may not set `interrupt_response`. Use `interruptions` in `turn_taking`")
        return checked_extra(
            fields, _paths(fields) if earlier.field_name == "extra" else (), RESERVED, earlier
        )

    @model_validator(mode="after")
    def _asks_only_what_a_server_can_do(self) -> Self:
        if self.voice:
            raise ValueError("A realtime server speaks for itself. Use `server_voice` in place of `voice`")
        if self.thinking:
            raise ValueError("The protocol has no `thinking`. Set the server's own field for it in `extra`")
        if self.turn_taking and self.turn_taking.model_fields_set - {"delay_s", "interruptions"}:
            raise ValueError("A realtime server finds the end of a turn itself. Use `turn_detection`")
        return self


def _paths(table: Mapping[str, Any]) -> Iterator[str]:
    for name, value in table.items():
        yield name
        yield from (f"{name}.{path}" for path in (_paths(value) if isinstance(value, dict) else ()))


def _merged(ours: Any, theirs: Any) -> Any:
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return theirs
    return ours | {name: _merged(ours.get(name), value) for name, value in theirs.items()}
