"""One trial as it stands: its turns so far, how many are to come, and how they read on the screen."""

import contextlib
import dataclasses
import functools
import sys
from collections.abc import Iterable, Iterator, Sequence

from talkbooth.inference.base.sound import Sound, join, silence
from talkbooth.inference.base.sound_files import SoundFileError, read_sound
from talkbooth.inference.base.system import Turn
from talkbooth.inference.speech.levelling import match_loudness
from talkbooth.study.design import rubric
from talkbooth.study.design.blocks import PairBlock, RatingBlock
from talkbooth.study.record import events, flags
from talkbooth.study.record.session_progress import TurnProgress
from talkbooth.study.responses.answering import Reply, TimedPhrase
from talkbooth.study.responses.storing import Exchange, as_reply, history_of
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.views import Message

# The silence between the parts of a dialogue that is played whole.
TURN_GAP_S = 0.4


class TrialDialogue:
    def __init__(self, context: SessionContext, assignment: events.Assignment) -> None:
        self._context = context
        self.assignment = assignment
        self.block = context.study.settings.trial_blocks[assignment.block]
        self.item = context.study.items[assignment.block][assignment.item] if assignment.item else None
        self.state = context.progress.trial(assignment.trial)
        # A hands-free conversation keeps its own time.
        self.limit_s = None if self.block.hands_free else self.block.seconds
        self.votes_each_turn = isinstance(self.block, PairBlock) and self.block.vote == "each_turn"
        self.length = len(self.item.turns) if self.item else self.block.turns
        if self.block.hands_free:
            self.length = len(assignment.systems)

    @property
    def has_several_turns(self) -> bool:
        return self.length > 1 or self.limit_s is not None or self.block.hands_free

    @property
    def is_whole(self) -> bool:
        """Whether it is shown and judged as one piece, from its first question on."""
        return self.has_several_turns and not self.votes_each_turn

    @property
    def goes_on(self) -> bool:
        """Whether another question is to come."""
        if self.limit_s is None:
            return len(self.state.turns) < self.length
        return not (self.state.last and self.state.last.time_up)

    @property
    def vote_is_due(self) -> bool:
        """Whether the last turn's vote is yet to be given or left."""
        last = self.state.last
        if (
            last is None
            or not isinstance(self.block, PairBlock)
            or (self.goes_on and not self.votes_each_turn)
        ):
            return False
        return not (last.vote and last.confirmed)

    @functools.cached_property
    def questions(self) -> list[rubric.RatingQuestion]:
        rated = isinstance(self.block, RatingBlock) and self.block
        return rubric.questions(self._context.study.settings, rated, self.item) if rated else []

    @property
    def is_over(self) -> bool:
        last = self.state.last
        return self.state.skipped or (not self.goes_on and last is not None and last.confirmed)

    def time_up(self) -> events.TimeUp:
        return events.TimeUp(trial=self.assignment.trial, attempt=self.state.turns[-1].asked.attempt)

    def history(self, side: int, turns: int) -> tuple[Turn, ...]:
        """What one side's system has of the first so many turns. It never holds the other side's words."""
        exchanges = [
            Exchange(
                functools.partial(self._question_sound, each), responded.transcript, responded.responses[side]
            )
            for each in self.state.turns[:turns]
            if (responded := each.responded)
        ]
        return history_of(self._context.devices.runtime, self.assignment.systems[side], exchanges)

    def flag(self, transcript: str | None, responses: tuple[events.Response, ...]) -> str | None:
        if self._context.study.settings.reads_sentences:
            return None
        return flags.flag_of(
            any(each.named_itself for each in responses),
            self._context.study.settings.blinding.identity_questions,
            (transcript, *(each.heard for each in responses)),
            next((x.responded.flag for x in self.state.turns if x.responded and x.responded.flag), None),
        )

    def question(self, turn: int, heard: tuple[str | None, ...]) -> str | None:
        """A transcript would favour the side that answered it, so it shows only if all sides did."""
        if self._context.study.settings.reads_sentences:
            return None
        if self.item:
            said = self.item.turns[turn - 1]
            cues = f"[{said.cues}]" if said.cues and self.block.show_cues else None
            return " ".join(filter(None, (said.text, cues))) or None
        shared = self._context.study.settings.blinding.show_transcript and len(set(heard)) == 1
        return heard[0] if shared else None

    def message(self, speaker: events.Party, text: str) -> Message:
        key = "turn_assistant" if speaker == "assistant" else "turn_speaker" if self.item else "turn_you"
        # Where an item has several speakers, its lines name them.
        unnamed = speaker == "user" and self.item and len(self.item.speakers) > 1
        return Message(speaker, "" if unnamed else self._context.texts.name(key), text)

    def messages(self, side: int, turns: int) -> Iterator[Message]:
        """The first so many turns in writing."""
        for each in self.state.turns[:turns]:
            if each.responded:
                yield self.message("user", self._asked(each))
                yield self.message("assistant", each.responded.responses[side].text)

    def captions(self, spoken: Iterable[events.TurnSpoken]) -> tuple[Message, ...]:
        """Of one hands-free conversation. A recogniser of a system's own would give it away by its style."""
        alike = self._context.devices.runtime.transcribes_alike
        own_words = alike and self._context.study.settings.blinding.show_transcript
        return shown(
            self.message(each.speaker, f"{each.text.rstrip()} …" if each.interrupted else each.text)
            for each in sorted(spoken, key=lambda each: each.start_s)
            if own_words or each.speaker == "assistant"
        )

    def flag_of_spoken(self, spoken: Sequence[events.TurnSpoken]) -> str | None:
        study, systems = self._context.study, dict(zip(events.SIDES, self.assignment.systems, strict=False))
        named = any(
            flags.names_itself(name, study.systems_config.spec(name).self_names, each.text)
            for each in spoken
            if each.speaker == "assistant" and (name := systems[each.side])
        )
        heard = (each.text for each in spoken if each.speaker == "user")
        return flags.flag_of(named, study.settings.blinding.identity_questions, heard, None)

    def replies(self, *, whole: bool) -> tuple[Reply, ...] | None:
        """As they were recorded: the last turn's, or the whole dialogue. None if any has gone from the folder."""
        turns = self.state.turns if whole else self.state.turns[-1:]
        if not all(each.responded for each in turns):
            return None
        try:
            stored = [
                [as_reply(response, self._context.study.folder) for response in each.responded.responses]
                for each in turns
                if each.responded
            ]
        except SoundFileError:
            return None
        if not whole:
            return tuple(stored[0])
        # A participant needs no reminder of their own voice, and may not have let it be kept.
        spoken = self.item is not None and self._context.study.settings.responses.mode != "text"
        questions = [self.audible(each.asked.audio) if spoken else None for each in turns]
        return tuple(self._joined(questions, side) for side in zip(*stored, strict=True))

    def audible(self, audio: str | None) -> Sound | None:
        """An item's turn, as loud as a response."""
        return match_loudness(read_sound(self._context.study.folder / audio)) if audio else None

    def _joined(self, questions: list[Sound | None], replies: tuple[Reply, ...]) -> Reply:
        """Its text is that of `messages`, end to end, so that its length says how much of them to show."""
        whole, at = Reply(raw_text="\n".join(reply.raw_text for reply in replies), done_s=0.0), 0.0
        for turn, question, reply in zip(self.state.turns, questions, replies, strict=True):
            rate = next((phrase.sound.rate for phrase in reply.phrases if phrase.sound), None)
            gap = silence(TURN_GAP_S, rate) if rate else None
            sound = join([gap, question, gap]) if gap and question else gap
            whole.phrases.append(TimedPhrase(self._asked(turn), sound, sound.seconds if sound else 0.0, at))
            asked = at = at + whole.phrases[-1].seconds
            for phrase in reply.phrases:
                whole.phrases.append(dataclasses.replace(phrase, ready_s=asked + phrase.ready_s))
                at = max(at, asked + phrase.ready_s) + phrase.seconds
        return whole

    def _asked(self, turn: TurnProgress) -> str:
        heard = tuple(each.heard for each in turn.responded.responses) if turn.responded else (None,)
        return self.question(turn.asked.turn, heard) or ""

    def _question_sound(self, turn: TurnProgress) -> Sound | None:
        """None after a restart, if the participant's voice was not to be kept."""
        sound = self._context.takes.get((turn.asked.trial, turn.asked.attempt))
        with contextlib.suppress(SoundFileError):
            sound = sound or (
                read_sound(self._context.study.folder / turn.asked.audio) if turn.asked.audio else None
            )
        return sound


def shown(messages: Iterable[Message], characters: int = sys.maxsize) -> tuple[Message, ...]:
    """The first so many characters of a dialogue, without its empty turns."""
    kept = []
    for message in messages:
        if text := message.text[:characters].strip():
            kept.append(dataclasses.replace(message, text=text))
        characters = max(0, characters - len(message.text))
    return tuple(kept)
