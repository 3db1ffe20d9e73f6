import numpy as np
import pytest
from pytest import approx

from talkbooth.ranking import RankingError, rank
from tests.benchmarks.coverage import Design, simulate
from tests.ranking.votes import rows


def errors(ranking):
    return [pair.se for pair in ranking.differences]


@pytest.fixture(scope="module")
def votes():
    return simulate(Design(40, 30, 1, models=4), np.random.default_rng(0))


def test_errors_match_refitting_each_resample_of_participants(votes):
    a, b, winner, who = votes
    random, gaps = np.random.default_rng(1), []
    for _ in range(200):
        times = np.bincount(random.integers(40, size=40), minlength=40)[who]
        scores = {model.name: model.score for model in rank(a, b, winner, count=times).models}
        gaps.append(scores["0"] - scores["3"])
    ranking = rank(a, b, winner, participant=who, bootstrap=2000)
    (pair,) = (pair for pair in ranking.differences if (pair.first, pair.second) == ("0", "3"))
    assert pair.se == approx(np.std(gaps), rel=0.12)
    assert pair.se > 1.3 * max(errors(rank(a, b, winner, bootstrap=2000)))
    assert (ranking.bootstrap.rounds, ranking.bootstrap.degenerate, ranking.warnings) == (2000, 0, ())


@pytest.mark.parametrize("item_sd", [None, 1])
def test_it_agrees_with_the_sandwich_and_moves_no_score(item_sd):
    design = Design(40, 30, 1, models=4, item_sd=item_sd)
    *columns, who = simulate(design, np.random.default_rng(0))
    plain, resampled = (rank(*columns, participant=who, item=design.items(), bootstrap=n) for n in (0, 2000))
    assert errors(resampled) == approx(errors(plain), rel=0.1)
    assert errors(resampled) != approx(errors(plain), rel=1e-3)
    assert [model.score for model in resampled.models] == [model.score for model in plain.models]


def test_the_seed_alone_decides_the_rounds(votes):
    order = np.random.default_rng(0).permutation(len(votes[0]))

    def resampled(rows, seed):
        *columns, who = (column[rows] for column in votes)
        return errors(rank(*columns, participant=who.astype(str), bootstrap=100, seed=seed))

    assert resampled(order, 5) == approx(resampled(np.sort(order), 5))
    assert resampled(order, 5) != approx(resampled(order, 6))


@pytest.mark.parametrize("text", ["A-B 3:0", "A-B 1:0, B-C 1:0, D-E 2:1", "A-B 0:0:3", "A-B 20:20, B-C 4:1"])
def test_degenerate_rounds_never_narrow_an_interval(text):
    columns = [*zip(*rows(text), strict=True)]
    plain, resampled = rank(*columns), rank(*columns, bootstrap=200)
    floor = 1 if resampled.bootstrap.degenerate else 2 / 3
    assert all(np.array(errors(resampled)) >= floor * np.array(errors(plain)) - 1e-12)
    assert bool(resampled.bootstrap.degenerate) == (text != "A-B 0:0:3")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *(({"bootstrap": rounds}, "from 100 to 100,000 rounds") for rounds in (True, -5, 10**6, 500.5)),
        ({"bootstrap": 100, "seed": -1}, "seed"),
        ({"bootstrap": 100, "controls": {"position": [1]}}, "together with controls"),
    ],
)
def test_settings_that_make_no_sense_are_refused(options, words):
    with pytest.raises(RankingError, match=words):
        rank(["A"], ["B"], ["tie"], **options)
