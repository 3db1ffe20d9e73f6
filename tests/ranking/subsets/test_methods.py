import dataclasses

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

from talkbooth.ranking.subsets import response_theory
from talkbooth.ranking.subsets.methods import METHODS
from talkbooth.ranking.subsets.validation import SubsetProblem, compare
from tests.ranking.subsets.error_rates import error_rates
from tests.study.analysis.simulated import item_scores


def problem(scores, full=None):
    text, acoustic = np.random.default_rng(0).normal(size=(2, len(scores.items), 3))
    return SubsetProblem(
        scores.values,
        scores.full() if full is None else full,
        scores.task_of,
        {"text": text, "acoustic": acoustic},
        0,
    )


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_that_many_distinct_items_even_from_awkward_scores(method):
    scores, _ = item_scores(4, (20, 3, 1), gaps=0.1, seed=3)
    for values in (scores.values, np.ones_like(scores.values)):
        for size in (1, 2, 19, 24):
            chosen = problem(dataclasses.replace(scores, values=values)).choose(method, size)
            assert len(set(chosen.columns)) == size
            assert np.isfinite(chosen.weights).all()


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"random", "irt"}))
def test_with_every_item_the_estimate_is_the_full_score_even_for_a_new_system(method):
    scores, _ = item_scores(30, (12, 5))
    estimates = problem(scores).choose(method, 17, [0]).estimate(scores.values)
    assert estimates == approx(scores.full(), abs=1e-6)


def test_with_few_systems_the_default_is_not_fooled_by_items_that_fit_by_luck():
    def mean_r(method):
        chosen = (
            dataclasses.replace(whole, seed=seed).choose(method, 40, range(6, 86)) for seed in range(20)
        )
        return np.mean([np.corrcoef(x.estimate(whole.values[6:]), whole.full[6:])[0, 1] for x in chosen])

    random = np.random.default_rng(0)
    values = (random.random((86, 1000)) < random.uniform(0.2, 0.8, (86, 1))) * 1.0
    whole = SubsetProblem(values, values.mean(axis=1), np.zeros(1000, int), {}, 0)
    assert mean_r("factor") > mean_r("balanced") - 0.015


def test_the_item_response_model_recovers_its_parameters():
    random = np.random.default_rng(0)
    ability, slope, easiness = random.normal(size=300), random.uniform(0.3, 2.5, 60), random.normal(size=60)
    found = response_theory.fit((random.random((300, 60)) < expit(np.outer(ability, slope) + easiness)) * 1.0)
    for ours, truth in zip(found, (ability, slope, easiness), strict=True):
        assert np.abs(ours - truth).mean() < 0.25


@pytest.mark.parametrize("systems", [12, 45])
def test_with_shuffled_full_scores_no_method_shows_skill(systems):
    random, found = np.random.default_rng(0), []
    scores, _ = item_scores(systems, (60,))
    for _ in range(8):
        shuffled = problem(scores, random.permutation(scores.full()))
        found.append([x.r for x in compare(shuffled, ["factor", "irt", "anchors"], [8], 2, lambda *_: None)])
    assert np.mean(found, axis=0).max() < 0.15


def test_a_held_out_systems_scores_change_nothing_that_is_chosen():
    scores, _ = item_scores(gaps=0.1)
    changed = dataclasses.replace(scores, values=np.vstack([1 - scores.values[:1], scores.values[1:]]))
    for method in METHODS:
        before, after = (problem(each).choose(method, 8, [0]) for each in (scores, changed))
        np.testing.assert_equal(vars(before), vars(after))


@pytest.mark.parametrize("systems", [5, 10])
def test_on_error_rates_with_a_few_huge_ones_the_default_does_as_well_as_a_balanced_draw(systems):
    found = []
    for seed in range(4):
        values = error_rates(np.random.default_rng(seed), systems, 600)
        whole = SubsetProblem(values, values.mean(axis=1), np.zeros(600, int), {}, seed)
        found.append([x.r for x in compare(whole, ["factor", "balanced"], [20], 1, lambda *_: None)])
    ours, drawn = np.mean(found, axis=0)
    assert ours > drawn - 0.1
