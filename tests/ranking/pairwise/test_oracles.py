"""The ranking against other people's solvers and published results."""

import csv

import evalica
import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from talkbooth.ranking import rank
from talkbooth.study.analysis.diagnostics import controlled
from talkbooth.study.analysis.importers.votes import read_votes
from tests.benchmarks.coverage import Design, simulate
from tests.ranking.votes import by_name, gap, ranked

SEEDS = range(8)


def generated(seed):
    return simulate(Design(10, 30, 0.7, models=2 + seed % 6, uneven=True), np.random.default_rng(seed))


def in_name_order(ranking, field):
    return np.array([getattr(model, field) for model in sorted(ranking.models, key=lambda model: model.name)])


def cr1(a, b, winner, who):
    return dict(sorted(field(rank(a, b, winner, participant=who), "se_cr1").items()))


@pytest.mark.parametrize("seed", SEEDS)
def test_scores_agree_with_evalica(seed):
    a, b, winner, _ = generated(seed)
    outcome = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    theirs = evalica.bradley_terry(
        list(a), list(b), [outcome[x] for x in winner], tolerance=1e-12, limit=10**4
    )
    expected = np.log(theirs.scores.sort_index().to_numpy())
    assert in_name_order(rank(a, b, winner), "score") == approx(expected - expected.mean(), abs=1e-7)


@pytest.mark.parametrize("seed", SEEDS)
def test_scores_and_errors_agree_with_statsmodels(seed):
    a, b, winner, who = generated(seed)
    size = b.max() + 1
    centre = (np.eye(size) - 1 / size)[:, 1:]
    share = np.select([winner == "model_a", winner == "tie"], [1, 0.5], 0)
    model = GLM(share, centre[a] - centre[b], family=Binomial())
    plain = model.fit(tol=1e-13)
    robust = model.fit(tol=1e-13, cov_type="cluster", cov_kwds={"groups": who, "use_correction": False})

    ranking = rank(a, b, winner)
    assert in_name_order(ranking, "score") == approx(centre @ plain.params, abs=1e-8)
    assert in_name_order(ranking, "se") ** 2 == approx(
        np.diag(centre @ plain.cov_params() @ centre.T), rel=1e-5
    )
    expected = np.diag(centre @ robust.cov_params() @ centre.T) * 10 / 9
    assert np.array([*cr1(a, b, winner, who).values()]) ** 2 == approx(expected, rel=1e-5)


def test_the_bias_reduced_fit_maximises_the_penalised_likelihood():
    design, wins = np.array([[1.0, -1], [1, 0], [0, 1]]), np.array([3, 1, 6])

    def loss(scores):
        p = special.expit(design @ scores)
        return -wins @ np.log(p) - np.linalg.slogdet(design.T * (wins * p * (1 - p)) @ design)[1] / 2

    best = optimize.minimize(loss, np.zeros(2), tol=1e-9).x
    ranking = ranked("A-B 3:0, A-C 1:0, B-C 6:0")
    assert [gap(ranking, "A", "C"), gap(ranking, "B", "C")] == approx(best, abs=1e-5)


@pytest.mark.parametrize("seed", range(24))
def test_renaming_reordering_and_swapping_sides_change_nothing_even_with_sparse_votes(seed):
    random = np.random.default_rng(seed)
    a, b, winner, who = simulate(Design(1 + seed % 9, 1 + seed % 7, 1, models=2 + seed % 8, span=4), random)
    before = rank(a, b, winner, participant=who)
    names, order = random.permutation(10), random.permutation(len(a))
    swapped = [{"model_a": "model_b", "model_b": "model_a"}.get(x, x) for x in winner[order]]
    after = by_name(rank(names[b][order], names[a][order], swapped, participant=-who[order]))
    for model in before.models:
        twin = after[str(names[int(model.name)])]
        assert model.low < model.score < model.high
        assert (twin.score, twin.low, twin.high) == approx((model.score, model.low, model.high), abs=1e-6)
        assert twin.provisional == model.provisional


def reference(shared_data, name, key, column):
    with (shared_data / "reference" / name).open(encoding="utf-8") as file:
        return {row[key]: float(row[column]) for row in csv.DictReader(file)}


def field(ranking, name):
    return {model.name: getattr(model, name) for model in ranking.models}


def test_mt_bench_matches_r(shared_data):
    votes = read_votes(shared_data / "votes" / "mtbench_human.jsonl")
    ranking = votes.rank()
    beta, fisher, clustered = (
        reference(shared_data, "mtbench.csv", "model", x) for x in ("beta", "se_fisher", "se_cluster_cr1")
    )
    assert (ranking.votes, ranking.participants) == (3355, 65)
    assert field(ranking, "score") == approx(beta, abs=1e-9)
    assert field(rank(votes.model_a, votes.model_b, votes.winner), "se") == approx(fisher, abs=1e-6)
    assert field(ranking, "se_cr1") == approx(clustered, abs=1e-6)
    by_judge = rank(votes.model_a, votes.model_b, votes.winner, participant=votes.participant)
    assert field(by_judge, "se") == approx(clustered, rel=0.01)
    # The 80 questions went to many judges, and matter more than the judges do.
    assert (ranking.items, ranking.clustered_by) == (80, ("participant", "item"))
    assert all(model.se > 1.2 * clustered[model.name] for model in ranking.models)


def test_chatbot_arena_matches_r(shared_data):
    name = "arena_20240814_counts.csv"
    ranking = read_votes(shared_data / "votes" / name).rank()
    assert ranking.votes == 1_670_250
    assert field(ranking, "score") == approx(reference(shared_data, name, "model", "beta"), abs=1e-9)
    assert field(ranking, "se") == approx(reference(shared_data, name, "model", "se_fisher"), abs=1e-6)


def test_talk_arenas_published_shares_are_reproduced(shared_data):
    scores = field(read_votes(shared_data / "votes" / "talkarena_pair_counts.csv").rank(), "score")
    assert list(scores) == ["DiVA", "GPT4o", "Gemini", "Qwen2", "Typhoon"]
    assert 100 * special.softmax([*scores.values()]) == approx([36.0, 24.2, 21.7, 14.5, 3.6], abs=0.1)


def test_talk_arenas_one_vote_model_is_provisional_and_moves_no_other(shared_data):
    ranking = read_votes(shared_data / "votes" / "talkarena_live_votes.json").rank()
    assert ranking.votes == 303
    assert [model.name for model in ranking.models if model.provisional] == ["gemini_2f"]
    scores = {model.name: model.score for model in ranking.models if not model.provisional}
    assert " ".join(scores) == "gpt4o gemini_1.5f gemini_1.5p diva_3_8b pipe_l3.0 typhoon_audio qwen2"
    centred = np.array([*scores.values()]) - np.mean([*scores.values()])
    assert centred == approx([0.8084, 0.6216, 0.2233, -0.1747, -0.2912, -0.5291, -0.6583], abs=1e-4)


def test_speakbench_win_rates_match_the_authors(shared_data):
    ranking = read_votes(shared_data / "votes" / "speakbench_human.jsonl").rank()
    rates = {m.name: 100 * (m.wins + m.ties / 2) / (m.wins + m.ties + m.losses) for m in ranking.models}
    assert ranking.votes == 508
    assert rates == approx(
        reference(shared_data, "speakbench_win_rates.csv", "model_name", "human_win_rate_pct")
    )


def test_talk_arenas_longer_reply_won_most_decided_votes(shared_data):
    votes = read_votes(shared_data / "votes" / "talkarena_live_votes.json", measures=True)
    (length,) = (effect for effect in controlled(votes).effects if effect.name == "length")
    assert (length.wins, length.wins + length.losses) == (135, 219)
    assert length.low > 0
