"""The window, the terminal and the report say the same. Every vote here is made up."""

import json

from talkbooth.study.analysis.trial_detail import read_trial
from talkbooth.study.lifecycle import protocol
from talkbooth.study.reporting.report import report_study
from talkbooth.study.reporting.result_tables import ratings
from tests.desktop.window.driver import words
from tests.study import fakes
from tests.study.analysis.test_failures import ALDER, BIRCH, CEDAR, CLAIM, pairs, write_trials
from tests.study.record.samples import talkbooth
from tests.study.reporting.panel import Panel, panel_study
from tests.study.reporting.test_report import Page, written


def test_all_three_give_one_verdict_the_same_cautions_and_the_failure_rates(open_workbench, tmp_path):
    folder = write_trials(tmp_path / "study", pairs(4, 6), blinding={"reveal": True})
    user = open_workbench(folder, "Results")
    page = user.window.page
    assert "failed in 60% of its trials" in words(page.ranking)
    assert fakes.MARKER not in words(user.window, hidden=True).lower()

    found = json.loads(talkbooth("rank", folder, "--json").stdout)
    user.press(user.window.refresh)
    assert CLAIM not in found["verdict"]
    assert found["failures"][0] == {"system": ALDER, "trials": 80, "failed": 48, "rate": 0.6}
    assert all(
        each in words(page.ranking) for each in (found["verdict"], *found["warnings"], "Failed", "60%")
    )
    report, cautions = Page(report_study(folder, tmp_path / "page.html").page), page.standings.cautions
    assert any("ends the blind" in each for each in cautions) and set(cautions) <= set(found["warnings"])
    assert all(each in report.texts[None] for each in (found["verdict"], *cautions, "0 of 1"))
    assert "60%" in report.rows["ranking"][1]


def test_under_code_names_an_amendment_is_named_and_no_system_is(open_workbench, tmp_path):
    folder = tmp_path / "study"
    systems = [fakes.system(0), fakes.system(1), fakes.system(2)]
    Panel(panel_study(folder, systems=systems), trouble=0.2).add("P1", words="I am Zqx-alder.")
    systems = [fakes.system(0, name="Zqx-new"), fakes.system(1, top_p=0.5), fakes.system(2)]
    later = Panel(panel_study(folder, systems=systems, responses={"max_words": 251}), trouble=0.2)
    protocol.amend(later.study, later.setup, "Zqx-alder was misspelt.")
    later.add("P2")
    user = open_workbench(folder, "Results")
    page = user.window.page
    assert len(page.standings.ranking.models) == 4
    assert all(
        x in words(page.ranking) for x in ("Amendment 1 changed responses.max_words", "renamed", "own code")
    )
    user.choose("Filter by", "By amendment")
    user.choose("Only", "0")
    assert page.standings.ranking.participants == 1
    replies = [x.text for x in read_trial(page.results, page.results.trials[1]) if x.what in ("a", "b")]
    assert [text[:7] for text in replies] == ["I am …."] * 2
    assert fakes.MARKER not in words(page.ranking, hidden=True).lower()


def test_all_three_show_the_same_ratings_with_their_verdicts_notes_and_failures(open_workbench, tmp_path):
    trials = [(3, ALDER, None, 5)] * 2 + [(3, ALDER, None, ALDER)] * 6 + [(3, BIRCH, None, 4)] * 4
    folder = write_trials(tmp_path / "study", [*trials, (3, CEDAR, None, CEDAR)])
    terminal, report = talkbooth("rank", folder).stdout, written(folder)
    user = open_workbench(folder, "Results")
    user.tab("Ratings")
    found = user.window.page.standings.ratings
    means, differences, _ = ratings.scales(found)
    assert [(row[0], row[-1]) for row in means.cells] == [(ALDER, "75%"), (BIRCH, "0%"), (CEDAR, "100%")]
    wanted = (found.scales[0].verdict, means.note, differences.note, "Not with failures", "75%", CEDAR)
    for shown in (terminal, words(user.window.page.ratings), report["scales"].replace("\\'", "'")):
        assert [each for each in wanted if each not in shown] == []


def test_all_three_keep_one_competitor_through_a_rename_and_a_shared_amendment(open_workbench, tmp_path):
    folder = tmp_path / "study"
    Panel(panel_study(folder, ["A", "Brich"])).add("P1", words="It is called a joey. I am a fan.")
    later = Panel(panel_study(folder, ["A", "Birch"], responses={"max_words": 251}))
    protocol.amend(later.study, later.setup, "A typo, and one more word.")
    later.add("P2")
    terminal = talkbooth("rank", folder).stdout
    report = "".join(Page(report_study(folder, tmp_path / "page.html").page).texts.values())
    page = open_workbench(folder, "Results").window.page
    assert {(x.name, x.group) for x in page.standings.ranking.models} == {("A", 1), ("Birch", 1)}
    wanted = (
        "from 12 votes by 2 participants",
        "Birch was named Brich",
        "Amendment 1 changed responses.max_words",
    )
    for shown in (terminal, words(page.ranking), report):
        assert [each for each in wanted if each not in shown] == []


def test_a_long_table_opens_on_request(open_workbench, tmp_path):
    panel = Panel(panel_study(tmp_path / "study", [f"S{n}" for n in range(8)], blocks=[{"trials": 28}]))
    panel.add("P1")
    user = open_workbench(panel.study.folder, "Results")
    assert "Told apart" not in words(user.window.page.ranking)
    user.press("Show Differences between systems")
    assert "Told apart" in words(user.window.page.ranking)
