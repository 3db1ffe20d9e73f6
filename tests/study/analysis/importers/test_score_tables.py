import json

import numpy as np
import pytest
import xlsxwriter

from talkbooth.study.analysis.importers.scores.grid import Filters
from talkbooth.study.analysis.importers.scores.people import from_ratings
from talkbooth.study.analysis.importers.scores.score_tables import read_benchmarks, read_scores
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import NearMiss, match_names

CELLS = {("Ä", "q1"): 0.5, ("Ä", "q2"): 1.0, ("b", "q1"): 0.0}


@pytest.fixture
def write(tmp_path):
    def write(text, name="task.csv", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def cells(scores):
    known = zip(*np.nonzero(~np.isnan(scores.values)), strict=True)
    return {(scores.systems[x], scores.label(scores.items[y])): scores.values[x, y] for x, y in known}


@pytest.mark.parametrize(
    "text",
    [
        "model,q1,q2\nÄ,0.5,1\nb,0,\n",
        "Results of May\n\nModel Name;q1;q2\r\nÄ;0,5;1\r\nb;0;N/A\r\n;;\r\n",
        "\tq1\tq2\nÄ\t50%\t100 %\nb\t0%\t–\n",
        ",model,q1,q2\n0,Ä,.5,TRUE\n1,b,FALSE,nan\n",
        "assistant,maker,q1,q2,Mean\nÄ,x,5e-1,1,0.75\nb,y,0,,0\nAverage,,0.25,1,0.6\nScored in May\n",
        "model,Params (B),year,q1,q2\nÄ,0.5,2024,0.5,1\nb,7,2025,0,\n",
        "| model | q1 | q2 |\n|:--|--:|---|\n| Ä | 0.5 | 1 |\n| b | 0 | |\n",
        "model,item,score\nÄ,q1,0.5\nÄ\u200b,q2,1\nb,q1,0\n",
        "item,Ä,b\nq1,0.5,0\nq2,1,\n",
        "score,item_id,system,seconds\n0.5,q1,Ä,3\n1,q2,ä ,4\n0,q1,b,5\n,q2,b,6\n",
        "model,id,score\nÄ,q1,0.5\nÄ,q2,1\nb,q1,0\nb,q1,0\n",
        "model,item,f1\nÄ,q1,0.5\nÄ,q2,1\nb,q1,0\n",
        "model,item,run,correct\nÄ,q1,1,yes\nÄ,q1,2,no\nÄ,q2,1,yes\nb,q1,1,no\n",
        json.dumps([{"model": "Ä", "q1": 0.5, "q2": 1}, {"model": "b", "q1": 0, "q2": None}]),
    ],
)
def test_every_layout_and_spelling_gives_the_same_scores_and_a_gap_is_never_zero(write, text):
    assert cells(read_scores([write(text)])) == CELLS


def test_a_column_on_another_scale_is_not_taken_for_an_item(write):
    path = write("model,q1,price,q2\nÄ,0.5,15,1\nb,0,3,\n")
    with pytest.raises(StudyError, match=r"larger numbers: 'price'.*--ignore"):
        read_scores([path])
    assert cells(read_scores([path], Filters(ignore=["price"]))) == CELLS


def test_workbooks_and_utf16_read_alike(write, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "task.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["Scores"], ["Model", "q1", "q2"], ["Ä", 0.5, True], ["b", 0]]):
            sheet.write_row(number, 1, row)
    assert cells(read_scores([tmp_path / "task.xlsx"])) == CELLS
    assert cells(read_scores([write("model\tq1\tq2\nÄ\t0.5\t1\nb\t0\t\n", encoding="utf-16")])) == CELLS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("model,q1\na,1\nb,oops\n", "line 3: 'q1' is 'oops'"),
        ("model,q1\na,1\nb,inf\n", "line 3: 'q1' is 'inf'"),
        ("model;q1\na;0.5\nb;0,5\nc;0,25\n", "line 2.*another decimal mark"),
        ("model;q1\na;1,250\nb;3\n", "line 2.*decimals or thousands"),
        ("model,q1\na,85%\nb,70\n", "line 3.*end in %"),
        ("model,q1\na,1\nb,1\na,0\n", "line 4: 'a' has another score for 'q1' in line 2"),
        ("model,q1\na,1\n,0\n", "line 3: 'model' is empty"),
        ("model,q1,q1\na,1,0\n", "more than one column named 'q1'"),
        ("model,item,f1,bleu\na,q,1,0\n", "several columns of numbers"),
        ("q1,q2\n1,0\n0,1\n", "no column of systems' names"),
        ("item,score,ash\nq1,1,0\n", "could be systems or metrics"),
        ("prediction,wer\nopen the door,1\n", "no column that tells its items apart"),
        ("model,note\na,good\n", "no column of scores"),
        ("model,q1\n", "no rows"),
    ],
)
def test_what_would_have_to_be_guessed_is_refused_with_its_place(write, text, words):
    with pytest.raises(StudyError, match=words):
        read_scores([write(text)])


def test_tables_join_on_names_and_the_full_score_is_the_mean_of_task_means(write, tmp_path):
    write("model,1,2,3\nGPT-4o,1,1,1\nsmall,0,1,\n", "quiz.csv")
    write("model,1\nSmall,1\ngpt4o,0\nlate,1\n", "math.csv")
    scores = read_scores([tmp_path])
    assert (scores.tasks, scores.systems) == (("math", "quiz"), ("Small", "gpt4o", "late"))
    np.testing.assert_equal(scores.full(), [0.75, 0.5, np.nan])


def test_files_of_one_name_are_told_apart_by_their_folders(write):
    paths = [write("model,1\na,1\n", f"{task}/scores.csv") for task in ("asr", "qa")]
    assert read_scores(paths).tasks == ("asr", "qa")


def test_two_tables_may_not_disagree(write):
    paths = [write(f"model,task,item,score\na,t,q,{score}\n", f"{score}.csv") for score in (0, 1)]
    with pytest.raises(StudyError, match="give 'a' different scores for 't q'"):
        read_scores(paths)


@pytest.mark.parametrize(
    "text",
    [
        "model,asr,qa\na,0.5,1\nb,0,0.25\n",
        "benchmark,a,b\nasr,0.5,0\nqa,1,0.25\n",
        "model,benchmark,value\na,asr,0.5\na,qa,1\nb,asr,0\nb,qa,0.25\n",
        "model,task,item,score\na,asr,1,1\na,asr,2,0\na,qa,1,1\nb,asr,1,0\nb,qa,1,0.25\n",
    ],
)
def test_benchmarks_come_from_any_layout(write, text):
    found = read_benchmarks([write(text)])
    assert (found.systems, found.names, found.values.tolist()) == (
        ("a", "b"),
        ("asr", "qa"),
        [[0.5, 1], [0, 0.25]],
    )


def test_wide_items_are_averaged_when_numbered_or_when_told(write):
    assert read_benchmarks([write("model,1,2,Total\na,1,0,1\n")]).values.tolist() == [[0.5]]
    assert read_benchmarks([write("model,x,y\na,1,0\n")], items=True).values.tolist() == [[0.5]]


def test_rows_and_columns_can_be_picked(write):
    path = write("model,judge_kind,size,qa\na,Human,7,1\na,model,7,0\n")
    found = read_benchmarks([path], Filters(where=["Judge kind=human"], ignore=["Size"]))
    assert (found.names, found.values.tolist()) == (("qa",), [[1]])
    for filters in (Filters(where=["judge_kind=dog"]), Filters(where=["qa"]), Filters(ignore=["weight"])):
        with pytest.raises(StudyError, match=r"--where|--ignore|No row"):
            read_benchmarks([path], filters)


def test_ratings_are_averaged_for_each_system(write):
    people = from_ratings(
        write("participant,system,rating\n1,A,4\n2,A,5\n1,B,2\n2,B,\n1,C,\n"), ["a", "b", "c"]
    )
    assert (people.values, people.matches.only_in_scores) == ({"a": 4.5, "b": 2}, ("c",))


def test_names_match_regardless_of_case_and_punctuation_and_near_misses_wait_for_a_map():
    ours, theirs = ["Diva", "GPT-4o", "Qwen2-audio", "m-1.5b", "m-15b"], ["DiVA", "gpt4o", "Qwen2", "M_1_5B"]
    found = match_names(ours, theirs)
    assert found.pairs == {"Diva": "DiVA", "GPT-4o": "gpt4o", "m-1.5b": "M_1_5B"}
    assert found.near_misses == (NearMiss("Qwen2-audio", "Qwen2"),)
    assert "--map Qwen2-audio=Qwen2" in found.warnings()[-1]
    for text in ("Qwen2-audio=Qwen2", "qwen2 = qwen2_audio"):
        assert match_names(ours, theirs, [text]).pairs["Qwen2-audio"] == "Qwen2"
    for maps in (["Qwen3=Qwen2"], ["Diva=Qwen2", "GPT-4o=Qwen2"]):
        with pytest.raises(StudyError, match="--map"):
            match_names(ours, theirs, maps)


def test_a_name_that_could_mean_two_is_not_matched_and_a_doubtful_one_is_told():
    assert match_names(["a-b", "a.b"], ["AB"]).pairs == {}
    assert "numbers are written differently" in match_names(["gpt-3.5"], ["gpt35"]).warnings()[0]
