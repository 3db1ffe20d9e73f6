"""Asking one system what a trial would ask it, for `check`."""

import contextlib
import dataclasses
import threading
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from talkbooth.inference.base.conversation import ConversationSetup, ReplyPhrase
from talkbooth.inference.base.errors import ResponseError, UnheardError
from talkbooth.inference.base.sound import SPEECH_RATE, Sound, resample
from talkbooth.inference.base.system import (
    Forgot,
    Kept,
    Phrase,
    Request,
    Sent,
    Thought,
    Tool,
    ToolCall,
    ToolRound,
    Turn,
)
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.systems.specs import SystemSpec
from talkbooth.resources.errors import Cause
from talkbooth.study.design.study import Study
from talkbooth.study.responses.task_state import TaskState
from talkbooth.study.session.rehearsal.clips import sample_questions

# Enough to show that Talkbooth's own engines work. Any other system can still fail at the end of its reply.
LOCAL_PHRASES = 2
REPLY_WITHIN_S, TICK_S = 5, 0.05


@dataclass
class SampleReply:
    phrases: list[Phrase] = field(default_factory=list)
    sent: dict[str, Any] = field(default_factory=dict)
    calls: list[ToolCall] = field(default_factory=list)
    thought: bool = False
    audio_id: str | None = None


def has_several_turns(study: Study) -> bool:
    blocks = study.settings.trial_blocks.values()
    items = (item for each in study.items.values() for item in each.values())
    return any(block.turns > 1 or block.limit_s for block in blocks) or any(
        len(item.turns) > 1 for item in items
    )


class TrialRun:
    """Its methods raise `ResponseError` or `NoSpeechError`."""

    def __init__(self, study: Study, runtime: SystemRuntime, spec: SystemSpec) -> None:
        self._study, self._runtime, self._spec = study, runtime, spec
        self._questions: list[Turn] = []
        self._voice = next((name for name, model in runtime.models.items() if model.kind == "voice"), None)

    def converse(self) -> None:
        """Speaks to a system that takes turns by itself, until it replies or has had time to."""
        question = self._question(sample_questions()[0]).sound or _tone()
        samples = np.pad(question.samples, (0, REPLY_WITHIN_S * SPEECH_RATE))
        with contextlib.closing(self._runtime.connect(self._spec.name, ConversationSetup())) as conversation:
            for chunk in np.array_split(samples, round(len(samples) / SPEECH_RATE / TICK_S)):
                conversation.hear(chunk)
                time.sleep(TICK_S)
                if any(isinstance(event, ReplyPhrase) for event in conversation.poll()):
                    return

    def first_turn(self) -> SampleReply:
        # Both before the system is loaded, since a voice may have to take its place in memory.
        self._questions = [self._question(text) for text in sample_questions()[:2]]
        self._runtime.prepare([self._spec.name])
        try:
            return self._ask(self._questions[0])
        except UnheardError:
            if self._voice:
                raise
        self._questions = [Turn("user", text=each.text) for each in self._questions]
        return self._ask(self._questions[0])

    def second_turn(self, first: SampleReply) -> None:
        earlier, question = self._questions
        if not self._spec.hears_history():
            earlier = Turn("user", text=earlier.text)
        text = "".join(phrase.text for phrase in first.phrases[:LOCAL_PHRASES]).strip()
        self._ask(earlier, Turn("assistant", text=text, audio_id=first.audio_id), question)

    def with_tools(self) -> None:
        """It must take each task's tools, and the result of a call. What it makes of them is for the study to find."""
        settings = self._study.settings
        for name in dict.fromkeys(x for block in settings.trial_blocks.values() for x in block.tool_tasks):
            task = settings.tool_task(name)
            state, question = (
                TaskState(task, task.cards[0], settings.language),
                self._question(task.cards[0].text),
            )
            if calls := tuple(self._ask(question, tools=state.tools).calls):
                made = ToolRound(calls, tuple(state.call(call.name, call.arguments) for call in calls))
                self._ask(dataclasses.replace(question, tool_rounds=(made,)), tools=state.tools)

    def _question(self, text: str) -> Turn:
        """A system that does not hear would get a transcript, which is text all the same."""
        study, runtime = self._study, self._runtime
        said = (turn for items in study.items.values() for item in items.values() for turn in item.turns)
        spoken = (
            study.listens or study.systems_config.item_voices or not all(turn.lacks_sound for turn in said)
        )
        if not (spoken and runtime.system(self._spec.name).capabilities.audio_in):
            return Turn("user", text=text)
        sound = runtime.voice_item(self._voice, text) if self._voice else _tone()
        return Turn("user", text=text, sound=resample(sound, SPEECH_RATE))

    def _ask(self, *turns: Turn, tools: tuple[Tool, ...] = ()) -> SampleReply:
        spec, sample = self._spec, SampleReply()
        # An item's sound need not be speech, and a tone is not.
        item = next(iter(next(iter(self._study.items.values())))) if spec.replies_folder() else "check"
        pieces = self._runtime.system(spec.name).respond(
            Request(turns, item=item, tools=tools), threading.Event()
        )
        with contextlib.closing(pieces):
            for piece in pieces:
                match piece:
                    case Phrase():
                        sample.phrases.append(piece)
                    case ToolCall():
                        sample.calls.append(piece)
                    case Sent():
                        sample.sent = dict(piece.fields)
                    case Thought():
                        sample.thought = True
                    case Kept():
                        sample.audio_id = piece.audio_id
                    case Forgot():
                        cause = Cause.SERVER if spec.destination() else None
                        raise ResponseError(
                            "It takes the question only without the exchange before it.", cause
                        )
                if len(sample.phrases) == LOCAL_PHRASES and (spec.chat_model() or spec.replies_folder()):
                    break
        return sample


def _tone() -> Sound:
    """For a study that has no voice to speak a question."""
    seconds = np.arange(2 * SPEECH_RATE) / SPEECH_RATE
    return Sound((0.1 * np.sin(2 * np.pi * 220 * seconds)).astype(np.float32), SPEECH_RATE)
