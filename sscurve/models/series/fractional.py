"""Fractional differences (1 − L)ᵈ of a series that starts at its first date, with zeros before it."""

import numpy as np

from sscurve.core.arrays import Floats
from sscurve.core.jit import kernel, summing_routine


def weights(d: float, count: int) -> Floats:
    """The first coefficients of (1 − L)ᵈ."""
    lags = np.arange(1.0, count)
    return np.cumprod(np.append(1.0, (lags - 1 - d) / lags))


def difference(x: Floats, d: float) -> Floats:
    """(1 − L)ᵈ x along the last axis. The same with −d undoes it."""
    from scipy import fft

    if d == 0:
        return x
    count = x.shape[-1]
    size = fft.next_fast_len(2 * count - 1, real=True)
    return fft.irfft(fft.rfft(x, size) * fft.rfft(weights(d, count), size), size)[..., :count]


def level_of(values: Floats, d: float) -> float:
    """The μ that minimises |(1 − L)ᵈ (y − μ)|: the mean at d = 0, and the first value at d = 1."""
    constant = weights(d - 1, len(values))
    return float(values[0] + constant @ difference(values - values[0], d) / (constant @ constant))


def difference_with_gaps(x: Floats, d: float, persistent: bool) -> Floats:
    """Later differences need a value for each gap, and take the one that the dates before it imply.

    That value makes the gap's own difference zero, or the same as the last one if they are `persistent`.
    """
    if d != 0 and np.isnan(x).any():
        x = _bridge(x.copy(), weights(d, len(x))[::-1].copy(), persistent)
    return difference(x, d)


@kernel
def _bridge(x: Floats, reversed_weights: Floats, persistent: bool) -> Floats:
    n = len(x)
    for t in range(1, n):
        if np.isnan(x[t]):
            last = _dot(reversed_weights[n - t :], x) if persistent else 0.0
            x[t] = last - _dot(reversed_weights[n - 1 - t : n - 1], x)
    return x


@summing_routine
def _dot(a: Floats, longer: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * longer[i]
    return total
