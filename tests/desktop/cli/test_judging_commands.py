"""judge, criteria and agreement through the program's own entry point, with real engines."""

import json

import pytest

from talkbooth.study.evaluation.judging import prompts
from tests.desktop.cli import test_study_commands
from tests.inference.servers import mock_server, saying
from tests.study.fakes import run_session, write_items, write_study
from tests.study.record.samples import query

folder, talkbooth = test_study_commands.folder, test_study_commands.talkbooth
SMALL = {"name": "Small", "model": "smollm2-135m", "context": 512}


@pytest.fixture
def real(talkbooth, demo_store, monkeypatch):
    """Keys of a study whose judges run for real."""
    monkeypatch.setenv("TALKBOOTH_HOME", str(demo_store.home))
    return {
        "questions": {"whisper": "whisper-base"},
        "mode": "text",
        "machine": {"device": "cpu", "threads": 1},
    }


@pytest.mark.models
def test_a_real_model_judges_a_rehearsal_and_what_is_too_long_is_missing(talkbooth, folder, real):
    write_items(folder / "items", {"tea": "How do I make tea?", "long": "Why so? " * 300})
    blocks = [{"trials": 2, "items": "items"}]
    study = write_study(folder, blocks=blocks, systems=[SMALL, {"name": "Absent", "model": "absent"}], **real)
    assert "nothing to judge" in talkbooth("judge", folder).err
    run_session(study, kind="rehearsal")
    result = talkbooth("judge", folder, "--json")
    found = json.loads(result.out)
    assert (found["simulated"], found["labelled_by"], "Raise `context`" in result.err) == (
        True,
        "model",
        True,
    )
    assert [(x["name"], x["given"], x["missing"]) for x in found["judges"]] == [("Small", 2, 2)]
    assert {text for (text,) in query(folder, "SELECT raw_text FROM verdicts")} <= {"A", "B", "Tie", ""}
    found = json.loads(talkbooth("agreement", folder, "--json").out)
    assert (found["simulated"], found["pairs"], found["judges"][0]["missing"]) == (True, 1, 2)
    assert "Small (model-labelled)" in talkbooth("agreement", folder).out


@pytest.mark.models
def test_a_real_model_drafts_criteria_which_are_then_approved(talkbooth, folder, real):
    write_items(folder / "items", {"tea": "How do I make tea?"})
    write_study(folder, blocks=[{"trials": 1, "items": "items"}], judges=[SMALL], **real)
    assert talkbooth("criteria", "draft", folder, "--count", 1).code == 0
    assert talkbooth("criteria", "approve", folder).code == 2
    assert "approved: 1" in talkbooth("criteria", "approve", folder, "--all").out
    listing = talkbooth("criteria", "list", folder).out
    assert "Model-written" in listing and "tea:1  [approved]  Does the assistant " in listing
    assert "taken back: 1" in talkbooth("criteria", "revoke", folder, "tea").out


@pytest.mark.models
def test_a_servers_answer_is_kept_as_written_past_any_word_limit(talkbooth, folder, real):
    answer = f"<think>{'Let me see. ' * 100}</think>**B**"
    with mock_server() as mock:
        mock.script = [saying(answer)]
        judge = {"kind": "server", "name": "Far", "url": mock.url, "model": "theirs"}
        run_session(write_study(folder, trials=1, judges=[judge], language="de", **real))
        refused = talkbooth("judge", folder)
        assert (refused.code, "--include-unasked" in refused.err, mock.bodies) == (2, True, [])
        assert talkbooth("judge", folder, "--include-unasked").code == 0
    assert query(folder, "SELECT winner, raw_text FROM verdicts") == [("model_b", answer)] * 2
    assert (mock.bodies[0]["messages"][0]["content"], mock.bodies[0]["temperature"]) == (
        prompts.briefing(None),
        0,
    )
