"""Item sets as corpora and Hugging Face lay them out. The sound is synthetic."""

import os
import shutil
import subprocess
import sys

import duckdb
import pytest

from talkbooth.inference.base.sound_files import read_sound, wav_bytes
from talkbooth.installer.kit import contents
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design import embedded
from talkbooth.study.design.dialogues import read_items
from talkbooth.study.design.items import read_replies
from talkbooth.study.design.loading import load_study
from talkbooth.study.design.settings import Benchmark
from talkbooth.study.evaluation.benchmarks.tasks import read_task
from tests.study.evaluation import benchmark_study
from tests.study.fakes import Driver, system, tone, write_study

SHORT, LONG = wav_bytes(tone(1.5)), wav_bytes(tone(2.0))
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(100)
FILE = "STRUCT(bytes BLOB, path VARCHAR)"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TALKBOOTH_HOME", str(tmp_path / "home"))
    embedded._own_folder.cache_clear()
    (tmp_path / "study" / "set").mkdir(parents=True)
    yield tmp_path / "study" / "set"
    embedded._own_folder.cache_clear()


def write_parquet(path, columns, *rows):
    path.parent.mkdir(exist_ok=True)
    with duckdb.connect() as db:
        db.execute(f"CREATE TABLE t ({columns})")
        db.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(rows[0]))})", rows)
        db.table("t").write_parquet(str(path))


def write_files(folder, table, **files):
    benchmark_study.write_set(folder, table)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def file(data, path=None):
    return {"bytes": data, "path": path}


def lengths(folder):
    return {
        item.id: [line.audio and read_sound(line.audio).seconds for turn in item.turns for line in turn.lines]
        for item in read_items(folder).values()
    }


def answers(folder):
    task = read_task(folder, Benchmark(items=".", task="question_answering"))
    return {case.item.id: case.reference for case in task.cases}


@pytest.mark.parametrize(
    ("first", "second", "ids"),
    [
        ("s1/001.wav", "s2/001.wav", ["s1/001", "s2/001"]),
        ("clips/s1/001.wav", "clips/s2/001.wav", ["s1/001", "s2/001"]),
        ("001.wav", "001.mp3", ["001.wav", "001.mp3"]),
        ("s1/001.wav", "s2/002.wav", ["001", "002"]),
    ],
)
def test_two_files_of_one_name_are_two_items(folder, first, second, ids):
    table = f"file_name,speaker,answer\n{first},s1,no\n{second},s2,north\n"
    write_files(folder, table, **{first: SHORT, second: LONG})
    assert lengths(folder) == {ids[0]: [1.5], ids[1]: [2.0]}
    assert answers(folder) == {ids[0]: "no", ids[1]: "north"}


def test_files_of_one_name_for_each_turn_stay_one_dialogue(folder):
    write_files(folder, "file_name,turn\na/1.wav,1\nb/1.wav,2\n", **{"a/1.wav": SHORT, "b/1.wav": LONG})
    assert lengths(folder) == {"1": [1.5, 2.0]}


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("audio,speaker,answer\na.wav,s1,no\na.wav,s2,no\n", "line 3: .*Give each row an id"),
        ("id,audio,speaker,answer\n1,a.wav,s1,no\n1,b.wav,s2,north\n", "line 3: .*different answers"),
    ],
)
def test_rows_that_only_share_an_id_are_not_joined(folder, table, words):
    write_files(folder, table, **{"a.wav": SHORT, "b.wav": LONG})
    with pytest.raises(StudyError, match=words):
        answers(folder)


def test_stray_quotes_leave_each_item_its_own_answer(folder):
    rows = [
        'q1\t"Wait. Who spoke?\tshe',
        "q2\tTwo and two?\tfour",
        'q3\tWho said: later"\the',
        "q4\tSnow?\twhite",
    ]
    (folder / "metadata.tsv").write_text("\n".join(["item\tquestion\tanswer", *rows]), encoding="utf-8")
    assert answers(folder) == {"q1": "she", "q2": "four", "q3": "he", "q4": "white"}


@pytest.mark.parametrize(
    "cell",
    ["q1.webm", "Q1.AAC", "clips/q1.mp4", "https://example.org/q1.wav?v=2", "['q1.ogg']", "UklGR" + "A" * 60],
)
@pytest.mark.parametrize("header", ["recording,question,note", "recording,question,audio"])
def test_sound_that_another_column_names_is_never_passed_over(folder, cell, header):
    write_files(folder, f"item,{header}\nq1,{cell},Is it raining?,\n")
    with pytest.raises(StudyError, match="the column 'recording' names sound files"):
        read_items(folder)


def test_a_question_may_end_with_a_files_name_but_may_not_be_one(folder):
    write_files(folder, "item,question\nq1,How do I play song.mp3\n")
    assert lengths(folder) == {"q1": [None]}
    write_files(folder, "item,question\nq1,q1.mp3\n")
    with pytest.raises(StudyError, match="the column 'question' names sound files"):
        read_items(folder)


@pytest.mark.parametrize(
    ("column", "first", "second", "ids"),
    [
        (f"audio {FILE}", file(SHORT, "q1.mp3"), file(LONG, "/data/q2.mp3"), ["q1", "q2"]),
        (f"audio {FILE}", file(SHORT), file(LONG), ["1", "2"]),
        (f"audio {FILE}", file(SHORT, "audio.wav"), file(LONG, "audio.wav"), ["1", "2"]),
        (f"audio {FILE}", file(SHORT, "q1.wav"), file(None, "beside.wav"), ["q1", "beside"]),
        (f"context {FILE}", file(SHORT), file(LONG), ["1", "2"]),
        (f"question {FILE}", file(SHORT), file(LONG), ["1", "2"]),
        (f"clips {FILE}[]", [file(SHORT)], [file(LONG)], ["1", "2"]),
        ("wav BLOB", SHORT, LONG, ["1", "2"]),
        (
            'speech STRUCT("array" FLOAT[], sampling_rate INTEGER)',
            *({"array": [0.5, -0.5] * size, "sampling_rate": 4000} for size in (3000, 4000)),
            ["1", "2"],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sound_that_is_embedded_in_parquet_is_the_items_sound(folder, column, first, second, ids):
    (folder / "beside.wav").write_bytes(LONG)
    columns = f"{column}, image {FILE}, file VARCHAR, answer VARCHAR"
    rows = [(first, file(PICTURE), "/gone/a.flac", "no"), (second, None, "/gone/b.flac", "north")]
    write_parquet(folder / "test-00000-of-00001.parquet", columns, *rows)
    assert lengths(folder) == {ids[0]: [1.5], ids[1]: [2.0]}
    assert answers(folder) == {ids[0]: "no", ids[1]: "north"}


def test_the_shards_of_a_split_are_one_set_and_a_fault_names_its_shard(folder):
    shards = [folder / "data" / f"test-0000{n}-of-00003.parquet" for n in range(3)]
    for shard, data in zip(shards[:2], (SHORT, LONG), strict=True):
        write_parquet(shard, f"audio {FILE}", (file(data),))
    with pytest.raises(StudyError, match="2 of the 3 files"):
        read_items(folder)
    write_parquet(shards[2], f"audio {FILE}", (file(b"not sound"),))
    with pytest.raises(StudyError, match=r"00002-of-00003\.parquet, row 1: "):
        read_items(folder)
    write_parquet(shards[2], f"audio {FILE}", (file(SHORT),))
    assert lengths(folder) == {"1": [1.5], "2": [2.0], "3": [1.5]}


def test_questions_and_replies_each_take_their_own_column_or_name_the_choice(folder):
    path = folder / "set.parquet"
    write_parquet(
        path, f"id VARCHAR, question_audio {FILE}, answer_audio {FILE}", ("q", file(SHORT), file(LONG))
    )
    assert (lengths(folder), read_sound(read_replies(folder)["q", 1].audio).seconds) == ({"q": [1.5]}, 2.0)
    write_parquet(
        path, f"id VARCHAR, text VARCHAR, one {FILE}, two {FILE}", ("q", "Hi?", file(SHORT), file(LONG))
    )
    with pytest.raises(StudyError, match="has sound in 'one', 'two'"):
        read_items(folder)


def test_embedded_sound_reaches_systems_in_a_benchmark_a_session_and_a_kit(folder, tmp_path):
    (source := tmp_path / "q1.wav").write_bytes(SHORT)
    write_parquet(folder / "set.parquet", f"audio {FILE}, answer VARCHAR", (file(SHORT, str(source)), "no"))
    study = write_study(
        folder.parent,
        systems=[system(n, kind="audio") for n in range(2)],
        blocks=[{"trials": 1, "items": "set"}],
        benchmarks=[{"items": "set", "task": "question_answering"}],
    )
    heard = []
    benchmark_study.run(study, *[lambda request: heard.append(request.turns[-1].sound.seconds) or "No."] * 2)
    assert heard == [1.5, 1.5]
    with Driver(study, "P001", "real") as driver:
        driver.finish()
    asked = [request for script in driver.runtime.scripts.values() for request in script.requests]
    assert [request.turns[-1].sound.seconds for request in asked] == [1.5, 1.5]

    packed = contents.inputs(study)
    assert [name for name in packed if name.startswith("set/")] == ["set/set.parquet"]
    station = shutil.copytree(folder.parent, tmp_path / "station")
    assert load_study(station).files == study.files


def test_unpacked_sound_goes_with_its_process_or_after_a_crash_with_the_next(folder, tmp_path):
    write_parquet(folder / "set.parquet", f"audio {FILE}", (file(SHORT),))
    code = (
        "import os, pathlib; from talkbooth.study.design.dialogues import read_items as r; r(pathlib.Path())"
    )
    left = []
    for ending in ("; os._exit(0)", ""):
        subprocess.run([sys.executable, "-c", code + ending], cwd=folder, env=os.environ, check=True)
        left.append(sum(path.is_file() for path in (tmp_path / "home").rglob("*")))
    assert (left, [*folder.iterdir()]) == ([1, 0], [folder / "set.parquet"])
