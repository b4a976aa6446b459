import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad

from sscurve.curve import forward_loadings, loadings, yield_adjustment


def test_matches_the_published_estimates():
    adjustment = yield_adjustment([1, 5, 10, 30], 0.5975, [0.51, 1.10, 2.64])
    assert_allclose(adjustment, [-0.00207979, -0.0431840, -0.1094017, -0.4883148], rtol=3e-6)


@given(st.floats(-9, 2), st.floats(0.01, 5), st.integers(0, 999))
def test_matches_quadrature_up_to_a_century(log_maturity, decay, seed):
    maturity = 10**log_maturity
    sigma = np.tril(np.random.default_rng(seed).normal(size=(3, 3)))

    def integrand(s):
        slope = -np.expm1(-decay * s) / (decay * s)
        return s**2 * np.sum((sigma.T @ [1, slope, slope - np.exp(-decay * s)]) ** 2)

    integral = quad(integrand, 0, maturity, epsabs=0, epsrel=1e-13, limit=200)[0]
    assert_allclose(yield_adjustment(maturity, decay, sigma), -integral / (200 * maturity), rtol=1e-10)


def test_series_and_closed_form_meet():
    below, above = yield_adjustment([0.5 - 1e-14, 0.5], 1.0, [0, 0, 1])
    assert below == pytest.approx(above, rel=1e-11, abs=0)


def test_the_short_end_is_smooth():
    maturities = [0, 1e-12, 1e-6]
    assert_allclose(loadings(maturities, 0.6), [[1, 1, 0]] * 3, atol=1e-6)
    assert loadings(0, 0.6).tolist() == [[1, 1, 0]]
    assert_allclose(yield_adjustment(maturities, 0.6, [1, 1, 1]), 0, atol=1e-14)


def test_a_yield_is_the_average_forward_rate():
    averages = [quad(lambda s, j=j: forward_loadings(s, 0.4)[0, j], 0, 7)[0] / 7 for j in range(3)]
    assert_allclose(loadings("7Y", 0.4)[0], averages)


def test_a_negative_maturity_is_refused():
    with pytest.raises(ValueError, match="not negative"):
        loadings([1, -1], 0.6)
