"""The Theta method in the form of Hyndman and Billah (2003): exponential smoothing plus half the trend."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sscurve.core.arrays import ROUNDING, Floats, Ints
from sscurve.core.gaps import last_observed
from sscurve.core.model import FitError, Model, Results
from sscurve.core.panel import Data, Labelled, Panel, as_panel

_MIN_OBSERVATIONS = 4


@dataclass(frozen=True)
class Theta(Model):
    """Each column's smoothed level, drifting at half the slope of its least-squares line."""

    def fit(self, y: Data, exog: Data = None) -> "ThetaResults":
        panel = as_panel(y)
        estimates = np.column_stack([_estimate(column) for column in panel.values.T])
        if np.isnan(estimates).all():
            raise FitError(f"the Theta method needs at least {_MIN_OBSERVATIONS} observations")
        return ThetaResults(panel, estimates)


def _estimate(column: Floats) -> Floats:
    """α, the trend, the one-step variance and the final level."""
    # statsmodels' ThetaModel is these same two steps, but its trend cannot skip a gap and its smoother can.
    from statsmodels.tsa.statespace.exponential_smoothing import ExponentialSmoothing

    rows = np.flatnonzero(~np.isnan(column))
    if len(rows) < _MIN_OBSERVATIONS:
        return np.full(4, np.nan)
    first, scale = column[rows[0]], column[rows].std()
    if scale <= ROUNDING * abs(first):
        return np.array([1.0, 0.0, 0.0, first])
    standard = (column[rows[0] : rows[-1] + 1] - first) / scale
    smoother = ExponentialSmoothing(standard, initial_level=0.0, initialization_method="known")
    with warnings.catch_warnings(action="ignore"):  # its line search complains when α ends on its bound
        fit = smoother.fit(disp=False, cov_type="none")
    trend = np.polyfit(rows - rows[0], column[rows], 1)[0]
    return np.array([fit.params[0], trend, fit.scale * scale**2, first + scale * fit.forecast(1)[0]])


class ThetaResults(Results):
    """A column with too few observations has blank parameters and forecasts."""

    def __init__(self, panel: Panel, estimates: Floats) -> None:
        self.panel = panel
        self._estimates = estimates
        _, self._age = last_observed(panel.values)

    @property
    def params(self) -> Labelled:
        """`alpha`, `trend` and `sigma2` of each column."""
        return self.panel.label(self._estimates[:3], pd.Index(["alpha", "trend", "sigma2"]))

    def forecast_mean(self, horizons: Ints) -> Floats:
        alpha, trend, _, level = self._estimates
        count = (~np.isnan(self.panel.values)).sum(axis=0)
        smoothing_lag = (1 - (1 - alpha) ** count) / alpha
        return level + trend / 2 * (horizons[:, None] + self._age - 1 + smoothing_lag)

    def forecast_variance(self, horizons: Ints) -> Floats:
        alpha, _, sigma2, _ = self._estimates
        return sigma2 * (1 + (horizons[:, None] + self._age - 1) * alpha**2)
