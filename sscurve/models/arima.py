"""ARIMA by exact likelihood, with the order given or chosen on the training data."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from sscurve.core.arrays import Floats
from sscurve.core.model import FitError, check_count
from sscurve.core.panel import Panel
from sscurve.kalman.columns import SeriesLikelihoodModel
from sscurve.kalman.estimation import MAX_ITERATIONS
from sscurve.kalman.linear_results import LinearResults
from sscurve.kalman.search import Optimum, maximise
from sscurve.models.series.arma import SHARED_STATES, ARIMALikelihood
from sscurve.models.series.variation import observed, require_noise

# KPSS statistics that call for a first difference (5%) and a second (1%), which extrapolates the last slope.
_NOT_STATIONARY = (0.463, 0.739)


@dataclass(frozen=True)
class ARIMA(SeriesLikelihoodModel):
    """`order` is (p, d, q). There is a mean, `const`, only when d is zero.

    With no order, KPSS tests choose d ≤ 2 and BIC chooses p ≤ 3 and q ≤ 2.
    """

    order: tuple[int, int, int] | None = None

    def __post_init__(self) -> None:
        if self.order is None:
            return
        if np.shape(self.order) != (3,):
            raise TypeError(f"order must be (p, d, q), but got {self.order!r}")
        for name, value in zip("pdq", self.order, strict=True):
            check_count(f"the order's {name}", value, 0)
        object.__setattr__(self, "order", tuple(map(int, self.order)))

    def series_likelihood(self, series: Panel) -> ARIMALikelihood:
        if self.order is None:
            return _best_order(series)
        return ARIMALikelihood(series, *self.order, constant=self.order[1] == 0)

    def results(self, likelihood: ARIMALikelihood, optimum: Optimum) -> "ARIMAResults":
        model = self if self.order else ARIMA((likelihood.p, likelihood.d, likelihood.q))
        return ARIMAResults(model, likelihood, optimum)


class ARIMAResults(LinearResults):
    """`model` has the order that was fitted, so `append` keeps it."""

    model: ARIMA

    @property
    def order(self) -> tuple[int, int, int] | None:
        return self.model.order


def _best_order(series: Panel) -> ARIMALikelihood:
    """One climb ranks each order. The best whose full search also ends on a peak is chosen."""
    values = observed(series.values[:, 0], 8)
    d = _differences(values)

    def search(likelihood: ARIMALikelihood, starts: int | None) -> Optimum:
        return maximise(likelihood, starts, None, None, MAX_ITERATIONS, 0)

    def bic(likelihood: ARIMALikelihood) -> float:
        return (likelihood.p + likelihood.q) * math.log(len(values) - d) - 2 * search(likelihood, 1).llf

    candidates = [
        ARIMALikelihood(series, p, d, q, constant=d == 0)
        for p, q in product(range(SHARED_STATES + 1), range(SHARED_STATES))
        if 5 * (p + q) <= len(values)
    ]
    for likelihood in sorted(candidates, key=bic):
        if search(likelihood, None).converged:
            return likelihood
    raise FitError("no order of ARIMA could be fitted")


def _differences(values: Floats) -> int:
    from arch.unitroot import KPSS

    for d, critical in enumerate(_NOT_STATIONARY):
        changes = np.diff(values, d)
        require_noise(changes.var(), values)
        if KPSS(changes - changes.mean(), lags=int(4 * (len(changes) / 100) ** 0.25)).stat < critical:
            return d
    return len(_NOT_STATIONARY)
