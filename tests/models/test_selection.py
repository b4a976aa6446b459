from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import sscurve as ss


@dataclass
class Constant:
    value: float

    def fit(self, y):
        self.width = y.shape[1]
        return self

    def forecast(self, steps):
        return np.full((steps, self.width), self.value)


def monthly(**columns):
    return pd.DataFrame(columns).set_axis(pd.date_range("2000-01-31", periods=120, freq="ME"))


def test_each_cell_takes_its_own_winner():
    y = monthly(smooth=np.arange(120) / 100, seesaw=np.tile([-1.0, 1.0], 60))
    fit = ss.BestOf({"walk": ss.RandomWalk(), "zero": Constant(0)}).fit(y)
    assert fit.chosen(2).to_numpy().tolist() == [["walk", "zero"], ["walk", "walk"]]
    assert_allclose(fit.forecast(2), [[1.19, 0], [1.19, 1]])


def test_the_first_model_stands_until_an_error_is_known_at_that_horizon():
    fit = ss.BestOf({"wrong": Constant(9), "right": Constant(1)}).fit(monthly(a=np.ones(120))[:48])
    assert fit.chosen([12, 13])["a"].tolist() == ["right", "wrong"]


def test_a_model_with_no_past_forecast_cannot_win_or_spoil_the_comparison():
    models = {"blank": Constant(np.nan), "wrong": Constant(9), "right": Constant(1)}
    assert ss.BestOf(models).fit(monthly(a=np.ones(120))).forecast(1)["a"].item() == 1


def test_bates_granger_weights_are_inverse_to_the_errors_in_the_window():
    y, members = monthly(a=np.r_[np.zeros(96), np.full(24, 2.0)]), [Constant(0), Constant(3)]

    def weights(y, **settings):
        return ss.Combination(members, ss.BatesGranger(**settings)).fit(y).weights(1)["a"]

    assert_allclose(weights(y, window=24, step=1), [1 / 5, 4 / 5])
    assert_allclose(weights(y, window=25, step=1), np.array([24 + 9, 96]) / 129)
    assert_allclose(weights(y[:30]), [0.5, 0.5])
    assert_allclose(weights(y[:90]), [1, 0])


def test_tuning_equals_an_expanding_window_search_by_hand():
    y, alphas = ss.datasets.us_zero_coupon().iloc[-110:, [2, -1]], [0.1, 30, 3000]
    candidates = [ss.Direct(Ridge(alpha), target="change") for alpha in alphas]
    fit = ss.Tuned(candidates[0], {"estimator__alpha": alphas}, initial=60, step=12).fit(y)
    for h in (1, 6):
        origins = range(60, len(y) - h + 1, 12)
        errors = [
            [m.fit(y[:n]).forecast([h]).iloc[0] - y.iloc[n - 1 + h] for n in origins] for m in candidates
        ]
        best = np.square(errors).mean(axis=1).argmin(axis=0)
        assert fit.chosen([h]).iloc[0].tolist() == [f"estimator__alpha={alphas[i]}" for i in best]
        assert_allclose(
            fit.forecast([h]).iloc[0],
            [candidates[i].fit(y).forecast([h]).iloc[0, c] for c, i in enumerate(best)],
        )


def test_a_grid_reaches_nested_settings_and_names_a_wrong_one():
    model = ss.Tuned(ss.DNS(0.5, ss.BVAR()), {"decay": np.array([0.3, 0.9]), "dynamics__alpha": [1, 50]})
    fit = model.fit(ss.datasets.us_zero_coupon()[-60:])
    assert fit.names[1] == "decay=0.3, dynamics__alpha=50"
    assert fit.model.models[1] == ss.DNS(0.3, ss.BVAR(50))
    with pytest.raises(ValueError, match="no setting 'decy'"):
        ss.Tuned(ss.DNS(), {"decy": [1]})
    with pytest.raises(TypeError, match="list"):
        ss.Tuned(ss.DNS(), {"decay": 1})
