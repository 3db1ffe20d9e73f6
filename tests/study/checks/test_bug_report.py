import tomllib
from types import SimpleNamespace

from typer.testing import CliRunner

from talkbooth.desktop.cli import app
from talkbooth.inference.base import cuda
from talkbooth.inference.base.errors import ModelError
from talkbooth.resources.errors import Cause
from talkbooth.study.checks import check
from talkbooth.study.checks.bug_report import bug_report
from tests.conftest import ROOT
from tests.study.fakes import FakeRuntime, write_study

VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]


def report_of(study, runtime):
    steps = check.check(study, SimpleNamespace(verify=lambda name: None), None, runtime)
    return bug_report([each for each in steps if isinstance(each, check.Diagnosis)])


def test_the_version_is_that_of_the_project():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, f"talkbooth {VERSION}\n")


def test_it_names_the_card_its_driver_and_where_each_engine_ran(tmp_path, monkeypatch):
    monkeypatch.setattr(
        cuda, "find_gpu", lambda: cuda.Gpu("Stated card", 7 * 10**9, 8 * 10**9, "535.183.01", 90)
    )
    study = write_study(tmp_path)
    runtime = FakeRuntime(study)
    runtime.engines = lambda: [("whisper", "cpu"), ("chat", "cuda"), ("chat", "cuda")]
    report = report_of(study, runtime)
    assert report.startswith(f"Talkbooth {VERSION}, Python 3.") and "llama-cpp-python 0." in report
    assert "Stated card" in report and "driver: 535.183.01, compute capability 9.0" in report
    assert "needs NVIDIA driver 570" in report
    assert "engines: chat on cuda (2 models), whisper on cpu\n" in report and report.endswith(
        "failures: none"
    )


def test_a_failure_is_given_by_its_cause_and_no_name_or_path_is_quoted(tmp_path):
    study = write_study(tmp_path / "Josephine")
    runtime = FakeRuntime(study)

    def fail():
        raise ModelError(f"Secret-model in {study.folder} refused the key sk-123.", Cause.MEMORY)

    runtime.warm_up, runtime.engines = fail, lambda: [("whisper", "cpu")]
    report = report_of(study, runtime)
    assert "engines: whisper on cpu" in report and report.endswith("failures: models (memory)")
    private = ["Josephine", "Secret", "sk-123", *(spec.name for spec in study.settings.systems)]
    assert not [word for word in private if word in report]
