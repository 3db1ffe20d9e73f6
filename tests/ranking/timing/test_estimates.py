import math

import pytest

from talkbooth.ranking.timing.estimates import estimate
from tests.benchmarks.timing_coverage import Design, coverage


@pytest.mark.parametrize(
    ("values", "people", "value", "missing"),
    [
        ([], [], None, "no events"),
        ([1] * 9, range(9), None, "under 10 events"),
        (range(11), [0] * 11, 5, "one participant"),
        ([1, math.inf] * 5, range(10), None, "time ran out in half or more"),
    ],
)
def test_it_says_why_a_value_or_an_interval_is_missing(values, people, value, missing):
    found = estimate("x", list(values), list(people), median=True)
    assert (found.value, found.low, found.high, found.missing) == (value, None, None, missing)


def test_times_that_ran_out_raise_the_median_and_can_leave_its_interval_open():
    found = estimate("x", [*range(1, 8), *[math.inf] * 4], range(11), median=True)
    assert (found.value, found.high, found.missing) == (6, None, None)
    assert found.low < 6


def test_a_share_that_never_happened_is_not_certain():
    found = estimate("x", [0] * 40, [n % 4 for n in range(40)], median=False)
    assert (found.value, found.low) == (0, pytest.approx(0))
    assert 0.2 < found.high < 0.7


@pytest.mark.parametrize(("people", "share"), [(12, None), (12, 0.5), (30, 0.1)])
def test_intervals_hold_the_truth_when_people_differ(people, share):
    assert 0.91 <= coverage(Design(people, (5, 40), 1.0, share), 400) <= 0.99
