"""The test for headphones of Woods, Siegel, Traer and McDermott (2017).

Of three tones one is 6 dB quieter, and another has its two channels in opposite phase. Headphones leave that one
as loud as the third. From loudspeakers it partly cancels, and so passes for the quietest.
"""

import random

import numpy as np

from talkbooth.inference.base.sound import SPEECH_RATE, Sound, silence
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.record import events
from talkbooth.study.session.commands import Choose, Command, Replay
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.views import Choice, View

ROUNDS = 6
RIGHT_TO_PASS = 5
TRIES = 3
HERTZ = 200
TONE_S = 1.0
RAMP_S = 0.1
GAP_S = 0.5
# About as loud as a response.
LEVEL = 0.1


def _tone(level: float) -> Sound:
    times = np.arange(round(TONE_S * SPEECH_RATE)) / SPEECH_RATE
    ramp = np.sin(np.pi / 2 * np.minimum(1, np.minimum(times, TONE_S - times) / RAMP_S)) ** 2
    return Sound((level * ramp * np.sin(2 * np.pi * HERTZ * times)).astype(np.float32), SPEECH_RATE)


class HeadphoneCheck(Step):
    is_page = True

    def __init__(self, context: SessionContext) -> None:
        super().__init__(context)
        self._tries = len(context.progress.headphone_checks)
        self._random = random.Random(derive_seed(context.progress.session, self._tries))
        self._round = self._right = 0
        self._next()

    @property
    def quietest(self) -> str:
        return f"tone {self._order.index('quiet') + 1}"

    def view(self) -> View:
        texts = self.context.texts
        return View(
            f"headphone check {self._tries}.{self._round}",
            "sound_check",
            progress=texts("progress", number=self._round, total=ROUNDS),
            done=(self._round - 1) / ROUNDS,
            heading=texts("headphone_check_question"),
            notice=texts("headphone_check_again") if self._tries and self._round == 1 else "",
            choices=tuple(Choice(f"tone {n}", texts("headphone_check_tone", number=n)) for n in (1, 2, 3)),
            enabled=self._heard,
            has_recording=True,
        )

    def handle(self, command: Command) -> None:
        match command:
            case Replay():
                self._play()
            case Choose() if self._heard and command.value in (each.value for each in self.view().choices):
                self._right += command.value == self.quietest
                if self._round < ROUNDS:
                    self._next()
                    return
                passed = self._right >= RIGHT_TO_PASS
                self.context.record.write(
                    events.HeadphonesChecked(right=self._right, asked=ROUNDS, passed=passed)
                )
                self.over = True

    def tick(self) -> None:
        self._heard |= self.context.devices.speaker.played_s >= 3 * (GAP_S + TONE_S) - 0.005

    def _next(self) -> None:
        self._round, self._heard = self._round + 1, False
        self._order = self._random.sample(("plain", "quiet", "opposed"), 3)
        self._play()

    def _play(self) -> None:
        speaker = self.context.devices.speaker
        speaker.stop()
        for kind in self._order:
            speaker.play(silence(GAP_S, SPEECH_RATE))
            speaker.play(_tone(LEVEL / 2 if kind == "quiet" else LEVEL), opposed=kind == "opposed")
