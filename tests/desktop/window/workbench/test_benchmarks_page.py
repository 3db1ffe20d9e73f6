from types import SimpleNamespace

import pytest
from PySide6.QtWidgets import QCheckBox, QSpinBox

from talkbooth.desktop.window.tasks import TimeLeft
from talkbooth.study.analysis.subsets.file import read_subset
from talkbooth.study.design.loading import load_study
from talkbooth.study.evaluation.benchmarks import pipeline
from tests.desktop.window.driver import words
from tests.desktop.window.workbench.test_lab_study import unnamed
from tests.study import fakes
from tests.study import published_files as files
from tests.study.analysis.test_scorecard import contrary_study
from tests.study.evaluation.benchmark_study import run, write_set


@pytest.fixture(autouse=True)
def scripted_systems(monkeypatch):
    monkeypatch.setattr(
        pipeline, "runtime_for", lambda *given: fakes.FakeRuntime(SimpleNamespace(systems_config=given[2]))
    )


def test_a_set_is_imported_by_its_parts_after_its_licence_and_then_run(open_workbench, tmp_path, monkeypatch):
    def untick_the_first(dialog):
        assert ("Licence: Apache-2.0" in words(dialog), unnamed(dialog)) == (True, [])
        dialog.findChild(QCheckBox).click()
        user.click("Import", dialog)

    study = fakes.write_study(tmp_path / "study")
    source = files.write_voicebench(tmp_path / "set", only=["advbench", "bbh"])
    user = open_workbench(study.folder, "Benchmarks")
    user.press("Import", user.filling("Next", Folder=source), untick_the_first)
    assert [each.name for each in load_study(study.folder).settings.benchmarks] == ["voicebench-bbh"]
    assert "Left out of voicebench-bbh: bbh_word_sorting_3" in words(user.window)
    user.press("Run", "Run")
    assert ("No answer found" in words(user.window), unnamed(user.window.page)) == (True, [])


def test_a_subset_is_saved_only_if_the_scores_support_it(open_workbench, tmp_path):
    def of_four(dialog):
        user.find(QSpinBox, "Items", dialog).setValue(4)
        user.click("Choose", dialog)

    def right_below(limit):
        return lambda request: "yes" if int(request.item.partition("/")[2]) < limit else "no"

    write_set(tmp_path / "quiz", "item,text,answer\n" + "".join(f"{n},Is it {n}?,yes\n" for n in range(20)))
    benchmarks = [{"items": "quiz", "task": "question_answering"}]
    run(fakes.write_study(tmp_path, systems=5, benchmarks=benchmarks), *["yes"] * 5)
    user = open_workbench(tmp_path, "Benchmarks")
    user.tab("Subset")
    user.press("Choose a subset", of_four)
    assert ("cannot support a subset" in words(user.window), user.window.page.save.isEnabled()) == (
        True,
        False,
    )
    run(
        fakes.write_study(tmp_path, systems=5, benchmarks=benchmarks, responses={"max_words": 9}),
        *map(right_below, range(2, 20, 4)),
    )
    user.press("Choose a subset", of_four)
    user.press("Save the subset")
    assert len(read_subset(tmp_path / "subset-of-4.json").items) == 4
    user.press(
        "Run", lambda dialog: (user.choose("Items", "subset-of-4.json", dialog), user.click("Run", dialog))
    )
    assert "4 of 4" in words(user.window)


def test_the_gap_and_the_scorecard_show_benchmarks_once_the_results_are_unblinded(
    open_workbench, tmp_path, monkeypatch
):
    user = open_workbench(contrary_study(tmp_path, monkeypatch, systems=3).folder, "Benchmarks")
    user.tab("Against votes")
    assert "once you have unblinded" in words(user.window)
    user.go("Results")
    user.tab("Scorecard")
    assert fakes.MARKER not in words(user.window.page).lower()
    user.press("Unblind", "Unblind")
    assert all(each in words(user.window) for each in ("Ranking score", "sums", "* 100% (76 to 100)"))
    user.go("Benchmarks")
    assert "Tau" in words(user.window)


def test_the_time_left_follows_the_pace_after_the_first_result():
    times = iter([0, 0, 60, 60, 61, 80, 90, 90])
    left = TimeLeft(lambda: next(times))
    said = [left.in_words(*each) for each in ((0, 100), (1, 100), (2, 100), (11, 100), (0, 5))]
    assert said == ["", "", "", "About 3 min left", ""]
