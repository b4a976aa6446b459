"""First-order autoregressions with capped persistence: y(t) − μ = φ (y(t−1) − μ) + ε(t)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sscurve.core.arrays import ROUNDING, Floats, Ints
from sscurve.core.gaps import column_means, last_observed
from sscurve.core.model import FitError, Model, Results
from sscurve.core.panel import Data, Labelled, Panel, as_panel

MAX_PERSISTENCE = 0.99
MIN_PAIRS = 3


@dataclass(frozen=True)
class AR1(Model):
    """Least squares on each column's consecutive pairs. Where the cap binds, μ is the sample mean."""

    def fit(self, y: Data, exog: Data = None) -> "AR1Results":
        panel = as_panel(y)
        before, after = consecutive_pairs(panel.values)
        return AR1Results(panel, *least_squares_line(before, after))


def consecutive_pairs(values: Floats) -> tuple[Floats, Floats]:
    """y(t−1) and y(t), both blank where either is, and throughout a column that has too few such pairs."""
    before, after = values[:-1], values[1:]
    usable = ~np.isnan(before + after)
    usable &= usable.sum(axis=0) >= MIN_PAIRS
    if not usable.any():
        raise FitError(f"an AR(1) needs at least {MIN_PAIRS} pairs of consecutive observations")
    return np.where(usable, before, np.nan), np.where(usable, after, np.nan)


def least_squares_line(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Intercept and slope, column by column. A constant `x` has slope zero."""
    x_mean, y_mean = column_means(x), column_means(y)
    centred = x - x_mean
    spread = column_means(centred**2)
    slope = column_means(centred * (y - y_mean)) / np.where(spread > (ROUNDING * x_mean) ** 2, spread, np.inf)
    return y_mean - slope * x_mean, slope


class AR1Results(Results):
    """A column with too few pairs has blank parameters and forecasts."""

    def __init__(self, panel: Panel, intercept: Floats, slope: Floats) -> None:
        self.panel = panel
        self._phi = slope.clip(-MAX_PERSISTENCE, MAX_PERSISTENCE)
        capped = np.abs(slope) > MAX_PERSISTENCE
        self._mean = np.where(capped, column_means(panel.values), intercept / (1 - self._phi))
        self._latest, self._age = last_observed(panel.values)

    @property
    def params(self) -> Labelled:
        """`mean`, `phi` and `sigma2` of each column."""
        table = np.array([self._mean, self._phi, self._sigma2])
        return self.panel.label(table, pd.Index(["mean", "phi", "sigma2"]))

    def forecast_mean(self, horizons: Ints) -> Floats:
        return self._mean + self._decayed(horizons) * (self._latest - self._mean)

    def forecast_variance(self, horizons: Ints) -> Floats:
        return self._sigma2 * (1 - self._decayed(horizons) ** 2) / (1 - self._phi**2)

    def _decayed(self, horizons: Ints) -> Floats:
        return self._phi ** (horizons[:, None] + self._age)

    @cached_property
    def _sigma2(self) -> Floats:
        centred = self.panel.values - self._mean
        errors = centred[1:] - self._phi * centred[:-1]
        pairs = np.maximum((~np.isnan(errors)).sum(axis=0), MIN_PAIRS)
        return column_means(errors**2) * pairs / (pairs - 2)
