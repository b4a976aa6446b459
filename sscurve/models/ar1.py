"""First-order autoregressions with capped persistence: y(t) − μ = φ (y(t−1) − μ) + ε(t)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sscurve.core.arrays import ROUNDING, Floats, Ints
from sscurve.core.gaps import last_observed, means_at, shifted
from sscurve.core.model import ClosedForm, FitError, Results
from sscurve.core.panel import Labelled, Panel

MAX_PERSISTENCE = 0.99
MIN_PAIRS = 3


@dataclass(frozen=True)
class AR1(ClosedForm["AR1Results"]):
    """Least squares on each column's consecutive pairs. Where the cap binds, μ is the sample mean."""

    def fit_at(self, panel: Panel, origins: Ints) -> "AR1Results":
        pairs = Pairs(panel.values, origins)
        return AR1Results(panel, pairs, *pairs.line())


class Pairs:
    """Each column's x = y(t−1) and y = y(t), with their moments at each origin: blank where pairs are too few.

    Both are measured from `base`, the first x, so that the level of the data costs no digits.
    """

    def __init__(self, values: Floats, origins: Ints) -> None:
        before = shifted(values, 1)
        self.origins, self.usable = origins, ~np.isnan(before + values)
        self.base = before[self.usable.argmax(axis=0), np.arange(values.shape[1])]
        self.x, self.y = (np.where(self.usable, side - self.base, 0.0) for side in (before, values))
        count = self.usable.cumsum(axis=0)[origins - 1]
        if count.max() < MIN_PAIRS:
            raise FitError(f"an AR(1) needs at least {MIN_PAIRS} pairs of consecutive observations")
        self.count = np.where(count < MIN_PAIRS, np.nan, count)
        self.x_mean, self.y_mean = self._mean(self.x), self._mean(self.y)
        self.xx = self._mean(self.x**2) - self.x_mean**2
        self.xy = self._mean(self.x * self.y) - self.x_mean * self.y_mean
        self.varies = self.xx > (ROUNDING * self.base) ** 2

    def line(self) -> tuple[Floats, Floats]:
        """The least-squares intercept and slope of y on x. A constant x has slope zero."""
        slope = self.xy / np.where(self.varies, self.xx, np.inf)
        return self.y_mean - slope * self.x_mean, slope

    def residual_variance(self, intercept: Floats, slope: Floats) -> Floats:
        spread = self._mean(self.y**2) - self.y_mean**2 - 2 * slope * self.xy + slope**2 * self.xx
        bias = self.y_mean - intercept - slope * self.x_mean
        return (np.maximum(spread, 0.0) + bias**2) * self.count / (self.count - 2)

    def _mean(self, terms: Floats) -> Floats:
        return terms.cumsum(axis=0)[self.origins - 1] / self.count


class AR1Results(Results):
    """A column with too few pairs has blank parameters and forecasts."""

    def __init__(self, panel: Panel, pairs: Pairs, intercept: Floats, slope: Floats) -> None:
        self.panel, self._pairs = panel, pairs
        self._phi = slope.clip(-MAX_PERSISTENCE, MAX_PERSISTENCE)
        self._mean = pairs.base + intercept / (1 - self._phi)
        if (capped := np.abs(slope) > MAX_PERSISTENCE).any():
            self._mean[capped] = means_at(panel.values, pairs.origins)[0][capped]
        self._latest, self._age = last_observed(panel.values, pairs.origins)

    @property
    def params(self) -> Labelled:
        """`mean`, `phi` and `sigma2` of each column."""
        table = np.array([self._mean, self._phi, self._sigma2])
        return self.panel.label(table, pd.Index(["mean", "phi", "sigma2"]))

    def forecast_mean(self, horizons: Ints) -> Floats:
        return self._mean[..., None, :] + self._decayed(horizons) * (self._latest - self._mean)[..., None, :]

    def forecast_variance(self, horizons: Ints) -> Floats:
        return (self._sigma2 / (1 - self._phi**2))[..., None, :] * (1 - self._decayed(horizons) ** 2)

    def _decayed(self, horizons: Ints) -> Floats:
        return self._phi[..., None, :] ** (horizons[:, None] + self._age[..., None, :])

    @cached_property
    def _sigma2(self) -> Floats:
        return self._pairs.residual_variance((self._mean - self._pairs.base) * (1 - self._phi), self._phi)
