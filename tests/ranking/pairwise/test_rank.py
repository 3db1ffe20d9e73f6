import dataclasses
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from talkbooth.ranking import RankingError, rank
from tests.ranking.votes import by_name, gap, ranked, ranked_by, rows


def warned(ranking, words):
    return any(words in warning for warning in ranking.warnings)


@pytest.mark.parametrize(("votes", "expected"), [("A-B 3:1", 1.0986), ("A-B 3:1:4", 0.5108)])
def test_two_models_differ_by_the_log_odds_with_ties_as_half_wins(votes, expected):
    assert gap(ranked(votes), "A", "B") == approx(expected, abs=1e-4)


def test_both_bad_counts_as_a_tie():
    ranking = rank(["A"] * 3, ["B"] * 3, ["model_a", "model_b", "both_bad"], count=[3, 1, 4])
    assert ranking == ranked("A-B 3:1:4")
    assert [(m.name, m.wins, m.ties, m.losses) for m in ranking.models] == [("A", 3, 4, 1), ("B", 1, 4, 3)]


@pytest.mark.parametrize("votes", ["A-B 0:0:2, B-C 0:0:2", "A-B 5:0, A-B 0:5", "A-B 0:5, A-B 5:0"])
def test_even_votes_score_zero_in_any_order(votes):
    for model in ranked(votes).models:
        assert model.score == approx(0, abs=1e-12)
        assert model.low < -0.1 < 0.1 < model.high
        assert not model.provisional


def test_scores_keep_to_their_names_whatever_order_the_names_come_in():
    ranking = ranked("C-B 10:30, B-A 10:30")
    assert [model.name for model in ranking.models] == ["A", "B", "C"]
    for model, expected in zip(ranking.models, (1.0986, 0, -1.0986), strict=True):
        assert model.score == approx(expected, abs=1e-4)
        assert model.low < expected < model.high


def test_a_long_chain_converges():
    ranking = ranked(", ".join(f"m{i}-m{i + 1} 3:1" for i in range(14)))
    assert gap(ranking, "m0", "m14") == approx(15.3806, abs=1e-4)


def test_huge_and_tiny_counts_together_converge():
    ranking = rank(list("AABB"), list("BBCC"), ["model_a", "model_b"] * 2, count=[10**9, 1, 10**9, 10**9])
    assert gap(ranking, "A", "C") == approx(math.log(1e9))


def test_an_unbeaten_model_leads_provisionally_and_leaves_the_others_alone():
    ranking = ranked("A-B 3:0, A-C 3:0, B-C 2:1")
    assert [(model.name, model.provisional) for model in ranking.models] == [
        ("A", True),
        ("B", False),
        ("C", False),
    ]
    assert ranking.models[0].high - ranking.models[0].low > 3
    assert gap(ranking, "B", "C") == approx(math.log(2))
    assert warned(ranking, "A never lost")


@pytest.mark.parametrize("wins", [1, 3, 50])
def test_the_bias_reduced_fit_adds_half_a_vote_to_each_of_two_models(wins):
    assert gap(ranked(f"A-B {wins}:0"), "A", "B") == approx(math.log((wins + 0.5) / 0.5))


def test_a_set_of_models_that_never_lost_to_the_rest_is_provisional():
    ranking = ranked("A-B 2:1, C-D 2:1, B-C 4:0")
    assert all(model.provisional for model in ranking.models)
    assert gap(ranking, "B", "C") == approx(math.log(9))
    assert warned(ranking, "no finite maximum")


def test_groups_that_never_met_are_not_ordered():
    ranking = ranked("A-B 2:1, C-D 3:1")
    assert [(m.name, m.group) for m in ranking.models] == [("A", 1), ("B", 1), ("C", 2), ("D", 2)]
    assert {(pair.first, pair.second): pair.estimate for pair in ranking.differences} == approx(
        {("A", "B"): 0.6931, ("C", "D"): 1.0986}, abs=1e-4
    )
    assert by_name(ranking)["C"].score == approx(-by_name(ranking)["D"].score)
    assert warned(ranking, "never met")
    assert "no overall order" in ranking.verdict


def test_a_pair_with_a_count_of_zero_does_not_join_groups():
    ranking = rank(list("ACBE"), list("BDCA"), ["tie"] * 4, count=[2, 2, 0, 0])
    assert {model.name: model.group for model in ranking.models} == {"A": 1, "B": 1, "C": 2, "D": 2}
    assert warned(ranking, "another model: E")


def test_a_model_against_itself_is_left_out_and_reported():
    ranking = ranked_by("A-B 3:1, A-A 2:0", "C-C 0:0:1")
    assert ranking.models == ranked_by("A-B 3:1").models
    assert (ranking.votes, ranking.participants) == (4, 1)
    assert warned(ranking, "3 votes in which a model was compared with itself")


@pytest.mark.parametrize(
    "ranking", [rank([], [], []), rank([], [], [], participant=[], count=[]), ranked("A-A 1:0")]
)
def test_no_votes_give_an_empty_ranking(ranking):
    assert (ranking.votes, ranking.models, ranking.differences) == (0, (), ())
    assert "nothing to rank" in ranking.verdict


@pytest.mark.parametrize(
    ("votes", "words"),
    [
        ("A-B 3:0", "too few votes to tell A and B apart"),
        ("A-B 3:0, A-C 3:0, B-C 2:1", "too few votes to tell these models apart"),
        ("A-B 10:30", "B is preferred to A, by more than chance"),
        (
            "A-B 21:20, A-C 40:4, B-C 40:5",
            "too few votes to tell which is best: A cannot be separated from B.",
        ),
        (
            "A-B 40:5, A-C 40:4, B-C 20:20",
            "every other model, by more than chance would explain. There are too few",
        ),
        ("A-B 40:5, A-C 40:4, B-C 40:5", "The rest of the order is clear too."),
        ("A-B 40:5, C-D 1:1", "1 of 2 pairs can be told apart (A is preferred to B)"),
    ],
)
def test_the_verdict_says_what_can_be_told(votes, words):
    assert words in ranked(votes).verdict


def test_one_participant_is_told_that_the_result_is_about_them():
    ranking = ranked_by("A-B 30:5")
    assert ranking.participants == 1
    assert ranking.models == ranked("A-B 30:5").models
    assert "A is preferred to B by this one participant" in ranking.verdict
    assert warned(ranking, "describes that person only")


def test_too_few_participants_fall_back_and_say_so():
    ranking = ranked_by(*["A-B 9:1"] * 4)
    assert ranking.differences[0].df is None
    assert "by these 4 participants" in ranking.verdict
    assert warned(ranking, "4 participants")
    assert ranked_by(*["A-B 9:1"] * 5).warnings == ()


def test_a_group_with_too_few_participants_falls_back_alone():
    ranking = ranked_by(*["A-B 3:1"] * 6, "C-D 30:10")
    assert [pair.df for pair in ranking.differences] == [approx(5), None]
    assert warned(ranking, "The votes on C and D come from one participant")


@pytest.mark.parametrize("participant", [None, [None] * 4, np.full(4, np.nan)])
def test_unknown_participants_are_said_to_be_unknown(participant):
    ranking = rank(*zip(*rows("A-B 3:1"), strict=True), participant=participant)
    assert ranking.participants is None
    assert warned(ranking, "may be too narrow")


def test_lists_arrays_and_series_rank_alike():
    frame = pd.DataFrame(rows("A-B 3:1, B-C 2:2:1"), index=range(9, 0, -1)).assign(who=range(9), n=2.0)
    results = [
        rank(*(form(frame[i]) for i in range(3)), participant=form(frame.who), count=form(frame.n))
        for form in (list, np.asarray, pd.Series, lambda column: column.astype("category"))
    ]
    assert results[0].votes == 18
    assert all(result == results[0] for result in results)


def test_names_stay_text():
    ranking = rank(["007", "nan", "很好"], ["7", "007", "=1+1"], ["tie"] * 3)
    assert set(by_name(ranking)) == {"007", "7", "nan", "很好", "=1+1"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"winner": ["tie", "maybe"]}, r"winner\[1\] is 'maybe'"),
        ({"winner": [0, 1]}, r"winner\[0\] is 0"),
        ({"winner": ["tie"]}, "winner has 1"),
        ({"model_a": "AB"}, "model_a must be one column"),
        ({"model_a": np.zeros((2, 2))}, "model_a must be one column"),
        ({"model_a": [["A"], ["B"]]}, "single values"),
        ({"model_b": ["B", " "]}, r"model_b\[1\] is missing"),
        ({"model_b": pd.Series(["B", None], dtype="string")}, r"model_b\[1\] is missing"),
        ({"participant": [1, math.nan]}, r"participant\[1\] is missing"),
        *(({"count": [1, bad]}, r"count\[1\]") for bad in (-1, 0.5, math.nan, math.inf, "2", None, pd.NA)),
    ],
)
def test_bad_columns_are_refused_with_the_place(change, words):
    columns = {"model_a": ["A", "A"], "model_b": ["B", "B"], "winner": ["tie", "tie"]}
    with pytest.raises(RankingError, match=words):
        rank(**columns | change)


def test_too_many_models_are_refused():
    with pytest.raises(RankingError, match="501 models, and the limit is 500"):
        rank(range(500), range(1, 501), ["tie"] * 500)


def test_results_are_frozen():
    ranking = ranked("A-B 3:1")
    for result, field in ((ranking, "votes"), (ranking.models[0], "se"), (ranking.differences[0], "se")):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(result, field, 0)


def test_every_scale_says_the_same():
    best, worst = ranked("A-B 100:10").models
    assert (best.strength / worst.strength, best.share, worst.share) == approx((10, 10 / 11, 1 / 11))
    assert (best.rating, worst.rating) == approx((1200, 800))
    assert (best.rating_low, best.rating_high) == approx(
        (1000 + 200 * best.low / best.score, 1000 + 200 * best.high / best.score)
    )


def test_rank_ranges_span_the_models_that_cannot_be_separated():
    ranking = ranked("A-B 40:5, A-C 40:4, B-C 21:20, B-D 40:5, C-D 40:5, E-F 2:1")
    assert [(m.best_rank, m.worst_rank) for m in ranking.models] == [
        (1, 1),
        (2, 3),
        (2, 3),
        (4, 4),
        (1, 2),
        (1, 2),
    ]
    assert "cannot be separated" in ranked("A-B 3:1").verdict


def test_the_matrix_counts_each_pair_that_met_from_the_better_models_side():
    pairs = ranked("A-B 1:3:2, B-A 4:0:1, C-A 0:2").pairs
    assert [dataclasses.astuple(pair) for pair in pairs] == [("B", "A", 7, 3, 1), ("A", "C", 2, 0, 0)]
