"""Kinds of fault that public ranking tools have had, each from a file through the command."""

import json

import pytest
from pytest import approx

from talkbooth.study.base.errors import StudyError
from tests.desktop.cli.test_rank_command import run
from tests.ranking.votes import rows


@pytest.fixture
def ranked(tmp_path):
    def ranked(votes, *flags, labels=None, column="winner"):
        lines = [f"{a},{b},{(labels or {}).get(winner, winner)}" for a, b, winner in rows(votes)]
        (tmp_path / "votes.csv").write_text(
            "\n".join([f"model_a,model_b,{column}", *lines]), encoding="utf-8"
        )
        return Result(json.loads(run(tmp_path / "votes.csv", "--json", *flags).stdout))

    return ranked


class Result(dict):
    def field(self, name):
        return {model["name"]: model[name] for model in self["models"]}

    def gap(self, first, second):
        return round(self.field("score")[first] - self.field("score")[second], 4)

    def warns(self, words):
        return any(words in warning for warning in self["warnings"])


def test_two_models_alone(ranked):
    assert ranked("A-B 3:1").gap("A", "B") == 1.0986


def test_both_bad_is_a_tie_and_is_not_dropped(ranked):
    assert ranked("A-B 3:1:4", labels={"tie": "tie (bothbad)"}).gap("A", "B") == 0.5108


@pytest.mark.parametrize(("first", "second"), [("A", "B"), ("x", "y")])
def test_winners_labelled_a_and_b_are_not_ties(ranked, first, second):
    result = ranked(f"{first}-{second} 3:1", labels={"model_a": "A", "model_b": "B"})
    assert (result.gap(first, second), result.field("ties")[first]) == (1.0986, 0)


def test_an_unknown_label_is_refused_with_its_row(ranked):
    with pytest.raises(StudyError, match="line 5: 'winner' is 'maybe'"):
        ranked("A-B 3:1", labels={"model_b": "maybe"})


def test_nothing_but_ties_scores_zero(ranked):
    assert ranked("A-B 0:0:2, B-C 0:0:2").field("score") == approx({"A": 0, "B": 0, "C": 0})


@pytest.mark.parametrize("votes", ["A-B 5:0, A-B 0:5", "A-B 0:5, A-B 5:0"])
def test_the_order_of_votes_does_not_matter(ranked, votes):
    assert ranked(votes).field("score") == approx({"A": 0, "B": 0})


@pytest.mark.parametrize("flags", [(), ("--bootstrap", 200)])
def test_scores_and_intervals_keep_to_their_names(ranked, flags):
    result = ranked("C-B 10:30, B-A 10:30", *flags)
    assert result.field("score") == approx({"A": 1.0986, "B": 0, "C": -1.0986}, abs=1e-4)
    assert all(x["score"] - 1 < x["low"] < x["score"] < x["high"] < x["score"] + 1 for x in result["models"])


def test_a_chain_of_fifteen_converges(ranked):
    assert ranked(", ".join(f"m{i}-m{i + 1} 3:1" for i in range(14))).gap("m0", "m14") == 15.3806


def test_an_unbeaten_model_leads_provisionally(ranked):
    result = ranked("A-B 3:0, A-C 3:0, B-C 2:1")
    assert [*result.field("provisional").items()] == [("A", True), ("B", False), ("C", False)]
    assert result.field("high")["A"] - result.field("low")["A"] > 3
    assert result.warns("A never lost")


def test_groups_that_never_met_get_no_order(ranked):
    result = ranked("A-B 2:1, C-D 3:1")
    assert (result.gap("A", "B"), result.gap("C", "D")) == (0.6931, 1.0986)
    assert result.field("group") == {"A": 1, "B": 1, "C": 2, "D": 2}
    assert [(pair["first"], pair["second"]) for pair in result["differences"]] == [("A", "B"), ("C", "D")]
    assert set(result.field("worst_rank").values()) == {2}
    assert result.warns("never met")


def test_the_bootstrap_keeps_the_full_fit_and_counts_degenerate_rounds(ranked):
    result = ranked("A-B 20:20, B-C 4:1", "--bootstrap", 1000)
    assert result.gap("C", "B") == -1.3863
    # C's one win, or all four of its losses, are missing from this share of rounds.
    expected = (44 / 45) ** 45 + (41 / 45) ** 45 - (40 / 45) ** 45
    assert result["bootstrap"]["degenerate"] / 1000 == approx(expected, abs=0.05)
    assert result.warns(f"{result['bootstrap']['degenerate']} of 1,000 bootstrap rounds were degenerate")


def test_a_model_against_itself_is_left_out_and_reported(ranked):
    result = ranked("A-B 3:1, A-A 2:0:1", "--attention")
    assert (result["votes"], result.gap("A", "B")) == (4, 1.0986)
    assert result.warns("3 votes in which a model was compared with itself")
    assert result["attention"] == [{"participant": None, "checks": 3, "failed": 2, "excluded": False}]


@pytest.mark.parametrize("column", ["outcome", "y"])
def test_a_numeric_outcome_needs_a_flag(ranked, column):
    options = {"labels": {"model_a": 1, "model_b": 0}, "column": column}
    with pytest.raises(StudyError, match="--a-wins"):
        ranked("A-B 3:1", **options)
    assert ranked("A-B 3:1", "--a-wins", 1, "--b-wins", 0, **options).gap("A", "B") == 1.0986
    assert ranked("A-B 3:1", "--a-wins", 0, "--b-wins", 1, **options).gap("A", "B") == -1.0986


def test_zero_means_that_a_won_in_talk_arenas_file(tmp_path):
    votes = [{"audio_hash": "f", "outcome": x, "model_a": "A", "model_b": "B"} for x in (0, 0, 0, 1)]
    (tmp_path / "votes.json").write_text(json.dumps({"_default": dict(enumerate(votes))}), encoding="utf-8")
    assert Result(json.loads(run(tmp_path / "votes.json", "--json").stdout)).gap("A", "B") == 1.0986
