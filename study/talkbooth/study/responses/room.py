"""Measuring how much of the speakers the microphone hears."""

import numpy as np

from talkbooth.inference.base.sound import SPEECH_RATE, Samples, Sound
from talkbooth.inference.speech.levelling import match_loudness
from talkbooth.study.base.clock import Clock
from talkbooth.study.base.sound_devices import Microphone, Speaker
from talkbooth.study.record import events
from talkbooth.study.responses import echo
from talkbooth.study.responses.tracks import TrackClock

QUIET_S, PROBE_S, SYLLABLE_S = 0.6, 4, 0.25
# Against the participant's voice: an echo that hides an interruption, and one that could be taken for speech.
LOUDEST_DB, LOUDEST_LEFT_DB = -3, -20
ABOVE_NOISE_DB = 6


def probe() -> Sound:
    """Noise with the spectrum, the pace and the loudness of a reply. It is the same in every language."""
    count = PROBE_S * SPEECH_RATE
    hertz = np.fft.rfftfreq(count, 1 / SPEECH_RATE)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=count)) * (hertz > 150) / (1 + hertz / 500)
    swell = np.sin(np.pi * np.arange(count) / SPEECH_RATE / SYLLABLE_S) ** 2
    return match_loudness(Sound((np.fft.irfft(spectrum) * swell).astype(np.float32), SPEECH_RATE))


class RoomProbe:
    """Plays the probe, and listens as a conversation does."""

    def __init__(self, microphone: Microphone, speaker: Speaker, clock: Clock) -> None:
        self._timeline, self._remover = TrackClock(microphone, speaker, echo.LEAD), echo.EchoRemover()
        self._raw: list[Samples] = []
        self._clean: list[Samples] = []
        sound = probe()
        speaker.stop()
        speaker.follow()
        microphone.start(clock())
        speaker.play(Sound(np.pad(sound.samples, (round(QUIET_S * sound.rate), 0)), sound.rate))

    def listen(self) -> bool:
        """True once it has heard enough."""
        raw, _, ahead = self._timeline.read()
        self._raw.append(raw)
        self._clean.append(self._remover.remove(raw, ahead))
        return self._timeline.seconds >= QUIET_S + PROBE_S + echo.LATEST / SPEECH_RATE

    def result(self, voice: Sound, *, cancels: bool) -> events.RoomMeasured:
        """`voice` is the participant's, at the same microphone. Without `cancels`, all of an echo is left."""
        raw, clean = np.concatenate(self._raw), np.concatenate(self._clean)
        (noise, heard), (_, left), (_, spoken) = map(
            levels_db, (raw, clean if cancels else raw, voice.samples)
        )
        has_echo = bool(self._remover.has_echo)
        is_heard = left > noise + ABOVE_NOISE_DB and (left > spoken + LOUDEST_LEFT_DB or not cancels)
        return events.RoomMeasured(
            voice_db=round(spoken, 1),
            noise_db=round(noise, 1),
            echo_db=round(heard, 1) if has_echo else None,
            left_db=round(left, 1) if has_echo else None,
            needs_headphones=has_echo and (is_heard or heard > spoken + LOUDEST_DB),
        )


def levels_db(samples: Samples) -> tuple[float, float]:
    """The level of the quietest and of the loudest moments."""
    frame = SPEECH_RATE // 20
    frames = np.resize(samples, (max(1, len(samples) // frame), frame))
    # The variance, since a cheap input can rest far from zero.
    quiet, loud = np.percentile(10 * np.log10(frames.var(axis=1) + 1e-10), [10, 95])
    return float(quiet), float(loud)
