"""Each engine, and then a whole trial, on the GPU. The same bodies run on the CPU, so they are known to run.

Nothing here downloads. The miniature models are built on the spot, and the demo's are used if they are stored.
"""

import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest

from talkbooth.inference import Heard, Phrase, Sound
from talkbooth.inference.base import cuda
from talkbooth.inference.base.machine import Hardware
from talkbooth.inference.base.sound import SPEECH_RATE, join, silence
from talkbooth.inference.engines import EngineOptions
from talkbooth.inference.engines.chat import ChatEngine, Message, Sampling
from talkbooth.inference.engines.llama.engine import LlamaCppEngine
from talkbooth.inference.engines.piper import PiperEngine
from talkbooth.inference.engines.whisper import WhisperEngine
from talkbooth.inference.hardware import memory
from talkbooth.inference.store import Store
from talkbooth.inference.workers.worker import Worker
from tests.conftest import HOME
from tests.inference import miniatures
from tests.inference.replies import ask, cascade, only, runtime_for, shown, systems_config

on_gpu = [pytest.mark.gpu, pytest.mark.skipif(cuda.find_gpu() is None, reason="there is no NVIDIA GPU")]
# The first inference on a new card can compile kernels.
TIMEOUT_S = 600


@dataclass(frozen=True)
class Models:
    store: Store
    whisper: str
    chat: str
    voice: str
    question: Sound
    transcript: str


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=on_gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="module")
def mini(tmp_path_factory):
    folder = tmp_path_factory.mktemp("miniatures")
    store = miniatures.stock(Store(folder / "home"), folder)
    return Models(
        store, "mini-whisper", "mini-llama-1", "mini-voice", miniatures.vowels(), miniatures.TRANSCRIPT
    )


@pytest.fixture(scope="module")
def demo():
    store, names = Store(HOME), ("whisper-base", "smollm2-135m", "piper-ljspeech")
    if not all(map(store.has, names)):
        pytest.skip("the demo's models are not in this machine's store")
    with engine(PiperEngine, store.get("piper-ljspeech").path, EngineOptions()) as voice:
        spoken = voice.call(PiperEngine.speak, "What is the capital of France?")
    edge = silence(0.2, SPEECH_RATE)
    return Models(store, *names, join([edge, spoken, edge]), "capital")


@contextlib.contextmanager
def engine(kind, *arguments):
    with contextlib.closing(Worker(kind.__name__, TIMEOUT_S)) as worker:
        worker.load(kind, *arguments)
        yield worker


@pytest.fixture(autouse=True)
def no_library_path(monkeypatch):
    """Only the driver may come from a path that was set: the rest is for Talkbooth to find."""
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    drivers = [folder for folder in folders if folder and any(Path(folder).glob("libcuda.so*"))]
    monkeypatch.setenv("LD_LIBRARY_PATH", os.pathsep.join(drivers))


def test_whisper_transcribes(device, mini):
    with engine(WhisperEngine, mini.store.get(mini.whisper).path, EngineOptions(device)) as whisper:
        assert whisper.call(WhisperEngine.prove) == device
        whisper.call(WhisperEngine.warm_up)
        for quick in (False, True):
            assert (
                whisper.call(WhisperEngine.transcribe, mini.question.samples, quick=quick) == mini.transcript
            )


def test_the_voice_speaks(device, mini):
    with engine(PiperEngine, mini.store.get(mini.voice).path, EngineOptions(device)) as voice:
        assert voice.call(PiperEngine.prove) == device
        voice.call(PiperEngine.warm_up)
        short, long = (voice.call(PiperEngine.speak, text) for text in ("Yes.", "Yes, it is much longer."))
    assert 0 < short.seconds < long.seconds and 0.01 < np.std(long.samples) < 1


def test_llama_cpp_reads_text_and_sound(device, mini):
    model = mini.store.get("mini-audio")
    with engine(
        LlamaCppEngine, model.path, EngineOptions(device, contexts={"a": 1024}, projector=model.projector)
    ) as chat:
        assert chat.call(ChatEngine.prove) == device
        replies = set()
        for question in ("One?", "Two?", miniatures.vowels(1, syllables=100), silence(1, SPEECH_RATE)):
            chat.call(ChatEngine.begin, "a", [Message("user", question)], Sampling())
            replies.add("".join(chat.call(ChatEngine.step, "a")[0] for _ in range(30)))
    assert len(replies) == 4 and set(re.findall(r"\w+", "".join(replies))) <= set(miniatures.WORDS.split())


@pytest.mark.parametrize("context", [256, 1024])
def test_warming_up_leaves_no_trace_in_a_reply(device, mini, context):
    def reply():
        chat.call(ChatEngine.begin, "a", [Message("user", "One?")], Sampling())
        return [chat.call(ChatEngine.step, "a")[0] for _ in range(10)]

    with engine(
        LlamaCppEngine, mini.store.get(mini.chat).path, EngineOptions(device, contexts={"a": context})
    ) as chat:
        before = reply()
        chat.call(ChatEngine.warm_up)
        assert reply() == before


def test_only_an_engine_that_reports_a_gpu_is_warmed_up(mini, monkeypatch):
    called, call = [], Worker.call

    def watched(worker, method, *arguments, **options):
        called.append((worker._label, method.__name__))
        result = call(worker, method, *arguments, **options)
        return "metal" if called[-1] == (mini.chat, "prove") else result

    monkeypatch.setattr(Worker, "call", watched)
    mac = Hardware(None, 10**10, {"metal"}, {"onnxruntime": "1.32.0"})
    with runtime_for(
        mini.store, systems_config(cascade("a"), voice=mini.voice), mac, device="auto"
    ) as runtime:
        runtime.warm_up()
    assert [model for model, method in called if method == "warm_up"] == [mini.chat]


@pytest.mark.parametrize("size", ["mini", pytest.param("demo", marks=pytest.mark.models)])
def test_a_spoken_question_gets_a_spoken_reply_within_the_planned_memory(request, device, size):
    models = request.getfixturevalue(size)
    settings = {"whisper": models.whisper, "voice": models.voice, "max_words": 5, "quick_decoding": True}
    systems = systems_config(cascade("a", models.chat), **settings)
    before = in_use(device)
    with runtime_for(models.store, systems, device=device, timeout_s=TIMEOUT_S) as runtime:
        runtime.warm_up()
        pieces = ask(runtime.system("a"), models.question)
        assert runtime.devices("a") == dict.fromkeys(("whisper", "chat", "voice"), device)
        taken = in_use(device) - before
    assert models.transcript in only(Heard, pieces)[0].text and shown(pieces)
    assert all(phrase.sound.samples.any() for phrase in only(Phrase, pieces))
    assert 0 < taken < sum(memory.need(model, device, [1024]) for model in runtime.models.values())


def in_use(device):
    """Bytes. On a GPU, those of every program, so run this on an idle card."""
    if device == "cuda":
        card = cuda.find_gpu()
        return card.total_bytes - card.free_bytes
    return sum(child.memory_info().rss for child in psutil.Process().children(recursive=True))
