"""What benchmark runs have stored."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.sound_files import read_sound, wav_bytes
from talkbooth.study.evaluation.benchmarks.cases import BenchmarkCase
from talkbooth.study.record import durable, events, layout
from talkbooth.study.record.journal import Journal, read_events
from talkbooth.study.responses.batch import one_at_a_time

F = TypeVar("F", bound=events.Fact)

_KINDS: set[type[events.Fact]] = {events.BenchmarkPlanned, events.Tested, events.Graded, events.Voiced}


class BenchmarkRecord:
    """What all runs have stored, and this run's own journal, which is begun with its first entry."""

    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self.folder, self._stack, self._run = folder, stack, layout.new_writer()
        self._journal: Journal | None = None
        self._facts = [x.fact for path in layout.run_journals(folder) for x in read_events(path, _KINDS)]
        self._voiced = {x.key: x.audio for x in self.all(events.Voiced) if (folder / x.audio).is_file()}

    def all(self, kind: type[F]) -> list[F]:
        return [fact for fact in self._facts if isinstance(fact, kind)]

    def plans(self) -> dict[str, events.BenchmarkPlanned]:
        return {x.benchmark: x for x in sorted(self.all(events.BenchmarkPlanned), key=lambda x: x.number)}

    def answers(self) -> dict[tuple[str, str, str], events.Tested]:
        """Those that did not fail, by case, system and fingerprint."""
        return {(x.key, x.system, x.fingerprint): x for x in self.all(events.Tested) if x.error is None}

    def append(self, fact: events.Fact) -> None:
        self._open().append(fact)
        self._facts.append(fact)

    def voiced(self, key: str, case: BenchmarkCase, turn: int, make: Callable[[], Sound]) -> Sound:
        """A voice never says a text the same way twice, so it is stored for all systems to get the same sound."""
        if key not in self._voiced:
            audio = self.keep(make(), "question")
            self.append(events.Voiced(key=key, item=case.item.id, turn=turn + 1, audio=audio))
            self._voiced[key] = audio
        return read_sound(self.folder / self._voiced[key])

    def keep(self, sound: Sound, what: str) -> str:
        """For the next entry, which names it from the study's folder."""
        audio = f"{layout.RUNS}/{self._run}/{self._open().seq + 1:05}-{what}.wav"
        durable.write_file(self.folder / audio, wav_bytes(sound))
        return audio

    def _open(self) -> Journal:
        if self._journal is None:
            self._journal = Journal(layout.run_journal(self.folder, self._run), self._run)
            self._stack.callback(self._journal.close)
        return self._journal


@contextlib.contextmanager
def recording(folder: Path) -> Iterator[BenchmarkRecord]:
    refusal = f"Benchmarks are running on {folder} already. Wait, or stop them."
    with one_at_a_time(folder / ".benchmark.lock", refusal), contextlib.ExitStack() as stack:
        yield BenchmarkRecord(folder, stack)
