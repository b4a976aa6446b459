import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import toeplitz
from scipy.signal import lfilter
from scipy.special import binom
from scipy.stats import norm

import sscurve as ss
from sscurve.models.series.fractional import difference, difference_with_gaps
from tests.reference import reference_series


def integrating(d, n):
    """(1 − L)⁻ᵈ as a matrix."""
    return np.tril(toeplitz(binom(np.arange(n) + d - 1, np.arange(n))))


def long_memory(d, n=1000, phi=0.0, seed=0):
    return 50 + integrating(d, n) @ lfilter([1], [1, -phi], np.random.default_rng(seed).standard_normal(n))


def test_gph_on_the_nile_minima():
    estimate = ss.gph(reference_series("nile_minima"), 25)
    assert estimate.d == pytest.approx(0.5038294, abs=1e-7)
    assert ss.gph(reference_series("nile_minima")) == estimate


@pytest.mark.parametrize("d", [-0.25, 0.4, 0.8, 1, 1.4])
def test_gph_is_centred_on_d_with_the_spread_that_it_states(d):
    shocks = np.random.default_rng(0).standard_normal((100, 1000))
    estimates = np.array([ss.gph(50 + x, 100)[:2] for x in shocks @ integrating(d, 1000).T])
    assert estimates[:, 0].mean() == pytest.approx(d, abs=0.04)
    assert estimates[:, 0].std() == pytest.approx(estimates[:, 1].mean(), rel=0.25)


def test_gph_refuses_what_it_cannot_estimate():
    for x, bandwidth, message in [
        (np.full(100, 0.25), None, "never moves"),
        (np.resize([1.0, 2.0], 100), None, "exact pattern"),
        (long_memory(0.3, 50), 26, "25 frequencies"),
        (long_memory(0.3, 50), 1, "bandwidth"),
        (np.eye(20), None, "one series"),
    ]:
        with pytest.raises(ValueError, match=message):
            ss.gph(x, bandwidth)


@given(st.floats(-1, 1))
def test_differencing_and_undoing_it_is_exact(d):
    y = long_memory(0.8)
    assert_allclose(difference(difference(y, d), -d), y, rtol=1e-11)


@pytest.mark.parametrize("d", [-0.25, 0.4, 0.8, 1])
def test_d_is_not_clipped_and_intervals_widen_beyond_a_half(d):
    y = long_memory(d)
    fit = ss.ARFIMA().fit(y)
    assert (fit.d, fit.d_se) == ss.gph(y)[:2]
    assert abs(fit.d - d) < 2.5 * fit.d_se
    se = ss.ARFIMA(d=d).fit(y).get_forecast([1000, 10_000]).se_mean
    assert (se.iloc[1] / se.iloc[0] > 1.9) == (d > 0.5)


@pytest.mark.parametrize("d", [-0.25, 0.4, 0.8, 1.3])
def test_likelihood_and_forecasts_equal_the_dense_gaussian(d):
    from statsmodels.tsa.arima_process import arma_acovf

    n, h, y = 40, 8, long_memory(d, 40)
    fit = ss.ARFIMA(1, 1, d).fit(y, fixed={"ar.L1": 0.5, "ma.L1": -0.9, "sigma2": 1.3})
    D = integrating(d, n + h)
    cov = D @ toeplitz(arma_acovf([1, -0.5], [1, -0.9], n + h, 1.3)) @ D.T
    wide = 1e7 * (d > 0.5)  # a diffuse level
    cov += wide * np.outer(D[:, 0], D[:, 0])
    root = np.linalg.cholesky(cov[:n, :n])
    density = norm.logpdf(np.linalg.solve(root, y - fit.mean)).sum() - np.log(root.diagonal()).sum()
    assert fit.llf == pytest.approx(density + 0.5 * np.log(wide or 1), abs=1e-4)
    weights = np.linalg.solve(cov[:n, :n], cov[:n, n:]).T
    forecast = fit.get_forecast(h)
    assert_allclose(forecast.predicted_mean, fit.mean + weights @ (y - fit.mean), atol=1e-4)
    assert_allclose(forecast.se_mean**2, np.diag(cov[n:, n:] - weights @ cov[:n, n:]), rtol=1e-4)


@pytest.mark.parametrize("d", [0, 1])
def test_a_whole_d_is_an_arima(d):
    y = long_memory(0.6, 200, 0.4)
    y[[0, 50, 51, -1]] = np.nan
    ours, arima = ss.ARFIMA(1, 1, d).fit(y), ss.ARIMA((1, d, 1)).fit(y)
    assert (ours.llf, ours.aic) == pytest.approx((arima.llf, arima.aic))
    assert_allclose(ours.get_forecast(6).conf_int(), arima.get_forecast(6).conf_int(), rtol=1e-6)


@pytest.mark.parametrize("d", [0.3, 0.8])
def test_scattered_gaps_change_little(d):
    y = 50 + difference(lfilter([1], [1, -0.3], np.random.default_rng(0).standard_normal(20_000)), -d)
    holed = np.where(np.arange(len(y)) % 23 == 11, np.nan, y)
    full, gapped = ss.ARFIMA(d=d).fit(y), ss.ARFIMA(d=d).fit(holed)
    # The shock that a gap hides leaks into later differences, which overstates sigma2 a little.
    assert_allclose(gapped.params, full.params, atol=0.02)
    assert_allclose(gapped.forecast(12), full.forecast(12), atol=0.1)


@pytest.mark.parametrize("persistent", [False, True])
def test_each_of_many_gaps_takes_the_value_that_its_past_implies(persistent):
    rng = np.random.default_rng(0)
    x, gaps = rng.normal(size=5001), np.append(False, rng.random(5000) < 0.4)
    z = difference_with_gaps(np.where(gaps, np.nan, x), 0.3, persistent)
    assert_allclose(difference(z, -0.3)[~gaps], x[~gaps], atol=1e-9)
    assert_allclose(z[gaps], persistent * np.roll(z, 1)[gaps], atol=1e-9)
