import numpy as np
import pytest

from talkbooth.inference.conversation.voice_cues import breaks_off, is_hummed


def voice(last_hertz=180, last_level=1.0, harmonics=8):
    """A second at 180 Hz, whose last third glides to this pitch and level."""
    times = np.linspace(0, 1, 16000)
    phase = 2 * np.pi * np.cumsum(np.interp(times, [0.66, 1], [180, last_hertz])) / 16000
    wave = sum(np.sin(n * phase) / n for n in range(1, harmonics + 1))
    return np.pad(0.1 * wave * np.interp(times, [0.66, 1], [1, last_level]), 4000).astype(np.float32)


@pytest.mark.parametrize(
    ("last_hertz", "last_level", "unfinished"),
    [(130, 0.3, False), (260, 0.3, False), (180, 0.3, True), (130, 1.5, True)],
)
def test_a_voice_breaks_off_on_a_held_pitch_or_at_full_strength(last_hertz, last_level, unfinished):
    assert breaks_off(voice(last_hertz, last_level)) is unfinished


def test_a_hum_lacks_the_upper_harmonics_of_a_vowel():
    assert (is_hummed(voice(harmonics=2)), is_hummed(voice())) == (True, False)
