import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

from talkbooth.ranking import rank
from talkbooth.ranking.pairwise.model import sandwich
from tests.benchmarks.coverage import Design, coverage, simulate
from tests.ranking.votes import ranked, ranked_by


def textbook_cr2(a, b, winner, who, scores, contrast):
    """CR2 and Satterthwaite from the full vote-by-vote hat matrix, with no floor."""
    design = np.eye(len(scores))[a] - np.eye(len(scores))[b]
    share = np.select([winner == "model_a", winner == "tie"], [1, 0.5], 0)
    p = special.expit(design @ scores)
    sd = np.sqrt(p * (1 - p))
    solve = np.linalg.pinv(design * sd[:, None], rcond=1e-10)
    maker = np.eye(len(p)) - (design * sd[:, None]) @ solve
    moves, vectors = [], []
    for person in np.unique(who):
        own = who == person
        values, axes = np.linalg.eigh(maker[np.ix_(own, own)])
        weights = (axes / np.sqrt(values)) @ axes.T @ (contrast @ solve)[own]
        moves.append(weights @ ((share - p) / sd)[own])
        vectors.append(maker[:, own] @ weights)
    gram = np.array(vectors) @ np.array(vectors).T
    return np.linalg.norm(moves), np.trace(gram) ** 2 / (gram**2).sum()


@pytest.mark.parametrize(
    "design", [Design(14, 15, 1, models=4, span=0.5, uneven=True), Design(7, 40, 1, models=9, span=0)]
)
def test_errors_and_degrees_of_freedom_match_the_textbook_formula(design):
    a, b, winner, who = simulate(design, np.random.default_rng(3))
    ranking = rank(a, b, winner, participant=who)
    scores = np.array([model.score for model in sorted(ranking.models, key=lambda model: model.name)])
    unit = np.eye(design.models)
    on_a_floor = 0
    for pair in ranking.differences:
        se, df = textbook_cr2(a, b, winner, who, scores, unit[int(pair.first)] - unit[int(pair.second)])
        assert pair.df == approx(df)
        assert pair.se > se - 1e-9
        on_a_floor += pair.se != approx(se)
    assert on_a_floor <= len(ranking.differences) / 10
    best = ranking.models[0]
    se, df = textbook_cr2(a, b, winner, who, scores, unit[int(best.name)])
    assert best.high - best.score == approx(se * stats.t.ppf(0.975, df))


def test_for_two_models_and_equal_effort_it_is_a_t_test_on_participants():
    wins = np.array([2, 9, 5, 7, 3, 8, 6, 4])
    (pair,) = ranked_by(*(f"A-B {won}:{10 - won}" for won in wins)).differences
    p = wins.mean() / 10
    assert pair.df == approx(7)
    assert pair.se == approx(stats.sem(wins / 10) / (p * (1 - p)))


def test_repeating_each_persons_votes_does_not_narrow_the_interval():
    once = ranked_by("A-B 3:0", "A-B 0:3", "A-B 3:0", "A-B 2:1", "A-B 3:0", "A-B 0:3")
    often = ranked_by("A-B 90:0", "A-B 0:90", "A-B 90:0", "A-B 60:30", "A-B 90:0", "A-B 0:90")
    assert often.models[0].low == approx(once.models[0].low)
    assert "too few votes" in often.verdict


@pytest.mark.parametrize(
    "votes", ["A-B 0:0:5, B-C 0:0:5", "A-B 3:1", "A-B 2:2", "A-B 4:0", "A-B 1:0, B-C 1:0"]
)
@pytest.mark.parametrize("people", [1, 5, 12, 300])
def test_intervals_keep_their_width_when_everyone_votes_alike(votes, people):
    alike, pooled = ranked_by(*[votes] * people), ranked(", ".join([votes] * people))
    for model, independent in zip(alike.models, pooled.models, strict=True):
        assert model.high - model.low > 0.66 * (independent.high - independent.low) > 0


def test_a_small_unanimous_panel_does_not_rule_out_people_who_disagree():
    (pair,) = ranked_by(*["A-B 199:1"] * 12).differences
    assert pair.separated
    assert special.expit(pair.low) < 13 / 14


def test_a_model_that_one_person_heard_is_not_a_finding_about_everyone():
    ranking = ranked_by(*(f"A-B {won}:{6 - won}" for won in [1, 2, 3, 4, 5] * 4), "X-A 35:5")
    assert not any(pair.separated for pair in ranking.differences)
    assert any("very few participants" in warning and "X" in warning for warning in ranking.warnings)


def test_differences_are_corrected_for_the_number_of_pairs():
    (alone,) = ranked("A-B 14:4").differences
    among = ranked("A-B 14:4, B-C 9:9, C-D 9:9").differences[0]
    assert (among.first, among.second, among.se) == ("A", "B", approx(alone.se))
    assert among.high - among.estimate == approx(among.se * stats.norm.isf(0.025 / 6))
    assert alone.separated
    assert not among.separated


def test_a_lopsided_count_is_never_a_finding_unless_the_mid_p_sign_test_agrees():
    found = 0
    for losses in range(4):
        for wins in range(losses + 3, 15):
            if ranked(f"A-B {wins}:{losses}").differences[0].separated:
                found += 1
                assert stats.binom.cdf([losses - 1, losses], wins + losses, 0.5).sum() < 0.05
    assert found > 10


@pytest.mark.parametrize("shortcut", [{"_CROWD": 100}, {"_EXACT_WORK": 0}, {"_BATCH": 500}])
def test_the_shortcuts_for_large_studies_barely_change_an_interval(monkeypatch, shortcut):
    a, b, winner, who = simulate(Design(600, 8, 1, uneven=True), np.random.default_rng(0))
    monkeypatch.setattr(sandwich, "_CROWD", 10**9)
    exact = rank(a, b, winner, participant=who)
    for name, value in shortcut.items():
        monkeypatch.setattr(sandwich, name, value)
    for quick, full in zip(rank(a, b, winner, participant=who).models, exact.models, strict=True):
        assert 0.995 < (quick.high - quick.low) / (full.high - full.low) < 1.015


def test_intervals_hold_the_truth_when_people_have_tastes_and_would_not_without_ids():
    differences, scores, all_at_once, without_ids = coverage(Design(12, 40, 1), studies=80)
    assert 0.92 < differences < 0.98
    assert 0.92 < scores < 0.98
    assert all_at_once > 0.92
    assert without_ids < 0.85
