from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge

import sscurve as ss

Y = ss.datasets.us_zero_coupon().iloc[-80:, -3:]
EXOG = pd.DataFrame(np.random.default_rng(0).standard_normal((80, 3)), Y.index, list("abc"))


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (ss.Macro, "perfect_foresight", "no"),
        (ss.Macro, "delay", True),
        (ss.Lags, "cross", "no"),
        (ss.DNS, "decay", True),
        (ss.DNS, "check_units", None),
        (ss.BVAR, "alpha", "5"),
        (ss.MinVariance, "negative", "no"),
        (ss.ForwardDrift, "sharpe", "0.4"),
        (ss.Momentum, "peak", None),
        (ss.QuantileDirect, "features", "lags"),
        (ss.QuantileDirect, "quantiles", 0.5),
        (partial(ss.Conformal, ss.AR1()), "adapt", None),
        (partial(ss.tournament, {"AR": ss.AR1()}, Y), "split", "0.8"),
        (partial(ss.tournament, {"AR": ss.AR1()}, Y), "alpha", "0.1"),
    ],
)
def test_a_setting_of_the_wrong_type_is_named(make, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        make(**{name: value})


def test_later_edits_to_an_estimator_selector_or_delay_reach_no_fit():
    def fit(ridge, select, delay):
        members = [ss.Direct(ridge, ss.Macro(delay), select), ss.VAR(features=ss.Macro(), select=select)]
        return ss.Combination(members, ss.MinVariance(initial=60)).fit(Y, EXOG)

    expected = fit(Ridge(), ss.RReliefF(keep=2), {"a": 1}).forecast(1)
    ridge, select, delay = Ridge(), ss.RReliefF(keep=2), {"a": 1}
    results = fit(ridge, select, delay)
    ridge.alpha, select.keep, delay["a"] = 1e6, 1, 5
    assert_array_equal(results.forecast(1), expected)
