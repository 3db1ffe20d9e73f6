"""What the microphone makes of its blocks. tests/end_to_end has it on real PortAudio streams."""

from types import SimpleNamespace

import numpy as np
import pytest

from talkbooth.desktop.sound import microphone as module
from talkbooth.inference.base.sound import SPEECH_RATE
from tests.study.fakes import tone


@pytest.fixture
def rig(monkeypatch):
    rig = SimpleNamespace(now=100.0)
    monkeypatch.setattr(module, "time", SimpleNamespace(perf_counter=lambda: rig.now))

    def connect(rate):
        def stream(on_block):
            rig.on_block = on_block
            return SimpleNamespace(rate=rate, latency_s=0.05, start=lambda: None, close=lambda: None)

        rig.rate, rig.microphone = rate, module.DeviceMicrophone(stream)
        rig.microphone.open()

    def hear(frames):
        for block in np.array_split(frames, round(50 * len(frames) / rig.rate)):
            rig.now += len(block) / rig.rate
            rig.on_block(block, False)

    rig.connect, rig.hear = connect, hear
    return rig


def pitch(samples):
    return np.argmax(np.abs(np.fft.rfft(samples))) * SPEECH_RATE / len(samples)


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000, 96000])
@pytest.mark.parametrize("gains", [(1,), (0, 1), (1, -1), (0, 0, 0, 0, 0, 1, 0, 0)])
def test_any_rate_and_channels_give_the_sound_at_its_pitch_and_level(rig, rate, gains):
    rig.connect(rate)
    rig.microphone.start(-np.inf)
    rig.hear(tone(1, rate, 440).samples[:, None] * np.float32(gains))
    take = np.concatenate([rig.microphone.read(), rig.microphone.stop()])
    assert len(take) == pytest.approx(SPEECH_RATE, abs=2)
    assert pitch(take) == pytest.approx(440, abs=2)
    assert take.std() == pytest.approx(0.2 / np.sqrt(2), rel=0.02)
    assert rig.microphone.level > 0.5


def test_a_take_begins_with_the_moment_before_the_press_and_no_more(rig):
    rig.connect(48000)
    rig.hear(tone(3, 48000, 200).samples[:, None])
    rig.hear(tone(0.4, 48000, 900).samples[:, None])
    rig.microphone.start(-np.inf)
    take = rig.microphone.stop()
    assert len(take) / SPEECH_RATE == pytest.approx(module.PRE_ROLL_S, abs=0.03)
    assert pitch(take) == pytest.approx(900, abs=5)


def test_nothing_from_before_the_speakers_fell_silent_is_in_a_take(rig):
    rig.connect(16000)
    rig.hear(tone(1).samples[:, None])
    rig.microphone.start(rig.now + 0.3)
    rig.hear(tone(0.3).samples[:, None])
    rig.hear(np.zeros((16000, 1), np.float32))
    take = rig.microphone.stop()
    assert len(take) > 0.9 * SPEECH_RATE
    assert not take.any()
