"""A running session's journal and audio, and the progress that follows from them."""

import contextlib
from collections import deque
from collections.abc import Mapping
from pathlib import Path

from talkbooth.resources.drives import reason_of
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record import durable, events, layout
from talkbooth.study.record.database import DatabaseCopy
from talkbooth.study.record.journal import Journal
from talkbooth.study.record.session_progress import fold

# These come while the participant is deciding or reading, when the engines are idle.
_WORTH_MIRRORING = (
    events.Voted,
    events.Rated,
    events.Reasoned,
    events.SessionFinished,
)


class SessionRecord:
    """A fact counts towards `progress` only once it is durable. Until then it waits, and `trouble` says why."""

    def __init__(
        self, folder: Path, session: str, opening: events.SessionStarted | events.SessionResumed
    ) -> None:
        self._folder = folder
        path = layout.session_journal(folder, session)
        if isinstance(opening, events.SessionResumed) and not path.exists():
            raise StudyError(f"{path.parent} has gone. If it was renamed, give it that name back.")
        self._journal = Journal(path, session)
        with contextlib.ExitStack() as undo:
            undo.callback(self._journal.close)
            if self._journal.damage:
                advice = (
                    "The session cannot be resumed. Restore the file from a backup, or end the session: "
                    "its whole votes still count."
                )
                raise StudyError("\n".join([*self._journal.damage, advice]))
            progress = fold(session, [*(event.fact for event in self._journal.events), opening])
            if progress is None or progress.outcome:
                raise StudyError(f"The session {session} is over or was erased, so it cannot be resumed.")
            self._journal.append(opening)
            undo.pop_all()
        self.progress = progress
        self.trouble: str | None = None
        self._waiting: deque[tuple[events.Fact, Mapping[str, bytes]]] = deque()
        self._mirror = DatabaseCopy(folder)

    def audio_name(self, what: str) -> str:
        """A path relative to the study that no earlier event has used. It never names a system."""
        number = self._journal.seq + len(self._waiting) + 1
        return f"{layout.SESSIONS}/{self.progress.session}/{number:05}-{what}.wav"

    def write(self, fact: events.Fact, audio: Mapping[str, bytes] | None = None) -> None:
        self._waiting.append((fact, audio or {}))
        self.flush()

    def flush(self) -> None:
        while self._waiting:
            fact, audio = self._waiting[0]
            try:
                for name, data in audio.items():
                    durable.write_file(self._folder / name, data)
                self._journal.append(fact)
            except OSError as error:
                self.trouble = reason_of(error, self._folder)
                return
            self._waiting.popleft()
            self.progress.apply(fact)
            if isinstance(fact, _WORTH_MIRRORING):
                self._mirror.poke()
        self.trouble = None

    def close(self) -> None:
        self.flush()
        self._mirror.close()
        self._journal.close()
