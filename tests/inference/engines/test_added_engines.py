"""Engines that an installed package adds, through the store, the workers and a whole cascade."""

import json
import shutil
import sys

import numpy as np
import pytest

from talkbooth.inference import Heard, NoSpeechError, Phrase
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.sound import SPEECH_RATE, silence
from talkbooth.inference.engines.registry import ENGINES, engine_versions
from talkbooth.inference.hardware.placement import place
from talkbooth.inference.store import Store
from tests.conftest import ROOT
from tests.inference import miniatures, packages
from tests.inference.hardware.test_hardware import CARD
from tests.inference.replies import ask, cascade, only, runtime_for, shown, systems_config
from tests.inference.store import samples
from tests.installer.lab import Lab

SOURCE = """
import numpy as np
from talkbooth.inference import Sound
from talkbooth.inference.engines import ChatEngine, ModelError, RecogniserEngine, VoiceEngine
from talkbooth.inference.engines.chat import Begun, GeneratedText

class Hum(VoiceEngine):
    source = "a .hum file"
    libraries = ("soxr", "not-installed")
    select = classmethod(lambda cls, listing: listing.ending(".hum")[:1])
    languages = classmethod(lambda cls, path: {"en", "fr"})

    @classmethod
    def check(cls, files):
        if not files[0].read_text().isdigit():
            raise ModelError("It holds no pitch.")
        return super().check(files)

    def synthesise(self, text):
        time = np.arange(1600 * len(text.split())) / 16000
        return Sound(np.sin(2 * np.pi * int(self.path.read_text()) * time).astype(np.float32), 16000)

class Greedy(Hum):
    select = classmethod(lambda cls, listing: listing.ending(".onnx") or listing.ending(".hum"))
    check = classmethod(lambda cls, files: VoiceEngine.check(files))

class Stubborn(RecogniserEngine):
    source = "a .heard file"
    select = classmethod(lambda cls, listing: listing.ending(".heard"))

    def recognise(self, speech):
        return self.path.read_text()

class Parrot(ChatEngine):
    source = "a .parrot file"
    select = classmethod(lambda cls, listing: listing.ending(".parrot"))

    def begin(self, context, messages, sampling, options=None):
        self.said = messages[-1].content
        return Begun(self.said, 0)

    def step(self, context):
        return GeneratedText(self.said, "stop")

class Mute(VoiceEngine):
    pass
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves the package installed with these engines alone."""
    (site := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))

    def with_engines(**classes):
        points = "".join(f"{name} = lab_engines:{each}\n" for name, each in classes.items())
        packages.install(
            site, "lab-engines", f"[talkbooth.engines]\n{points}", {"lab_engines.py": SOURCE}, "2.5"
        )
        vars(ENGINES).pop("_added", None)

    yield with_engines
    vars(ENGINES).pop("_added", None)
    sys.modules.pop("lab_engines", None)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "home")


@pytest.fixture
def add(store, tmp_path):
    def from_text(name, text):
        (tmp_path / name).write_text(text)
        return store.add(tmp_path / name, name=name.split(".")[0])

    return from_text


@pytest.mark.parametrize("early", [False, True])
def test_a_package_can_fill_every_role_of_a_cascade(install, store, add, early):
    install(hum="Hum", stubborn="Stubborn", parrot="Parrot")
    added = [add("low.hum", "220"), add("ears.heard", "It is $5."), add("polly.parrot", "")]
    assert [model.kind for model in added] == ["voice", "whisper", "chat"]
    config = systems_config(cascade("a", "polly"), whisper="ears", voice="low", transcribe_early=early)
    with runtime_for(store, config) as runtime:
        runtime.warm_up()
        question = miniatures.vowels()
        for listener in runtime.listen({"a": []}):
            listener.feed(question.samples)
            listener.finish(question)
        pieces = ask(runtime.system("a"), question)
        with pytest.raises(NoSpeechError):
            runtime.transcribe(silence(2, SPEECH_RATE))
        item = runtime.voice_item("low", "It is $5.")
    assert only(Heard, pieces)[0].text == shown(pieces) == "It is $5."
    sound = only(Phrase, pieces)[0].sound
    assert np.abs(np.fft.rfft(sound.samples)).argmax() / sound.seconds == pytest.approx(220, abs=3)
    # "It is 5 dollars."
    assert item.seconds == 0.4


def test_an_engine_checks_its_own_files_languages_and_device(install, mini_store, store, add):
    install(hum="Hum")
    with pytest.raises(ModelError, match="It holds no pitch"):
        add("bad.hum", "high")
    model = add("low.hum", "220")
    german = systems_config(cascade("a"), voice="low", language="de")
    with pytest.raises(ModelError, match="low speaks English and French, and the study is in German"):
        german.resolve(Store(mini_store.home, first=store))
    assert place("auto", {"low": model}, CARD).devices == {"low": "cpu"}
    with pytest.raises(ModelError, match="Hum runs only on the CPU"):
        place("cuda", {"low": model}, CARD)


def test_the_package_and_its_libraries_are_among_the_recorded_versions(install):
    before = engine_versions()
    assert {"faster-whisper", "ctranslate2", "llama-cpp-python", "piper-tts"} < before.keys()
    install(hum="Hum")
    assert engine_versions().keys() - before.keys() == {"lab-engines", "soxr"}
    assert engine_versions()["lab-engines"] == "2.5"


def test_the_same_files_in_another_engine_are_another_system(install, mini_store, store, add):
    fingerprints = set()
    for name, engine in (("one", "Hum"), ("other", "Greedy")):
        install(**{name: engine})
        add(f"{name}.hum", "220")
        config = systems_config(cascade("a"), voice=name)
        models = config.resolve(Store(mini_store.home, first=store))
        fingerprints.add(config.describe(config.specs[0], models)["fingerprint"])
    assert len(fingerprints) == 2 and store.get("one").sha256 == store.get("other").sha256


def test_a_repair_keeps_its_engine_whatever_was_installed_since(install, store, tmp_path):
    model = store.add(samples.voice(tmp_path / "anna.onnx"))
    install(greedy="Greedy")
    model.path.unlink()
    assert store.add("anna") == model and model.engine == "piper"
    assert store.add(tmp_path / "anna.onnx", name="new").engine == "greedy"


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("Mute", "does not define select or synthesise or source"),
        ("np", "not a subclass"),
        ("Gone", "cannot be loaded"),
    ],
)
def test_a_broken_engine_stops_no_other_and_is_named_when_nothing_fits(
    install, store, add, tmp_path, target, cause
):
    install(broken=target)
    assert store.add(samples.voice(tmp_path / "anna.onnx")).engine == "piper" and engine_versions()
    with pytest.raises(ModelError, match=cause):
        add("low.hum", "220")


def test_packing_a_kit_says_that_the_station_needs_the_package(install, store, add, tmp_path, monkeypatch):
    install(hum="Hum")
    monkeypatch.setenv("TALKBOOTH_HOME", str(store.home))
    lab = Lab(tmp_path, mode="both", responses={"voice": add("low.hum", "220").name})
    lab.pack()
    assert any("The engine 'hum' is a package's" in note for note in lab.plan.notes)


def test_only_a_manifest_that_names_its_engine_has_format_2(install, store, add, tmp_path):
    install(hum="Hum")
    added = (store.add(samples.voice(tmp_path / "anna.onnx")), add("low.hum", "220"))
    usual, other = (json.loads(model.path.with_name("manifest.json").read_bytes()) for model in added)
    assert (usual["format"], "engine" in usual, other["format"], other["engine"]) == (1, False, 2, "hum")


def test_a_stored_model_whose_engine_is_not_installed_says_so(mini_store, tmp_path):
    store = Store(shutil.copytree(ROOT / "tests" / "fixtures" / "store-v2", tmp_path / "v2"))
    assert (store.verify("low").kind, store.get("low").engine) == ("voice", "hum")
    with pytest.raises(ModelError, match=r"no engine named 'hum' here.*install the package"):
        systems_config(cascade("a"), voice="low").resolve(Store(mini_store.home, first=store))
