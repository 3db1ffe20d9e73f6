"""One hands-free conversation in full, for its timeline and its transcript."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from talkbooth.study.record import conversation_timing, events, flags, layout

MarkKind = Literal["interruption", "backchannel", "cut_in", "tool"]
_MARKED: dict[str, MarkKind] = {
    "time_to_yield": "interruption",
    "backchannel_stop": "backchannel",
    "interrupts_user": "cut_in",
}
NAMES_ITSELF = "(It names itself here.)"


class Line(NamedTuple):
    at_s: float
    who: events.Party | Literal["tool"]
    text: str
    broken_off: bool = False


@dataclass(frozen=True, kw_only=True)
class Conversed:
    """`no_sound` says why there is no `audio`."""

    side: events.Side
    task: str | None
    seconds: float
    outcome: str
    audio: Path | None
    no_sound: str
    speech: Mapping[events.Party, Sequence[tuple[float, float]]]
    marks: Sequence[tuple[float, MarkKind]]
    lines: Sequence[Line]


def conversed(
    folder: Path, facts: Sequence[events.Fact], hide: Callable[[str], str] | None
) -> Conversed | None:
    """From the facts of one attempt, if it was hands-free. While names are coded, `hide` takes them out of a text."""
    started = next((x for x in facts if isinstance(x, events.ConversationStarted)), None)
    if started is None:
        return None
    ended = next((x for x in facts if isinstance(x, events.ConversationEnded)), None)
    said = sorted(filter(None, map(_line, facts)), key=lambda line: line.at_s)
    lines = [_hidden(line, started.system, hide) for line in said] if hide else said
    audio, no_sound = layout.session_sound(folder, started.audio), ""
    if audio is None:
        no_sound = (
            "Its sound file is missing." if started.audio else "No sound was kept, for lack of consent."
        )
    elif hide and (lines != said or (ended and ended.named_itself)):
        audio, no_sound = None, "A system is named in it, so it can be heard only after unblinding."
    speech = [x for x in facts if isinstance(x, events.SpeechMeasured)]
    marks = [
        (x.at_s, _MARKED[x.measure])
        for x in conversation_timing.events_of(facts)
        if x.measure in _MARKED and (x.value or x.measure != "interrupts_user")
    ]
    marks += [(line.at_s, "tool") for line in lines if line.who == "tool"]
    return Conversed(
        side=started.side,
        task=started.task,
        seconds=ended.seconds if ended else max((x.end_s for x in speech), default=0),
        outcome=_outcome(ended) if ended else "",
        audio=audio,
        no_sound=no_sound,
        speech={
            who: [(x.start_s, x.end_s) for x in speech if x.speaker == who] for who in ("user", "assistant")
        },
        marks=marks,
        lines=lines,
    )


def _line(fact: events.Fact) -> Line | None:
    if isinstance(fact, events.ToolCalled):
        given = (f"{key}={json.dumps(x, ensure_ascii=False)}" for key, x in fact.arguments.items())
        answer = f"Refused: {fact.result}" if fact.refused else fact.result
        return Line(fact.at_s, "tool", f"{fact.tool}({', '.join(given)})\n{answer}")
    if isinstance(fact, events.TurnSpoken):
        return Line(fact.start_s, fact.speaker, fact.text, fact.interrupted)
    return None


def _hidden(line: Line, system: str, hide: Callable[[str], str]) -> Line:
    """A system may give its maker's name, which no setting holds."""
    named = line.who == "assistant" and flags.names_itself(system, (), line.text)
    return line._replace(text=NAMES_ITSELF if named else hide(line.text))


def _outcome(ended: events.ConversationEnded) -> str:
    how = {"done": "The participant ended it.", "time_up": "Its time ran out."}.get(ended.cause, "")
    task = {True: " The task succeeded.", False: " The task did not succeed.", None: ""}[ended.success]
    return (how + task).strip()
