import json

import pytest
from typer.testing import CliRunner

from talkbooth.desktop.cli import app
from talkbooth.study.base.errors import StudyError
from tests.installer.lab import session, untagged


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_study_goes_out_and_its_sessions_come_home(lab):
    kit, station, inbox = (lab.root / name for name in ("kit", "station", "inbox"))
    packed = run("pack", lab.home, kit, "--station", "[bold]North", "--study-only")
    assert (
        packed.index("Memory:") < packed.index("Wrote") < packed.index("second copy")
        and "[bold]North" in packed
    )
    run("unpack", kit, station)
    session(station, kind="rehearsal")
    run("collect", station, f"{inbox}/")
    (found,) = json.loads(run("merge", lab.home, *inbox.iterdir(), "--json"))["stations"]
    assert untagged((found["station"], found["new"])) == ("[bold]North", ["BOLDNORTH-001"])
    assert "0 new, 0 extended, 1 known" in run("merge", lab.home, inbox)
    assert json.loads(run("rank", lab.home, "--rehearsal", "--json"))["votes"] == 3
    assert json.loads(run("rank", lab.home, "--json"))["votes"] == 0
    for arguments, words in (
        (("collect", lab.home, inbox), "not a station"),
        (("merge", station, inbox), "Only the"),
    ):
        with pytest.raises(StudyError, match=words):
            run(*arguments)


def test_the_data_sheet_is_written_and_overwrites_nothing(lab):
    run("ethics", lab.home, "--out", sheet := lab.root / "sheet.html")
    assert "What is recorded" in sheet.read_text(encoding="utf-8")
    with pytest.raises(StudyError, match="exists already"):
        run("ethics", lab.home, "--out", sheet)


def test_a_second_data_sheet_replaces_the_first_unless_someone_has_completed_it(lab):
    run("ethics", lab.home)
    lab.edit(title="A better title")
    run("ethics", lab.home)
    (sheet,) = (lab.home / "reports").iterdir()
    text = sheet.read_text(encoding="utf-8")
    assert "A better title" in text
    sheet.write_text(completed := text + "Responsible: the lab.", encoding="utf-8")
    assert "ethics-data-sheet-2.html" in run("ethics", lab.home)
    assert sheet.read_text(encoding="utf-8") == completed
