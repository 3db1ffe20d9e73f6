"""Scores in a file for each system, and tables on their side, which look the same."""

import json

import pytest

from talkbooth.study.analysis.importers.scores.grid import Filters
from talkbooth.study.analysis.importers.scores.score_tables import read_benchmarks, read_scores
from talkbooth.study.base.errors import StudyError
from tests.desktop.cli.test_benchmark_commands import run

SYSTEMS = ("ash", "birch", "cedar", "elm")
SENTENCES = ("open the door", "what time is it", "play some jazz", "call my sister", "set an alarm", "stop")


def score(system, item):
    return round((SYSTEMS.index(system) + 1) * (item % 4 + 1) / 20 + item / 100, 2)


@pytest.fixture
def write(tmp_path):
    def write(place, header, line):
        """A file for each system. Each one lists its items in another order."""
        for turn, system in enumerate(SYSTEMS):
            path = tmp_path / "run" / place.format(system=system)
            path.parent.mkdir(parents=True, exist_ok=True)
            order = [(item + turn) % 6 for item in range(6)]
            rows = [line.format(system=system, n=x, text=SENTENCES[x], score=score(system, x)) for x in order]
            if path.suffix == ".json":
                records = [dict(zip(header.split(","), row.split(","), strict=True)) for row in rows]
                path.write_text(json.dumps({"wer": 0.1, "sample_wer": records}), encoding="utf-8")
            else:
                path.write_text("\n".join([header, *rows]), encoding="utf-8")
        return tmp_path / "run"

    return write


EXPECTED = [[score(system, item) for item in range(6)] for system in SYSTEMS]


@pytest.mark.parametrize(
    "place", ["{system}.csv", "{system}.json", "{system}/results.json", "{system}/eval/{system}_results.csv"]
)
@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("item,wer", "u{n},{score}"),
        ("id,Word Error Rate", "u{n},{score}"),
        ("doc_id,target,acc,acc_norm", "{n},4,{score},0"),
        ("reference,prediction,wer", "{text},{system} heard {n},{score}"),
        ("hyp,lang,ref,rougeL", "{system} heard {n},en,{text},{score}"),
        ("audio_path,text,UTMOS", "u{n}.wav,Hello,{score}"),
        ("model,item,score", "{system},u{n},{score}"),
    ],
)
def test_each_file_is_a_system_and_each_row_an_item(write, place, header, line):
    scores = read_scores([write(place, header, line)])
    assert (scores.systems, len(scores.tasks), scores.values.tolist()) == (SYSTEMS, 1, EXPECTED)


@pytest.mark.parametrize(("first", "second"), [("wer", "cer"), ("fluency", "warmth")])
def test_of_several_metrics_the_user_picks_one(write, first, second):
    folder = write("{system}.csv", f"item,{first},{second}", "u{n},{score},0.5")
    with pytest.raises(StudyError, match=f"'{first}', '{second}'.*--metric"):
        run("subset", folder, "--size", 2)
    found = json.loads(run("subset", folder, "--size", 2, "--metric", first, "--no-compare", "--json").stdout)
    assert (found["systems"], found["chosen_from"]) == (4, 6)
    assert set(found["items"]) < {f"u{n}" for n in range(6)}
    assert "'ash', 'birch', 'cedar', 'elm'" in found["warnings"][0]
    with pytest.raises(StudyError, match="no column 'bleu' for --metric"):
        read_scores([folder], Filters(metric="bleu"))


def test_ignoring_the_other_metric_picks_one_too(write):
    folder = write("{system}.csv", "item,wer,cer", "u{n},{score},0.5")
    assert read_scores([folder], Filters(ignore=["cer"])).values.tolist() == EXPECTED


@pytest.mark.parametrize("place", ["{{system}}/{task}.csv", "{task}/{{system}}.csv"])
def test_the_items_show_whether_folders_are_systems_or_tasks(write, place):
    for task in ("asr", "qa"):
        folder = write(place.format(task=task), "item,score", task + "{n},{score}")
    scores = read_scores([folder])
    assert (scores.systems, scores.tasks, scores.values.shape) == (SYSTEMS, ("asr", "qa"), (4, 12))
    assert read_benchmarks([folder]).names == ("asr", "qa")
    alone = read_scores(
        sorted(path for path in folder.glob("*/*") if "elm" in path.relative_to(folder).as_posix())
    )
    assert (alone.systems, alone.tasks) == (("elm",), ("asr", "qa"))


@pytest.mark.parametrize(
    ("places", "header", "line", "words"),
    [
        (["{system}/asr.csv", "{system}/qa.csv"], "item,wer", "{n},{score}", "which system and task"),
        (["{system}.csv"], "reference,wer", "yes,{score}", "'yes' stands in several rows"),
        (["{system}.csv"], "phrase,wer", "{text},{score}", "what 'phrase' holds"),
    ],
)
def test_files_that_could_be_read_two_ways_are_refused(write, places, header, line, words):
    folders = [write(place, header, line) for place in places]
    with pytest.raises(StudyError, match=words):
        read_scores(folders[:1])


def test_tasks_on_their_side_stay_tasks_though_they_number_their_items_alike(tmp_path):
    for task in ("asr", "qa"):
        (tmp_path / f"{task}.csv").write_text("item,Ash,Birch,Cosmos\nq1,1,0,1\nq2,0,0,1\n", encoding="utf-8")
    scores = read_scores([tmp_path])
    assert (scores.systems, scores.tasks) == (("Ash", "Birch", "Cosmos"), ("asr", "qa"))


def test_a_flag_says_that_the_columns_are_systems(write):
    folder = write("{system}.csv", "item,Comet,Meteor", "u{n},{score},0.5")
    scores = read_scores([folder], Filters(systems_in_columns=True))
    assert (scores.systems, scores.tasks) == (("Comet", "Meteor"), SYSTEMS)


def test_benchmarks_that_are_named_after_metrics_keep_their_systems(tmp_path):
    for name in ("ted", "calls"):
        (tmp_path / f"{name}.csv").write_text("assistant,wer\nAsh,0.1\nBirch,0.2\n", encoding="utf-8")
    assert read_benchmarks([tmp_path]).systems == ("Ash", "Birch")
