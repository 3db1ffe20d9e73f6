"""The commands that need no window, as a user runs them."""

import json
import re
import shutil
import sys

import numpy as np
import pytest

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.sound_files import read_sound, wav_bytes


def test_help_loads_neither_qt_nor_an_engine(talkbooth):
    imported = talkbooth("--help", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "typer" in imported
    assert not re.search(r"\| +(PySide6|llama_cpp|ctranslate2|onnxruntime|duckdb|numpy)\b", imported)


@pytest.mark.models
def test_rehearse_records_each_take_and_only_rehearsal_ranks_its_votes(
    talkbooth, demo_study, voice, tmp_path
):
    study, clips = demo_study(), tmp_path / "clips"
    clips.mkdir()
    hiss = np.random.default_rng(0).normal(0, 0.02, 32000).astype(np.float32)
    (clips / "1 hiss.wav").write_bytes(wav_bytes(Sound(hiss, 16000)))
    (clips / "2 question.WAV").write_bytes(wav_bytes(voice("What is the capital of France?")))

    result = talkbooth("rehearse", study, "--audio", clips, "--participants", "2", "--trials", "1", "--json")
    trials = json.loads(result.stdout)["trials"]
    assert [(each["participant"], each["clip"], each["status"]) for each in trials] == [
        (person, clip, status)
        for person in ("SIM001", "SIM002")
        for clip, status in (("1 hiss.wav", "no_speech"), ("2 question.WAV", "voted"))
    ]
    assert (trials[0]["transcript"], trials[0]["responses"]) == (None, [])
    first, second = ([response["system"] for response in trials[i]["responses"]] for i in (1, 3))
    assert first == second[::-1]
    for response in trials[1]["responses"]:
        assert "Paris" in response["text"]
        assert read_sound(study / response["audio"]).seconds > 0.5

    ranked = talkbooth("rank", study, "--json", PYTHONPROFILEIMPORTTIME="1")
    assert json.loads(ranked.stdout)["votes"] == 0
    assert not re.search(r"\| +(PySide6|llama_cpp|ctranslate2|onnxruntime)\b", ranked.stderr)
    simulated = json.loads(talkbooth("rank", study, "--rehearsal", "--json").stdout)
    assert (simulated["votes"], simulated["participants"], simulated["simulated"]) == (2, 2, True)


@pytest.mark.models
def test_rehearse_on_people_ordering_coffee_hears_the_drinks(talkbooth, demo_study, shared_data):
    orders = shared_data / "speech" / "orders"
    drinks = dict(line.split(",") for line in (orders / "drinks.csv").read_text().splitlines())
    study = demo_study(model='"smollm2-135m"', mode='"text"')
    trials = json.loads(talkbooth("rehearse", study, "--audio", orders, "--trials", "12", "--json").stdout)[
        "trials"
    ]
    assert sum(drinks[each["clip"]] in each["transcript"].lower() for each in trials) >= 9


@pytest.mark.models
def test_speed_times_each_stage_and_stores_nothing(talkbooth, demo_study, demo_store, voice, tmp_path):
    study = demo_study()
    (tmp_path / "question.wav").write_bytes(wav_bytes(voice("Why is the sky blue?")))
    speed = json.loads(talkbooth("speed", study, "--audio", tmp_path, "--json").stdout)
    (trial,) = speed["trials"]
    assert "sky" in trial["transcript"]
    assert 0 < trial["heard_s"] < trial["first_text_a_s"] < trial["first_sound_a_s"] <= trial["total_s"]
    assert speed["median_s"] == pytest.approx(trial["total_s"], abs=0.001)
    assert speed["median_s"] >= trial["first_sound_b_s"] - 0.001
    assert speed["models"]["gguf"] == [
        str(demo_store.get(f"smollm2-{size}").path) for size in ("135m", "360m")
    ]
    assert not (study / "sessions").exists()


def test_a_missing_model_is_named_with_the_command_that_fetches_it(talkbooth, tmp_path):
    talkbooth("new", tmp_path / "study", "--template", "arena")
    result = talkbooth("rehearse", tmp_path / "study", code=2, TALKBOOTH_HOME=str(tmp_path / "empty"))
    assert "talkbooth models add whisper-turbo" in result.stderr
    assert [path.name for path in (tmp_path / "study").iterdir()] == ["study.toml"]


@pytest.mark.models
def test_a_truncated_model_is_named(talkbooth, demo_study, demo_store, tmp_path):
    voice = shutil.copytree(
        demo_store.folder / "piper-ljspeech", tmp_path / "home" / "models" / "piper-ljspeech"
    )
    with next(voice.glob("*.onnx")).open("r+b") as file:
        file.truncate(1000)
    result = talkbooth("run", demo_study(), code=2, TALKBOOTH_HOME=str(tmp_path / "home"))
    assert "piper-ljspeech is damaged" in result.stderr


@pytest.mark.models
@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
@pytest.mark.parametrize("variables", [{}, {"DISPLAY": "nowhere"}])
def test_run_without_a_screen_says_so(talkbooth, demo_study, variables):
    assert "no screen" in talkbooth("run", demo_study(), code=2, **variables).stderr
