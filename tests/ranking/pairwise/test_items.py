"""Intervals where several people get the same items."""

import numpy as np
import pytest
from pytest import approx

from talkbooth.ranking import rank
from tests.benchmarks.coverage import Design, coverage, simulate
from tests.ranking.pairwise.test_intervals import textbook_cr2

SHARED = Design(20, 15, 0.7, models=3, item_sd=1)


def errors(ranking):
    return np.array([pair.se for pair in ranking.differences])


@pytest.fixture(scope="module")
def votes():
    return *simulate(SHARED, np.random.default_rng(1)), SHARED.items()


def test_two_way_errors_are_both_sandwiches_less_their_overlap(votes):
    a, b, winner, who, item = votes
    ranking = rank(a, b, winner, participant=who, item=item)
    assert (ranking.items, ranking.clustered_by) == (15, ("participant", "item"))
    scores = np.array([model.score for model in sorted(ranking.models, key=lambda model: model.name)])
    for pair in ranking.differences:
        contrast = np.eye(3)[int(pair.first)] - np.eye(3)[int(pair.second)]
        (people, df), (items, other_df), (both, _) = (
            textbook_cr2(a, b, winner, way, scores, contrast) for way in (who, item, np.arange(len(a)))
        )
        assert pair.se == approx(max(people, items, np.sqrt(people**2 + items**2 - both**2)), rel=0.002)
        assert pair.df == approx(min(df, other_df))


def test_items_that_nobody_shares_change_nothing(votes):
    a, b, winner, who, item = votes
    plain = rank(a, b, winner, participant=who)
    for own in (who * 100 + item % 3, [None] * len(a)):
        ranking = rank(a, b, winner, participant=who, item=own)
        assert (ranking.models, ranking.clustered_by) == (plain.models, ("participant",))


def test_votes_without_an_item_are_not_taken_to_share_one(votes):
    a, b, winner, who, item = votes
    blank = [x if x < 8 else None for x in item]
    own = [x if x < 8 else 100 + row for row, x in enumerate(item)]
    assert errors(rank(a, b, winner, participant=who, item=blank)) == approx(
        errors(rank(a, b, winner, participant=who, item=own))
    )


@pytest.mark.parametrize("people", [None, 2])
def test_without_enough_participants_items_are_still_allowed_for(votes, people):
    a, b, winner, who, item = votes
    ranking = rank(a, b, winner, participant=people and who % people, item=item)
    assert ranking.clustered_by == ("item",)
    assert errors(ranking) == approx(errors(rank(a, b, winner, participant=item)))
    assert "allow only for items" in ranking.warnings[0]


def test_too_few_items_fall_back_and_say_so(votes):
    a, b, winner, who, item = votes
    ranking = rank(a, b, winner, participant=who, item=item % 4)
    assert ranking.models == rank(a, b, winner, participant=who).models
    assert "about 4 items" in ranking.warnings[0]


def test_a_crowd_that_agrees_about_each_item_counts_as_no_more_than_its_items():
    winners = ["model_a"] * 7 + ["model_b"] * 3
    columns = ["A"] * 500, ["B"] * 500, winners * 50
    people = np.repeat(range(50), 10)
    assert rank(*columns, participant=people).differences[0].separated
    assert not rank(*columns, participant=people, item=[*range(10)] * 50).differences[0].separated


def test_intervals_hold_the_truth_with_shared_items_and_would_not_by_participant_alone():
    differences, _, _, by_participant = coverage(Design(30, 27, 0.5, item_sd=1), studies=50)
    assert 0.92 < differences < 0.99
    assert by_participant < 0.85
