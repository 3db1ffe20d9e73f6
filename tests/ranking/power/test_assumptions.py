import numpy as np
import pytest

from talkbooth.ranking.power.assumptions import Assumptions, Population


@pytest.mark.parametrize("item", [False, True])
def test_drawn_votes_have_the_win_rate_and_the_ties_that_were_asked_for(item):
    population = Population(Assumptions(win_rate=0.7, taste=1.2, ties=0.3, item_spread=1), items=item)
    size, random = 100_000, np.random.default_rng(0)

    def draw(a, b):
        columns = np.array([[a] * size, [b] * size, range(size), range(size) if item else [-1] * size])
        return population.votes(random, np.array([1, -1, 0, 0]), columns)

    votes = draw(1, 0)
    assert np.mean(votes == "model_b") + np.mean(votes == "tie") / 2 == pytest.approx(0.7, abs=0.005)
    assert np.mean(draw(2, 3) == "tie") == pytest.approx(0.3, abs=0.005)
