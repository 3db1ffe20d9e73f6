"""A simulated participant, who sees only what a real one would."""

import itertools
import random
from collections.abc import Callable, Sequence

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study import Study
from talkbooth.study.record.session_record import SessionRecord
from talkbooth.study.session.commands import CONTINUE, Choose, Moderate, Press, Release, Type
from talkbooth.study.session.devices import SessionDevices
from talkbooth.study.session.rehearsal.caller import call
from talkbooth.study.session.rehearsal.clips import Clip
from talkbooth.study.session.rehearsal.devices import ClipMicrophone, SilentSpeaker, SkippingClock
from talkbooth.study.session.session import Session
from talkbooth.study.session.steps.conversing import ConversationStartStep, ConversationStep
from talkbooth.study.session.steps.headphones import HeadphoneCheck
from talkbooth.study.session.steps.listening import LiveStep
from talkbooth.study.session.views import Panel, View

TICK_S = 0.03
TIES = 0.2
SIMULATED = "Simulated."
# Clips in each hands-free conversation.
EXCHANGES = 3


class SimulatedParticipant:
    """Asks the clips in turn, agrees to everything, rates by chance, and leans towards the longer reply."""

    def __init__(
        self, study: Study, runtime: SystemRuntime, clips: Sequence[Clip], *, paced: bool, exchanges: int
    ) -> None:
        self._study = study
        self._clips = clips
        self._exchanges = exchanges
        self._said = itertools.cycle(clip.sound for clip in clips)
        self._clock = SkippingClock()
        self._microphone = ClipMicrophone(self._clock, paced=paced)
        self._devices = SessionDevices(runtime, self._microphone, SilentSpeaker(self._clock), self._clock)
        self._random = random.Random(study.settings.seed)
        self._unheard = 0
        self._asked = ""
        self.takes: list[str] = []
        """The name of the clip in each question so far."""

    @property
    def mute(self) -> bool:
        """Every clip in a row went unheard, so trying them again would be no use."""
        return bool(self._clips) and self._unheard >= len(self._clips)

    def take_part(self, record: SessionRecord, on_trial: Callable[[], None] = lambda: None) -> None:
        """Go through one session, and close it."""
        session, done = Session(self._study, record, self._devices), 0
        try:
            session.tick()
            while not session.finished:
                if session.pause:
                    raise ModelError(session.pause.detail or "The rehearsal was paused.")
                if record.trouble:
                    raise StudyError(f"{self._study.folder} cannot be written: {record.trouble}.")
                self._act(session, session.view)
                for _ in range(done, done := session.console.trials_done):
                    on_trial()
        finally:
            session.handle(Moderate("end", "The rehearsal stopped early."))
            session.close()

    def _act(self, session: Session, view: View) -> None:
        if isinstance(session.step, ConversationStep):
            self._converse(session, session.step)
        elif isinstance(session.step, ConversationStartStep) and view.enabled:
            self._unheard = (
                self._unheard + self._exchanges if view.notice == self._study.texts("no_speech") else 0
            )
            session.handle(
                Moderate("end", "No clip holds speech.") if self.mute else Choose(view.screen, CONTINUE)
            )
        elif isinstance(session.step, HeadphoneCheck) and view.enabled:
            session.handle(Choose(view.screen, session.step.quietest))
        elif view.talk and view.field is None:
            self._speak(session, view)
        elif view.onward:
            session.handle(Choose(view.screen, CONTINUE))
        elif view.choices and view.enabled:
            if view.field is not None or view.slider:
                session.handle(Type(view.screen, self._typed(view)))
            session.handle(Choose(view.screen, self._choice(view)))
        else:
            working = isinstance(session.step, LiveStep) and not session.step.answering.finished
            connecting = (
                isinstance(session.step, ConversationStartStep) and not session.step.connecting.done()
            )
            if working or connecting or view.step == "wait":
                self._wait(TICK_S)
            else:
                self._clock.skip(1.0 if view.step == "page" else TICK_S)
            session.tick()

    def _converse(self, session: Session, step: ConversationStep) -> None:
        """In real time, or else the sound would outrun the models and the recorded times would mean nothing."""
        for _ in call(step.live, self._microphone, list(itertools.islice(self._said, self._exchanges))):
            self._wait(TICK_S)
            session.tick()
            if session.step is not step:
                return
        session.handle(Choose(step.view().screen, CONTINUE))
        while session.step is step:
            self._clock.skip(TICK_S)
            session.tick()

    def _speak(self, session: Session, view: View) -> None:
        if view.talk and view.talk.recording:
            if self._microphone.left_s <= 0:
                session.handle(Release())
            else:
                self._wait(min(TICK_S, self._microphone.left_s))
                session.tick()
        elif view.screen == self._asked and view.step == "sound_check" and not view.notice:
            self._wait(TICK_S)
            session.tick()
        else:
            self._unheard = self._unheard + 1 if view.notice == self._study.texts("no_speech") else 0
            if self.mute:
                session.handle(Moderate("end", "No clip holds speech."))
                return
            # The sound check borrows clips without using them up.
            clip = self._clips[(len(self.takes) if view.step == "ask" else self._unheard) % len(self._clips)]
            if view.step == "ask":
                self.takes.append(clip.name)
            self._asked = view.screen
            self._microphone.load(clip.sound)
            session.handle(Press())

    def _choice(self, view: View) -> str:
        if view.step == "vote":
            a, b = [_length(panel) for panel in view.panels] or (1, 1)
            if self._random.random() < TIES:
                return "tie"
            return "model_a" if self._random.random() < a / (a + b) else "model_b"
        if view.step == "rate" or view.rows:
            return self._random.choice(view.choices).value
        for question in self._study.settings.screening:
            if view.screen == f"question {question.id}" and question.accept:
                return next(choice.value for choice in view.choices if choice.label in question.accept)
        return view.choices[0].value

    def _typed(self, view: View) -> str:
        if view.limits is None:
            return SIMULATED
        return f"{self._random.choice([each for each in view.limits if each is not None] or [1]):.15g}"

    def _wait(self, seconds: float) -> None:
        self._devices.wake.wait(max(0.0, seconds))
        self._devices.wake.clear()


def _length(panel: Panel) -> int:
    return 1 + len(panel.text) + sum(len(message.text) for message in panel.messages)
