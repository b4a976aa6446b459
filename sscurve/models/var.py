"""Vector autoregressions of all columns together."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sscurve.core.arrays import Floats, Ints
from sscurve.core.model import Model, Results, check_count
from sscurve.core.panel import Data, Panel, as_panel
from sscurve.models.autoregression import Autoregression, estimate_ridge_var, estimate_var


@dataclass(frozen=True)
class VAR(Model):
    """Least squares, with the largest root capped at 0.99. Where the cap binds, the mean is the sample's."""

    order: int = 1

    def __post_init__(self) -> None:
        check_count("order", self.order)

    def fit(self, y: Data, exog: Data = None) -> "VARResults":
        return VARResults(as_panel(y), lambda values: estimate_var(values, self.order))


@dataclass(frozen=True)
class BVAR(Model):
    """A VAR shrunk toward a random walk with drift: ridge regression of changes on standardised levels."""

    alpha: float = 5.0
    order: int = 1

    def __post_init__(self) -> None:
        check_count("order", self.order)
        if not 0 < self.alpha < math.inf:
            raise ValueError(f"alpha must be a positive penalty, but got {self.alpha!r}")

    def fit(self, y: Data, exog: Data = None) -> "VARResults":
        return VARResults(as_panel(y), lambda values: estimate_ridge_var(values, self.order, self.alpha))


class VARResults(Results):
    """A column that was never observed stays out of the system, and its forecasts are blank."""

    def __init__(self, panel: Panel, estimate: Callable[[Floats], Autoregression]) -> None:
        self.panel = panel
        self._used = np.flatnonzero(~np.isnan(panel.values).all(axis=0))
        self._values = panel.values[:, self._used]
        self.system = estimate(self._values)

    @property
    def params(self) -> pd.DataFrame:
        """One column per equation, with rows `const`, `L1.<column>` and so on."""
        names, A = self.panel.columns[self._used], self.system.coefficients
        lags = [f"L{lag + 1}.{name}" for lag in range(A.shape[1] // len(names)) for name in names]
        return pd.DataFrame(np.vstack([self.system.intercept, A.T]), index=["const", *lags], columns=names)

    def forecast_mean(self, horizons: Ints) -> Floats:
        mean = np.full((len(horizons), len(self.panel.columns)), np.nan)
        mean[:, self._used] = self.system.mean(self._values, horizons)
        return mean

    def forecast_covariance(self, horizons: Ints) -> Floats:
        """The covariance of the columns' forecast errors, one matrix per horizon."""
        n = len(self.panel.columns)
        covariance = np.full((len(horizons), n, n), np.nan)
        covariance[:, self._used[:, None], self._used] = self.system.error_covariance(self._values, horizons)
        return covariance

    def forecast_variance(self, horizons: Ints) -> Floats:
        return np.einsum("hii->hi", self.forecast_covariance(horizons))
