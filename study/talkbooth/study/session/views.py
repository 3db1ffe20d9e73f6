"""What the participant's and the moderator's screens are given. No field here can hold a system's name."""

from dataclasses import dataclass
from typing import Literal

from talkbooth.study.record.events import Party

StepName = Literal[
    "consent",
    "question",
    "page",
    "sound_check",
    "wait",
    "ask",
    "listen",
    "converse",
    "vote",
    "reason",
    "rate",
    "paused",
    "finished",
]


@dataclass(frozen=True)
class Choice:
    value: str
    label: str


@dataclass(frozen=True)
class Row:
    """A statement, or two opposites as `text` and `opposite`. `chosen` is the place of one of its `points`."""

    text: str
    opposite: str
    points: tuple[Choice, ...]
    chosen: int | None


@dataclass(frozen=True)
class Slider:
    """Its value is sent as typed text."""

    least: int
    most: int
    low: str
    high: str


@dataclass(frozen=True)
class Message:
    """One turn of a dialogue, under the name that the screen gives its speaker."""

    speaker: Party
    name: str
    text: str


@dataclass(frozen=True)
class Panel:
    """One anonymous response as `text`, or one side's dialogue as `messages`."""

    text: str = ""
    status: Literal["waiting", "next", "playing", "done"] = "waiting"
    can_replay: bool = False
    title: str = ""
    messages: tuple[Message, ...] = ()


@dataclass(frozen=True)
class Speakers:
    """Who is speaking in a hands-free conversation."""

    user: bool
    assistant: bool
    assistant_name: str


@dataclass(frozen=True)
class Talk:
    recording: bool
    limit_s: int
    left_s: int
    again: bool = False
    """A take would replace an earlier one."""


@dataclass(frozen=True)
class View:
    """One screen, from top to bottom. Every string is plain text in the study's language."""

    screen: str
    """The same for as long as the participant has the same thing to do."""
    step: StepName
    progress: str = ""
    done: float | None = None
    """The share of the trials that is over."""
    heading: str = ""
    body: str = ""
    code: str = ""
    question: str = ""
    panels: tuple[Panel, ...] = ()
    prompt: str = ""
    notice: str = ""
    field: str | None = None
    """The placeholder of a text field, if there is one."""
    typed: str = ""
    heard: str = ""
    """What was made of a spoken answer."""
    limits: tuple[float | None, float | None] | None = None
    """The lowest and the highest answer, where a number is wanted."""
    slider: Slider | None = None
    rows: tuple[Row, ...] = ()
    """With these, `choices` are the points of the first that is open, for the moderator."""
    choices: tuple[Choice, ...] = ()
    chosen: tuple[str, ...] = ()
    """The values of the choices that stand as the answer."""
    back: str = ""
    """The words on the way back, if there is one."""
    onward: bool | None = None
    """Whether Continue can be taken yet, where it stands apart from the choices."""
    enabled: bool = True
    """Whether the choices can be taken yet."""
    talk: Talk | None = None
    has_recording: bool = False
    task: str = ""
    """The task card, while a conversation goes on."""
    task_state: tuple[str, ...] = ()
    """What a user would see of the things that the task's tools change."""
    speakers: Speakers | None = None


@dataclass(frozen=True)
class ConsoleView:
    participant: str
    withdrawal_code: str
    trials_done: int
    trials: int
    engines: str
    paused: bool
    advice: str
    can_redo: bool
    can_skip: bool
    notes: tuple[str, ...]
