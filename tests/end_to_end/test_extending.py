"""The examples of docs/extending.md, run as that page says by the real command with the demo's models."""

import json
import re
import shutil
import tomllib

import numpy as np
import pytest
import tomlkit

from talkbooth.inference.base.sound_files import read_sound
from tests.conftest import ROOT
from tests.inference.packages import install, numpy_only_environment
from tests.installer.lab import rows

pytestmark = [pytest.mark.models, pytest.mark.usefixtures("demo_store")]

PAGE = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"```python\n# (\S+\.py)\n(.*?)```", PAGE, re.DOTALL))
TOML = [tomllib.loads(text) for text in re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)]
TABLES = [table for each in TOML for table in each.get("systems", [])]


def table(name, *, python=False):
    return next(each for each in TABLES if each["name"] == name and ("python" in each) == python)


@pytest.fixture
def study(talkbooth, tmp_path):
    def write(*systems):
        folder = tmp_path / "echo-study"
        talkbooth("new", folder, "--template", "demo")
        document = tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))
        (folder / "study.toml").write_text(tomlkit.dumps(document | {"systems": systems}), encoding="utf-8")
        for name in ("echo.py", "parrot.py"):
            (folder / name).write_text(FILES[name], encoding="utf-8")
        return folder

    return write


def rehearsed(talkbooth, folder, **variables):
    (trial,) = json.loads(talkbooth("rehearse", folder, "--trials", "1", "--json", **variables).stdout)[
        "trials"
    ]
    assert trial["status"] == "voted" and "capital of France" in trial["transcript"]
    assert all((folder / each["audio"]).stat().st_size > 20_000 for each in trial["responses"])
    return trial["transcript"], {each["system"]: each for each in trial["responses"]}


def test_echo_and_parrot_run_from_files_beside_the_study(talkbooth, study):
    question, replies = rehearsed(talkbooth, study(table("Echo"), table("Parrot")))
    assert replies["Echo"]["text"] == replies["Echo"]["heard"] == question
    assert (replies["Parrot"]["text"], replies["Parrot"]["devices"]) == ("That is what you said.", {})


def test_echo_runs_under_a_python_that_has_only_numpy_beside_a_kind_from_a_package(
    talkbooth, study, tmp_path
):
    folder = study(table("Echo", python=True), table("Shouter"))
    numpy_only_environment(folder / "model-env")
    project = next(each["project"] for each in TOML if each.get("project", {}).get("name") == "shouting")
    entry_points = tomlkit.dumps(project["entry-points"]).replace('"', "")
    install(tmp_path / "site", "shouting", entry_points, {"shouting.py": FILES["shouting.py"]})
    question, replies = rehearsed(talkbooth, folder, PYTHONPATH=str(tmp_path / "site"))
    assert replies["Echo"]["text"] == question
    assert replies["Shouter"]["raw_text"] == "WHAT IS THE CAPITAL OF FRANCE!!"
    assert "Shouter" in talkbooth("rank", folder, "--rehearsal").stdout
    assert "install the package that adds it" in talkbooth("rehearse", folder, code=2).stderr


def test_a_crash_costs_one_attempt_and_its_traceback_is_recorded(talkbooth, study):
    folder = study(table("Echo"), table("Parrot"))
    once = "import ctypes, os; os.path.exists('fell') or (open('fell', 'w'), ctypes.memmove(0, b'x', 1))"
    (folder / "echo.py").write_text(
        FILES["echo.py"].replace("        yield", f"        {once}\n        yield")
    )
    trials = json.loads(talkbooth("rehearse", folder, "--trials", "1", "--json").stdout)["trials"]
    assert [each["status"] for each in trials] == ["void", "voted"]
    ((system, error),) = rows(folder, "SELECT system, error FROM failures")
    assert system == "Echo" and re.search(r'"echo.py", line \d+ in respond', error)


def test_a_voice_engine_from_a_package_speaks_for_a_system(talkbooth, study, demo_store, tmp_path):
    project = next(each["project"] for each in TOML if each.get("project", {}).get("name") == "beeping")
    entry_points = tomlkit.dumps(project["entry-points"]).replace('"', "")
    install(tmp_path / "site", "beeping", entry_points, {"beeping.py": FILES["beeping.py"]})
    for name in ("whisper-base", "piper-ljspeech"):
        shutil.copytree(demo_store.folder / name, tmp_path / "own home" / "models" / name)
    variables = {"PYTHONPATH": str(tmp_path / "site"), "TALKBOOTH_HOME": str(tmp_path / "own home")}
    (tmp_path / "a.beep").write_text("440")
    talkbooth("models", "add", tmp_path / "a.beep", "--name", "beeps", **variables)
    folder = study(table("Echo") | {"voice": "beeps"}, table("Parrot"))
    _, replies = rehearsed(talkbooth, folder, **variables)
    sound = read_sound(folder / replies["Echo"]["audio"])
    assert np.abs(np.fft.rfft(sound.samples)).argmax() / sound.seconds == pytest.approx(440, abs=5)
