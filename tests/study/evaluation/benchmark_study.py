"""Benchmarks for the scripted systems of `tests.study.fakes`."""

from types import SimpleNamespace

from talkbooth.study.analysis.benchmark_scores import results_of
from talkbooth.study.evaluation.benchmarks.run import run_benchmarks, systems_config_of
from talkbooth.study.evaluation.benchmarks.tasks import read_tasks
from talkbooth.study.record import database
from tests.study.fakes import FakeRuntime


def write_set(folder, table):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metadata.csv").write_text(table, encoding="utf-8")


def prepared(study, *replies, names=(), room=None):
    """The study's tasks, and its systems with these replies."""
    tasks = read_tasks(study.folder, study.settings.benchmarks)
    runtime = FakeRuntime(SimpleNamespace(systems_config=systems_config_of(study, tasks, names)), room=room)
    for script, reply in zip(runtime.scripts.values(), replies, strict=False):
        script.reply = reply
    return tasks, runtime


def run(study, *replies, judge=None, only=None, names=()):
    return run_benchmarks(study, *prepared(study, *replies, names=names), judge, only)


def results(study):
    with database.reading(study.folder) as db:
        return {each.name: each for each in results_of(db)}
