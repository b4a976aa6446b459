"""Nelson-Siegel loadings: B(τ) = (1, (1 − e^(−λτ))/(λτ), (1 − e^(−λτ))/(λτ) − e^(−λτ))."""

import math
from numbers import Real

import numpy as np

from sscurve.core.arrays import Floats
from sscurve.core.jit import kernel, routine
from sscurve.core.maturity import as_maturities

FACTORS = ("level", "slope", "curvature")
CURVATURE_PEAK = 1.7932821329  # the λτ at which the curvature loading is highest


def check_decay(decay: float) -> float:
    if isinstance(decay, bool) or not (isinstance(decay, Real) and 0 < decay < math.inf):
        raise ValueError(f"decay must be a positive rate per year, but got {decay!r}")
    return float(decay)


def central_decay(maturities: Floats) -> float:
    """The decay whose curvature peaks at the maturities' geometric mean."""
    return float(CURVATURE_PEAK / np.exp(np.log(maturities.clip(0.1, 50)).mean()))


def loadings(maturities: object, decay: float) -> Floats:
    """One row per maturity: the yield's response to level, slope and curvature."""
    return _loadings(as_maturities(maturities) * check_decay(decay))


def forward_loadings(maturities: object, decay: float) -> Floats:
    """The same for the instantaneous forward rate: (1, e^(−λτ), λτ e^(−λτ))."""
    x = as_maturities(maturities) * check_decay(decay)
    return np.column_stack([np.ones_like(x), np.exp(-x), x * np.exp(-x)])


@routine
def loading(x: float) -> tuple[float, float, float]:
    """B at x = λτ."""
    if x == 0.0:
        return 1.0, 1.0, 0.0
    decayed = math.expm1(-x)
    slope = -decayed / x
    return 1.0, slope, slope - 1.0 - decayed


@routine
def loading_elasticity(x: float, slope: float, curvature: float) -> tuple[float, float, float]:
    """λ ∂B/∂λ, from the loadings at x = λτ."""
    return 0.0, -curvature, x * (slope - curvature) - curvature


@kernel
def _loadings(scaled: Floats) -> Floats:
    out = np.empty((len(scaled), 3))
    for i in range(len(scaled)):
        out[i, 0], out[i, 1], out[i, 2] = loading(scaled[i])
    return out
