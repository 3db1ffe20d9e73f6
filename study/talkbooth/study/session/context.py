"""What every step of a session shares."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from talkbooth.inference.base.errors import ModelError, NoSpeechError, ResponseError
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.sound_files import SoundFileError, wav_bytes
from talkbooth.resources.renaming import delete
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.study import Study
from talkbooth.study.record import events
from talkbooth.study.record.session_progress import SessionProgress
from talkbooth.study.record.session_record import SessionRecord
from talkbooth.study.responses.cache import GenerationError, ResponseCache
from talkbooth.study.session.devices import SessionDevices

T = TypeVar("T")


class SessionContext:
    def __init__(self, study: Study, record: SessionRecord, devices: SessionDevices) -> None:
        self.study = study
        self.record = record
        self.devices = devices
        self.texts = study.texts
        self.notice = ""
        """The key of a text for the next screen, such as why the participant is asked again."""
        self.drafts: dict[str, str] = {}
        """Typed text by screen, which outlives a pause. A screen is here too if an answer was spoken on it."""
        self.takes: dict[tuple[int, int], Sound] = {}
        """The questions of the trial in hand, by trial and attempt, for a system that remembers their sound."""
        self.fresh: tuple[int, int] | None = None
        """The attempt whose stored responses have entered the record and are yet to be shown."""
        self.cache = ResponseCache(study, devices.runtime)
        self.loading: tuple[events.Assignment | None, Future[None]] | None = None
        self._loader = ThreadPoolExecutor(1, "session loading")
        self._jobs = ThreadPoolExecutor(4, "session job")
        self._takes: dict[str, tuple[Future[str], str | None, Sound]] = {}
        """By screen, those that are being transcribed, with the name of each one's file."""

    @property
    def progress(self) -> SessionProgress:
        return self.record.progress

    @property
    def keeps_audio(self) -> bool:
        return self.study.settings.consent is None or self.progress.consent.get("keep_audio", False)

    def is_transcribing(self, screen: str) -> bool:
        return screen in self._takes

    def answer(self, fact: events.Fact, *, replaces: bool) -> None:
        if replaces:
            self.record.write(events.Reconsidered())
        self.record.write(fact)

    def start(self, job: Callable[[], T], queue: ThreadPoolExecutor | None = None) -> Future[T]:
        future = (queue or self._jobs).submit(job)
        future.add_done_callback(lambda _: self.devices.wake.set())
        return future

    @property
    def busy(self) -> bool:
        return self.loading is not None and not self.loading[1].done()

    def is_ready(self, trial: events.Assignment) -> bool:
        if trial.item is None:
            return self.devices.runtime.is_ready(trial.systems)
        return not any(self.cache.missing(trial.block, trial.item, system) for system in trial.systems)

    def load(self, trial: events.Assignment | None) -> Future[None]:
        """Make a trial ready in the background. Asking again joins that job, or gets the error that it ended in."""

        def job() -> None:
            if trial is None or trial.item is None:
                self.devices.runtime.prepare(trial.systems if trial else ())
                return
            # Each is tried, or else an item that defeats both would count against A alone.
            failures = []
            for system in dict.fromkeys(trial.systems):
                try:
                    self.cache.generate(trial.block, trial.item, system)
                except GenerationError as error:
                    failures.append(error)
            if failures:
                raise ExceptionGroup("A trial's responses could not be made.", failures)

        if self.loading is None or self.loading[0] != trial or not (self.busy or self.loading[1].exception()):
            self.loading = trial, self.start(job, self._loader)
        return self.loading[1]

    def recording_of(self, prompt: Prompt) -> Sound | None:
        try:
            return self.study.recording_of(prompt)
        # It was there when the study was read. Its words are on the screen, so the session can go on.
        except SoundFileError:
            return None

    def recording_for(self, key: str) -> Sound | None:
        """That of one of the session's own texts, or of none if the key is empty."""
        return self.recording_of(self.texts.prompt(key)) if key else None

    def say(self, *sounds: Sound | None) -> None:
        """Stop whatever is playing, and play these in turn."""
        self.devices.speaker.stop()
        for sound in filter(None, sounds):
            self.devices.speaker.play(sound)

    def take_notice(self) -> str:
        key, self.notice = self.notice, ""
        return key

    def transcribe(self, screen: str, audio: str | None, sound: Sound) -> None:
        """A spoken answer, which `collect_transcripts` records."""

        def job() -> str:
            runtime = self.devices.runtime
            try:
                return runtime.transcribe(sound)
            except NoSpeechError:
                raise
            except ResponseError:
                runtime.prepare([])
                return runtime.transcribe(sound)

        self.drafts.setdefault(screen, "")
        self._takes[screen] = self.start(job), audio, sound

    def collect_transcripts(self, *, wait: bool = False) -> None:
        for screen, (future, audio, sound) in list(self._takes.items()):
            if not (wait or future.done()):
                continue
            del self._takes[screen]
            text = None
            try:
                text = future.result()
            except NoSpeechError:
                self.notice = "no_speech"
                if audio:
                    delete(self.study.folder / audio)
                continue
            except (ResponseError, ModelError) as error:
                self.notice = "failed"
                self.record.write(
                    events.Noted(text=f"A spoken answer was not transcribed: {error}", trial=None)
                )
            fact = events.Dictated(screen=screen, audio=audio, text=text)
            self.record.write(fact, {audio: wav_bytes(sound)} if audio else None)

    def close(self) -> None:
        self.cache.cancel.set()
        for jobs in (self._loader, self._jobs):
            jobs.shutdown(wait=False, cancel_futures=True)
