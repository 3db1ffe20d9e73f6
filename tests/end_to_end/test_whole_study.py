"""A study from `new` to `merge` by the real commands and models, in a folder whose name is not ASCII.

This is also the walk that `.ci/wine` takes. Participants are scripted, but for the one whose window is killed.
"""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from talkbooth.inference.base.sound_files import read_sound, wav_bytes
from talkbooth.inference.store import Store
from talkbooth.study.lifecycle import participants
from tests.conftest import ROOT
from tests.installer.lab import rows, session

pytestmark = pytest.mark.models


@pytest.fixture
def account(tmp_path, demo_store, monkeypatch):
    """A folder with a store of its own, so that the study's key is not left on this machine."""
    folder = tmp_path / "Zoë 张伟"
    monkeypatch.setenv("TALKBOOTH_HOME", str(folder / "home"))
    for name in ("whisper-base", "smollm2-135m", "piper-ljspeech"):
        shutil.copytree(demo_store.folder / name, Store().folder / name)
    return folder


def test_a_voice_speaks_from_a_long_folder_that_is_not_ascii(talkbooth, demo_study, tmp_path):
    packages = tmp_path / "José Müller" / ("long " * 12).strip() / ("longer " * 10).strip()
    shutil.copytree(Path(find_spec("piper").origin).parent, packages / "piper")
    study = demo_study(model='"smollm2-135m"')
    done = talkbooth(
        "rehearse", study, "--trials", "1", "--participants", "1", "--json", PYTHONPATH=str(packages)
    )
    (trial,) = json.loads(done.stdout)["trials"]
    assert all(read_sound(study / each["audio"]).seconds > 0.5 for each in trial["responses"])


def test_a_study_is_checked_rehearsed_sent_out_killed_resumed_merged_and_reported(talkbooth, account, voice):
    def run(*arguments):
        # As on a console that has not been told to use UTF-8.
        return json.loads(talkbooth(*arguments, "--json", PYTHONUTF8="0").stdout)

    study, kit, station, drive = (account / name for name in ("étude", "kit", "station", "clé"))
    talkbooth("new", study, "--template", "demo")
    (study / "study.toml").write_text(STUDY, encoding="utf-8")
    assert run("check", study, "--no-sound")["ready"]
    (trial,) = run("rehearse", study, "--participants", "1", "--trials", "1")["trials"]
    assert trial["status"] == "voted" and {each["system"] for each in trial["responses"]} == {"Été", "冬"}

    talkbooth("pack", study, kit, "--station", "Nord", "--study-only")
    talkbooth("unpack", kit, station)
    (clip := account / "question.wav").write_bytes(wav_bytes(voice("What is the capital of France?")))
    command = [sys.executable, "-m", "tests.desktop.window.station.killed_station", station, clip]
    killed = subprocess.run(command, cwd=ROOT, capture_output=True, timeout=600)
    assert killed.returncode and b"Traceback" not in killed.stderr, killed.stderr
    ((first, votes),) = rows(station, "SELECT participant, count(*) FROM votes GROUP BY ALL")
    assert votes == 1
    session(station, first)
    leaving = session(station, participants.next_id(station)).started

    drive.mkdir()
    talkbooth("collect", station, drive)
    (merged,) = run("merge", study, drive)["stations"]
    assert sorted(merged["new"]) == sorted([first, leaving.participant])
    assert run("rank", study)["votes"] == 4
    talkbooth("withdraw", study, leaving.withdrawal_code, "--yes")
    assert rows(study, "SELECT participant, count(*) FROM votes WHERE NOT simulated GROUP BY ALL") == [
        (first, 2)
    ]
    page = Path(run("report", study, "--out", account / "résultats.html")["path"]).read_text(encoding="utf-8")
    assert "冬" in page and "1 person withdrew" in page


STUDY = """
format = 1
title = "Été contre 冬"

[questions]
whisper = "whisper-base"
quick_decoding = true

[responses]
voice = "piper-ljspeech"
max_words = 5

[consent]
information = "You will ask two assistants some questions. Your voice is recorded, and you can stop at any time."

[session]
sound_check = false
ask_recognition = false

[[blocks]]
trials = 2

[[systems]]
name = "Été"
model = "smollm2-135m"
temperature = 0

[[systems]]
name = "冬"
model = "smollm2-135m"
prompt = "Answer in one short sentence."
temperature = 0
"""
