import pandas as pd
import pytest

import sscurve as ss
from tests.panels import curve

Y = curve(20)
LAYERED = Y.set_axis(pd.MultiIndex.from_product([["a", "b"], [1, 2]]), axis=1)


@pytest.mark.parametrize("y", [Y, Y.iloc[:, ::-1].rename_axis(columns="years"), LAYERED, Y[3.0]])
def test_tables_of_a_forecast_hold_its_parts_side_by_side(y):
    forecast = ss.RandomWalk().fit(y).get_forecast([1, 4])
    mean, se = forecast.predicted_mean, forecast.se_mean
    ends = {"lower": mean - 1.959964 * se, "upper": mean + 1.959964 * se}
    parts = {"mean": mean, "mean_se": se} | {f"mean_ci_{end}": table for end, table in ends.items()}
    pd.testing.assert_frame_equal(forecast.conf_int(), pd.concat(ends, axis=1))
    pd.testing.assert_frame_equal(forecast.summary_frame(), pd.concat(parts, axis=1))
