"""`talkbooth converse`, with a scripted system on a clock that skips."""

import functools
import json

import numpy as np
import pytest
import soundfile

from talkbooth.inference.base.sound import join, silence
from talkbooth.study.session.rehearsal import converse
from tests.desktop.cli.test_study_commands import talkbooth  # noqa: F401
from tests.study.fakes import (
    REPLIES,
    SYSTEMS,
    TRANSCRIPT,
    FakeRuntime,
    StillClock,
    system,
    tone,
    write_items,
    write_study,
)

RATE = 44_100


@pytest.fixture
def run(talkbooth, tmp_path, monkeypatch):  # noqa: F811
    """The study has no hands-free block and no spoken replies. The recording cuts into the first reply."""
    write_study(tmp_path / "study", mode="text")
    sound = join(
        [silence(0.5, RATE), tone(1, RATE), silence(1.5, RATE), tone(0.5, RATE), silence(3.503, RATE)]
    )
    soundfile.write(tmp_path / "call.flac", np.stack([sound.samples] * 2, axis=1), RATE)
    clock = StillClock()

    def runtime_for(study, store):
        runtime = FakeRuntime(study)
        runtime.scripts[SYSTEMS[1]].failures = play.failures
        return runtime

    def play(*more, system=SYSTEMS[1], audio="call.flac", out="out.wav"):
        return talkbooth("converse", "study", "--system", system, "--audio", audio, "--out", out, *more)

    play.failures = 0
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("talkbooth.study.responses.loading.runtime_for", runtime_for)
    monkeypatch.setattr(
        converse, "converse", functools.partial(converse.converse, clock=clock, sleep=clock.skip)
    )
    return play


def test_it_writes_the_recording_and_what_was_heard_and_lists_the_turns(run):
    turns = json.loads(run("--json").out)["turns"]
    assert [(x["speaker"], x["interrupted"]) for x in turns] == [
        ("user", False),
        ("assistant", True),
        ("user", False),
        ("assistant", False),
    ]
    assert (turns[0]["text"], turns[3]["text"]) == (TRANSCRIPT, REPLIES[0])
    times = np.array([(x["start_s"], x["end_s"]) for x in turns])
    assert times == pytest.approx(np.array([(0.5, 1.5), (1.8, 3), (3, 3.5), (3.8, 5.9)]), abs=0.04)
    tracks, rate = soundfile.read("out.wav")
    assert (soundfile.info("out.wav").subtype, len(tracks) / rate) == (
        "PCM_16",
        pytest.approx(7.003, abs=1e-4),
    )
    for channel in (0, 1):
        loud = np.flatnonzero(abs(tracks[:, channel]) > 0.05) / rate
        runs = np.split(loud, np.flatnonzero(np.diff(loud) > 0.1) + 1)
        assert np.array([(x[0], x[-1]) for x in runs]) == pytest.approx(times[channel::2], abs=0.02)


def test_it_replaces_its_own_file_and_stores_nothing_in_the_study(run, tmp_path):
    assert [run().code, (again := run()).code] == [0, 0]
    assert f"User: {TRANSCRIPT}" in again.out
    assert [path.name for path in (tmp_path / "study").iterdir()] == ["study.toml"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"system": "Nobody"}, f"It has {SYSTEMS[0]!r}"),
        ({"audio": "missing.wav"}, "missing.wav cannot be read"),
        ({"audio": "study/study.toml"}, "this is not WAV"),
        ({"out": "call.flac"}, "the recording itself"),
        ({"out": "study/study.toml"}, "did not write it"),
        ({"out": "mine.wav"}, "did not write it"),
        ({"out": "study"}, "is a folder"),
        ({"out": "nowhere/out.wav"}, "Nothing can be written in nowhere"),
        ({}, "dropped"),
    ],
)
def test_a_mistake_or_a_failure_is_named_and_changes_nothing(run, tmp_path, options, words):
    soundfile.write("mine.wav", np.zeros((100, 2)), 16_000)
    run.failures = 1

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before, result = files(), run(**options)
    assert (result.code, result.out, files()) == (2, "", before)
    assert words in result.err


def test_recorded_replies_cannot_converse(run, tmp_path):
    write_items(tmp_path / "study" / "set", {"one": "Tea?"})
    systems = [system(0), {"name": "R", "kind": "recorded", "folder": "set"}]
    write_study(tmp_path / "study", mode="text", systems=systems, blocks=[{"trials": 1, "items": "set"}])
    assert "only recorded replies" in run(system="R").err
