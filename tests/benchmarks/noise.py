"""How often noise is taken for a question, and speech for noise.

    python -m tests.benchmarks.noise --speech DIR... [--noise DIR...] [--takes N]

Each folder of people's speech is tried at several levels, and over synthetic noise at several ratios. Each folder
of recorded noise is tried beside N takes of every synthetic kind. `Spans alone` is what would pass without the
test for a voice.
"""

import argparse
import itertools
import os
from pathlib import Path

import numpy as np

from talkbooth.inference.base.sound import SPEECH_RATE, Sound
from talkbooth.inference.engines import EngineOptions
from talkbooth.inference.engines.whisper import WhisperEngine
from talkbooth.inference.speech import ambience
from talkbooth.inference.store import Store
from talkbooth.study.session.rehearsal.clips import read_clips
from tests.inference.noises import KINDS, at_level, noise

# The thresholds were chosen on the seeds below this.
FIRST_SEED = 1000


def conditions(options):
    seeds, kinds = itertools.count(FIRST_SEED), itertools.cycle(KINDS)
    for kind in KINDS:
        yield f"synthetic {kind}", [noise(kind, next(seeds)) for _ in range(options.takes)]
    for folder in options.noise:
        yield (
            folder.name,
            [at_level(clip.sound, -30) for clip in read_clips(folder) if clip.sound.samples.any()],
        )
    for folder in options.speech:
        sounds = [Sound(clip.sound.samples[: 4 * SPEECH_RATE], SPEECH_RATE) for clip in read_clips(folder)]
        for level in (-25, -50):
            yield f"{folder.name} at {level} dB", [at_level(each, level) for each in sounds]
        for ratio in (10, 0):
            mixed = [ambience.mix(each, noise(next(kinds), next(seeds)), ratio) for each in sounds]
            yield f"{folder.name}, {ratio} dB over noise", mixed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--speech", type=Path, nargs="+", required=True)
    parser.add_argument("--noise", type=Path, nargs="*", default=[])
    parser.add_argument("--takes", type=int, default=60)
    options = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    engine = WhisperEngine(Store().get("whisper-base").path, EngineOptions())
    print(f"{'':40}Takes  Spans alone  Heard")
    for name, sounds in conditions(options):
        loose = [x for x in sounds if np.size(engine._speech_in(x.samples, quick=False))]
        print(f"{name:40}{len(sounds):5}{len(loose):13}{sum(engine.has_speech(x.samples) for x in loose):7}")


if __name__ == "__main__":
    main()
