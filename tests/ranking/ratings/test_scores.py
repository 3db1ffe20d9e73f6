"""Means, intervals and alpha for scales and rubrics, against independent figures."""

import numpy as np
import pytest
from scipy.stats import t, ttest_rel

from talkbooth.ranking.ratings.alpha import reliability
from talkbooth.ranking.ratings.scores import rubric_scores, scale_scores
from tests.benchmarks.rating_coverage import APART, Design, measure


def on_a_scale(table, copies=1):
    """From a row for each rater and a column for each system."""
    cells = [(f"s{x}", rater, int(value)) for (rater, x), value in np.ndenumerate(table)] * copies
    system, rater, value = zip(*cells, strict=True)
    return scale_scores(system, ["q"] * len(cells), value, [9] * len(cells), rater=rater)[0]


TABLE = np.random.default_rng(0).integers(1, 5, (12, 2)) + np.arange(12)[:, None] // 3 + [2, 0]


def test_two_systems_rated_by_everyone_differ_as_in_a_paired_t_test():
    scores = on_a_scale(TABLE)
    (gap,) = scores.differences
    # Each mean's error also has what one of the twelve would add by dissenting by a point.
    test, dissent = ttest_rel(*TABLE.T), 1 / 12**2
    se = np.sqrt((gap.estimate / test.statistic) ** 2 + 2 * dissent)
    assert [gap.low, gap.high] == pytest.approx(list(t.interval(0.95, test.df, gap.estimate, se)))
    assert [each.mean for each in scores.systems] == pytest.approx(TABLE.mean(axis=0))
    assert [each.se for each in scores.systems] == pytest.approx(
        np.sqrt(TABLE.var(axis=0, ddof=1) / 12 + dissent)
    )
    assert (gap.separated, gap.paired, scores.verdict) == (True, 12, "s0 is above s1.")


def test_more_answers_from_the_same_people_do_not_narrow_an_interval():
    once, often = (on_a_scale(TABLE, copies).systems[0] for copies in (1, 10))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_differences_are_corrected_for_their_number():
    gap = on_a_scale(np.column_stack([TABLE, TABLE[::-1, 1]])).differences[0]
    assert gap.high - gap.estimate == pytest.approx(gap.se * t.ppf(1 - 0.025 / 3, 11))


def test_a_unanimous_panel_is_not_certain_and_one_rater_gives_no_interval():
    best = on_a_scale(np.full((4, 2), 9)).systems[0]
    assert (best.low < 8.5, best.high) == (True, 9)
    assert on_a_scale(TABLE[:1]).systems[0].low is None


def test_a_rubric_is_the_share_met_by_level_and_dimension():
    found = rubric_scores(
        ["x"] * 8,
        "gigi" * 2,
        [1, 0, 1, 1, 1, 0, 0, 0],
        rater="aaaabbbb",
        item="11221122",
        level=["general", "item"] * 4,
        dimension=["semantic", "semantic", "ambient", "ambient"] * 2,
    )
    means = {x.name: x.systems[0].mean for x in (found.overall, *found.levels, *found.dimensions)}
    assert means == {"overall": 50, "general": 75, "item": 25, "semantic": 50, "ambient": 50}
    assert (found.overall.clustered_by, found.overall.reliability.agreement) == (("participant", "item"), 0.5)


@pytest.mark.parametrize(
    ("raters", "alpha"),
    [
        (["0100000010", "1110010000"], 0.095),
        (["123321412...", "1233224125.3", ".3332342251.", "12332441251."], 0.849),
    ],
)
def test_alpha_is_that_of_krippendorffs_worked_examples(raters, alpha):
    answers = [
        (unit, who, int(x)) for who, row in enumerate(raters) for unit, x in enumerate(row) if x != "."
    ]
    assert reliability(answers).alpha == pytest.approx(alpha, abs=5e-4)


@pytest.mark.parametrize("design", [Design("", 10, APART), Design("", 5, APART, 18, 27, 8)])
def test_intervals_hold_the_truth_in_simulated_studies(design):
    worst, together, _ = measure(design, 150)
    assert 0.9 <= worst < 1
    assert together >= 0.9
