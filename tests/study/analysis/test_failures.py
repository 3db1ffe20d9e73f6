"""A verdict claims only what also holds with failures counted as losses. Every vote here is made up."""

import dataclasses

import pytest

from talkbooth.inference.base.errors import ResponseError
from talkbooth.study.analysis.benchmark_scores import results_of
from talkbooth.study.analysis.failures import FailureRate
from talkbooth.study.analysis.standings import rank_study, standings
from talkbooth.study.analysis.themes.topics import AskedQuestion, find_topics
from talkbooth.study.lifecycle import protocol
from talkbooth.study.record import database, events, layout
from talkbooth.study.reporting.result_tables import benchmarks
from talkbooth.study.responses.cache import ResponseCache
from talkbooth.study.responses.pregenerate import generate_all
from tests.study.analysis.test_analysis import failure
from tests.study.analysis.test_themes import COOKING, SPACE, by_letters
from tests.study.analysis.whole_analysis import analyse_study
from tests.study.fakes import SYSTEMS, Driver, FakeRuntime, without_mirror, write_study
from tests.study.record.samples import append, trial

CLAIM = "by more than chance would explain"
ALDER, BIRCH, CEDAR = SYSTEMS[:3]


def write_trials(folder, trials, people=8, **tables):
    """Each trial is its block, its systems, and its winner, its rating or the system that failed in it."""
    blocks = [
        {"trials": 1},
        {"trials": 1},
        {"kind": "rating", "trials": 1, "scales": ["ease"], "rubric": True},
    ]
    scales = [{"id": "ease", "prompt": "How easy?", "points": list("12345")}]
    study = write_study(
        folder, systems=3, blocks=blocks, scales=scales, rubric={"general": ["Good?"]}, **tables
    )
    setup = protocol.setup_of(study, FakeRuntime(study).descriptions)
    for person in range(people):
        plan, facts = [], []
        for number, (block, a, b, outcome) in enumerate(trials, 1):
            plan.append(events.Assignment(trial=number, block=block, system_a=a, system_b=b, seed=1))
            where = {"trial": number, "attempt": 1, "text": "?", "decision_s": 1}
            if outcome in SYSTEMS:
                facts += failure(number, outcome)
            elif b:
                facts += trial(number, outcome)
            else:
                facts += trial(number)[:2]
                facts.append(events.Rated(**where, question="ease", level="scale", value=outcome, top=5))
                facts.append(
                    events.Rated(**where, question="good", level="general", value=outcome // 5, top=1)
                )
        started = events.SessionStarted(
            participant=f"P{person}", kind="real", amendment=0, withdrawal_code=f"C{person}", setup=setup
        )
        journal = layout.session_journal(folder, layout.new_writer())
        append(journal, [started, events.Scheduled(slot=person, schedule=plan), *facts])
    return folder


def pairs(won, failed, a=ALDER, b=BIRCH, block=1):
    """A wins whenever it does not fail."""
    return [(block, a, b, "model_a")] * won + [(block, a, b, a)] * failed


def test_a_lead_that_failures_reverse_is_not_claimed_and_both_things_are_said(tmp_path):
    analysis = analyse_study(write_trials(tmp_path, pairs(4, 16)))
    ranking = analysis.ranking
    assert ranking.verdict == (
        f"No difference holds both with and without failures. With failures left out, {ALDER} is ahead of {BIRCH}. "
        f"With failures counted as losses, {BIRCH} is ahead of {ALDER}. {ALDER} failed in 80% of its trials."
    )
    assert ranking.failures == (FailureRate(ALDER, 160, 128, 0.8), FailureRate(BIRCH, 160, 0, 0))
    assert ranking.contested == ((ALDER, BIRCH),) and CLAIM not in analysis.controlled.verdict


def test_a_lead_that_survives_failures_is_claimed_and_a_part_is_weighed_alone(tmp_path):
    analysis = analyse_study(write_trials(tmp_path, pairs(20, 0) + pairs(4, 4, block=2)))
    assert CLAIM in analysis.ranking.verdict and not analysis.ranking.contested
    assert any(f"{ALDER} in 32 of 224 trials (14%)" in caution for caution in analysis.cautions)
    ((first, second),) = (each.parts for each in analysis.splits if each.by == "block")
    assert CLAIM in first.ranking.verdict and first.ranking.failures[0].failed == 0
    assert f"as losses, {ALDER} and {BIRCH} cannot be separated" in second.ranking.verdict


def test_among_several_systems_only_the_leads_that_hold_are_claimed(tmp_path):
    trials = pairs(6, 6) + pairs(12, 0, ALDER, CEDAR) + pairs(12, 0, BIRCH, CEDAR)
    ranking = rank_study(write_trials(tmp_path, trials))
    assert ranking.contested == ((ALDER, BIRCH),)
    assert [(each.best_rank, each.worst_rank) for each in ranking.models] == [(1, 2), (1, 2), (3, 3)]
    assert ranking.verdict.startswith(
        f"With or without failures, {ALDER} is ahead of {CEDAR}; {BIRCH} is ahead of"
    )


def test_a_system_that_always_failed_has_no_score_and_is_not_passed_over(tmp_path):
    ranking = rank_study(write_trials(tmp_path, pairs(0, 6) + pairs(6, 0, BIRCH, CEDAR)))
    assert ALDER not in {each.name for each in ranking.models}
    assert f"{ALDER} failed in 100% of its trials." in ranking.verdict


def test_a_verdict_gives_the_rate_of_the_system_that_lost_its_lead_though_another_failed_more(tmp_path):
    ranking = rank_study(write_trials(tmp_path, pairs(4, 6) + pairs(0, 3, CEDAR, BIRCH)))
    assert ranking.contested == ((ALDER, BIRCH),)
    assert f"{ALDER} failed in 60% of its trials." in ranking.verdict


@pytest.mark.parametrize(("failing", "claimed"), [(ALDER, False), (BIRCH, True)])
def test_a_topic_claims_no_lead_for_a_system_that_failed_elsewhere(failing, claimed):
    asked = [
        AskedQuestion(f"P{person}", text, True, None, ALDER, BIRCH, "model_a")
        for person in range(8)
        for text in COOKING + SPACE
    ]
    rates = [FailureRate(failing, 100, 60, 0.6)]
    verdict = find_topics(asked, by_letters, count=2, failures=rates).topics[0].ranking.verdict
    assert (CLAIM in verdict, f"{failing} failed in 60%" in verdict) == (claimed, not claimed)


def test_ratings_are_weighed_with_the_lowest_answers_for_each_failed_trial(tmp_path):
    trials = [(3, ALDER, None, 5)] * 2 + [(3, ALDER, None, ALDER)] * 6 + [(3, BIRCH, None, 4)] * 4
    ratings = standings(write_trials(tmp_path, trials)).ratings
    (scale,) = ratings.scales
    assert [(each.name, each.mean) for each in scale.systems] == [(ALDER, 5), (BIRCH, 4)]
    assert scale.contested == ((ALDER, BIRCH),) and ratings.failures[0] == FailureRate(ALDER, 64, 48, 0.75)
    assert f"With failures counted as losses, {BIRCH} is ahead of {ALDER}." in scale.verdict
    assert ratings.rubric.overall.contested == scale.contested and ratings.verdict == (
        "On ease and the rubric, a difference shows with failures left out, and not with them counted as losses."
    )


@pytest.mark.parametrize(
    ("failed", "shown"), [(0, "0%"), (1, "<1%"), (600, "60%"), (999, ">99%"), (1000, "100%")]
)
def test_a_rate_is_never_rounded_to_none_or_all(failed, shown):
    assert str(FailureRate("x", 1000, failed, failed / 1000)) == shown


def test_a_benchmark_is_not_led_by_a_system_that_failed_on_most_of_it(tmp_path):
    write_study(tmp_path)
    right = {"reply": "tea", "prediction": "tea", "score": 1, "f1": 1}
    wrong = {"reply": "rum", "prediction": "rum", "score": 0, "f1": 0}
    outcomes = {"x": [right] * 2 + [{"error": "Broke."}] * 3, "y": [right] * 4 + [wrong]}
    plan = events.BenchmarkPlanned(
        benchmark="b", number=1, sample=False, cases=tuple("01234"), judge=None,
        settings={"task": "question_answering", "group": "content", "prompts": [], "labels": []},
        systems={name: {"fingerprint": name} for name in outcomes},
    )  # fmt: skip
    case = {"benchmark": "b", "wording": 1, "reference": "tea", "synthetic": False}
    tested = [
        events.Tested(**case, **outcome, key=str(item), item=str(item), system=name, fingerprint=name)
        for name, own in outcomes.items()
        for item, outcome in enumerate(own)
    ]
    append(layout.run_journal(tmp_path, layout.new_writer()), [plan, *tested])
    with database.reading(tmp_path) as db:
        (result,) = results_of(db)
    found = [(each.name, each.value, each.failure_rate, each.value_with_failures) for each in result.systems]
    assert found == [("y", 0.8, 0, 0.8), ("x", 1, 0.6, 0.4)]
    assert benchmarks.scores("b", result).rows[1][-2:] == ("60.0%", "40.0%")


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    without_mirror(monkeypatch)
    (tmp_path / "items").mkdir()
    table = "item,text,scenario\ntea,Tea?,Home\nrail,Rail?,Travel\n"
    (tmp_path / "items" / "items.csv").write_text(table, encoding="utf-8")
    return write_study(tmp_path, mode="text", blocks=[{"trials": 2, "items": "items", "reasons": False}])


def failing_on(item):
    def reply(request):
        if request.item == item:
            raise ResponseError("Refused.")
        return "Yes."

    return reply


def rates(ranking):
    return {each.system: (each.failed, each.trials) for each in ranking.failures}


def test_an_item_that_defeats_both_systems_counts_against_both_in_its_own_part(scripted):
    with Driver(scripted) as driver:
        for script in driver.runtime.scripts.values():
            script.reply = failing_on("rail")
        driver.finish()
    analysis = analyse_study(scripted.folder)
    assert rates(analysis.ranking) == {ALDER: (1, 2), BIRCH: (1, 2)}
    (split,) = (each for each in analysis.splits if each.by == "scenario")
    assert {part.value: rates(part.ranking)[ALDER] for part in split.parts} == {
        "Home": (0, 1),
        "Travel": (1, 1),
    }


@pytest.mark.parametrize(("failures", "failed"), [(1, 1), (99, 0)], ids=["a retry", "an outage"])
def test_a_failure_made_ahead_of_time_counts_unless_the_system_was_out_of_reach(scripted, failures, failed):
    runtime = FakeRuntime(scripted)
    runtime.scripts[ALDER] = dataclasses.replace(runtime.scripts[ALDER], failures=failures)
    generate_all(scripted, ResponseCache(scripted, runtime))
    with Driver(scripted) as driver:
        driver.finish()
    ranking = rank_study(scripted.folder)
    assert (ranking.votes, rates(ranking)) == (2, {ALDER: (failed, 2), BIRCH: (0, 2)})
