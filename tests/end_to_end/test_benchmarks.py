"""`talkbooth benchmark run` with real Whispers and a real chat model."""

import json
import subprocess
from pathlib import Path

import pytest

from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.study.record import events, layout
from talkbooth.study.record.journal import read_events
from tests.end_to_end.booth import TALKBOOTH, wait_for, without_network
from tests.study import published_files as files
from tests.study.evaluation.benchmark_study import write_set

pytestmark = pytest.mark.models


def stored(study):
    return [x.fact for path in layout.run_journals(study) for x in read_events(path, {events.Tested})]


def test_a_run_that_is_killed_resumes_without_repeating_work(talkbooth, demo_study, voice, tmp_path):
    study = demo_study(model='"smollm2-135m"')
    write_set(tmp_path / "said", "audio,text\n1.wav,Seven red apples.\n")
    write_set(tmp_path / "meant", "audio,drink\n1.wav,tea\n2.wav,coffee\n")
    for name, text in {
        "said/1": "7 red apples",
        "meant/1": "Some tea, please.",
        "meant/2": "One coffee.",
    }.items():
        (tmp_path / f"{name}.wav").write_bytes(wav_bytes(voice(text)))
    command = ("benchmark", "run", study, tmp_path / "said", tmp_path / "meant", "--json")
    with subprocess.Popen([*TALKBOOTH, *command], stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: len(stored(study)) >= 2, "two results")
        process.kill()
    before = stored(study)
    found = json.loads(talkbooth(*command).stdout)
    assert (found["earlier"], found["new"], len(stored(study))) == (len(before), 14 - len(before), 14)
    assert len(before) < 14
    meant, said = found["benchmarks"]
    assert (said["metric"], said["systems"][0]["value"] <= 1 / 3) == ("word error rate", True)
    assert {x.prediction for x in stored(study) if x.benchmark == "meant"} <= {"tea", "coffee"}
    assert [each["items"] for each in meant["systems"]] == [2, 2]


def test_published_sets_are_imported_run_stopped_resumed_and_reported_offline(
    talkbooth, demo_study, voice, tmp_path
):
    def offline(*arguments):
        return [*without_network(), *TALKBOOTH, *map(str, arguments)]

    def given(*arguments):
        return json.loads(
            subprocess.run(offline(*arguments, "--json"), capture_output=True, check=True).stdout
        )

    study = demo_study(model='"smollm2-135m"', max_words="12")
    said = {"say": voice, "weights": (0.5, 0.25)}
    rows = [
        files.humans_row(
            "city", "ultraeval", "ExistMatch", ["Paris"], said="What is the capital of France?", **said
        ),
        files.humans_row(
            "call", "cava", "function_calling", ["[IN:GET_WEATHER ]"], said="Will it rain?", **said
        ),
    ]
    for source in (
        files.write_humans(tmp_path / "humans", rows),
        files.write_voicebench(tmp_path / "voicebench", voice, ["sd-qa"]),
        files.write_mtalk(tmp_path / "mtalk", files.mtalk_rows(["sem"], ["GPT-4o"], voice)),
    ):
        assert given(
            "benchmark", "import", source, study, *(["--part", "sd-qa-usa"] if "voice" in source.name else [])
        )["new"]
    with subprocess.Popen(offline("benchmark", "run", study), stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: stored(study), "a result")
        process.kill()
    before, found = [x for x in stored(study) if not x.error], given("benchmark", "run", study)
    # So small a model may call tools until its context is full, which is its own failure.
    assert (len(before) < 9, found["earlier"], found["failed"] <= 1) == (True, len(before), True)
    assert len(found["published"]) == 7
    assert all(each["benchmark_score"] is not None and not each["unscored"] for each in found["published"])
    for each in (each for each in found["published"] if each["set"] == "humans-n10"):
        right = sum(
            x.score or 0 for x in stored(study) if (x.benchmark, x.system) == (each["set"], each["system"])
        )
        assert (each["benchmark_score"], each["human_score"]) == pytest.approx((right / 2, 0.2 + right / 4))
    calls = [json.loads(x.reply) for x in stored(study) if x.item == "call" and x.reply]
    assert calls and all(each and set(each) <= {"create_alarm", "get_weather"} for each in calls)
    page = Path(given("report", study)["path"]).read_text("utf-8")
    assert [
        x
        for x in ("Human score", "mtalk-semantic", "GPT-4o", "voicebench-sd-qa-usa", "Scorecard")
        if x not in page
    ] == []
