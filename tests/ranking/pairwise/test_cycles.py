import numpy as np
import pytest
from pytest import approx
from scipy import stats

from talkbooth.ranking import transitivity
from tests.benchmarks.false_findings import false_cycles
from tests.ranking.votes import rows

RING = "A-B {0}, B-C {0}, C-A {0}"


def pooled(text):
    return transitivity(*zip(*rows(text), strict=True))


def by_people(*people, items=False):
    votes = [(*row, who, item) for who, text in enumerate(people) for item, row in enumerate(rows(text))]
    *columns, who, item = zip(*votes, strict=True)
    return transitivity(*columns, participant=who, item=item if items else None)


def test_a_cycle_is_named_and_is_as_sure_as_its_weakest_pair():
    result = pooled("C-A 30:2, A-B 20:5:5, B-C 40:0, A-D 9:1")
    (cycle,) = result.cycles
    assert (cycle.models, cycle.shares, cycle.significant) == (("A", "B", "C"), (0.75, 1, 30 / 32), True)
    assert (
        result.p_value == cycle.p_value == approx(4 * stats.binomtest(20, 25, alternative="greater").pvalue)
    )
    assert "not transitive: A > B > C > A" in result.verdict


def test_a_cycle_of_four_is_found_where_no_three_models_all_met():
    (cycle,) = pooled("A-C 20:1, C-B 20:1, B-D 20:1, D-A 20:1").cycles
    assert (cycle.models, cycle.significant) == (("A", "C", "B", "D"), True)


def test_a_cycle_in_a_few_votes_is_named_but_is_no_finding():
    result = pooled(RING.format("3:2"))
    assert [cycle.significant for cycle in result.cycles] == [False]
    assert "could be chance" in result.verdict


@pytest.mark.parametrize(
    ("text", "p_value"),
    [("A-B 9:1, B-C 9:1, A-C 6:4", 1), ("A-B 9:1, B-C 9:1, C-A 5:5", 1), ("A-B 9:1, B-C 9:1, D-E 1:0", None)],
)
def test_majorities_that_fit_one_order_have_no_cycle(text, p_value):
    assert (pooled(text).cycles, pooled(text).p_value) == ((), p_value)


def test_no_votes_have_no_cycle():
    assert transitivity([], [], []).p_value is None


def test_one_keen_persons_cycle_is_not_everyones():
    people = [RING.format("60:0"), *[RING.format("2:2")] * 9]
    assert pooled(", ".join(people)).p_value < 0.001
    assert by_people(*people).p_value > 0.3


def test_with_equal_effort_each_pair_is_a_t_test_on_participants():
    wins = [9, 4, 8, 10, 3, 7, 9, 6, 8, 2, 10, 7]
    result = by_people(*(RING.format(f"{won}:{10 - won}") for won in wins))
    assert result.p_value == approx(3 * stats.ttest_1samp(wins, 5, alternative="greater").pvalue)


def test_a_unanimous_panel_is_only_as_sure_as_its_size():
    assert by_people(*[RING.format("20:0")] * 5).p_value == approx(3 / 2**5)


def test_a_cycle_that_rests_on_a_few_shared_items_is_no_finding():
    people = [RING.format("3:1")] * 20
    assert by_people(*people).p_value < 0.001
    assert by_people(*people, items=True).p_value > 0.3


def test_renaming_and_reordering_change_no_p_value():
    random = np.random.default_rng(0)
    a, b, who = random.integers(7, size=(3, 600))
    winner = np.where((random.random(600) < 0.9) == ((a - b) % 7 < 4), "model_a", "model_b")
    names, order = random.permutation(7), random.permutation(600)
    before = transitivity(a, b, winner, participant=who)
    after = transitivity(names[a][order], names[b][order], winner[order], participant=who[order])
    assert (len(before.cycles), after.p_value) == (10, approx(before.p_value))
    assert before.p_value < 1


def test_tastes_alone_seldom_make_a_finding():
    clustered, independent = false_cycles(people=8, votes=150, taste=2, studies=150)
    assert clustered < 0.05 < independent
