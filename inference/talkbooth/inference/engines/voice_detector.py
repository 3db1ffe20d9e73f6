"""Where someone speaks, by the Silero model that comes with faster-whisper. It takes samples at 16 kHz."""

from collections.abc import Callable

import numpy as np

from talkbooth.inference.base.sound import SPEECH_RATE, Samples

# It judges frames of this size, and gives the same answer only on the same frames.
FRAME = 512
# Chances of speech, chosen with tests/benchmarks/noise.py. Creaks and music reach 0.94 for a moment.
SURE = 0.95
LIKELY = 0.92
POSSIBLE = 0.83
_WINDOW, _STEP = 3 * SPEECH_RATE, 2 * SPEECH_RATE
# Root mean square. The detector is surest of speech at about this level.
_LEVEL = 0.08


def speech_spans(samples: Samples) -> list[tuple[int, int]]:
    """The first and last sample of each stretch that may be speech, with no padding."""
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    spans = get_speech_timestamps(samples, VadOptions(min_silence_duration_ms=0, speech_pad_ms=0))
    return [(span["start"], span["end"]) for span in spans]


def holds_a_voice(samples: Samples, second_opinion: Callable[[Samples], bool]) -> bool:
    """A stricter test than `speech_spans`, which has to keep the faint ends of words and so lets noise in.

    The second opinion is slow. It is asked once at most, about the likeliest few seconds if they are in doubt.
    """
    best, likeliest = 0.0, samples
    for start in range(0, max(1, len(samples) - _WINDOW + _STEP), _STEP) if len(samples) else ():
        window = samples[start : start + _WINDOW]
        if (chance := _chance_of_a_voice(window)) >= LIKELY:
            return True
        if chance > best:
            best, likeliest = chance, window
    return best >= POSSIBLE and second_opinion(likeliest)


def _chance_of_a_voice(samples: Samples) -> float:
    """A short or quiet word is still a voice when made loud and played backwards. Noise that passes once seldom is."""
    chances = _chances(samples)
    if chances.max() >= SURE:
        return float(chances.max())
    peak = int(chances.argmax()) * FRAME
    level = samples[max(0, peak - SPEECH_RATE // 4) : peak + SPEECH_RATE // 4].std()
    around = samples[max(0, peak - 3 * SPEECH_RATE // 2) : peak + SPEECH_RATE] * (_LEVEL / max(level, 1e-6))
    return float(np.mean([chances.max(), _chances(around).max(), _chances(around[::-1]).max()]))


def _chances(samples: Samples) -> Samples:
    from faster_whisper.vad import get_vad_model

    return np.ravel(get_vad_model()(np.pad(samples, (0, -len(samples) % FRAME))))
