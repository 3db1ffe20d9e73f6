"""Putting one case to one system."""

import contextlib
import dataclasses
import json
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from talkbooth.inference.base.errors import NoSpeechError, ResponseError
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.system import Forgot, Heard, Request, Retracted, Text, Turn
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.speech.normalised_system import delivered_text
from talkbooth.inference.systems.shared_settings import Recording
from talkbooth.inference.text.answers import AnswerStream, Habit
from talkbooth.inference.text.normaliser import Normaliser
from talkbooth.study.base.marking.marks import label_in
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.evaluation.benchmarks.cases import BenchmarkCase, Task
from talkbooth.study.evaluation.judging.judge import MOST_CHARACTERS
from talkbooth.study.evaluation.judging.prompts import quoted

# The sound of a case's turn, counted from 0, or None if it is only text.
Sounds = Callable[[Task, BenchmarkCase, int], Sound | None]

# A model opens with words such as "I" or "The", which would favour the labels that begin like them.
LEAD_IN = "Answer: "
_LABEL_CHARACTERS = 200


@dataclass(frozen=True)
class BenchmarkReply:
    """`earlier` are the replies to the turns before. `sounds` are those of all turns, where sound is scored."""

    text: str
    heard: str | None = None
    earlier: tuple[str, ...] = ()
    sounds: tuple[Sound, ...] = ()
    seconds: float | None = None


class Asker:
    """A system gets an item's sound and never its text, unless it has no sound. Each recogniser hears it once."""

    def __init__(self, runtime: SystemRuntime, sounds: Sounds, seed: int) -> None:
        self._runtime, self._sounds, self._seed = runtime, sounds, seed
        self._heard: dict[tuple[str, str, str, int], Heard] = {}
        self._config = runtime.systems_config

    def can_answer(self, system: str, task: Task, case: BenchmarkCase) -> bool:
        """A recorded system can only where it has a written reply."""
        if not self._config.spec(system).replies_folder():
            return True
        reply = self._recorded(system, task, case, len(case.item.turns))
        return bool(reply and (reply.text or case.scorer))

    def ask(self, system: str, task: Task, case: BenchmarkCase) -> BenchmarkReply:
        """Earlier turns get the system's own replies. Raises `ResponseError` or `NoSpeechError`."""
        last = len(case.item.turns) - 1
        if self._config.spec(system).replies_folder():
            reply = self._recorded(system, task, case, last + 1)
            return BenchmarkReply(reply.text or "" if reply else "")
        if not self._runtime.is_ready([system]):
            self._runtime.prepare([system])
        turns: list[Turn] = []
        for turn in range(last):
            turns += self._question(system, task, case, turn, "")[0]
            turns.append(Turn("assistant", text=self._spoken(system, self._request(task, case, turns))))
        if task.spec.task == "transcription" and (heard := self._hear(system, task, case, last)) is not None:
            return BenchmarkReply(heard, heard)
        question, heard = self._question(system, task, case, last, case.instruction)
        request = self._request(task, case, turns + question)
        if task.spec.task in ("question_answering", "open"):
            return BenchmarkReply(self._spoken(system, request), heard)
        if task.spec.task == "classification":
            return BenchmarkReply(self._label(system, request, task.spec.labels), heard)
        return BenchmarkReply(self._written(system, request, MOST_CHARACTERS), heard)

    def _recorded(self, system: str, task: Task, case: BenchmarkCase, turn: int) -> Recording | None:
        """The replies of a benchmark's own system need not name the benchmark."""
        replies = self._config.replies[system]
        own = replies.get((case.item.id, turn)) if system in task.replies else None
        return own or replies.get((_name(task, case), turn))

    def _label(self, system: str, request: Request, labels: Sequence[str]) -> str:
        """A grammar is the second resort, as it forces a model off its own wording and so costs it accuracy."""
        text = self._written(system, request, _LABEL_CHARACTERS)
        if (
            label_in(text, labels, self._config.language)
            or not self._runtime.verbatim(system).capabilities.grammar
        ):
            return text
        choices = " | ".join(json.dumps(label, ensure_ascii=False) for label in labels)
        held = dataclasses.replace(request, grammar=f"root ::= {json.dumps(LEAD_IN)} ({choices})")
        return self._written(system, held, MOST_CHARACTERS).removeprefix(LEAD_IN)

    def _hear(self, system: str, task: Task, case: BenchmarkCase, turn: int) -> str | None:
        """None for a system that has no recogniser, or a turn that has no sound."""
        whisper = self._config.roles(self._config.spec(system)).get("whisper")
        if whisper is None:
            return None
        key = (whisper, task.name, case.item.id, turn)
        if key not in self._heard and (sound := self._sounds(task, case, turn)):
            began, text = time.perf_counter(), ""
            with contextlib.suppress(NoSpeechError):
                text = self._runtime.transcribe(sound, [system])
            self._heard[key] = Heard(text, time.perf_counter() - began)
        return self._heard[key].text if key in self._heard else None

    def _seconds_to_hear(self, system: str, task: Task, case: BenchmarkCase, turn: int) -> float:
        """Each system that shares a recogniser would have had to wait for it."""
        whisper = self._config.roles(self._config.spec(system)).get("whisper", "")
        return self._heard.get((whisper, task.name, case.item.id, turn), Heard("")).seconds

    def _question(
        self, system: str, task: Task, case: BenchmarkCase, turn: int, instruction: str
    ) -> tuple[list[Turn], str | None]:
        heard = self._hear(system, task, case, turn)
        # A published set also asks about music and noises, of which a cascade then knows nothing.
        if heard == "" and not (case.scorer and instruction):
            raise NoSpeechError("Its recogniser heard no words.")
        if heard is None and (sound := self._sounds(task, case, turn)):
            # A message holds either text or sound, and templates want the roles to alternate.
            then = [Turn("assistant", text="OK."), Turn("user", text=instruction)] if instruction else []
            return [Turn("user", sound=sound), *then], None
        text = (case.item.turns[turn].text or "") if heard is None else heard
        return [Turn("user", text=f"{quoted(text)}\n\n{instruction}" if instruction else text)], heard

    def _request(self, task: Task, case: BenchmarkCase, turns: list[Turn]) -> Request:
        seed = derive_seed(self._seed, case.key, len(turns))
        return Request(tuple(turns), item=_name(task, case), seed=seed)

    def _spoken(self, system: str, request: Request) -> str:
        """The reply as a participant would get it: cleaned, and ended at the study's word limit."""
        pieces = self._runtime.system(system).respond(request, threading.Event())
        return delivered_text(pieces).strip()

    def _written(self, system: str, request: Request, most: int) -> str:
        """The reply as the model wrote it, up to `most` characters after any thinking."""
        text, read, cancel = "", 0, threading.Event()
        habit = Habit(marks_thoughts="chat" in self._config.roles(self._config.spec(system)))
        with contextlib.closing(self._runtime.verbatim(system).respond(request, cancel)) as pieces:
            answer = AnswerStream(pieces, Normaliser(clean=False), habit)
            for piece in answer:
                if isinstance(piece, Forgot):
                    raise ResponseError("The item is too long for the system's `context`.")
                read += len(piece.text) if isinstance(piece, Text) else 0
                if isinstance(piece, str | Retracted):
                    text = text + piece if isinstance(piece, str) else ""
                if len(text) > most and answer.up_to_a_late_closing(cancel) is not None:
                    text = ""
                elif len(text) > most or (read > MOST_CHARACTERS and not text):
                    break
        return text


def _name(task: Task, case: BenchmarkCase) -> str:
    """Ids repeat between sets, so a recorded reply is found under both names."""
    return f"{task.name}/{case.item.id}"
