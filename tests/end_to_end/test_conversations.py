"""The templates for dialogues, rubrics and conversations, with the demo's real models."""

import json
import time

import pytest

from talkbooth.study.lifecycle.study_folder import create_study
from talkbooth.study.record import database, events, layout
from talkbooth.study.record.journal import read_events
from tests.end_to_end.booth import TALKBOOTH, Booth, wait_for

pytestmark = pytest.mark.models

SMALL = {"trials": 1, "max_words": 5, "model": '"smollm2-135m"'}


def rows(study, query):
    with database.reading(study) as db:
        return db.execute(query).fetchall()


def shorten(study):
    """One short item of the starter set, and no steps but the trials."""
    if (table := study / "items" / "metadata.csv").exists():
        header, *lines = table.read_text(encoding="utf-8").splitlines()
        table.write_text(
            "\n".join([header, *(x for x in lines if x.startswith("ambient-home,"))]), encoding="utf-8"
        )
    path = study / "study.toml"
    bare = "[session]\nsound_check = false\nask_recognition = false"
    path.write_text(path.read_text(encoding="utf-8").replace("[session]", bare), encoding="utf-8")
    return study


@pytest.mark.parametrize(
    ("template", "keys", "turns", "sides", "votes", "ratings"),
    [
        ("multi-turn", {}, [1, 2, 1, 2], 2, 2, 0),
        ("rubric", {}, [1, 2], 1, 0, 5),
    ],
)
def test_each_template_rehearses(talkbooth, demo_study, template, keys, turns, sides, votes, ratings):
    study = shorten(demo_study(template=template, **SMALL, **keys))
    result = json.loads(talkbooth("rehearse", study, "--json").stdout)
    trials = result["trials"]
    assert result["synthetic_speech"] and [each["turn"] for each in trials][: len(turns)] == turns
    assert {(each["status"], len(each["responses"])) for each in trials} == {("voted", sides)}
    assert all((study / response["audio"]).is_file() for each in trials for response in each["responses"])
    assert rows(study, "SELECT (SELECT count(*) FROM votes), (SELECT count(*) FROM ratings)") == [
        (votes, ratings)
    ]
    if template == "rubric":
        assert "hallway" in trials[0]["responses"][0]["heard"]


def test_two_real_voices_read_the_same_sentence_with_no_chat_model(talkbooth, demo_store, tmp_path):
    if not demo_store.has("piper-john"):
        demo_store.add("piper-john")
    create_study(tmp_path, "voice-preference")
    (trial, *_) = json.loads(talkbooth("rehearse", tmp_path, "--trials", "1", "--json").stdout)["trials"]
    assert (trial["status"], len({each["text"] for each in trial["responses"]})) == ("voted", 1)
    assert rows(tmp_path, "SELECT count(DISTINCT fingerprint) FROM responses") == [(2,)]


@pytest.mark.parametrize(
    ("template", "sides", "votes", "ratings"), [("hands-free", "ab", 1, 0), ("conversation", "a", 0, 5)]
)
def test_each_hands_free_template_rehearses(talkbooth, demo_study, template, sides, votes, ratings):
    study = shorten(demo_study(template=template, **SMALL))
    held = [
        each["conversation"] for each in json.loads(talkbooth("rehearse", study, "--json").stdout)["trials"]
    ]
    assert [each["side"] for each in held] == list(sides)
    assert "capital of France" in held[0]["turns"][0]["text"]
    for each in held:
        assert {turn["speaker"] for turn in each["turns"]} == {"user", "assistant"}
        assert (study / each["audio"]).is_file()
    assert rows(study, "SELECT (SELECT count(*) FROM votes), (SELECT count(*) FROM ratings)") == [
        (votes, ratings)
    ]


def test_a_dialogue_that_is_killed_between_its_turns_resumes_in_the_real_window(demo_study, voice):
    study = shorten(demo_study(template="multi-turn", **SMALL, mode='"text"'))

    def recorded(kind):
        return [event.fact for path in layout.session_journals(study) for event in read_events(path, {kind})]

    with Booth() as booth:
        app = booth.start(*TALKBOOTH, "demo", "--study", study)
        for words in ("How it works", "Next part"):
            booth.see(words)
            booth.choose("Return")
        booth.see("Start a conversation")
        wait_for(lambda: booth.microphone_is_open, "the microphone")
        booth.hold_and_say(voice("What is the capital of France?"))
        wait_for(lambda: time.sleep(0.2) or recorded(events.Presented), "the first replies")
        app.kill()

        booth.start(*TALKBOOTH, "demo", "--study", study)
        wait_for(lambda: len(recorded(events.SessionResumed)) and booth.microphone_is_open, "the session")
        assert "Paris" in booth.see("Go on with the conversation")
        booth.hold_and_say(voice("What is the capital of Italy?"))
        booth.see("whole conversation")
        booth.choose("3")
        booth.see("Why?")
    assert rows(study, "SELECT turn, winner FROM votes") == [(2, "model_b")]
    second = rows(study, "SELECT contains(text, 'Rome'), history FROM responses WHERE turn = 2")
    assert second == [(True, "transcript")] * 2
