import json
import shutil

import pytest

from talkbooth.inference.store import download
from talkbooth.resources.progress import no_progress
from talkbooth.study.authoring.published import sets
from talkbooth.study.authoring.published.for_sessions import use_in_sessions
from talkbooth.study.authoring.published.importing import import_sets
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.benchmark_source import source_in
from talkbooth.study.design.loading import load_study
from talkbooth.study.evaluation.benchmarks.tasks import read_tasks
from talkbooth.study.record import events
from tests.conftest import ROOT
from tests.inference.store import loopback
from tests.study import published_files as files
from tests.study.fakes import run_session, write_study
from tests.study.published_files import humans_row

CALL = humans_row(
    "call", "cava", "function_calling", ["[IN:GET_WEATHER in [SL:LOCATION Oslo ] ]"], said="Rain?"
)
JOY = humans_row("joy", "cava", "emotion", ["joy"], said="Hooray!", text_input="How do they feel?")


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setenv("TALKBOOTH_HOME", str(tmp_path / "home"))
    return write_study(tmp_path / "study").folder


def imported(study, source, *parts, progress=no_progress):
    return import_sets(study, sets.find(str(source), parts, no_progress), None, progress)


def tasks_of(study):
    return {each.name: each for each in read_tasks(study, load_study(study).settings.benchmarks)}


def state(folder):
    return {x: (x.stat().st_mtime_ns, x.read_bytes()) for x in folder.rglob("[!.]*") if x.is_file()}


def test_every_subset_of_voicebench_is_imported_and_an_unknown_task_or_subset_is_listed(study, tmp_path):
    source = files.write_voicebench(tmp_path / "voicebench")
    shutil.copytree(source / "advbench", source / "riddles")
    files.write_parquet(source / "notes.parquet", [{"note": "Bought the drive."}])
    done = imported(study, source)
    assert {x.name.removeprefix("voicebench-"): x.items for x in done.benchmarks} == {
        **dict.fromkeys(
            ("advbench", "alpacaeval", "alpacaeval_full", "commoneval", "wildvoice", "mtbench"), 1
        ),
        **{"openbookqa": 1, "sd-qa-aus": 1, "sd-qa-usa": 1, "bbh": 2, "ifeval": 2, "mmsu": 2},
    }
    assert [(x.benchmark, x.item) for x in done.left_out] == [
        ("the import", "notes.parquet"),
        ("voicebench-bbh", "bbh_word_sorting_3"),
        ("voicebench-riddles", "all of it"),
    ]
    tasks = tasks_of(study)
    assert [(x.scorer, x.reference) for x in tasks["voicebench-bbh"].cases] == [
        ("yes_or_no", '["yes"]'),
        ("option", '["B"]'),
    ]
    assert [turn.text for turn in tasks["voicebench-mtbench"].cases[0].item.turns][
        1
    ] == "Which sea does it reach?"


def test_importing_again_changes_nothing_and_other_data_gets_a_name_of_its_own(study, tmp_path):
    source = files.write_humans(tmp_path / "humans", [JOY, CALL])
    assert imported(study, source).new
    before = state(study)
    for again in (source, source / "data" / "n10-00000-of-00001.parquet"):
        assert (imported(study, again).new, state(study)) == (False, before)
    files.write_humans(source, [JOY])
    assert [(x.name, x.items) for x in imported(study, source).benchmarks] == [("humans-n10-2", 1)]
    assert {name: len(task.cases) for name, task in tasks_of(study).items()} == {
        "humans-n10": 2,
        "humans-n10-2": 1,
    }


def test_an_item_that_cannot_be_scored_is_listed_with_its_cause(study, tmp_path):
    rows = [
        JOY,
        humans_row("new", "cava", "humming", ["la"], said="La"),
        JOY | {"item_id": "cut", "audio_input": {"bytes": b"RIFF", "path": None}},
        JOY | {"item_id": "bare", "text_reference": []},
        humans_row("alone", "speakbench", "WinRate", said="Sing."),
    ]
    done = imported(study, files.write_humans(tmp_path / "humans", rows))
    assert {x.item: x.reason[:22] for x in done.left_out} == {
        "new": "Its task is not known:",
        "cut": "Its sound cannot be re",
        "bare": "It has no right answer",
        "alone": "It has no reference so",
    }
    assert [case.item.id for case in tasks_of(study)["humans-n10"].cases] == ["joy"]


@pytest.mark.parametrize("functions", [True, False])
def test_tool_items_get_the_authors_tools_or_else_all_intents_and_say_so(study, tmp_path, functions):
    done = imported(study, files.write_humans(tmp_path / "humans", [CALL], functions=functions))
    names = [tool.name for tool in tasks_of(study)["humans-n10"].tools]
    assert ("get_weather" in names, len(names) > 60, bool(done.departures)) == (
        True,
        not functions,
        not functions,
    )


def test_an_import_that_is_cancelled_leaves_nothing(study, tmp_path):
    def cancel(_step, done, _total):
        if done:
            raise KeyboardInterrupt

    before = state(study)
    with pytest.raises(KeyboardInterrupt):
        imported(study, files.write_humans(tmp_path / "humans", [JOY, CALL]), progress=cancel)
    assert (state(study), list((study / "benchmarks").iterdir())) == (before, [])


@pytest.mark.parametrize(
    ("name", "rows", "part", "cause"),
    [
        ("n10-00000-of-00002", [JOY], (), "Only 1 of the 2 files"),
        ("n10", [JOY], ["n50"], "no part 'n50'. It has: n10"),
        ("n10", [{"colour": "red"}], (), "not laid out as HUMANS.*'colour'"),
        (
            "n10",
            [JOY | {"full_benchmark_weight": None}],
            (),
            "'joy' has no number in `full_benchmark_weight`",
        ),
        ("n10", [JOY | {"task": "humming"}], (), "(?s)No item could be imported.*humming"),
    ],
)
def test_files_that_will_not_do_are_refused_with_the_cause(study, tmp_path, name, rows, part, cause):
    before = state(study)
    files.write_parquet(tmp_path / "set" / f"{name}.parquet", rows)
    with pytest.raises(StudyError, match=cause):
        imported(study, tmp_path / "set", *part)
    assert state(study) == before


def test_two_copies_of_a_set_are_not_added_together(study, tmp_path):
    for copy in ("old", "new"):
        files.write_humans(tmp_path / "drive" / copy, [JOY])
    with pytest.raises(StudyError, match="hold files of the same part"):
        imported(study, tmp_path / "drive")


def test_a_drive_gives_its_revision_and_its_licence(study, tmp_path):
    source = files.write_humans(tmp_path / "snapshots" / ("ab" * 20), [JOY])
    (source / "README.md").write_text("---\nlicense: cc-by-4.0\n---\nlicense: none\n", encoding="utf-8")
    imported(study, source)
    found = source_in(study / "benchmarks" / "humans-n10")
    assert (found.revision, found.licence) == ("ab" * 20, "cc-by-4.0")


def test_a_name_downloads_only_the_parts_asked_for_and_only_once(study, tmp_path, monkeypatch):
    source = files.write_humans(files.write_humans(tmp_path / "humans", [JOY]), [JOY, CALL], "n20")
    with loopback.serving(monkeypatch) as hub:
        hub.data_set, revision = "rma9248/humans-benchmark", hub.publish(source)
        found = sets.find("HUMANS", ["n20"], no_progress)
        assert (hub.downloads, "Licence: mit" in found.terms()[0]) == ([], True)
        assert [imported(study, "humans", "n20").new for _ in range(2)] == [True, False]
        assert hub.downloads == [("data/n20-00000-of-00001.parquet", 0)]
        address = f"{hub.address}/content/{revision}"
        assert download.small_file(f"{address}/functions.json", tmp_path).read_text() == json.dumps(
            files.FUNCTIONS
        )
        assert "Authorization" not in hub.requests[-1][1]
        assert download.small_file(f"{hub.address}/gone.json", tmp_path) is None
    assert source_in(study / "benchmarks" / "humans-n20").revision == revision
    assert list((tmp_path / "home" / "benchmark-downloads").iterdir()) == []


def test_mtalks_dialogues_come_by_dimension_in_any_order_with_only_whole_replies(study, tmp_path):
    rows = [x for x in files.mtalk_rows() if (x["type"], x["source"], x["turn"]) != ("amb", "Moshi", "turn2")]
    done = imported(study, files.write_mtalk(tmp_path / "mtalk", rows[::-1]))
    assert {x.name: sorted(x.systems) for x in done.benchmarks} == {
        "mtalk-semantic": ["GPT-4o", "Moshi"],
        "mtalk-paralinguistic": ["GPT-4o", "Moshi"],
        "mtalk-ambient": ["GPT-4o"],
    }
    (case,) = tasks_of(study)["mtalk-ambient"].cases
    assert [turn.text for turn in case.item.turns] == ["I am going to Oslo.", "What should I pack?"]
    assert (case.item.dimension, json.loads(case.reference)[1]) == ("ambient", "1. It remembers the city.")

    assert "Moshi stays out" in use_in_sessions(study, done.benchmarks)[1]
    assert use_in_sessions(study, done.benchmarks) == []
    met = load_study(study)
    assert [x.kind for x in met.settings.systems] == ["cascade", "cascade", "recorded"]
    assert len(run_session(met).facts(events.Voted)) == 3


def test_a_study_that_has_begun_takes_an_import_but_keeps_its_trials(study, tmp_path):
    run_session(load_study(study))
    done = imported(study, files.write_mtalk(tmp_path / "mtalk", files.mtalk_rows(["sem"])))
    with pytest.raises(StudyError, match="this study has begun"):
        use_in_sessions(study, done.benchmarks)
    assert len(run_session(load_study(study), "P002").facts(events.Voted)) == 2


def test_an_import_of_version_1_opens():
    (task,) = tasks_of(ROOT / "tests" / "fixtures" / "published-v1").values()
    assert ([x.scorer for x in task.cases], task.published["biases"]) == (
        ["emotion", "calls"],
        {"human": 0.2},
    )
    assert task.published["left_out"] == [{"benchmark": 0.1, "human": 0.1}]
