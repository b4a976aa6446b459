import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sscurve as ss
from tests.panels import curve, macro

TWO_LAGS = ss.Lags(lags=(1, 2), cross=False, windows=(), changes=(), seasonal=False)


def rows_of(series, horizon, target):
    base = series * (target == "change")
    return pd.DataFrame({"a": series, "b": series.shift(), "h": horizon, "y": series.shift(-horizon) - base})


@pytest.mark.parametrize("target", ["level", "change"])
def test_it_is_a_scaled_regression_on_the_complete_rows(target):
    series = curve(70)[3.0]
    series.iloc[30] = np.nan
    rows = rows_of(series, 4, target)
    plain = make_pipeline(StandardScaler(), Ridge(5)).fit(rows.dropna()[["a", "b"]], rows.dropna()["y"])
    results = ss.Direct(Ridge(5), TWO_LAGS, target=target).fit(series)
    expected = plain.predict(rows[["a", "b"]][-1:]) + series.iloc[-1] * (target == "change")
    np.testing.assert_allclose(results.forecast([4]), expected)
    np.testing.assert_allclose(results.importances([4])["weight"], plain[-1].coef_)


def test_pooled_horizons_share_one_regression():
    series = curve(70)[3.0]
    tables = [rows_of(series, h, "level") for h in (1, 6)]
    rows, names = pd.concat(tables).dropna(), ["a", "b", "h"]
    plain = make_pipeline(StandardScaler(), Ridge(5)).fit(rows[names], rows["y"])
    results = ss.Direct(Ridge(5), TWO_LAGS, pool=[6, 1]).fit(series)
    expected = plain.predict(pd.concat([table[names][-1:] for table in tables]))
    np.testing.assert_allclose(results.forecast([1, 3, 6]).iloc[[0, 2]], expected)


def test_a_gap_at_the_origin_blanks_the_columns_that_need_it():
    y = curve(70)
    y.iloc[-2, 1] = np.nan
    assert ss.Direct(Ridge()).fit(y).forecast(1).isna().iloc[0].tolist() == [False, True, False, False]
    y.iloc[-1, 1] = np.nan
    with pytest.raises(ss.FitError, match=r"lacks lag_1\[3\]"):
        ss.Direct(Ridge()).fit(y).forecast(1)


def test_selection_is_per_target_and_finds_the_drivers():
    y = curve(90, (1.0, 2.0))
    x = macro(y.index).diff()
    y[1.0], y[2.0] = x["x2"].shift(2), -x["x5"].shift(2)
    results = ss.Direct(LinearRegression(), ss.Macro(), ss.RReliefF(keep=1)).fit(y, x)
    assert results.importances(1).query("selected")["feature"].tolist() == ["x2", "x5"]
    np.testing.assert_allclose(results.forecast(1).iloc[0], [x["x2"].iloc[-2], -x["x5"].iloc[-2]])
    var = ss.VAR(features=ss.Macro(), select=ss.RReliefF(keep=1)).fit(y, x)
    assert var.selected.idxmax().tolist() == ["x2", "x5"]
    np.testing.assert_allclose(var.forecast(1), results.forecast(1))


def test_a_macro_var_is_the_var_of_yields_and_delayed_series():
    y = curve(90)
    x = macro(y.index, 2)
    joint = ss.VAR(2).fit(y.join(x.shift())).get_forecast(5)
    found = ss.VAR(2, ss.Macro()).fit(y, x).get_forecast(5)
    np.testing.assert_allclose(found.mean, joint.mean[:, :4])
    np.testing.assert_allclose(found.variance, joint.variance[:, :4])


def test_random_learners_are_seeded_and_the_users_object_is_untouched():
    forest, y = RandomForestRegressor(3), curve(50)
    first, second = (ss.Direct(make_pipeline(forest)).fit(y) for _ in range(2))
    pd.testing.assert_frame_equal(first.forecast(1), pickle.loads(pickle.dumps(second)).forecast(1))
    assert forest.random_state is None and not hasattr(forest, "estimators_")


@pytest.mark.parametrize("scale", [1e-7, 1e7])
def test_forecasts_scale_with_the_data(scale):
    y, model = curve(60), ss.Direct(Ridge(5))
    np.testing.assert_allclose(model.fit(y * scale).forecast(2) / scale, model.fit(y).forecast(2))


@pytest.mark.parametrize("estimator", [Ridge(), Lasso(), LinearRegression()])
def test_a_constant_is_forecast_as_itself(estimator):
    np.testing.assert_allclose(ss.Direct(estimator).fit(np.full(100, 0.25)).forecast(3), 0.25)


def test_bad_settings_are_named():
    for settings in ({"estimator": Ridge}, {"features": "lags"}, {"select": 5}, {"target": "diff"}):
        with pytest.raises((TypeError, ValueError), match=next(iter(settings))):
            ss.Direct(**{"estimator": Ridge()} | settings)
    with pytest.raises(ValueError, match="alpha"):
        ss.Direct(Ridge(-1)).fit(curve(50)).forecast(1)
    with pytest.raises(ValueError, match="features=Macro"):
        ss.VAR(select=ss.RReliefF())


def test_from_a_holiday_the_forecast_is_that_of_the_last_open_day():
    y = ss.datasets.us_zero_coupon().iloc[-80:, -2:].set_axis(pd.bdate_range("2020-01-01", periods=80))
    y.iloc[-2:] = np.nan
    model = ss.Direct(Ridge())
    pd.testing.assert_frame_equal(model.fit(y).forecast([1, 5]), model.fit(y[:-2]).forecast([3, 7]))
