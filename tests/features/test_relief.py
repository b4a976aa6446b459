import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

import sscurve as ss


def by_the_paper(X, y, k, sigma):
    """Figure 3 of Robnik-Šikonja and Kononenko (2003), a row and a neighbour at a time."""
    m, span = len(y), np.ptp(X, axis=0)
    d = np.array([1.0 if sigma is None else np.exp(-((rank / sigma) ** 2)) for rank in range(1, k + 1)])
    n_dc, n_da, n_dcda = 0.0, 0.0, 0.0
    for i in range(m):
        others = sorted((j for j in range(m) if j != i), key=lambda j: (abs(X[i] - X[j]) / span).sum())
        for j, weight in zip(others, d / d.sum(), strict=False):
            dc, da = abs(y[i] - y[j]) / np.ptp(y), abs(X[i] - X[j]) / span
            n_dc, n_da, n_dcda = n_dc + dc * weight, n_da + da * weight, n_dcda + dc * da * weight
    return n_dcda / n_dc - (n_da - n_dcda) / (m - n_dc)


@given(st.integers(0, 10**6), st.integers(1, 12), st.sampled_from([None, 3.0]))
def test_weights_follow_the_paper(seed, neighbors, sigma):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((25, 4)) * [1e-7, 1, 10, 1e7]
    y = X[:, 1] + rng.standard_normal(25)
    found = ss.RReliefF(2, neighbors, sigma).fit(X, y).scores_
    np.testing.assert_allclose(found, by_the_paper(X, y, neighbors, sigma), atol=1e-12)


def test_it_finds_an_interaction_that_no_correlation_shows():
    X = np.random.default_rng(0).uniform(-1, 1, (600, 6))
    selector = ss.RReliefF(keep=2).fit(X, X[:, 1] * X[:, 4])
    assert selector.get_support(indices=True).tolist() == [1, 4]


def test_constants_weigh_nothing():
    X = np.c_[np.arange(9.0), np.ones(9)]
    assert ss.RReliefF().fit(X, X[:, 0]).scores_[1] == 0
    assert ss.RReliefF().fit(X, X[:, 1]).scores_.tolist() == [0, 0]


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_selector():
    check_estimator(ss.RReliefF(keep=2))
