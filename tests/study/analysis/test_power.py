import itertools

import numpy as np
import pytest
from scipy import special, stats

from talkbooth.ranking import RankingError
from talkbooth.ranking.power import search, simulation
from talkbooth.ranking.power.assumptions import Assumptions
from talkbooth.ranking.power.ratings import RatingAssumptions, RatingSimulator
from talkbooth.study.analysis.power import RatingPlan, SchedulePlan
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.schedule import schedule, schedules
from tests.study.fakes import write_items, write_study


def needed(plan, assumptions, *arguments, seed=0, **options):
    return search.needed(simulation.VoteSimulator(plan, assumptions, seed), *arguments, **options)


def power_with(plan, assumptions, people, seed=0, **options):
    return search.power_with(simulation.VoteSimulator(plan, assumptions, seed), people, **options)


def z_test_power(votes, win_rate):
    """For independent wins and losses, tested on the log-odds."""
    return stats.norm.cdf(special.logit(win_rate) * np.sqrt(votes * win_rate * (1 - win_rate)) - 1.96)


def test_equal_systems_are_told_apart_one_time_in_twenty_and_less_once_corrected():
    found = power_with(SchedulePlan.plain(3, 9), Assumptions(win_rate=0.5, taste=1), 20, simulations=700)
    assert found.planned.low < 0.05 < found.planned.high
    assert found.corrected.low < 0.05 / 3 < found.corrected.high
    assert found.corrected.value < found.planned.value


def test_without_tastes_or_ties_the_number_needed_is_the_textbooks():
    found = needed(SchedulePlan.plain(2, 2), Assumptions(taste=0, ties=0), simulations=400).corrected
    textbook = next(people for people in itertools.count(1) if z_test_power(2 * people, 0.6) >= 0.8)
    assert found.low <= textbook <= found.high
    assert found.high < 1.4 * found.low


def test_with_strong_tastes_rotating_pairs_beat_one_pair_each():
    rotating, one_pair = (
        power_with(
            SchedulePlan.plain(4, 12).with_design(design),
            Assumptions(win_rate=0.68, taste=1),
            36,
            simulations=60,
        ).corrected
        for design in ("rotating", "one_pair")
    )
    assert rotating.low > one_pair.high


def test_the_votes_ranked_are_those_that_the_studys_schedule_counts(tmp_path, monkeypatch):
    write_items(tmp_path / "set", {f"q{number}": "Why?" for number in range(7)})
    blocks = [
        {"trials": 1, "practice": True},
        {"trials": 2},
        {"trials": 3, "items": "set", "attention_checks": 1},
    ]
    study = write_study(tmp_path, systems=3, blocks=blocks, mode="text")
    calls, rank = [], simulation.rank
    monkeypatch.setattr(simulation, "rank", lambda *a, **k: calls.append((a, k)) or rank(*a, **k))
    simulator = simulation.VoteSimulator(SchedulePlan.of(study), Assumptions(), 0)
    for people in (5, 8, 6):
        simulator.study(people)

    slots = [schedule(study.settings, study.item_ids(), slot) for slot in range(6)]
    assert slots == list(itertools.islice(schedules(study.settings, study.item_ids()), 6))
    counted = [
        (n, t) for n, slot in enumerate(slots) for t in slot if not t.practice and len(set(t.systems)) > 1
    ]
    (a, b, _), options = calls[-1]
    names = np.array([system.name for system in study.settings.systems])
    assert list(zip(options["participant"], names[a], names[b], strict=True)) == [
        (n, *t.systems) for n, t in counted
    ]
    matched = set(zip(options["item"], (trial.item for _, trial in counted), strict=True))
    assert (len(matched), (None, None) in matched) == (8, True)


def test_a_study_of_ratings_alone_needs_as_many_as_a_paired_t_test(tmp_path):
    scales = [{"id": "liking", "prompt": "How was it?", "points": ["Bad", "Fair", "Good"]}]
    study = write_study(
        tmp_path, blocks=[{"kind": "rating", "trials": 2, "scales": ["liking"]}], scales=scales
    )
    assumed = RatingAssumptions(difference=0.4, noise=0.7, taste=0.5)
    found = search.needed(RatingSimulator(RatingPlan.of(study, None), assumed, 0), simulations=300).corrected
    effect = 0.4 / np.sqrt(2 * (0.7**2 + 0.5**2))
    textbook = next(
        n
        for n in itertools.count(5)
        if stats.nct.sf(stats.t.isf(0.025, n - 1), n - 1, effect * n**0.5) >= 0.8
    )
    assert found.low <= textbook <= found.high


def test_a_seed_decides_the_result():
    def run(seed):
        return power_with(SchedulePlan.plain(2, 10), Assumptions(), 20, simulations=50, seed=seed)

    assert run(1) == run(1) != run(2)


def test_a_huge_difference_needs_the_fewest_people_and_a_tiny_one_more_than_are_tried():
    plan = SchedulePlan.plain(2, 40)
    assert needed(plan, Assumptions(win_rate=0.95, taste=0), simulations=50).corrected.value == 5
    hopeless = needed(SchedulePlan.plain(2, 1), Assumptions(win_rate=0.501))
    assert (hopeless.corrected, hopeless.most_people) == (None, 2000)


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: Assumptions(win_rate=60), "such as 0.6 or 60%"),
        (lambda: Assumptions(win_rate=0.4), "better system"),
        (lambda: Assumptions(win_rate=float("nan")), "win rate"),
        (lambda: Assumptions(taste=-1), "taste"),
        (lambda: Assumptions(ties=1), "ties"),
        (lambda: SchedulePlan.plain(1, 10), "2 to 40 systems"),
        (lambda: SchedulePlan.plain(2, 0), "trials"),
        (lambda: needed(SchedulePlan.plain(2, 5), Assumptions(win_rate=0.5)), "no number of participants"),
        (
            lambda: needed(SchedulePlan.plain(2, 5), Assumptions(taste=2, ties=0.8)),
            "cannot tie more than",
        ),
        (lambda: needed(SchedulePlan.plain(2, 5), Assumptions(), 1), "power"),
        (lambda: needed(SchedulePlan.plain(2, 5), Assumptions(), simulations=3), "simulations"),
        (lambda: needed(SchedulePlan.plain(2, 5), Assumptions(), seed=-1), "seed"),
        (lambda: power_with(SchedulePlan.plain(2, 5), Assumptions(), 4), "from 5 to"),
    ],
)
def test_impossible_input_is_refused(attempt, words):
    with pytest.raises((StudyError, RankingError), match=words):
        attempt()
