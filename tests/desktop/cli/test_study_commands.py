"""new, texts, sessions, exclude, amend and check, through the program's own entry point."""

import json
import sys
import tomllib
from types import SimpleNamespace

import pytest

from talkbooth.desktop.cli import main
from talkbooth.inference.systems.config import SystemsConfig
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.design.loading import load_study
from talkbooth.study.design.texts import usual_texts
from talkbooth.study.lifecycle.study_folder import template_names
from talkbooth.study.record import study_log
from talkbooth.study.record.events import Amended, Checked, Excluded
from tests.study.fakes import MARKER, Driver, FakeRuntime, run_session, without_mirror, write_study


@pytest.fixture
def talkbooth(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TALKBOOTH_HOME", str(tmp_path / "home"))
    # Typer installs a hook of its own.
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    without_mirror(monkeypatch)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["talkbooth", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code, out=out, err=err)

    return run


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "Željko 田中" / "my [study]"


@pytest.fixture
def stored_models(monkeypatch):
    """The store seems to hold whatever a study names."""
    monkeypatch.setattr(
        SystemsConfig,
        "resolve",
        lambda systems_config, _: FakeRuntime(SimpleNamespace(systems_config=systems_config)).models,
    )


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.suffix in (".toml", ".jsonl", ".wav")}


@pytest.mark.parametrize("template", template_names())
def test_new_writes_a_study_and_names_the_next_commands(talkbooth, folder, template):
    result = talkbooth("new", folder, "--template", template)
    assert (result.code, f'talkbooth check "{folder}"' in result.out) == (0, True)
    assert load_study(folder).source.startswith("# A Talkbooth study")


def test_new_studies_do_not_share_a_seed(talkbooth, tmp_path):
    for name in "abc":
        talkbooth("new", tmp_path / name)
    assert len({load_study(tmp_path / name).settings.seed for name in "abc"}) > 1


def test_texts_prints_a_table_for_the_study_file(talkbooth):
    assert tomllib.loads(talkbooth("texts").out) == {"texts": usual_texts()}


def test_sessions_lists_who_came_and_names_no_system(talkbooth, folder):
    study = write_study(folder)
    assert "no sessions yet" in talkbooth("sessions", folder).out
    run_session(study, "P001")
    Driver(study, "T001", "pilot").close()
    rows = json.loads(talkbooth("sessions", folder / "study.toml", "--json").out)["sessions"]
    assert [(row["participant"], row["kind"], row["votes"], row["outcome"]) for row in rows] == [
        ("P001", "real", 2, "completed"),
        ("T001", "pilot", 0, None),
    ]
    table = talkbooth("sessions", folder).out
    assert ("unfinished" in table, MARKER in table.lower()) == (True, False)


def test_exclude_leaves_out_a_person_or_a_trial_with_an_author_and_a_reason_and_can_be_undone(
    talkbooth, folder
):
    code = run_session(write_study(folder)).progress.started.withdrawal_code
    counted = []
    for arguments in (["P001"], [code.lower(), "--undo"], ["p001", "--trial", "2"]):
        assert talkbooth("exclude", folder, *arguments, "--reason", "Asleep.", "--author", "Ana").code == 0
        counted.append(rank_study(folder).votes)
    assert counted == [0, 2, 1]
    assert {(each.author, each.reason) for each in study_log.entries(folder, Excluded)} == {
        ("Ana", "Asleep.")
    }


@pytest.mark.usefixtures("stored_models")
def test_amend_records_the_change_and_warns_of_sessions_that_it_strands(talkbooth, folder):
    study = write_study(folder)
    assert "just edit it" in talkbooth("amend", folder, "--reason", "Early.").err
    Driver(study).close()
    assert "nothing to amend" in talkbooth("amend", folder, "--reason", "Early.").err
    study = write_study(folder, responses={"prompt": "Be brief."})
    assert "needs a reason" in talkbooth("amend", folder, "--reason", " ").err
    result = talkbooth("amend", folder, "--reason", "Shorter.")
    assert (result.code, "P001" in result.err) == (0, True)
    assert result.out.startswith("Amendment 1 is recorded. It changes: responses.prompt, systems.")
    assert [each.number for each in study_log.entries(folder, Amended)] == [0, 1]
    with Driver(study, "P002") as driver:
        assert driver.progress.started.amendment == 1


def test_check_without_the_models_exits_2_with_one_json_document_and_the_fix(talkbooth, folder):
    talkbooth("new", folder)
    result = talkbooth("check", folder, "--no-sound", "--json")
    assert (result.code, json.loads(result.out)["ready"]) == (2, False)
    assert f'talkbooth models add "{folder}"' in result.err
    assert len(study_log.entries(folder, Checked)) == 1


def test_check_passes_with_warnings_and_says_what_it_did_not_try(talkbooth, folder, monkeypatch):
    write_study(folder, consent_outside=None)
    monkeypatch.setattr("talkbooth.study.checks.check.runtime_for", lambda study, _: FakeRuntime(study))
    monkeypatch.setattr("talkbooth.inference.store.Store.verify", lambda *_: None)
    result = talkbooth("check", folder, "--no-sound")
    assert (result.code, "warning consent: The study does not say" in result.out) == (0, True)
    assert "without the microphone and speakers" in result.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("new STUDY", "is a study already"),
        ("new STUDY/other --template areena", "Choose from: arena, conversation, demo"),
        ("new STUDY/study.toml", "is a file"),
        ("new STUDY/study.toml/inner", "study.toml"),
        ("sessions STUDY/nowhere", "does not exist"),
        ("check STUDY/sessions", "has no study.toml"),
        ("exclude STUDY P009 --reason why", "has no participant 'P009'"),
        ("exclude STUDY P001 --reason why --trial 3", "has no trial 3"),
        ("exclude STUDY P001 --reason why --trial 0", "has no trial 0"),
        ("exclude STUDY P001 --reason why --undo", "is not excluded"),
        ("exclude STUDY P001 --reason=", "needs a reason"),
        ("exclude STUDY P001", "--reason"),
        ("amend STUDY --reason why", "zqx-whisper"),
    ],
)
def test_a_mistake_exits_2_with_plain_words_and_changes_nothing(talkbooth, folder, arguments, words):
    Driver(write_study(folder)).close()
    before = contents(folder)
    result = talkbooth(*(word.replace("STUDY", str(folder)) for word in arguments.split()))
    assert (result.code, result.out, words in result.err) == (2, "", True), result.err
    assert contents(folder) == before


@pytest.mark.parametrize("command", [["check"], ["amend", "--reason", "why"]])
def test_a_bad_study_file_exits_2_with_its_line_and_key(talkbooth, folder, command):
    source = write_study(folder).source
    (folder / "study.toml").write_text(source.replace("title", "titel"), encoding="utf-8")
    result = talkbooth(*command, folder)
    assert (result.code, "study.toml, line 2, titel: unknown key. Did you mean title?" in result.err) == (
        2,
        True,
    )
