import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sscurve as ss


@pytest.fixture
def y():
    return ss.datasets.us_zero_coupon().iloc[-80:, -4:].copy()


def change(model, y, horizon):
    return model.fit(y).forecast([horizon]).iloc[0] - y.iloc[-1]


def test_without_a_premium_the_forecast_is_the_rate_that_bond_prices_lock_in(y):
    def log_price(years):
        return -years * np.interp(years, y.columns, y.iloc[-1])

    tau = y.columns.to_numpy()
    assert_allclose(
        ss.ForwardDrift(0).fit(y).forecast([24]).iloc[0], (log_price(2) - log_price(2 + tau)) / tau
    )


def test_each_rule_follows_its_formula(y):
    def usual(frame, months=36):
        return frame.ewm(halflife=months).mean().iloc[-1]

    forward = change(ss.ForwardDrift(0), y, 24)
    assert_allclose(
        change(ss.ForwardDrift(0.4), y, 24), forward - 0.4 * 2 * np.sqrt(12 * usual(y.diff() ** 2))
    )
    assert_allclose(change(ss.MeanReversion(), y, 36), (usual(y) - y.iloc[-1]) / 2)
    assert_allclose(change(ss.Momentum(), y, 12), 12 * usual(y.diff(), 3) * np.exp(-1 - y.columns / 3))
    assert_allclose(change(ss.LastChange(), y, 7), y.diff().iloc[-1])


def test_a_slope_that_never_changes_is_all_premium(y):
    parallel = y.iloc[:, [0]].to_numpy() + 0 * y + [0, 1, 1.5, 2]
    assert_allclose(change(ss.ForwardDrift(sharpe=None), parallel, 12), 0, atol=1e-12)
    assert (change(ss.ForwardDrift(0), parallel, 12) > 0.05).all()


def test_a_running_mean_forgets_by_elapsed_time():
    dates = pd.Timestamp("2020") + pd.to_timedelta([0, 1, 2, 5, 35, 400, 403], "D")
    y = pd.Series([1.0, 3, 2, 5, 4, 8, 7], dates)
    usual = y.ewm(halflife=pd.Timedelta(days=365.25), times=dates).mean().iloc[-1]
    assert ss.MeanReversion(1).fit(y).forecast([90_000]).item() == pytest.approx(usual)


def test_bad_input_is_named(y):
    with pytest.raises(ValueError, match="half_life"):
        ss.Momentum(half_life=0)
    with pytest.raises(ValueError, match="sharpe"):
        ss.ForwardDrift(np.nan)
    with pytest.raises(ValueError, match="dates"):
        ss.MeanReversion().fit(y.to_numpy())
