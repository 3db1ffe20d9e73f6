"""`talkbooth benchmark run` with real Whispers and a real chat model."""

import json
import subprocess

import pytest

from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.study.record import events, layout
from talkbooth.study.record.journal import read_events
from tests.end_to_end.booth import TALKBOOTH, wait_for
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
