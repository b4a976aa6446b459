import numpy as np
import pytest
from numpy.testing import assert_allclose

import sscurve as ss
from tests.reference import reference_series

KINDS = {"local level": ss.LocalLevel(), "local linear trend": ss.LocalLinearTrend()}


def test_nile_matches_durbin_and_koopman():
    fit = ss.LocalLevel().fit(reference_series("nile"))
    assert fit.llf == pytest.approx(-633.4646, abs=1e-4)
    assert_allclose(fit.params[["sigma2.irregular", "sigma2.level"]], [15099, 1469.1], rtol=2e-4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_driver_deaths_equal_statsmodels(kind):
    from statsmodels.tsa.statespace.structural import UnobservedComponents

    y = np.log(reference_series("uk_driver_deaths").to_numpy(float))
    oracle = UnobservedComponents(y, kind, use_exact_diffuse=True)
    oracle.ssm.tolerance = 0
    fit, theirs = KINDS[kind].fit(y), oracle.fit(disp=False, method="nm", maxiter=3000, xtol=1e-8, ftol=1e-12)
    assert fit.llf == pytest.approx(theirs.llf, abs=1e-6)
    assert_allclose(fit.params, theirs.params, rtol=1e-3, atol=1e-10)
    assert fit.on_boundary.tolist() == [False, False, True][: len(fit.params)]

    same = oracle.smooth(fit.params.to_numpy())
    assert_allclose(fit.states.smoothed, same.smoothed_state.T, atol=1e-9)
    assert_allclose(fit.get_forecast(12).conf_int(), same.get_forecast(12).conf_int(), rtol=1e-9)


def test_a_line_plus_noise_has_its_trend_variance_on_the_boundary():
    y = 0.5 * np.arange(40) + np.random.default_rng(1).standard_normal(40)
    fit = ss.LocalLinearTrend().fit(y)
    assert fit.converged
    assert fit.params["sigma2.trend"] == 0
    assert fit.bse.isna().equals(fit.on_boundary)
    assert np.isfinite(fit.bse["sigma2.irregular"])
    assert np.isfinite(fit.get_forecast(12).conf_int()).all(axis=None)
    assert "On a boundary" in str(fit.summary())


@pytest.mark.parametrize("kind", KINDS)
def test_the_default_fit_is_as_high_as_any_scattered_start(kind):
    rng, model = np.random.default_rng(0), KINDS[kind]
    y = rng.standard_normal(80) + 0.05 * rng.standard_normal(80).cumsum().cumsum()
    best = model.fit(y)
    for start in [np.full(len(best.params), 1e-12), *10 ** rng.uniform(-8, 3, (10, len(best.params)))]:
        assert model.fit(y, starts=1, start_params=start).llf <= best.llf + 1e-6


def test_an_exact_line_is_refused():
    with pytest.raises(ss.FitError, match="exact rule"):
        ss.LocalLinearTrend().fit(3 + 0.1 * np.arange(50))
