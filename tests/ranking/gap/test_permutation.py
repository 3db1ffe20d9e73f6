from pytest import approx

from talkbooth.ranking.gap.permutation import holm


def test_holm_agrees_with_statsmodels():
    from statsmodels.stats.multitest import multipletests

    p = [0.04, 0.001, 0.6, 0.011, 0.012]
    assert holm(p) == approx(multipletests(p, method="holm")[1])
