"""Forward rates read off the observed curve, taken as straight between maturities and flat beyond."""

import numpy as np

from sscurve.core.arrays import Floats
from sscurve.core.gaps import runs

_INSTANT = 1e-6  # in years; stands in for a maturity of zero


def across_maturities(values: Floats, maturities: Floats) -> Floats:
    """Each row's blank cells read off that row's curve. A row that is all blank stays so."""
    blank = np.isnan(values)
    if not blank.any():
        return values
    filled = values.copy()
    for start, stop in runs(blank):
        wanted = blank[start]
        if wanted.any() and not wanted.all():
            filled[start:stop, wanted] = _read(
                values[start:stop, ~wanted], maturities[~wanted], maturities[wanted]
            )
    return filled


def forward_drift(curves: Floats, maturities: Floats, years: Floats) -> Floats:
    """The τ-year rate that starts h years ahead, less today's, as curves × horizons × maturities.

    It is ((τ + h) y(τ + h) − h y(h)) / τ − y(τ), which is linear in the curve.
    """
    tau, h, identity = np.maximum(maturities, _INSTANT), years[:, None], np.eye(len(maturities))
    far, near = _read(identity, maturities, tau + h), _read(identity, maturities, h)
    return np.tensordot(curves, far + h * (far - near) / tau - identity[:, None], axes=1)


def _read(curves: Floats, maturities: Floats, at: Floats) -> Floats:
    order = np.argsort(maturities)
    position = np.interp(at, maturities[order], np.arange(len(order)))
    below = position.astype(np.int64)
    low, high = curves[:, order[below]], curves[:, order[np.minimum(below + 1, len(order) - 1)]]
    return low + (position - below) * (high - low)
