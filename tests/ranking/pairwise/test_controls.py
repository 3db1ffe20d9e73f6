import math

import numpy as np
import pytest
from pytest import approx
from scipy import special
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from talkbooth.ranking import RankingError, rank
from tests.ranking.votes import gap, rows


def wordy(seed, people=15, each=20):
    """Four equal models, of which the later ones talk longer, and people who like length and side A."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), each)
    a = random.integers(4, size=len(who))
    b = (a + random.integers(1, 4, size=len(who))) % 4
    length = 0.5 * (a - b) + random.normal(size=len(who))
    won = random.random(len(who)) < special.expit(0.3 + random.normal(0.8, 0.5, people)[who] * length)
    return a, b, np.where(won, "model_a", "model_b"), who, {"position": np.ones(len(who)), "length": length}


def textbook(a, b, winner, controls):
    """The design matrix, statsmodels' model, and the map from its parameters to scores and effects."""
    centre = (np.eye(4) - 1 / 4)[:, 1:]
    design = np.column_stack([centre[a] - centre[b], *controls.values()])
    whole = np.block([[centre, np.zeros((4, 2))], [np.zeros((2, 3)), np.eye(2)]])
    return design, GLM((winner == "model_a") * 1.0, design, family=Binomial()), whole


@pytest.mark.parametrize("seed", range(4))
def test_scores_effects_and_errors_agree_with_statsmodels(seed):
    a, b, winner, _, controls = wordy(seed)
    _, model, whole = textbook(a, b, winner, controls)
    theirs, ranking = model.fit(tol=1e-13), rank(a, b, winner, controls=controls)
    models = sorted(ranking.models, key=lambda model: model.name)
    estimates = [*(model.score for model in models), *(effect.estimate for effect in ranking.effects)]
    assert estimates == approx(whole @ theirs.params, abs=1e-8)
    assert [each.se**2 for each in (*models, *ranking.effects)] == approx(
        np.diag(whole @ theirs.cov_params() @ whole.T), rel=1e-5
    )


@pytest.mark.parametrize(("people", "each", "close"), [(15, 20, 1e-6), (150, 4, 0.01), (400, 1, 0.01)])
def test_an_effects_error_is_the_textbook_cr2(people, each, close):
    a, b, winner, who, controls = wordy(1, people, each)
    design, model, _ = textbook(a, b, winner, controls)
    p = model.fit(tol=1e-13).mu
    sd = np.sqrt(p * (1 - p))
    solve, moves = np.linalg.pinv(design * sd[:, None]), []
    for own in (who == person for person in range(people)):
        values, axes = np.linalg.eigh(np.eye(each) - (design * sd[:, None])[own] @ solve[:, own])
        moves.append(solve[3:, own] @ (axes / np.sqrt(values)) @ axes.T @ ((model.endog - p) / sd)[own])
    effects = rank(a, b, winner, participant=who, controls=controls).effects
    assert [effect.se for effect in effects] == approx(np.linalg.norm(moves, axis=0), rel=close)


def test_a_lead_that_is_all_length_goes_when_length_is_held_equal():
    a, b, winner, who, controls = wordy(0, people=60)
    assert rank(a, b, winner, participant=who).models[0].worst_rank <= 2
    ranking = rank(a, b, winner, participant=who, controls=controls)
    assert not any(pair.separated for pair in ranking.differences)
    assert [effect.name for effect in ranking.effects if effect.low > 0] == ["position", "length"]


def test_position_alone_has_a_closed_form():
    votes = rows("A-B 8:2, B-A 5:5:0")
    ranking = rank(*zip(*votes, strict=True), controls={"position": [1] * 20})
    (effect,) = ranking.effects
    assert (effect.estimate, gap(ranking, "A", "B")) == approx((math.log(4) / 2, math.log(4) / 2))
    assert (effect.wins, effect.losses, effect.provisional) == (13, 7, False)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_a_controls_unit_only_scales_its_effect(scale):
    a, b, winner, who, controls = wordy(1)
    usual, scaled = (
        rank(a, b, winner, participant=who, controls={"length": controls["length"] * x}) for x in (1, scale)
    )
    assert scaled.effects[0].low * scale == approx(usual.effects[0].low)
    assert [model.low for model in scaled.models] == approx([model.low for model in usual.models])


def test_a_control_that_says_nothing_new_is_dropped_with_a_warning():
    a, b, winner, who, controls = wordy(2)
    more = controls | {"never": a * 0, "by_model": a**2 - b**2, "again": 3 * controls["length"] + 1}
    ranking = rank(a, b, winner, participant=who, controls=more)
    assert ranking.effects == rank(a, b, winner, participant=who, controls=controls).effects
    assert "No effect of never, by_model or again" in ranking.warnings[0]


@pytest.mark.parametrize("text", ["A-B 4:0, B-A 4:0", "A-B 4:0, B-A 2:2", "A-B 3:0, B-A 0:3"])
def test_votes_that_are_foretold_exactly_give_a_finite_provisional_effect(text):
    votes = rows(text)
    ranking = rank(*zip(*votes, strict=True), controls={"position": [1] * len(votes)})
    (effect,) = ranking.effects
    assert effect.provisional
    assert -10 < effect.low < effect.estimate < effect.high < 10
    assert any("no finite maximum" in warning for warning in ranking.warnings)


@pytest.mark.parametrize(
    ("controls", "words"),
    [
        *(({"x": [1, bad]}, r"controls\['x'\]\[1\] is") for bad in (None, math.nan, math.inf, "2", 10**400)),
        ({"x": [1]}, r"controls\['x'\] has 1"),
        ([[1, 2]], "must be a dict"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_controls_are_refused_with_the_place(controls, words):
    with pytest.raises(RankingError, match=words):
        rank(["A", "B"], ["B", "A"], ["tie", "tie"], controls=controls)
