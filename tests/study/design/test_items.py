"""Item sets and recorded replies, from the files on disk to a rehearsal. The sound is synthetic."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
import unicodedata

import av
import numpy as np
import pytest
import soundfile
import xlsxwriter

from talkbooth.inference.base.sound import SPEECH_RATE, resample, silence
from talkbooth.inference.base.sound_files import read_sound, wav_bytes
from talkbooth.inference.store import Store
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.loading import load_study
from tests.inference import miniatures
from tests.inference.servers import answer, mock_server, saying

STUDY = """
format = 1
title = "Items"
[questions]
whisper = "mini-whisper"
[responses]
voice = "mini-voice"
max_words = 5
[session]
sound_check = false
[[blocks]]
trials = 2
items = "items"
[[systems]]
name = "Person"
kind = "recorded"
folder = "replies"
[[systems]]
name = "Model"
model = "mini-llama-1"
[machine]
device = "cpu"
threads = 1
"""
SPEECH = miniatures.vowels()
QUESTIONS = {"007": 'Is "tea", or café, better?', "田中": "=1+1\nor not?"}


def write_sound(path, sound=SPEECH):
    """In stereo at 48 kHz, in the format that the name says."""
    path.parent.mkdir(parents=True, exist_ok=True)
    stereo = np.stack([resample(sound, 48_000).samples] * 2)
    if path.suffix != ".m4a":
        return soundfile.write(path, stereo.T, 48_000)
    with av.open(path, "w") as container:
        stream = container.add_stream("aac", rate=48_000)
        frame = av.AudioFrame.from_ndarray(stereo, format="fltp", layout="stereo")
        frame.sample_rate = 48_000
        return container.mux([*stream.encode(frame), *stream.encode()])


def write_table(path, header, *rows, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate([header, *rows]):
                sheet.write_row(number, 0, row)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows))
    else:
        text = io.StringIO()
        csv.writer(text).writerows([header, *rows])
        path.write_bytes(text.getvalue().encode(encoding))


@pytest.fixture
def folder(tmp_path):
    """A whole study. Each test replaces a part."""
    folder = tmp_path / "Željko 田中"
    for part in ("items", "replies"):
        rows = [
            (item, text if part == "items" else f"Reply {item}.", f"{item}.wav")
            for item, text in QUESTIONS.items()
        ]
        for *_, name in rows:
            write_sound(folder / part / name)
        write_table(folder / part / "metadata.csv", ("item", "text", "audio"), *rows)
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    return folder


def change(folder, old, new):
    text = (folder / "study.toml").read_text(encoding="utf-8")
    assert old in text
    (folder / "study.toml").write_text(text.replace(old, new), encoding="utf-8")


def faults(folder):
    with pytest.raises(StudyError) as caught:
        load_study(folder)
    return str(caught.value)


@pytest.mark.parametrize("name", ["items.csv", "questions.jsonl", "Items.xlsx"])
def test_every_kind_of_table_gives_the_same_items_and_checksum(folder, name):
    before = load_study(folder)
    (folder / "items" / "metadata.csv").unlink()
    rows = [
        (f"{item}.wav", 1, text.replace("\n", "\r\n"), item) for item, text in reversed(QUESTIONS.items())
    ]
    write_table(folder / "items" / name, ("File Name", "Turn", "Question", "ID"), *rows)
    study = load_study(folder)
    assert {item: each.turns[0].text for item, each in study.items[1].items()} == QUESTIONS
    assert (study.items, study.files) == (before.items, before.files)


def test_a_hugging_face_folder_takes_its_ids_from_the_file_names(folder):
    shutil.rmtree(folder / "items")
    for item in QUESTIONS:
        write_sound(folder / "items" / "data" / f"{item}.flac")
    (folder / "items" / "dataset_info.json").write_text("{}")
    rows = [(f"data/{item}.flac", text, "anon") for item, text in QUESTIONS.items()]
    write_table(folder / "items" / "metadata.csv", ("file_name", "transcription", "speaker"), *rows)
    assert {item: each.turns[0].text for item, each in load_study(folder).items[1].items()} == QUESTIONS


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3", ".ogg", ".m4a"])
def test_every_sound_format_is_read_by_its_content(folder, suffix):
    write_sound(folder / f"clip{suffix}")
    (folder / f"clip{suffix}").replace(folder / "replies" / "007.wav")
    heard = resample(read_sound(load_study(folder).replies["Person"]["007", 1].audio), SPEECH_RATE)
    likeness = np.correlate(heard.samples, SPEECH.samples[:-2000]).max() / np.sum(SPEECH.samples[:-2000] ** 2)
    assert likeness == pytest.approx(1, abs=0.05) and heard.seconds == pytest.approx(2, abs=0.1)


def test_a_file_is_found_however_another_system_spells_its_name(folder):
    write_sound(folder / "shared" / unicodedata.normalize("NFD", "café.wav"))
    write_table(folder / "items" / "metadata.csv", ("item", "audio"), ("007", "..\\Shared\\Café.WAV"))
    assert load_study(folder).items[1]["007"].turns[0].lines[0].audio.is_file()


def test_changing_a_sound_or_a_text_changes_the_sets_checksum(folder):
    checksums = {load_study(folder).files["items"]}
    write_sound(folder / "items" / "007.wav", miniatures.vowels(1))
    checksums.add(load_study(folder).files["items"])
    table = folder / "items" / "metadata.csv"
    table.write_bytes(table.read_bytes().replace(b"tea", b"pie"))
    assert len(checksums | {load_study(folder).files["items"]}) == 3


def test_a_guessed_encoding_is_reported(folder, caplog):
    load_study(folder)
    assert caplog.messages == []
    text = "Où est le café près de l’hôtel, s’il vous plaît? 100%"
    write_table(folder / "items" / "metadata.csv", ("item", "text"), ("007", text), encoding="cp1252")
    assert load_study(folder).items[1]["007"].turns[0].text == text
    (record,) = caplog.records
    assert record.levelname == "WARNING" and "metadata.csv" in record.message and "1252" in record.message


def test_all_faults_are_named_at_once_with_their_rows(folder):
    items = folder / "items"
    (items / "silent.wav").write_bytes(wav_bytes(silence(1, SPEECH_RATE)))
    (items / "empty.wav").write_bytes(wav_bytes(silence(0, SPEECH_RATE)))
    (items / "text.mp3").write_text("not sound")
    write_sound(items / "cut.m4a")
    (items / "cut.m4a").write_bytes((items / "cut.m4a").read_bytes()[:3000])
    rows = {
        ("a", "1", "", "gone.wav"): "gone.wav cannot be read",
        ("a", "", "Again?", ""): "turn 1 of item 'a' also stands in line 2",
        ("b", "1", "", "silent.wav"): "silent.wav is silent",
        ("c", "1", "", "empty.wav"): "the recording is empty",
        ("d", "1", "", "text.mp3"): "this is not WAV, FLAC, MP3, OGG or M4A",
        ("e", "1", "", "cut.m4a"): "or it is damaged",
        ("f", "1", "", ""): "neither text nor a sound file",
        ("", "1", "Who?", ""): "the item has no id",
        ("g", "0", "When?", ""): "the turn is '0'",
        ("h", "1.5", "When?", ""): "the turn is '1.5'",
        ("i", "1", "", "long " * 60): "cannot be read",
        ("j", "1", "", "UklGR" * 1000): "should hold a file's name",
    }
    write_table(items / "metadata.csv", ("item", "turn", "text", "audio"), *rows)
    (folder / "replies" / "007.wav").unlink()
    heading, *lines, next_heading, last = faults(folder).splitlines()
    assert "blocks[1].items" in heading and "systems[1].folder" in next_heading
    for number, (line, cause) in enumerate(zip(lines, rows.values(), strict=True), start=2):
        assert f"metadata.csv, line {number}: " in line and cause in line
    assert "line 2: " in last and "007.wav cannot be read" in last


def test_a_flood_of_faults_is_cut_short(folder):
    write_table(folder / "items" / "metadata.csv", ("audio",), *((f"{n}.wav",) for n in range(100)))
    assert faults(folder).splitlines()[21:] == ["80 more rows have faults."]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ([("item", "text", "Clip"), ("007", "Hi?", "007.wav")], "the column 'Clip' names sound files"),
        (
            [("item", "words"), ("007", "Hi?")],
            "needs a column `question` or `audio`. Its columns are: item, words",
        ),
        ([("number", "text"), ("007", "Hi?")], "needs a column `item`"),
        ([("item", "text")], "has no rows"),
    ],
)
def test_a_fault_of_the_whole_table_is_named_once(folder, table, cause):
    write_table(folder / "items" / "metadata.csv", *table)
    assert cause in faults(folder).splitlines()[-1]


def test_a_folder_needs_one_table(folder):
    items = folder / "items"
    (items / "metadata.csv").rename(items / "one.csv")
    (items / "~$one.xlsx").write_text("Excel's lock")
    assert load_study(folder).items[1]
    shutil.copy(items / "one.csv", items / "two.csv")
    assert "several tables: one.csv, two.csv" in faults(folder)
    shutil.rmtree(items)
    assert "is not a folder" in faults(folder)
    items.mkdir()
    assert "has no table" in faults(folder)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('items = "items"', "", "'Person' has only recorded replies, and block 1 takes live questions"),
        ('voice = "mini-voice"', "", "'Model' has no voice"),
    ],
)
def test_a_study_that_asks_more_than_a_system_can_do_is_refused(folder, old, new, cause):
    change(folder, old, new)
    assert cause in faults(folder)


@pytest.mark.parametrize(
    ("row", "cause", "setting"),
    [
        (("other", "Hi.", "007.wav"), "no reply for item '007'", None),
        (("007", "Hi.", ""), "no sound for item '007'", ('kind = "recorded"', "own_voice = false")),
        (("007", "", "007.wav"), "no text for item '007'", ("[responses]", 'mode = "speech"')),
    ],
)
def test_a_gap_in_the_replies_is_refused_and_the_advice_works(folder, row, cause, setting):
    write_table(
        folder / "replies" / "metadata.csv", ("item", "reply", "audio"), row, ("田中", "Hi.", "007.wav")
    )
    assert cause in faults(folder)
    if setting:
        assert setting[1] in faults(folder)
        change(folder, setting[0], "\n".join(setting))
        assert load_study(folder).replies["Person"]


def test_recordings_a_cascade_and_a_server_meet_in_a_rehearsal_that_stores_no_key(folder, tmp_path):
    key, store = "sk-7QxZr41vLm0pT9wYb2c", miniatures.stock(Store(tmp_path / "home"), tmp_path)
    write_sound(folder / "items" / "007.m4a")
    write_table(
        folder / "items" / "metadata.csv",
        ("item", "text", "audio"),
        ("007", "", "007.m4a"),
        ("田中", "Hi?", ""),
    )
    change(folder, "trials = 2", "trials = 3")
    with mock_server() as mock:
        refusal = answer(f"{key} is over its quota".encode(), status=403)
        mock.script += [saying("Hello."), refusal, saying("From afar.")]
        cloud = (
            f'name = "Cloud"\nkind = "server"\nurl = "{mock.url}"\nmodel = "m"\nkey_variable = "CLOUD_KEY"'
        )
        change(folder, "[machine]", f"[[systems]]\n{cloud}\n[machine]")
        command = [sys.executable, "-m", "talkbooth.desktop", "rehearse", folder, "--json"]
        environment = os.environ | {"TALKBOOTH_HOME": str(store.home), "CLOUD_KEY": key}
        result = subprocess.run(command, env=environment, capture_output=True, timeout=300)
    assert result.returncode == 0, result.stderr
    trials = json.loads(result.stdout)["trials"]
    assert sorted(trial["status"] for trial in trials) == ["void", "voted", "voted", "voted"]
    replies = [reply for trial in trials if trial["status"] == "voted" for reply in trial["responses"]]
    said = {
        name: {r["text"] for r in replies if r["system"] == name} for name in ("Person", "Cloud", "Model")
    }
    assert said["Cloud"] == {"From afar."} and said["Model"]
    assert said["Person"] and said["Person"] <= {"Reply 007.", "Reply 田中."}
    assert all(read_sound(folder / reply["audio"]).samples.any() for reply in replies)

    assert mock.headers[0]["authorization"] == f"Bearer {key}"
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert b"[key] is over its quota" in stored
    assert key.encode() not in stored + result.stdout + result.stderr
