import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

import sscurve as ss
from sscurve.core.panel import as_panel
from sscurve.core.replay import attempt, replay
from sscurve.core.sharing import key_of, sharing
from tests.panels import Drift, Logged, curve, macro

H = np.array([1, 6])


def test_a_replay_is_the_plain_loop_and_knows_no_outcome_beyond_the_panel():
    y = curve(60)
    past = replay(ss.AR1(), as_panel(y), [40, 50, 57], H, alpha=0.2)
    for row, n in enumerate(past.origins):
        forecast = ss.AR1().fit(y.iloc[:n]).get_forecast(H)
        np.testing.assert_array_equal(past.mean[row], forecast.predicted_mean)
        np.testing.assert_array_equal(past.upper[row], forecast.conf_int(0.2)["upper"])
    np.testing.assert_array_equal(past.errors[1, 1], y.iloc[55] - past.mean[1, 1])
    assert np.isnan(past.errors[2, 1]).all() and np.isfinite(past.errors[2, 0]).all()


def test_no_origins_give_an_empty_replay():
    assert replay(ss.AR1(), as_panel(curve(20)), range(36, 20), H).errors.shape == (0, 2, 4)


def test_longer_and_shorter_panels_and_other_horizons_reuse_the_fits(tmp_path):
    model, panel = Logged(tmp_path / "log"), as_panel(curve(60))
    with sharing():
        for rows, horizons in ((40, H), (60, H), (50, H), (60, np.array([3]))):
            replay(model, panel.window(0, rows), range(30, rows, 5), horizons)
    assert model.sizes() == [30, 35, 40, 45, 50, 55]


@pytest.mark.parametrize("changed", ["yields", "macro"])
def test_a_revised_history_is_not_served_from_the_old_one(changed):
    y = curve(60)
    x, model = macro(y.index, 2), ss.Direct(Ridge(), ss.Macro())
    y2, x2 = y.copy(), x.copy()
    (y2 if changed == "yields" else x2).iloc[35] += 3
    with sharing():
        first = replay(model, as_panel(y), [30, 50], H, x)
        second = replay(model, as_panel(y2), [30, 50], H, x2)
    np.testing.assert_array_equal(second.mean, replay(model, as_panel(y2), [30, 50], H, x2).mean)
    assert (first.mean[1] != second.mean[1]).all()


def test_keys_tell_settings_apart():
    assert key_of(ss.Direct(Ridge(5))) == key_of(ss.Direct(Ridge(5))) != key_of(ss.Direct(Ridge(6)))
    assert key_of(RandomForestRegressor(max_features=1)) != key_of(RandomForestRegressor(max_features=1.0))
    assert key_of(Drift()) != key_of(Drift())


def test_a_far_horizon_fails_alone():
    made = attempt(ss.Direct(Ridge()), as_panel(curve(40)), np.array([1, 30]))
    assert np.isfinite(made.mean[0]).all() and np.isnan(made.mean[1]).all()
    assert list(made.reasons) == [30] and "training rows" in made.reasons[30]
