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


@pytest.mark.parametrize("real", [np.float64, np.float32, np.longdouble])
def test_numpy_scalars_make_the_same_models(real):
    def models(real, whole, switch):
        members = [ss.DNS(real(0.5)), ss.DNS((real(1), real(0.25)), ss.VAR(whole(2)), check_units=switch(0))]
        return [
            *members,
            ss.BVAR(real(2), whole(2)),
            ss.Momentum(real(0.5)),
            ss.ForwardDrift(real(0.5)),
            ss.Conformal(ss.AR1(), whole(30), whole(2), real(0.25)),
            ss.Combination(members, ss.BatesGranger(whole(24))),
            ss.Combination(members, ss.MinVariance(real(6), negative=switch(1))),
            ss.AFNS(real(0.5), switch(1)),
            ss.ShadowAFNS(real(0.25)),
            ss.ARFIMA(whole(1), d=real(0.25)),
            ss.MarkovSwitching(whole(2)),
        ]

    assert repr(models(real, np.uint8, np.bool_)) == repr(models(float, int, bool))


def test_a_tournament_over_a_grid_of_decays():
    def scores(decays):
        return ss.tournament({f"{d:g}": ss.DNS(d) for d in decays}, Y, initial=60, n_jobs=1).scores

    pd.testing.assert_frame_equal(scores(np.linspace(0.25, 0.75, 3)), scores([0.25, 0.5, 0.75]))
