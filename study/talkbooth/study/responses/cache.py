"""A study's stored responses to its items. Each turn is durable once made, so the work can stop anywhere."""

import contextlib
import dataclasses
import functools
import threading
import time
from collections import Counter
from collections.abc import Iterator
from typing import TypeVar

import filelock

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import SPEECH_RATE, Sound, resample
from talkbooth.inference.base.sound_files import SoundFileError, read_sound, wav_bytes
from talkbooth.inference.base.system import Request, System, Turn
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.systems.shared_settings import digest
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.design.study import Study
from talkbooth.study.lifecycle import protocol
from talkbooth.study.record import durable, events, layout
from talkbooth.study.record.journal import Journal, read_events
from talkbooth.study.responses import item_sound, recleaning
from talkbooth.study.responses.answering import Answering, Pacing
from talkbooth.study.responses.same_words import Written
from talkbooth.study.responses.storing import Exchange, as_response, history_of

F = TypeVar("F", events.Voiced, events.Generated)

POLL_S = 0.05


class GenerationError(Exception):
    """`system` is None if the fault is the item's or the transcriber's."""

    def __init__(self, message: str, system: str | None = None) -> None:
        super().__init__(message)
        self.system = system


class ResponseCache:
    """One thread may generate while another reads. A response is made again only if what went into it changed."""

    def __init__(self, study: Study, runtime: SystemRuntime) -> None:
        self._study = study
        self._runtime = runtime
        self._run = layout.new_writer()
        self._made: dict[str, list[events.ItemFact]] = {}
        self._sizes: dict[str, int] = {}
        self._failures: Counter[str] = Counter()
        self._outdated: dict[tuple[str, int, str], bool] = {}
        self.cancel = threading.Event()
        self._read()

    def question(self, block: int, item: str, turn: int) -> events.Voiced | None:
        """None for a turn that is only read, or is not voiced yet."""
        key = self._question_key(block, item, turn)
        return next(self._stored(key, events.Voiced), None) if key else None

    def dialogue(self, block: int, item: str, system: str) -> list[events.Generated]:
        """As many of its turns as have been made."""
        made: list[events.Generated] = []
        while len(made) < len(self._study.items[block][item].turns):
            stored = self._responses(block, item, system, made)
            if not (found := next((each for each in stored if not self._is_outdated(each, system)), None)):
                break
            made.append(found)
        return made

    def missing(self, block: int, item: str, system: str) -> int:
        return len(self._study.items[block][item].turns) - len(self.dialogue(block, item, system))

    def has_failed(self, block: int, item: str, system: str) -> bool:
        """Whether its next turn was tried before."""
        earlier = self.dialogue(block, item, system)
        return self._failures[self._response_key(block, item, system, earlier, system)] > 0

    def generate(self, block: int, item: str, system: str, last_turn: int | None = None) -> None:
        """Make the turns that are missing. Raises `GenerationError`, and returns early if cancelled."""
        if not self.missing(block, item, system):
            return
        turns = len(self._study.items[block][item].turns)
        with self._writing() as journal:
            for turn in range(1, turns + 1):
                self._voice(journal, block, item, turn)
            while len(self.dialogue(block, item, system)) < (last_turn or turns) and not self.cancel.is_set():
                if not self._reclean(journal, block, item, system):
                    self._answer(journal, block, item, system)

    def _voice(self, journal: Journal, block: int, item: str, turn: int) -> None:
        key = self._question_key(block, item, turn)
        if key is None or self.question(block, item, turn):
            return
        said = self._study.items[block][item].turns[turn - 1]
        try:
            sound = item_sound.sound_of(said, self._cast(block, item), self._runtime.voice_item)
        except ResponseError as error:
            raise GenerationError(f"Turn {turn} could not be voiced. {error}") from error
        audio = self._audio_name(journal, "question")
        self._write(
            journal, events.Voiced(key=key, item=item, turn=turn, audio=audio), {audio: wav_bytes(sound)}
        )

    def _reclean(self, journal: Journal, block: int, item: str, system: str) -> bool:
        """Whether the next turn could be made from the raw text of an outdated response."""
        old = next(self._responses(block, item, system, self.dialogue(block, item, system)), None)
        audio = self._audio_name(journal, "response")
        try:
            made = old and recleaning.recleaned(old, self._runtime, system, self._study.folder, audio)
        except (ResponseError, SoundFileError) as error:
            raise GenerationError(f"A stored response could not be voiced again. {error}") from error
        if made:
            self._write(journal, *made)
        return bool(made)

    def _answer(self, journal: Journal, block: int, item: str, system: str) -> None:
        runtime, earlier = self._runtime, self.dialogue(block, item, system)
        turn, key = len(earlier) + 1, self._response_key(block, item, system, earlier, system)
        exchanges = [
            Exchange(functools.partial(self._sound, block, item, each.turn), each.transcript, each.response)
            for each in earlier
        ]
        text, sound = self._study.items[block][item].turns[turn - 1].text, self._sound(block, item, turn)
        history = history_of(runtime, system, exchanges)
        seed = derive_seed(self._study.settings.seed, item, turn, system, self._failures[key])
        if not runtime.is_ready([system]):
            runtime.prepare([system])
        answering = Answering(
            [
                (
                    self._speaker(block, item, system, turn),
                    Request((*history, Turn("user", text=text, sound=sound)), item=item, seed=seed),
                )
            ],
            lambda: text or (runtime.transcribe(sound, [system]) if sound else None),
            dataclasses.replace(Pacing.of(self._study.settings), natural=True),
            time.perf_counter,
            time.perf_counter(),
            threading.Event(),
        )
        while not answering.join(POLL_S):
            if self.cancel.is_set():
                answering.cancel()
        reply = answering.replies[0]
        if answering.finished:
            audio = self._audio_name(journal, "response")
            response, files = as_response(reply, runtime, system, history, side="a", seed=seed, audio=audio)
            made = events.Generated(
                key=key,
                item=item,
                turn=turn,
                transcript=answering.transcript,
                response=response,
                rules=recleaning.RULES,
            )
            self._write(journal, made, files)
        elif not self.cancel.is_set():
            error = reply.error or answering.error or "No words were heard in the item."
            self._write(
                journal, events.NotGenerated(key=key, item=item, turn=turn, system=system, error=error), {}
            )
            raise GenerationError(error, system if reply.error else None)

    def _speaker(self, block: int, item: str, system: str, turn: int) -> System:
        """Where all say the same words, they are those that any system has stored."""
        own, settings = self._runtime.system(system), self._study.settings
        others = settings.systems if settings.responses.same_words else ()
        for made in (
            x.response for each in others for x in self.dialogue(block, item, each.name)[turn - 1 : turn]
        ):
            return own.voicing(Written(made.raw_text, cut=made.cut))
        return own

    def _sound(self, block: int, item: str, turn: int) -> Sound | None:
        voiced = self.question(block, item, turn)
        return resample(read_sound(self._study.folder / voiced.audio), SPEECH_RATE) if voiced else None

    def _cast(self, block: int, item: str) -> dict[str, tuple[str, float]]:
        voices = self._study.settings.trial_blocks[block].item_voices
        return item_sound.cast(self._study.items[block][item], voices, self._study.settings.responses.voice)

    def _question_key(self, block: int, item: str, turn: int) -> str | None:
        said, parts = self._study.items[block][item].turns[turn - 1], self._cast(block, item)
        if said.lacks_sound and not parts:
            return None
        voices = (parts[line.speaker] for line in said.lines if not line.audio)
        return digest(
            [item, turn, said.sha256, [(self._runtime.models[name].sha256, x) for name, x in voices]]
        )

    @functools.cached_property
    def _names(self) -> dict[str, list[str]]:
        """Each system's name and then its earlier ones, so that a new name keeps its responses."""
        described = self._runtime.descriptions
        taken = {(name, each["fingerprint"]) for name, each in described.items()}
        return {
            name: [
                name,
                *(x for x in reversed(each.names) if (x, described[name]["fingerprint"]) not in taken),
            ]
            for name, each in protocol.entered(self._study, described).competitors.items()
        }

    def _response_key(
        self, block: int, item: str, system: str, earlier: list[events.Generated], name: str
    ) -> str:
        turn, settings = len(earlier) + 1, self._study.settings
        voiced = self.question(block, item, turn)
        return digest(
            [
                [
                    item,
                    self._study.items[block][item].turns[turn - 1].sha256,
                    self._question_key(block, item, turn),
                ],
                voiced and voiced.audio,
                [(each.key, each.response.raw_text) for each in earlier[-1:]],
                [name, self._runtime.descriptions[system]["fingerprint"], settings.seed],
                dataclasses.astuple(self._study.systems_config.blinding_options),
            ]
        )

    def _stored(self, key: str, kind: type[F]) -> Iterator[F]:
        """Those whose sound is still there, in the order that they were made."""
        for fact in self._made.get(key, ()):
            if isinstance(fact, kind):
                audio = fact.audio if isinstance(fact, events.Voiced) else fact.response.audio
                if audio is None or (self._study.folder / audio).is_file():
                    yield fact

    def _responses(
        self, block: int, item: str, system: str, earlier: list[events.Generated]
    ) -> Iterator[events.Generated]:
        for name in self._names[system]:
            yield from self._stored(self._response_key(block, item, system, earlier, name), events.Generated)

    def _is_outdated(self, made: events.Generated, system: str) -> bool:
        mark = (made.key, made.rules, made.response.raw_text)
        if mark not in self._outdated:
            self._outdated[mark] = recleaning.is_outdated(made, self._runtime.systems_config, system)
        return self._outdated[mark]

    def _read(self) -> None:
        """Takes in what other processes have made. Its own facts come in as they are written."""
        for path in layout.run_journals(self._study.folder) if self._study.items else ():
            run = path.parent.name
            if run != self._run and self._sizes.get(run) != (size := path.stat().st_size):
                self._sizes[run] = size
                for event in read_events(path, {events.Voiced, events.Generated, events.NotGenerated}):
                    assert isinstance(event.fact, events.ItemFact)
                    self._keep(event.fact)

    def _keep(self, fact: events.ItemFact) -> None:
        if isinstance(fact, events.NotGenerated):
            self._failures[fact.key] += 1
        elif fact not in self._made.setdefault(fact.key, []):
            self._made[fact.key].append(fact)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[Journal]:
        """One process at a time, so that no response is made twice."""
        with filelock.FileLock(self._study.folder / ".generate.lock"):
            self._read()
            with contextlib.closing(
                Journal(layout.run_journal(self._study.folder, self._run), self._run)
            ) as journal:
                yield journal

    def _audio_name(self, journal: Journal, what: str) -> str:
        return f"{layout.RUNS}/{self._run}/{journal.seq + 1:05}-{what}.wav"

    def _write(self, journal: Journal, fact: events.ItemFact, files: dict[str, bytes]) -> None:
        for name, data in files.items():
            durable.write_file(self._study.folder / name, data)
        journal.append(fact)
        self._keep(fact)
