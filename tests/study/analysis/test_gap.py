import dataclasses
import warnings

import numpy as np
import pytest
from pytest import approx

from talkbooth.ranking import RankingError
from talkbooth.study.analysis.gap import measure_gap
from talkbooth.study.analysis.importers.scores.score_tables import read_benchmarks
from talkbooth.study.analysis.importers.votes import read_votes
from talkbooth.study.base.errors import StudyError
from tests.study.analysis.simulated import benchmarks, standard, votes


def test_the_mixed_model_agrees_with_statsmodels():
    from statsmodels.regression.mixed_linear_model import MixedLM

    random = np.random.default_rng(0)
    skill = standard(random.normal(size=6))
    cast = votes(0.08 * skill, random, people=60, lean=0.15)
    gap = measure_gap(benchmarks(skill=skill), cast)
    lead = np.array(
        [skill[int(a[1:])] - skill[int(b[1:])] for a, b in zip(cast.model_a, cast.model_b, strict=True)]
    )
    won = np.array(cast.winner) == "model_a"
    with warnings.catch_warnings(action="ignore"):
        fit = MixedLM(won * 1.0, np.column_stack([np.ones(len(lead)), lead]), cast.participant).fit()
    people, fixed = fit.cov_re[0, 0], np.var(lead * fit.fe_params[1])
    assert gap.benchmarks[0].test.effect == approx(fit.fe_params[1], rel=1e-3)
    assert gap.regression.participant_share == approx(people / (people + fit.scale), rel=0.03)
    assert gap.regression.marginal_r2 == approx(fixed / (fixed + people + fit.scale), rel=0.005)


def test_planted_effects_are_recovered_and_noise_is_not():
    random = np.random.default_rng(1)
    skill, errors, noise = map(
        standard, np.linalg.qr(np.c_[np.ones(15), random.normal(size=(15, 3))])[0].T[1:]
    )
    cast = votes(0.07 * skill - 0.06 * errors, random, people=200)
    gap = measure_gap(benchmarks(skill=skill, errors=errors, noise=noise), cast)
    assert [each.test.effect for each in gap.benchmarks] == approx([0.07, -0.06, 0], abs=0.015)
    assert [each.test.significant for each in gap.benchmarks] == [True, True, False]
    assert gap.regression.chance_r2_high < gap.regression.marginal_r2 <= gap.regression.ceiling_r2
    assert gap.regression.p_value < 0.001 and gap.simulated


def test_noise_is_seldom_significant_however_sure_the_votes_are():
    random = np.random.default_rng(0)
    cast = votes(random.normal(0, 0.12, 6), random, people=100)
    noise = {f"n{number}": random.normal(size=6) for number in range(600)}
    gap = measure_gap(benchmarks(**noise), cast)
    assert 0.025 < np.mean([each.test.p_value <= 0.05 for each in gap.benchmarks]) <= 0.07
    assert np.mean([each.r2 for each in gap.benchmarks]) == approx(gap.benchmarks[0].chance_r2, rel=0.15)
    assert not any(each.test.significant for each in gap.benchmarks)
    assert (gap.regression.components, gap.regression.permutations) == (2, 720)


def test_counts_and_winner_first_rows_give_the_same_fit_with_no_lean():
    random = np.random.default_rng(0)
    skill = random.normal(size=5)
    cast = dataclasses.replace(votes(0.1 * skill, random), participant=None)
    rows = zip(cast.model_a, cast.model_b, cast.winner, strict=True)
    ordered = [(a, b) if winner == "model_a" else (b, a) for a, b, winner in rows]
    pairs, counts = np.unique(ordered, axis=0, return_counts=True)

    def won(pairs, **more):
        a, b = np.array(pairs).T.tolist()
        return dataclasses.replace(cast, model_a=a, model_b=b, winner=["model_a"] * len(a), **more)

    one, other = (
        measure_gap(benchmarks(skill=skill), x)
        for x in (won(ordered, sided=False), won(pairs, count=counts.tolist()))
    )
    assert vars(one.regression) == approx(vars(other.regression))
    assert one.benchmarks[0].test.effect == approx(0.1 * skill.std(ddof=1), abs=0.02)


def test_gaps_constants_and_summaries_are_handled_and_told():
    skill = np.arange(6.0)
    table = benchmarks(skill=skill, flat=np.ones(6), gappy=np.where(skill < 2, np.nan, -skill), Overall=skill)
    table = dataclasses.replace(table, summaries=frozenset({"Overall"}))
    gap = measure_gap(table, votes(0.08 * skill, np.random.default_rng(0), people=100))
    assert [(x.systems, x.tau) for x in gap.benchmarks] == [(6, 1), (6, None), (4, -1), (6, 1)]
    assert list(gap.components[0].loadings) == ["skill", "gappy"]
    assert all(words in " ".join(gap.warnings) for words in ("'flat'", "'Overall'", "Scores missing: 2"))


def only(cast, keep):
    return dataclasses.replace(
        cast,
        **vars(
            cast.rows(
                [x for x, pair in enumerate(zip(cast.model_a, cast.model_b, strict=True)) if keep(set(pair))]
            )
        ),
    )


def test_systems_that_never_met_are_not_compared():
    skill = np.arange(6.0)
    cast = votes(0.05 * skill, np.random.default_rng(0))
    gap = measure_gap(benchmarks(skill=skill), only(cast, lambda pair: len(pair & {"s0", "s1"}) != 1))
    assert sorted(gap.models) == ["s2", "s3", "s4", "s5"]
    assert "no chain of votes" in gap.warnings[0]


def test_systems_that_met_only_a_baseline_without_scores_get_a_tau_and_no_regression():
    skill = np.arange(4.0)
    cast = only(
        votes(0.12 * np.append(skill, 1.5), np.random.default_rng(0), people=150), lambda pair: "s4" in pair
    )
    gap = measure_gap(benchmarks(skill=skill), cast)
    assert (gap.benchmarks[0].tau, gap.benchmarks[0].test, gap.regression) == (1, None, None)


def test_too_few_systems_or_too_many_components_are_refused():
    random = np.random.default_rng(0)
    cast = votes(np.zeros(5), random)
    with pytest.raises(StudyError, match=r"there are 2\.\nThere are no scores for"):
        measure_gap(benchmarks(a=[1, 2]), cast)
    table = benchmarks(**{name: random.normal(size=5) for name in "abcde"})
    with pytest.raises(RankingError, match="--components 3 at most"):
        measure_gap(table, cast, components=4)
    assert "well by chance" in measure_gap(table, cast, components=3).warnings[0]


def test_talk_arena_figures_are_reproduced(shared_data):
    table = read_benchmarks([shared_data / "scores" / "talkarena_static.csv"])
    gap = measure_gap(
        table, read_votes(shared_data / "votes" / "talkarena_pair_counts.csv"), maps=["Qwen2-audio=Qwen2"]
    )
    tau = {each.name: each.tau for each in gap.benchmarks}
    assert gap.models == ("Diva", "GPT4o", "Gemini", "Qwen2-audio", "Typhoon")
    assert [tau[x] for x in ("Overall", "MELD (Emotion Recognition)", "SLURP (Entity Recognition)")] == [
        0,
        0.4,
        -0.6,
    ]
    assert gap.components[4].cumulative == approx(0.899, abs=5e-4)
