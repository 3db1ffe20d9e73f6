"""power, report and export, through the program's own entry point."""

import json
from pathlib import Path

from tests.desktop.cli import test_study_commands
from tests.study.reporting.panel import Panel, panel_study

folder, talkbooth = test_study_commands.folder, test_study_commands.talkbooth


def test_power_compares_the_designs_for_a_study_whose_models_are_not_here(talkbooth, folder):
    talkbooth("new", folder, "--template", "arena")
    options = ("--participants", 12, "--win-rate", "75%", "--simulations", 50)
    found = json.loads(talkbooth("power", folder, *options, "--json").out)
    assert (found["systems"], found["trials"], found["win_rate"], found["design"]) == (
        4,
        12,
        0.75,
        "rotating",
    )
    text = talkbooth("power", folder, *options).out
    for design, name in (("rotating", "Rotating pairs (this study)"), ("one_pair", "One pair each")):
        (line,) = [line for line in text.splitlines() if name in line]
        assert all(f"{each['value']:.1%}" in line for each in found["designs"][design].values())


def test_power_needs_no_study_and_refuses_what_cannot_be(talkbooth, folder):
    assert "5 (5 to 5)" in talkbooth("power", "--win-rate", 0.95, "--trials", 30, "--simulations", 50).out
    for arguments, words in (
        (["--win-rate", "most"], "not a share"),
        ([folder, "--systems", 3], "--systems"),
    ):
        result = talkbooth("power", *arguments)
        assert (result.code, words in result.err, result.out) == (2, True, "")


def test_export_says_where_it_wrote_what_it_held_back_and_what_is_beyond_reach(talkbooth, folder, tmp_path):
    panel = Panel(panel_study(folder))
    panel.add("P1")
    panel.add("P2", share=False)
    found = json.loads(talkbooth("export", folder, "--format", "XLSX", "--json").out)
    assert (found["exported"], found["erasable"]) == ({"participants": 1, "votes": 6, "ratings": 0}, True)
    assert sorted(path.name for path in Path(found["path"]).iterdir()) == sorted(found["files"])
    result = talkbooth("export", folder, "--format", "csv", "--out", tmp_path / "copy")
    assert (result.code, "Held back" in result.out, "cannot erase" in result.err) == (0, True, True)
    assert talkbooth("export", folder, "--out", tmp_path / "copy").code == 2


def test_report_names_its_page(talkbooth, folder):
    talkbooth("new", folder)
    found = json.loads(talkbooth("report", folder, "--json").out)
    assert (Path(found["path"]).is_relative_to(folder / "reports"), found["votes"]) == (True, 0)
    assert Path(found["path"]).read_text(encoding="utf-8").startswith("<!DOCTYPE html>")
    assert talkbooth("report", folder, "--out", "paper.pdf").code == 2
