"""Agreement and bias, on a study whose judges' habits are known, and against other libraries."""

import dataclasses
import json
import re

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.proportion import proportion_confint

from talkbooth.ranking.agreement import statistics
from talkbooth.ranking.agreement.results import as_document
from talkbooth.study.analysis.judge_agreement import of_study
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle import participants
from talkbooth.study.record import events, study_log
from talkbooth.study.reporting.report import report_study
from tests.study.evaluation.judging.judged_study import LOCAL, judge_all, scripted
from tests.study.fakes import SYSTEMS, Driver, without_mirror, write_items, write_study

# The best system's replies have the most stars, and each item makes another system the longest.
STARS = dict(zip(SYSTEMS, (3, 2, 1), strict=False))
ITEMS = ("one", "two", "three")
CRITERIA = [f"Has it {stars} stars?" for stars in (1, 2, 3)]


def sides(request):
    return re.findall(r'Assistant: "(.*)"', request.turns[-1].text)


def fair(request):
    stars = [text.count("star") for text in sides(request)]
    if len(stars) == 1:
        return "Yes" if stars[0] >= int(re.search(r"Has it (\d)", request.turns[-1].text)[1]) else "No"
    return "AB"[stars[0] < stars[1]]


def take_part(study, name):
    with Driver(study, name) as driver:
        for place, (system, stars) in enumerate(STARS.items()):
            driver.runtime.scripts[system].reply = lambda request, stars=stars, place=place: (
                "A" + " star" * stars + " um" * 12 * (ITEMS[place] == request.item) + "."
            )
        while driver.view.step != "finished":
            stars = [panel.text.count("star") for panel in driver.view.panels]
            if driver.view.step == "vote":
                driver.answers = {"vote": "model_a" if stars[0] > stars[1] else "model_b"}
            elif driver.view.choices and (asked := re.search(r"Has it (\d)", repr(driver.view))):
                driver.answers = {driver.view.step: driver.view.choices[stars[0] < int(asked[1])].value}
            driver.act()


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged") / "study"
    write_items(folder / "items", {item: f"Question {item}?" for item in ITEMS})
    blocks = [{"trials": 6, "reasons": False}, {"kind": "rating", "trials": 3, "rubric": True}]
    judges = [LOCAL | {"name": name} for name in ("Fair", "First <b>", "Wordy")]
    options = {"systems": 3, "mode": "text", "rubric": {"general": CRITERIA}, "judges": judges}
    study = write_study(folder, blocks=[each | {"items": "items"} for each in blocks], **options)
    with pytest.MonkeyPatch.context() as patch:
        without_mirror(patch)
        for name in ("P1", "P2", "P3"):
            take_part(study, name)
    judge_all(study, scripted(study, fair, "Fair"))
    judge_all(study, scripted(study, "A", "First <b>"), pairwise=True)
    wordy = scripted(study, lambda x: "AB"[len(sides(x)[0]) < len(sides(x)[1])], "Wordy")
    wordy.script.failures = 1
    judge_all(study, wordy, pairwise=True)
    return folder


def test_each_judges_habit_shows_and_the_look_is_logged(judged):
    found = of_study(judged)
    assert len(study_log.entries(judged, events.Unblinded)) == 1
    honest, first, wordy = found.judges
    assert (honest.votes.agreement.count, honest.votes.kappa.value, honest.criteria.kappa.value) == (18, 1, 1)
    assert honest.orders.same_both_times == honest.orders.pairs == first.orders.first_both_times
    assert {(x.protocol, x.correlation.kendall) for x in found.rank_correlations if x.judge == "Fair"} == {
        ("arena", 1),
        ("rubric", 1),
    }
    assert [round(each.value) for each in honest.rubric_scores] == [100, 67, 33]
    assert (first.votes.agreement.count, first.bias.first.value, honest.bias.first.value) == (0, 1, 0.5)
    assert (wordy.missing, wordy.orders.pairs, wordy.bias.longer.value) == (1, honest.orders.pairs - 1, 1)
    effects = {judge.name: {x.name: x.estimate for x in judge.bias.effects} for judge in found.judges}
    assert effects["First <b>"]["position"] > 2 > effects["Fair"]["position"]
    assert effects["Wordy"]["length"] > 1 > abs(effects["First <b>"]["length"])
    people = found.protocols[0]
    assert (people.evaluator, people.correlation.spearman) == ("People", 1)
    assert all(band.agreed == band.total for band in (*people.by_gap, *people.by_vote)) and people.by_vote
    document = json.loads(json.dumps(as_document(of_study(judged, judge="first <b>")), allow_nan=False))
    assert (document["first_both_times"], document["agreement"]) == (first.orders.pairs, 0)


def test_the_report_shows_the_bias_as_model_labelled(judged):
    page = report_study(judged).page.read_text("utf-8")
    assert "First &lt;b&gt; (model-labelled)" in page and "First <b>" not in page
    assert all(
        words in page for words in ("Position bias, of people", "Arena against rubric, by size of gap")
    )


def test_real_verdicts_never_answer_for_a_rehearsal_and_go_with_an_exclusion(judged):
    with pytest.raises(StudyError, match="no simulated votes"):
        of_study(judged, rehearsal=True)
    for name in ("P1", "P2"):
        participants.exclude(judged, name, None, "Asleep.", None, undo=False)
    (honest,) = of_study(judged, judge="Fair").judges
    assert (honest.votes.agreement.total, honest.orders.pairs <= 6) == (6, True)


def test_independent_cases_get_cohens_kappa_and_wilsons_interval():
    human, judge = np.random.default_rng(0).choice(["a", "b", "tie"], (2, 80), p=[0.6, 0.3, 0.1]).tolist()
    found = statistics.match(human, judge)
    assert found.kappa.value == pytest.approx(cohen_kappa_score(human, judge))
    ends = proportion_confint(found.agreement.count, 80, method="wilson")
    assert (found.agreement.low, found.agreement.high) == pytest.approx(ends)
    assert statistics.match(["a"] * 3, ["a"] * 3).kappa is None


def test_intervals_hold_when_people_and_items_differ():
    random, held, naive = np.random.default_rng(1), 0, 0
    ways = [each.ravel().tolist() for each in np.indices((12, 10))]
    for _ in range(300):
        hits = (
            random.normal(size=(12, 1)) + random.normal(size=10) + random.normal(size=(12, 10)) > 0
        ).ravel()
        clustered, plain = (statistics.share(hits.tolist(), each) for each in (ways, ()))
        held, naive = held + (clustered.low < 0.5 < clustered.high), naive + (plain.low < 0.5 < plain.high)
    assert (0.93 < held / 300 < 0.995, naive / 300 < 0.7) == (True, True)


def test_gaps_fall_into_thirds_and_level_pairs_are_left_out():
    found = statistics.systems_by_gap({"w": 4, "x": 2, "y": 3, "z": 3}, {"w": 90, "x": 60, "y": 59, "z": 10})
    assert [dataclasses.astuple(band)[:4] for band in found] == [
        (1, 30, 1, 2),
        (31, 50, 1, 2),
        (80, 80, 1, 1),
    ]
