"""Putting an item of a published benchmark to one system, for the kind of reply that its scorer takes."""

import contextlib
import dataclasses
import json
import threading
import time

from talkbooth.inference.base.errors import NoSpeechError, ResponseError
from talkbooth.inference.base.sound import Sound, join
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.base.system import Phrase, Request, Retracted, Text, ToolCall, ToolRound, Turn
from talkbooth.inference.speech.normalised_system import delivered_text
from talkbooth.inference.text.thoughts import without_thoughts
from talkbooth.study.base.marking.scorers import SCORERS, Scorer
from talkbooth.study.evaluation.benchmarks.asking import Asker, BenchmarkReply
from talkbooth.study.evaluation.benchmarks.cases import BenchmarkCase, Task

# About the 2,048 tokens that the originals allow.
MOST_CHARACTERS = 8000
MOST_ROUNDS = 10
_RESULT = "Done."


class PublishedAsker(Asker):
    """A written reply is taken as the model wrote it. A spoken one is what a participant would hear."""

    def ask(self, system: str, task: Task, case: BenchmarkCase) -> BenchmarkReply:
        if not case.scorer:
            return super().ask(system, task, case)
        if not self._runtime.is_ready([system]):
            self._runtime.prepare([system])
        scorer, last = SCORERS[case.scorer], len(case.item.turns) - 1
        turns, texts, sounds = list[Turn](), list[str](), list[Sound]()
        heard, seconds = None, None
        for turn in range(last + 1):
            if self._config.spec(system).replies_folder():
                text, sound = self._from_record(system, task, case, turn, scorer)
            else:
                instruction = case.instruction if turn == last else ""
                question, heard = self._question(system, task, case, turn, instruction)
                began, turns = time.perf_counter(), turns + question
                text, sound = self._reply(system, self._request(task, case, turns), task, scorer)
                seconds = time.perf_counter() - began + self._seconds_to_hear(system, task, case, turn)
                turns.append(Turn("assistant", text=text))
            sounds += [sound] if sound else []
            texts.append(self._transcript(sound) if sound and scorer.reply == "spoken" else text)
        if scorer.reply == "timed" and seconds is None:
            raise ResponseError("A recorded reply has no time to be scored by.")
        return BenchmarkReply(texts[-1], heard, tuple(texts[:-1]), tuple(sounds), seconds)

    def _from_record(
        self, system: str, task: Task, case: BenchmarkCase, turn: int, scorer: Scorer
    ) -> tuple[str, Sound | None]:
        reply = self._recorded(system, task, case, turn + 1)
        if reply is None or (scorer.reply == "heard" and not reply.audio):
            raise ResponseError("No sound is recorded for this reply.")
        sound = read_sound(reply.audio) if reply.audio and (scorer.needs_sound or not reply.text) else None
        if sound and not scorer.needs_sound:
            return self._transcript(sound), None
        return reply.text or "", sound

    def _reply(self, system: str, request: Request, task: Task, scorer: Scorer) -> tuple[str, Sound | None]:
        if scorer.reply == "calls":
            return json.dumps(self._calls(system, dataclasses.replace(request, tools=task.tools))), None
        if not scorer.needs_sound:
            return self._as_written(system, request), None
        phrases: list[Phrase] = []
        for piece in self._runtime.system(system).respond(request, threading.Event()):
            if isinstance(piece, Phrase | Retracted):
                phrases = [*phrases, piece] if isinstance(piece, Phrase) else []
        if not (sounds := [each.sound for each in phrases if each.sound]):
            raise ResponseError("The item is scored by a spoken reply. Set `voice` under [responses].")
        return delivered_text(phrases).strip(), join(sounds)

    def _as_written(self, system: str, request: Request) -> str:
        """With its lines and its markup, which instructions ask for."""
        text = ""
        with contextlib.closing(self._runtime.verbatim(system).respond(request, threading.Event())) as pieces:
            for piece in pieces:
                text += piece.text if isinstance(piece, Text) else ""
                # A server may leave its model's thought in the text.
                if len(text) > MOST_CHARACTERS and len(without_thoughts(text)) > MOST_CHARACTERS:
                    break
        if not (text := without_thoughts(text).strip()):
            raise ResponseError("The reply was empty.")
        return text

    def _calls(self, system: str, request: Request) -> list[str]:
        """The first request forces a call. Each call gets a dummy result, until the system makes no more."""
        rounds: list[ToolRound] = []
        while len(rounds) < MOST_ROUNDS:
            question = dataclasses.replace(request.turns[-1], tool_rounds=tuple(rounds))
            asked = dataclasses.replace(request, turns=(*request.turns[:-1], question), must_call=not rounds)
            calls, length = [], 0
            with contextlib.closing(
                self._runtime.verbatim(system).respond(asked, threading.Event())
            ) as pieces:
                for piece in pieces:
                    calls += [piece] if isinstance(piece, ToolCall) else []
                    if (
                        length := length + (len(piece.text) if isinstance(piece, Text) else 0)
                    ) > MOST_CHARACTERS:
                        break
            if not calls:
                break
            rounds.append(ToolRound(tuple(calls), (_RESULT,) * len(calls)))
        return [call.name for each in rounds for call in each.calls]

    def _transcript(self, sound: Sound) -> str:
        """By the study's Whisper, whichever system spoke."""
        try:
            return self._runtime.transcribe(sound)
        except NoSpeechError:
            return ""
