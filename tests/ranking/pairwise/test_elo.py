import evalica
import numpy as np
import pytest
from pytest import approx

from talkbooth.ranking import RankingError, elo
from tests.benchmarks.coverage import Design, simulate
from tests.ranking.votes import rows


def ratings(text):
    return {each.name: each.rating for each in elo(*zip(*rows(text), strict=True))}


@pytest.mark.parametrize(("seed", "options"), [(0, {}), (1, {}), (2, {"k": 32, "start": 1500})])
def test_ratings_agree_with_evalica(seed, options):
    a, b, winner, _ = simulate(Design(10, 30, 1), np.random.default_rng(seed))
    outcome = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    theirs = evalica.elo(
        list(a),
        list(b),
        [outcome[x] for x in winner],
        k=options.get("k", 4),
        initial=options.get("start", 1000),
    ).scores
    ours = elo(a, b, winner, **options)
    assert [each.name for each in ours] == [str(name) for name in theirs.index]
    assert [each.rating for each in ours] == approx(theirs.tolist())


def test_one_win_moves_two_points_and_a_model_against_itself_none():
    assert ratings("A-B 1:0, A-A 3:0") == {"A": 1002, "B": 998}


def test_later_votes_weigh_more():
    assert ratings("A-B 5:0, A-B 0:5")["A"] < 1000 < ratings("A-B 0:5, A-B 5:0")["A"]


def test_groups_that_never_met_are_not_ordered():
    rated = elo(*zip(*rows("A-B 1:0, C-D 9:0"), strict=True))
    assert [(each.name, each.group) for each in rated] == [("A", 1), ("B", 1), ("C", 2), ("D", 2)]


@pytest.mark.parametrize("options", [{"k": 0}, {"k": "4"}, {"start": float("nan")}])
def test_settings_that_make_no_sense_are_refused(options):
    with pytest.raises(RankingError, match="k must be"):
        elo(["A"], ["B"], ["tie"], **options)
