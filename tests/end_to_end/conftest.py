import contextlib
import os
import re
import subprocess

import pytest

from talkbooth.desktop.window.session.lock import held_locks
from talkbooth.inference.base.sound import SPEECH_RATE, resample
from talkbooth.inference.engines import EngineOptions
from talkbooth.inference.engines.piper import PiperEngine
from talkbooth.inference.engines.whisper import WhisperEngine
from talkbooth.inference.speech.levelling import trim
from talkbooth.inference.workers.worker import Worker
from talkbooth.study.lifecycle.study_folder import create_study
from tests.end_to_end.booth import TALKBOOTH


@pytest.fixture(scope="module")
def voice(demo_store):
    """Synthetic speech that starts at its first sample, in place of a person's."""
    with contextlib.closing(Worker("voice", 120)) as worker:
        worker.load(PiperEngine, demo_store.get("piper-ljspeech").path, EngineOptions())
        yield lambda text: trim(resample(worker.call(PiperEngine.speak, text), SPEECH_RATE))


@pytest.fixture(scope="module")
def ear(demo_store):
    with contextlib.closing(Worker("ear", 120)) as worker:
        worker.load(WhisperEngine, demo_store.get("whisper-base").path, EngineOptions(threads=2))
        yield lambda sound: worker.call(WhisperEngine.transcribe, sound.samples, quick=True)


@pytest.fixture
def demo_study(tmp_path, demo_store):
    """A study of the demo's models, with keys replaced."""

    def make(name="study", template="demo", **keys):
        create_study(tmp_path / name, template)
        path = tmp_path / name / "study.toml"
        text = path.read_text(encoding="utf-8")
        for key, value in ({"seed": 1, "max_words": 10, "temperature": 0} | keys).items():
            text, count = re.subn(f"(?m)^{key} = .*", f"{key} = {value}", text)
            assert count
        path.write_text(text, encoding="utf-8")
        return path.parent

    yield make
    # These tests use this machine's own home, which a session that was killed leaves locked.
    for lock in (each for folder in tmp_path.iterdir() for each in held_locks(folder)):
        lock.release()


@pytest.fixture
def talkbooth():
    """Runs the real command with no screen and no terminal."""
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")

    def run(*arguments, code=0, command=TALKBOOTH, cwd=None, **variables):
        env = {key: value for key, value in os.environ.items() if key not in hidden} | {"PYTHONUTF8": "1"}
        result = subprocess.run(
            [*command, *arguments],
            env=env | variables,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=900,
        )
        assert result.returncode == code, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
