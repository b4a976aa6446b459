import numpy as np
import pandas as pd
import pytest

import sscurve as ss
from sscurve.core.panel import as_panel
from tests.panels import curve


def table(features, y, exog=None, column=0, horizon=1):
    found = features.table(as_panel(y), None if exog is None else as_panel(exog), column, horizon)
    return pd.DataFrame(found.values, y.index, found.names)


def counting(start, periods, freq, name="x"):
    return pd.DataFrame({name: np.arange(1.0, periods + 1)}, pd.date_range(start, periods=periods, freq=freq))


def test_lags_equal_their_pandas_forms():
    y = curve(40)
    y.iloc[20, 1] = np.nan
    own, angle = y[3.0], 2 * np.pi * (y.index.month % 12 + 1) / 12
    expected = {f"lag_{k}": own.shift(k - 1) for k in (1, 2, 3, 6, 12)}
    expected |= {f"lag_1[{m}]": y[m] for m in (1, 7, 12)}
    for w in (3, 12):
        expected |= {f"mean_{w}": own.rolling(w).mean(), f"std_{w}": own.rolling(w).std()}
    expected |= {"change_1": own.diff(), "change_12": own.diff(12)}
    expected |= {"sin_month": np.sin(angle), "cos_month": np.cos(angle)}
    pd.testing.assert_frame_equal(table(ss.Lags(), y, column=1), pd.DataFrame(expected), atol=1e-10)


def test_a_new_maturity_is_no_feature_of_the_others_until_it_has_a_history():
    y = curve(60)
    y.iloc[:25, 3] = np.nan
    assert "lag_1[12]" not in table(ss.Lags(), y[:40]) and "lag_1[12]" in table(ss.Lags(), y)
    assert "lag_1[1]" in table(ss.Lags(), y[:40], column=3)


def test_daily_lags_step_over_holidays():
    y = counting("2020-01-01", 30, "B")
    y.iloc[20] = np.nan
    found = table(ss.Lags(), y)
    np.testing.assert_array_equal(found["lag_2"][19:23], [19, np.nan, 20, 22])
    assert found.iloc[-1].notna().all()


@pytest.mark.parametrize("yields_on", ["ME", "MS", "BME"])
@pytest.mark.parametrize("macro_on", ["ME", "MS"])
def test_a_month_is_a_month_whichever_day_stamps_it(yields_on, macro_on):
    y, x = counting("2000-01", 24, yields_on), counting("2000-01", 36, macro_on)
    for delay in (1, 3):
        np.testing.assert_array_equal(table(ss.Macro(delay), y, x)["x"], y["x"].shift(delay))
    ahead = table(ss.Macro(perfect_foresight=True), y, x, horizon=3)
    np.testing.assert_array_equal(ahead["x"], y["x"] + 3)


def test_with_no_delay_a_figure_is_still_not_used_before_its_date():
    y, x = counting("2000-01", 12, "BME"), counting("2000-01", 12, "ME")
    np.testing.assert_array_equal(table(ss.Macro(0), y, x)["x"], y["x"] - (y.index < x.index))


@pytest.mark.parametrize("stamp", ["QS", "QE"])
def test_a_quarterly_series_is_a_quarter_late_in_a_file_of_months(stamp):
    y = counting("2000-01", 24, "ME")
    x = pd.concat(
        [counting("2000-01", 8, stamp, "gdp"), counting("2000-01", 24, stamp.replace("Q", "M"))],
        axis=1,
        sort=True,
    )
    found = table(ss.Macro(), y, x)
    np.testing.assert_array_equal(found["gdp"][:10], [np.nan] * 5 + [1, 1, 1, 2, 2])
    np.testing.assert_array_equal(found["x"], y["x"].shift())
    assert table(ss.Macro({"gdp": 0}), y, x)["gdp"].first_valid_index() == pd.Timestamp("2000-03-31")


def test_daily_yields_wait_a_month_for_a_monthly_figure():
    found = table(ss.Macro(), counting("2000-01", 70, "B"), counting("2000-01", 6, "MS"))["x"]
    assert found.first_valid_index() == pd.Timestamp("2000-02-29")
    assert (found["2000-03-30"], found["2000-03-31"]) == (1, 2)


def test_a_daily_series_holds_over_a_holiday_but_not_past_its_end():
    x = counting("2000-01", 70, "B").drop(pd.Timestamp("2000-02-28"))
    found = table(ss.Macro(), counting("2000-01", 5, "ME"), x)["x"]
    np.testing.assert_array_equal(
        found, [*x["x"][["2000-01-28", "2000-02-25", "2000-03-30"]], np.nan, np.nan]
    )


def test_a_missing_figure_is_not_filled():
    y, x = counting("2000-01", 9, "ME"), counting("2000-01", 6, "ME")
    found = table(ss.Macro(), y, x.drop(x.index[2]))["x"]
    np.testing.assert_array_equal(found, [np.nan, 1, 2, np.nan, 4, 5, 6, np.nan, np.nan])


def test_forecast_values_come_from_published_figures_alone():
    y, x = counting("2000-01", 12, "ME"), counting("2000-01", 24, "MS")
    found = table(ss.Macro(2, forecast=ss.RandomWalk()), y, x, horizon=3)["x"]
    np.testing.assert_array_equal(found, [4, 5, 6, 7, 8, 9, 10, *[np.nan] * 4, 10])
    x = np.sin(x / 3)
    expected = ss.AR1().fit(x.iloc[:10]).forecast([5]).iloc[0, 0]
    assert table(ss.Macro(2, forecast=ss.AR1()), y, x, horizon=3)["x"].iloc[-1] == expected


def test_bad_input_is_named():
    y = counting("2000-01", 12, "ME")
    with pytest.raises(ValueError, match="no exog"):
        table(ss.Macro(), y)
    with pytest.raises(ValueError, match="no column 'cpi'"):
        table(ss.Macro({"cpi": 2}), y, y)
    with pytest.raises(ValueError, match="dates"):
        table(ss.Macro(), y, y.reset_index(drop=True))
    with pytest.raises(ValueError, match="no macro figure"):
        table(ss.Macro(), y, counting("1990-01", 12, "ME"))
    with pytest.raises(ValueError, match="zero or more"):
        ss.Macro(-1)
    with pytest.raises(ValueError, match="lags"):
        ss.Lags(lags=(0, 1))
