import functools
import os
import shutil

import numpy as np
import pytest

from talkbooth.inference.base.sound import SPEECH_RATE, Sound, join, silence
from talkbooth.inference.store import Store
from tests.inference import miniatures


@pytest.fixture(scope="session")
def mini_store(tmp_path_factory):
    """The miniature models. A test may add others under new names."""
    folder = tmp_path_factory.mktemp("miniatures")
    return miniatures.stock(Store(folder / "home"), folder)


@pytest.fixture(scope="session")
def full_store(mini_store, demo_store):
    """The miniatures and, beside them, the smaller of the demo's models."""

    def link(source, target):
        try:
            os.link(source, target)
        except OSError:
            shutil.copy(source, target)

    for name in ("whisper-base", "smollm2-135m", "piper-ljspeech"):
        shutil.copytree(demo_store.folder / name, mini_store.folder / name, copy_function=link)
    return mini_store


@pytest.fixture(scope="session")
def say(demo_store):
    """Synthetic speech from the demo's voice with its randomness off. Each call gives a new take."""
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(demo_store.get("piper-ljspeech").path)
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.5)
    edge = silence(0.2, SPEECH_RATE)

    @functools.cache
    def spoken(text):
        chunks = [chunk.audio_float_array for chunk in voice.synthesize(text, steady)]
        return Sound(np.concatenate(chunks), voice.config.sample_rate)

    return lambda text: join([edge, spoken(text), edge])
