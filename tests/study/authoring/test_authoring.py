import pytest

from talkbooth.inference.store import Store
from talkbooth.study.authoring import drafts, preview
from talkbooth.study.authoring.length import session_minutes
from talkbooth.study.authoring.recording import add_recording, rows_of
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.dialogues import read_items
from talkbooth.study.lifecycle.study_folder import create_study, folder_for_title, open_study
from tests.study import fakes


def test_each_fault_of_a_draft_has_its_line_and_key(tmp_path):
    study = fakes.write_study(tmp_path)
    text = study.source.replace("trials = 2", "trials = 0").replace('name = "Zqx-birch"', 'nmae = "x"')
    found = drafts.assess(tmp_path, text, Store(tmp_path)).problems
    assert {each.key for each in found} == {
        ("blocks", 0, "trials"),
        ("systems", 1, "name"),
        ("systems", 1, "nmae"),
    }
    assert text.split("\n")[found[0].line - 1] == "trials = 0"


def test_the_length_is_the_sum_of_the_assumed_paces(tmp_path):
    study = fakes.write_study(tmp_path, trials=10, responses={"max_words": 130})
    each = (15 + 2 * words / 2.6 + 6 + 15 for words in (30, 130))
    assert session_minutes(study) == tuple(round(10 * seconds / 60) for seconds in each) == (10, 23)


def test_a_recording_joins_a_users_table_which_keeps_its_columns_and_its_original(tmp_path):
    original = "Item ID;Question;Turn;Tags\r\ntea;Thé?;1;food\r\n007;=1+1;1;\r\n".encode("cp1252")
    (tmp_path / "mine.csv").write_bytes(original)
    add_recording(tmp_path, "007", 1, "", fakes.SPEECH)
    add_recording(tmp_path, "tea", 2, "And milk?", fakes.SPEECH)
    assert [(x.item, x.turn, x.text, bool(x.audio)) for x in rows_of(tmp_path)] == [
        ("tea", 1, "Thé?", False),
        ("tea", 2, "And milk?", True),
        ("007", 1, "=1+1", True),
    ]
    assert "food" in (tmp_path / "mine.csv").read_text(encoding="utf-8-sig")
    assert [path.read_bytes() for path in tmp_path.glob("*.original")] == [original]
    edited = (tmp_path / "mine.csv").read_bytes() + b"\r\n\r\nmine,Why?,1\r\n"
    (tmp_path / "mine.csv").write_bytes(edited)
    add_recording(tmp_path, "tea", 1, "", fakes.SPEECH)
    assert {path.read_bytes() for path in tmp_path.glob("*.original")} == {original, edited}


@pytest.mark.parametrize(
    ("item", "turn", "sound", "words"),
    [(" ", 1, fakes.SPEECH, "an id"), ("a", 1, fakes.SILENCE, "silent"), ("a", 3, fakes.SPEECH, "no turn 2")],
)
def test_a_recording_that_would_spoil_the_set_is_refused(tmp_path, item, turn, sound, words):
    add_recording(tmp_path, "a", 1, "", fakes.SPEECH)
    before = read_items(tmp_path)
    with pytest.raises(StudyError, match=words):
        add_recording(tmp_path, item, turn, "", sound)
    assert read_items(tmp_path) == before and len(list(tmp_path.iterdir())) == 2


def test_a_study_for_a_gpu_is_previewed_with_the_demos_models_and_its_own_screens(tmp_path):
    create_study(tmp_path, "arena")
    study = open_study(tmp_path)
    small = preview.with_small_models(study)
    assert {name for _, name in small.systems_config.wanted()} == {
        "whisper-base",
        "smollm2-135m",
        "piper-ljspeech",
    }
    assert small.settings.machine.device == "auto"
    assert (small.settings.blocks, small.settings.consent) == (study.settings.blocks, study.settings.consent)


def test_a_title_becomes_a_new_folder_that_any_drive_can_hold(tmp_path):
    (tmp_path / "tea-or-coffee").mkdir()
    assert folder_for_title(tmp_path, "../Tea: or coffee?") == tmp_path / "tea-or-coffee-2"
