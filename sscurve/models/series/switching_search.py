"""Keeps every regime from being explosive, by searching over partial autocorrelations within ±1."""

from collections.abc import Iterator

import numpy as np

from sscurve.core.arrays import Floats, Ints
from sscurve.core.jit import kernel
from sscurve.kalman.columns import Search
from sscurve.kalman.constraints import between
from sscurve.kalman.likelihood import Leader
from sscurve.kalman.search import Optimum, first_start, maximise
from sscurve.models.series.partials import from_partials, to_partials
from sscurve.models.series.switching import Passes, SwitchingLikelihood
from sscurve.models.series.switching_kernels import FIRST_LAG


def maximise_stable(likelihood: SwitchingLikelihood, search: Search) -> Optimum:
    """One lag is its own partial autocorrelation, and a fixed coefficient has no counterpart among them."""
    lags = likelihood.slots[:, FIRST_LAG:]
    start, estimated = first_start(likelihood, search.start_params, search.fixed)
    likelihood.held = np.where(estimated, np.nan, start)
    if likelihood.order < 2 or not estimated[lags].all():
        return maximise(likelihood, *search)
    searched = _InPartials(likelihood)
    own_start = None if search.start_params is None else searched.as_partials(start)
    optimum = maximise(searched, *search._replace(start_params=own_start))
    # A unit root ties a regime's coefficients together, so none of them has a standard error.
    optimum.on_boundary[lags] = optimum.on_boundary[lags].any(axis=1, keepdims=True)
    return optimum._replace(params=_as_coefficients(optimum.params, likelihood.slots)[0])


class _InPartials(SwitchingLikelihood):
    """The same likelihood, with partial autocorrelations in the places of the AR coefficients."""

    def __init__(self, original: SwitchingLikelihood) -> None:
        super().__init__(original.panel, original.k, original.order, *original.switches)
        self.held = original.held
        self.constraints |= {name: between(-1, 1) for name in self.param_names if name.startswith("ar.")}

    def as_partials(self, params: Floats) -> Floats:
        lags, partials = self.slots[:, FIRST_LAG:], params.copy()
        partials[lags] = [to_partials(phi, 1 - 1e-9) for phi in params[lags]]
        return partials

    def guess(self) -> Floats:
        return self.as_partials(super().guess())

    def scatter(self, rng: np.random.Generator) -> Floats:
        return self.as_partials(super().scatter(rng))

    def proposals(self, leader: Leader, rng: np.random.Generator) -> Iterator[Floats]:
        return map(self.as_partials, super().proposals(leader, rng))

    def value(self, params: Floats) -> float:
        return super().value(_as_coefficients(params, self.slots)[0])

    def value_and_score(self, params: Floats) -> tuple[float, Floats]:
        coefficients, jacobian = _as_coefficients(params, self.slots)
        llf, score = super().value_and_score(coefficients)
        return llf, score @ jacobian

    def passes(self, params: Floats) -> Passes:
        return super().passes(_as_coefficients(params, self.slots)[0])


@kernel
def _as_coefficients(params: Floats, slots: Ints) -> tuple[Floats, Floats]:
    coefficients, jacobian = params.copy(), np.eye(len(params))
    for lags in slots[:, FIRST_LAG:]:
        phi, block = from_partials(params[lags])
        for j in range(len(lags)):
            coefficients[lags[j]] = phi[j]
            for k in range(len(lags)):
                jacobian[lags[j], lags[k]] = block[j, k]
    return coefficients, jacobian
