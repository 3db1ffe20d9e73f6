"""What a study gives to each of its systems that does not say otherwise."""

import datetime
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from talkbooth.inference.conversation.turn_taking import TurnTaking
from talkbooth.inference.engines.chat import DATE
from talkbooth.inference.speech.normalised_system import BlindingOptions


@dataclass(frozen=True)
class Recording:
    """One turn on disk: its text, its sound file or both, and one checksum of the two."""

    text: str | None
    audio: Path | None
    sha256: str


# By item id and turn, counted from 1.
Recordings = Mapping[tuple[str, int], Recording]


@dataclass(frozen=True, kw_only=True)
class SharedSettings:
    whisper: str
    voice: str | None
    prompt: str
    language: str = "en"
    blinding_options: BlindingOptions = field(default_factory=BlindingOptions)
    quick_decoding: bool = False
    transcribe_early: bool = False
    replies: Mapping[str, Recordings] = field(default_factory=dict)
    adds_language: bool = True
    """Whether prompts are given the language to answer in."""
    wished_fields: Mapping[str, Any] = field(default_factory=dict)
    """For the requests of each server that takes them, unless its own table says otherwise."""
    live: bool = True
    """Whether participants ask their own questions, so that every server is sure to be needed."""
    hands_free: bool = False
    """Whether any block is."""
    only_hands_free: bool = False
    uses_tools: bool = False
    """Whether any task comes with tools, which every system must then be able to call."""
    turn_taking: TurnTaking = field(default_factory=TurnTaking)
    longest_turn_s: float = 120.0
    date: datetime.date = DATE
    """What chat templates are told that today is."""
    sound_windows: int = 4
    """How many windows of sound one conversation can hold."""
    spare_tokens: int = 0
    """Room beside each local system's `context`, for a benchmark's tools and long recordings."""
    first_defaults: bool = False
    """The study was frozen when templates decided about thinking, and audio models had the context of any other."""
    folder: Path = Path()
    """The study's, from which its systems' paths start."""
    runs_plug_ins: bool = False
    """The study was opened to start, freeze or pack its systems, so a program that it names may run."""


def language_name(code: str) -> str:
    from babel import Locale

    # Whisper keeps an outdated code for Javanese.
    return str(Locale("en").languages.get({"jw": "jv"}.get(code, code), code))


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
