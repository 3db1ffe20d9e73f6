"""Each front end words an error by its typed cause, whatever the names in it happen to say."""

import numpy as np
import pytest

from talkbooth.desktop.errors import for_station, in_words
from talkbooth.desktop.window.remedies import with_remedies
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import Hardware
from talkbooth.inference.runtime.memory_plan import plan
from talkbooth.inference.store import Store, catalogue
from talkbooth.installer.station import wording
from talkbooth.study.base.errors import StudyError
from talkbooth.study.checks import check
from talkbooth.study.lifecycle import protocol
from talkbooth.study.lifecycle.study_folder import create_study, open_study
from talkbooth.study.responses.loading import runtime_for
from tests.inference.replies import cascade, systems_config

SERVERS = """format = 1
title = "Keys"
[responses]
mode = "text"
[[blocks]]
trials = 1
[[systems]]
name = "{name}"
kind = "server"
url = "http://127.0.0.1:9/v1"
model = "zqx"
key_variable = "NO_SUCH_KEY"
[[systems]]
name = "Other"
kind = "server"
url = "http://127.0.0.1:9/v1"
model = "zqx-2"
"""


def error_of(call):
    with pytest.raises((ModelError, StudyError)) as caught:
        call()
    return caught.value


@pytest.mark.models
@pytest.mark.parametrize("name", ["Long memory", "Big GPU", "cuda", "It is damaged"])
def test_a_missing_key_reads_as_a_missing_key_whatever_the_system_is_called(tmp_path, demo_store, name):
    create_study(tmp_path, "demo")
    whisper = '[questions]\nwhisper = "whisper-base"\n'
    (tmp_path / "study.toml").write_text(SERVERS.format(name=name) + whisper, encoding="utf-8")
    study = open_study(tmp_path)
    [failure] = [x for x in check.check(study, demo_store, None) if getattr(x, "level", "") == "failure"]
    error = error_of(lambda: runtime_for(study, demo_store))
    assert "NO_SUCH_KEY" in in_words(error)
    for shown in (for_station(error, study.settings), wording.for_site(failure).text):
        assert "API key" in shown and name not in shown and "NO_SUCH_KEY" not in shown


def test_missing_models_get_a_remedy_that_suits_each_front_end(tmp_path):
    create_study(tmp_path / "study", "demo")
    study = open_study(tmp_path / "study")
    error = error_of(lambda: runtime_for(study, Store(tmp_path / "home")))
    assert "talkbooth models add smollm2-135m" in in_words(error)
    in_workbench = with_remedies(error.problems)
    assert (
        "smollm2-135m" in in_workbench and "Models page" in in_workbench and "talkbooth " not in in_workbench
    )
    assert for_station(error, study.settings) == f"A model is missing or damaged. {wording.REINSTALL}"


def test_a_lack_of_memory_is_told_at_a_station_without_the_model():
    models = {"zqx": catalogue()["llama-3-8b"], "mini-whisper": catalogue()["whisper-tiny"]}
    error = error_of(lambda: plan(systems_config(cascade("a", "zqx")), models, Hardware.here(), "cpu", 1))
    assert "zqx" in str(error)
    shown = for_station(error, None)
    assert "not enough memory" in shown and "zqx" not in shown


def test_a_model_that_will_not_load_is_not_blamed_on_a_word_in_its_message():
    shown = for_station(ModelError("A model failed to load. unknown architecture zqx-memory-GPU"), None)
    assert shown.startswith("The models could not be started.") and "zqx" not in shown


def test_a_station_keeps_the_words_of_an_error_whose_path_looks_like_advice():
    text = "/media/set-up = talkbooth kits/return-1 is not a Talkbooth return."
    assert for_station(StudyError(text), None) == text


def test_a_changed_study_needs_no_terminal_at_a_station_or_in_the_workbench(tmp_path):
    create_study(tmp_path, "demo")
    error = protocol.AmendmentNeededError(open_study(tmp_path), ["responses.max_words"])
    assert "talkbooth amend" in in_words(error)
    assert with_remedies(error.problems).endswith("record an amendment on the Design page.")
    assert for_station(error, None) == wording.CHANGED


def test_a_silent_microphone_points_a_station_at_the_sound_settings():
    finding = check.judge_microphone(np.zeros(16_000, np.float32))
    shown = wording.for_site(finding).text
    assert "[machine]" in finding.text and "sound settings" in shown and "[machine]" not in shown
    assert finding.model_dump().keys() == {"topic", "level", "text"}
