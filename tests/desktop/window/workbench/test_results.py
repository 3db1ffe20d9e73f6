import re

import pytest
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from talkbooth.study.analysis.standings import rank_study, standings
from talkbooth.study.analysis.trial_list import read_results
from talkbooth.study.design.codebook import read_codebook
from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.reporting.report import report_study
from tests.desktop.window.driver import words
from tests.installer.lab import rows
from tests.study import fakes
from tests.study.analysis.whole_analysis import analyse_study
from tests.study.reporting.panel import Panel, panel_study

LOOKS = "SELECT kind, count(*) FROM log WHERE kind IN ('looked', 'unblinded') GROUP BY ALL ORDER BY ALL"


@pytest.fixture
def panel(tmp_path):
    panel = Panel(panel_study(tmp_path / "study", names=fakes.SYSTEMS[:3]), trouble=0.1)
    for number in range(12):
        panel.add(f"P{number:02}", words="I am Zqx-alder." if number == 0 else None)
    return panel


def test_names_stay_coded_until_unblinding_and_again_once_more_votes_have_come(open_workbench, panel):
    folder = panel.study.folder
    user = open_workbench(folder, "Results")
    page = user.window.page
    coded = page.standings.ranking
    user.tab("Trials")
    page.trials.table.selectRow(1)
    user.rest()
    assert "I am …. word" in words(page.trials.detail) and "Response A: System" in words(page)
    page.trials.search.setText("P01")
    user.rest()
    assert fakes.MARKER not in words(user.window, hidden=True).lower()
    user.press(user.window.refresh)
    assert rows(folder, LOOKS) == [("looked", 1)]

    user.press("Unblind", "Cancel")
    user.press("Unblind", "Unblind")
    assert rows(folder, LOOKS) == [("looked", 1), ("unblinded", 1)] and "Zqx-alder" in words(
        page, hidden=True
    )
    named = rank_study(folder)
    assert page.standings.ranking.models == named.models
    assert [(x.score, x.low) for x in coded.models] == [
        (pytest.approx(x.score), pytest.approx(x.low)) for x in named.models
    ]

    panel.add("Late")
    user.press(user.window.refresh)
    assert page.results.coded and fakes.MARKER not in words(page.ranking, hidden=True).lower()


def test_the_report_counts_coded_looks_among_all_early_ones(panel):
    read_results(panel.study.folder)
    panel.add("Later")
    rank_study(panel.study.folder)
    panel.add("Last")
    table = next(report_study(panel.study.folder).page.parent.rglob("blind.tex")).read_text(encoding="utf-8")
    assert re.search(r"before the last vote & 2\b.*\n.*Of those, with the names coded & 1\b", table)


def test_a_filter_gives_the_ranking_of_that_part_and_a_pair_leads_to_its_trials(open_workbench, panel):
    (split,) = (each for each in analyse_study(panel.study.folder).splits if each.by == "age")
    user = open_workbench(panel.study.folder, "Results")
    page = user.window.page
    user.choose("Filter by", "By age")
    user.choose("Only", split.parts[1].value)
    ranking = page.standings.ranking
    assert ranking.models == split.parts[1].ranking.models

    pair = ranking.pairs[0]
    user.press(f"{pair.second} against {pair.first}")
    listed = page.trials.table.rows
    assert len(listed) == pair.wins + pair.ties + pair.losses
    assert all({each.system_a, each.system_b} == {pair.first, pair.second} for each in listed)
    assert f"{listed[0].participant}, trial {listed[0].place.trial}" in words(page.trials.detail)


def test_codes_are_stored_as_they_are_ticked_even_if_the_window_closes_at_once(open_workbench, tmp_path):
    study = fakes.write_study(tmp_path / "study", trials=1)
    with fakes.Driver(study) as driver:
        driver.finish()
    query = "SELECT codes, labelled_by FROM reason_codes"
    names = [code.id for code in read_codebook(study.folder).codes]
    for clicks in ((0, 1, 0), (2, 2)):
        user = open_workbench(study.folder, "Results")
        user.tab("Trials")
        user.press(lambda user=user: user.window.page.trials.table.selectRow(0))
        for place in clicks:
            user.click(names[place])
        user.window.close()
        assert rows(study.folder, query) == [([names[1]], "investigator")]


def test_a_trial_is_heard_corrected_coded_and_excluded_and_the_originals_are_kept(open_workbench, tmp_path):
    study = fakes.write_study(tmp_path / "study", trials=1)
    with fakes.Driver(study) as driver:
        driver.run_to("reason")
        driver.speak()
        driver.finish()
    dialogues = rows(study.folder, "SELECT dialogue FROM dialogues ORDER BY 1")
    user = open_workbench(study.folder, "Results")
    user.tab("Trials")
    user.press(lambda: user.window.page.trials.table.selectRow(0))
    for part in ("question", "response A", "response B", "reason"):
        user.press(f"Hear the {part}")
    assert len(user.window.equipment.devices(None).speaker.played) == 4

    for part, text in (
        ("question", "A first try."),
        ("question", "<i>How</i> do I make chai?"),
        ("reason", ""),
    ):
        user.press(
            f"Correct the {part}",
            lambda x, text=text: (x.findChild(QPlainTextEdit).setPlainText(text), x.accept()),
        )
    assert f"The machine heard: {fakes.TRANSCRIPT}" in words(user.window)
    query = "SELECT question, original_question, reason_text, original_reason FROM votes"
    assert rows(study.folder, query) == [
        ("<i>How</i> do I make chai?", fakes.TRANSCRIPT, "", fakes.TRANSCRIPT)
    ]
    assert rows(study.folder, "SELECT dialogue FROM dialogues ORDER BY 1") == dialogues
    user.press(
        "Correct the reason", lambda x: (x.findChild(QPlainTextEdit).setPlainText("More detail."), x.accept())
    )

    user.press("detail")
    user.press(user.window.refresh)
    assert rows(study.folder, "SELECT codes, labelled_by FROM reason_codes") == [(["detail"], "investigator")]
    assert "Codes, confirmed" in words(user.window)
    user.press("Exclude the trial", user.filling("Exclude", Reason="A fire alarm."))
    assert rows(study.folder, "SELECT left_out FROM votes") == [("excluded",)]
    user.go("Sessions")
    receipt = tmp_path / "receipt.txt"
    user.press(
        "Withdraw",
        user.filling("Continue", ID_or_withdrawal_code="P001"),
        "Erase",
        lambda x: (user.click("Save as a file", x), x.accept()),
        receipt,
    )
    assert "Check each" not in receipt.read_text(encoding="utf-8")
    assert "Votes: 1," in receipt.read_text(encoding="utf-8") and (study.folder / "codebook.toml").exists()
    assert not any(b"chai" in path.read_bytes() for path in study.folder.rglob("*.jsonl"))


@pytest.mark.models
def test_topics_are_ranked_under_code_names_and_go_when_someone_withdraws(
    open_workbench, embedder, models_at_hand, tmp_path, monkeypatch
):
    foods = ("rice", "eggs", "fish", "bread", "soup", "beans")
    questions = [
        f"{ask} {food}?" for ask in ("How do I cook", "Can you write a poem about") for food in foods
    ]
    monkeypatch.setattr("tests.study.reporting.panel.QUESTIONS", questions)
    panel = Panel(panel_study(tmp_path / "study", names=fakes.SYSTEMS[:3]))
    for number in range(12):
        panel.add(f"P{number:02}")
    user = open_workbench(panel.study.folder, "Results")
    user.tab("Topics")
    user.press("Find topics")
    user.press("Suggest codes for reasons")
    shown = words(user.window.page.topics)
    assert "topics of 72 questions" in shown and "poem" in shown and "Reasons by code" in shown
    assert user.window.page.standings.ranking.models[0].name in shown and fakes.MARKER not in shown.lower()

    withdrawal.withdraw(panel.study.folder, "P03")
    user.press(user.window.refresh)
    assert "poem" not in words(user.window.page.topics)


def test_a_study_that_rates_opens_on_its_ratings(open_workbench, tmp_path):
    scale = {"id": "ease", "prompt": "How easy?", "points": ["Hard", "Fair", "Easy"]}
    study = fakes.write_study(
        tmp_path / "s", scales=[scale], blocks=[{"kind": "rating", "trials": 2, "scales": ["ease"]}]
    )
    fakes.run_session(study, kind="rehearsal")
    user = open_workbench(study.folder, "Results")
    page = user.window.page
    assert "How easy? (1 to 3)" in words(page) and "SIMULATED" in words(page)
    assert page.standings.ratings.scales == standings(study.folder, rehearsal=True).ratings.scales
    user.tab("Trials")
    user.find(QLineEdit, "Search").setText("TEA")
    user.press(lambda: page.trials.table.selectRow(1))
    assert "How easy?  1 of 3" in words(page) and rows(study.folder, LOOKS) == []
