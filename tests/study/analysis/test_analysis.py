import dataclasses
import json
import math

import pytest
from pytest import approx

from talkbooth.ranking import elo
from talkbooth.study.analysis.findings import Attention, Trouble
from talkbooth.study.analysis.reading.counting import read_study
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle import participants
from talkbooth.study.record import events, study_log
from tests.ranking.votes import gap
from tests.study.analysis.whole_analysis import analyse_study
from tests.study.fakes import run_session, without_mirror, write_study
from tests.study.record.samples import trial, write_session


def failure(number, *systems, attempt=1, cause="failure"):
    failures = tuple(events.Failure(system=name, error="Broke.") for name in systems)
    return [
        trial(number, attempt=attempt)[0],
        events.Voided(trial=number, attempt=attempt, cause=cause, failures=failures),
    ]


def rule(analysis, name):
    return next(each for each in analysis.sensitivity if each.name == name)


def record(ranking, name):
    return next((each.wins, each.ties, each.losses) for each in ranking.models if each.name == name)


def test_a_study_without_votes_has_an_empty_analysis_and_stays_blind(tmp_path):
    write_session(tmp_path, "P1", ())
    analysis = analyse_study(tmp_path)
    assert (analysis.ranking.models, analysis.elo, analysis.controlled.effects, analysis.splits) == ((),) * 4
    assert study_log.entries(tmp_path, events.Unblinded) == []


def test_a_trial_is_lost_once_by_whoever_failed_first(tmp_path):
    more = [
        *failure(3, "x"),
        *failure(3, "y", attempt=2),
        *trial(3, "model_a", attempt=3),
        *failure(4, "x", cause="stopped"),
        *failure(5, "x"),
        *failure(6, "x"),
        *failure(7, "x", "y"),
        *(fact for left_out in (8, 9, 10) for fact in failure(left_out, "x")),
    ]
    pairs = [*[("x", "y")] * 4, ("y", "x"), *[("x", "y")] * 4, ("x", "x")]
    write_session(tmp_path, "P1", ["model_a"] * 2, pairs=pairs, practice=[8], more=more)
    write_session(tmp_path, "Pilot", (), kind="pilot", more=failure(1, "x"))
    participants.exclude(tmp_path, "P1", 9, "A reason.", "An author", undo=False)

    analysis = analyse_study(tmp_path)
    check = rule(analysis, "failures_as_losses")
    assert (record(analysis.ranking, "x"), record(check.ranking, "x")) == ((3, 0, 0), (2, 1, 4))
    assert (check.trials, check.order_changed) == (5, True)
    assert "the order changes: y passes x" in check.summary
    assert analysis.troubles == (Trouble("x", 7, 1, 0), Trouble("y", 2, 0, 0))
    assert len(study_log.entries(tmp_path, events.Unblinded)) == 1
    assert check.summary in rank_study(tmp_path).warnings
    json.dumps(dataclasses.asdict(dataclasses.replace(analysis, votes=None)), allow_nan=False)


@pytest.mark.parametrize(("winner", "changed"), [("model_b", True), ("model_a", False)])
def test_flagged_trials_can_be_put_back(tmp_path, winner, changed):
    more = [*trial(2, winner, flag="named_itself"), *trial(3, winner, flag="identity_question")]
    write_session(tmp_path, "P1", ["model_a"], more=more)
    analysis = analyse_study(tmp_path)
    check = rule(analysis, "flagged_put_back")
    assert (analysis.ranking.votes, check.ranking.votes, check.trials, check.order_changed) == (
        1,
        3,
        2,
        changed,
    )
    assert (check.summary in analysis.ranking.warnings) == changed


def test_seeing_only_flagged_votes_is_unblinding_too(tmp_path):
    write_session(tmp_path, "P1", (), more=trial(1, flag="named_itself"))
    check = rule(analyse_study(tmp_path), "flagged_put_back")
    assert (check.ranking.votes, check.order_changed) == (1, True)
    assert "the ranking gains x, y" in check.summary
    assert len(study_log.entries(tmp_path, events.Unblinded)) == 1


def test_attention_checks_are_counted_for_each_participant(tmp_path):
    pairs = [("x", "x"), ("y", "y"), ("x", "y"), ("x", "y")]
    write_session(tmp_path, "P1", ["tie", "both_bad", "model_a"], pairs=pairs)
    write_session(tmp_path, "P2", ["tie", "model_b", "model_b", "model_b"], pairs=pairs)
    analysis = analyse_study(tmp_path)
    assert analysis.attention == (Attention("P1", 2, 0, False), Attention("P2", 2, 1, False))
    check = rule(analysis, "inattentive_left_out")
    assert (check.trials, check.ranking.votes, check.order_changed) == (2, 1, True)


def test_effects_come_from_each_sides_text_and_true_timing(tmp_path):
    def sized(number, winner, length, ready_s):
        asked, responded, *rest = trial(number, winner)
        a, b = responded.responses
        a = a.model_copy(update={"text": b.text * length, "ready_s": b.ready_s + ready_s})
        return [asked, responded.model_copy(update={"responses": (a, b)}), *rest]

    cells = [((1, 0), 2, 2), ((4, 0), 4, 1), ((1, 2), 1, 3)]
    votes = [(x, *sizes) for sizes, won, lost in cells for x in ["model_a"] * won + ["model_b"] * lost]
    more = [fact for number, vote in enumerate(votes, 1) for fact in sized(number, *vote)]
    write_session(tmp_path, "P1", (), pairs=[("x", "y")] * len(votes), more=more)
    analysis = analyse_study(tmp_path)
    assert {each.name: each.estimate for each in analysis.controlled.effects} == approx(
        {"length": math.log(4) / 2, "latency": -math.log(3) / 2}
    )
    assert gap(analysis.controlled, "x", "y") == approx(0, abs=1e-9)
    assert "position is not controlled for" in analysis.controlled.warnings[0]
    assert analysis.elo == elo(["x"] * 13, ["y"] * 13, [winner for winner, _, _ in votes])


def test_a_vote_on_a_dialogue_is_measured_over_the_turns_that_it_judged(tmp_path):
    def turn(number, attempt, turn, *, voted):
        asked, *rest = trial(number, attempt=attempt)
        return [
            asked.model_copy(update={"turn": turn, "scenario": f"S{number}"}),
            *(rest if voted else rest[:1]),
        ]

    redone = [*turn(1, 2, 2, voted=False), events.Voided(trial=1, attempt=2, cause="redo")]
    at_the_end = [*turn(1, 1, 1, voted=False), *redone, *turn(1, 3, 2, voted=True)]
    each_turn = [*turn(2, 1, 1, voted=True), *turn(2, 2, 2, voted=True), *failure(2, "x", attempt=3)]
    write_session(tmp_path, "P1", (), more=at_the_end + each_turn)
    votes = read_study(tmp_path, by=["turn", "scenario"])
    assert votes.measures == {"length": ([12, 6, 6],) * 2, "latency": ([1, 1, 1],) * 2}
    assert votes.labels == {"turn": [("1 to 2",), ("1",), ("2",)], "scenario": [("S1",), ("S2",), ("S2",)]}
    assert votes.variants["failures_as_losses"].columns.winner == ["model_a"] * 3 + ["model_b"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Five people through real sessions: two blocks, shared items, a screening question and two sites."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "set").mkdir()
    items = "item,text\n" + "".join(f"q{n},What is {n}?\n" for n in range(5))
    (folder / "set" / "items.csv").write_text(items, encoding="utf-8")
    screening = [
        {"id": "Age", "prompt": "Age?", "choices": ["Young", "Old"]},
        {"id": "town", "prompt": "Town?", "optional": True},
    ]
    blocks = [
        {"trials": 5, "items": "set", "reasons": False},
        {"trials": 2, "tasks": ["Tea.", "Trains."], "reasons": False},
    ]
    with pytest.MonkeyPatch.context() as patch:
        without_mirror(patch)
        for person in range(5):
            machine = {"site": "North" if person < 3 else None}
            study = write_study(folder, mode="text", blocks=blocks, screening=screening, machine=machine)
            run_session(
                study, f"P{person}", **{"question Age": "choice Old" if person % 2 else "choice Young"}
            )
    # Tags can be added once the study has run.
    tagged = items.replace("text\n", "text,Tags\n").replace("0?", '0?,"Sums, easy"').replace("1?", "1?,sums")
    (folder / "set" / "items.csv").write_text(tagged, encoding="utf-8")
    return folder


def test_a_study_is_ranked_by_block_task_tag_site_and_answer(run):
    analysis = analyse_study(run)
    assert analysis.ranking.clustered_by == ("participant", "item")
    assert {each.by: {x.value: x.ranking.votes for x in each.parts} for each in analysis.splits} == {
        "block": {"1": 25, "2": 10},
        "task": {"1": 5, "2": 5, "": 25},
        "tag": {"easy": 5, "sums": 10, "": 25},
        "site": {"North": 21, "": 14},
        "Age": {"Old": 14, "Young": 21},
    }


def test_an_unknown_split_is_refused_before_anything_is_unblinded(run):
    before = study_log.entries(run, events.Unblinded)
    with pytest.raises(StudyError, match=r"no 'colour' to rank by.*block, task, tag, .*, site, Age, town"):
        read_study(run, by=["colour"])
    assert study_log.entries(run, events.Unblinded) == before
    assert list(read_study(run, by=["age", "town"]).labels) == ["Age", "town"]
