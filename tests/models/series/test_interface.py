"""What every likelihood model of one series must do, alone and on each column of a frame."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sscurve as ss
from tests.derivatives import assert_score_is_exact

MODELS = [
    ss.LocalLevel(),
    ss.LocalLinearTrend(),
    ss.ARIMA((1, 1, 1)),
    ss.ARIMA(),
    ss.ARFIMA(),
    ss.MarkovSwitching(),
]
pytestmark = pytest.mark.parametrize("model", MODELS, ids=repr)


@pytest.fixture(scope="module")
def frame():
    yields = ss.datasets.us_zero_coupon().iloc[:160, [4, -1]].copy()
    yields.iloc[70:72, 0] = np.nan
    return yields


@pytest.fixture(scope="module")
def y(frame):
    return frame.iloc[:, 0]


@pytest.mark.parametrize(("scale", "shift"), [(1e-7, 0), (1e7, 0), (1, -40)])
def test_forecasts_follow_the_units_and_the_origin(model, y, scale, shift):
    moved = model.fit(scale * y + shift).get_forecast(12).conf_int()
    assert_allclose((moved - shift) / scale, model.fit(y).get_forecast(12).conf_int(), atol=1e-4)


def test_a_constant_or_tiny_sample_is_a_clear_error(model, frame):
    for constant in (0.25, 0.0, 0.1):
        with pytest.raises(ss.FitError, match="never moves"):
            model.fit(np.full(100, constant))
    with pytest.raises(ss.FitError, match=r"few|at least"):
        model.fit([1.0, 3.0, 2.0])
    for column in (0.25, np.nan):
        with pytest.raises(ss.FitError, match="column odd"):
            model.fit(frame.assign(odd=column))


def test_blank_rows_at_either_end_change_no_estimate(model, y):
    fit, padded = model.fit(y.to_numpy()), model.fit(np.pad(y, (5, 3), constant_values=np.nan))
    assert padded.llf == pytest.approx(fit.llf, abs=1e-6)
    assert_allclose(padded.get_forecast([1, 4]).conf_int(), fit.get_forecast([4, 7]).conf_int(), atol=1e-4)


def test_irregular_dates_count_as_gaps_on_their_grid(model, y):
    days = np.cumsum(np.resize([1, 1, 3, 9, 1, 4, 17], len(y)))
    fit = model.fit(y.set_axis(pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")))
    on_grid = np.full(days[-1] + 1, np.nan)
    on_grid[days] = y
    same = fit.model.fit(on_grid, fixed=fit.params)
    assert len(fit.resid) == len(fit.states.smoothed) == len(y)
    assert same.llf == pytest.approx(fit.llf)
    assert_allclose(fit.get_forecast([2]).conf_int(), same.get_forecast([6]).conf_int())


def test_an_iteration_limit_of_one_does_not_converge(model, y):
    start = 0.5 * model.likelihood(y).start_params
    assert not model.fit(y, starts=1, start_params=start, maxiter=1).converged


def test_append_holds_the_fit_and_its_predictions_are_the_earlier_forecasts(model, frame):
    fit = model.fit(frame.iloc[:150])
    longer = fit.append(frame.iloc[150:])
    assert longer.params.equals(fit.params)
    assert_allclose(longer.fittedvalues.iloc[:150], fit.fittedvalues, atol=1e-10)
    assert_allclose(longer.fittedvalues.iloc[150], fit.forecast(1).iloc[0])
    errors = longer.resid.iloc[150] / fit.get_forecast(1).se_mean.iloc[0]
    assert_allclose(longer.standardized_forecasts_error.iloc[150], errors)
    assert longer.llf_obs.sum() == pytest.approx(longer.llf)
    assert fit.append(frame.iloc[150:], refit=True).converged


def test_simulations_have_the_forecasts_moments(model, y):
    fit = model.fit(y)
    paths, forecast = fit.simulate([1, 12], repetitions=20_000), fit.get_forecast([1, 12])
    assert_allclose((paths.mean(axis=1) - forecast.predicted_mean) / forecast.se_mean, 0, atol=0.03)
    assert_allclose(paths.std(axis=1), forecast.se_mean, rtol=0.03)
    again = fit.simulate(20, anchor="start")
    assert again.index.equals(y.index[:20])
    assert abs(again.iloc[0] - y.iloc[0]) < 1


def test_a_frame_is_its_columns_side_by_side(model, frame):
    fit, alone = model.fit(frame), {column: model.fit(frame[column]) for column in frame}
    assert fit.converged
    assert (fit.llf, fit.aic) == pytest.approx(np.sum([(one.llf, one.aic) for one in alone.values()], axis=0))
    for column, one in alone.items():
        assert fit.params[column].equals(one.params)
        assert fit.bse[column].equals(one.bse)
        assert fit[column].llf == one.llf
        assert fit.states.smoothed[column].equals(one.states.smoothed)
        assert_allclose(
            fit.get_forecast(3).conf_int()["upper"][column], one.get_forecast(3).conf_int()["upper"]
        )
        assert f"Column {column}" in str(fit.summary())
    assert fit.simulate(4, repetitions=3).shape == (4, 6)
    assert model.likelihood(frame).loglike(fit.params) == pytest.approx(fit.llf)
    assert_score_is_exact(fit.likelihood, fit.likelihood.start_params)


def test_a_frame_takes_values_by_column_or_for_all(model, frame):
    fit = model.fit(frame)
    assert model.fit(frame, fixed=fit.params).llf == pytest.approx(fit.llf)
    assert model.fit(frame, starts=1, start_params=fit.estimates).llf == pytest.approx(fit.llf)
    name = fit.params.filter(like="sigma2").index[0][1]
    held = model.fit(frame, fixed={name: 0.05, (frame.columns[1], name): 0.07})
    assert held.params.xs(name, level=1).tolist() == [0.05, 0.07]
    with pytest.raises(ValueError, match="is not \\(column, name\\)"):
        model.fit(frame, fixed={("absent", name): 1.0})


def test_a_fit_survives_pickling_with_read_only_arrays(model, frame):
    fit, buffers = model.fit(frame), []
    expected = fit.get_forecast(6).conf_int()
    stream = pickle.dumps(fit, protocol=5, buffer_callback=buffers.append)
    loaded = pickle.loads(stream, buffers=[bytes(buffer.raw()) for buffer in buffers])
    assert loaded.get_forecast(6).conf_int().equals(expected)
    assert loaded.simulate(6).equals(fit.simulate(6))
    assert loaded.bse.equals(fit.bse)


def test_serves_as_the_dynamics_of_dns(model):
    fit = ss.DNS(0.6, model).fit(ss.datasets.us_zero_coupon().iloc[:160])
    forecast = fit.get_forecast(12)
    assert fit.converged
    assert (forecast.conf_int()["upper"] > forecast.predicted_mean).all(axis=None)
