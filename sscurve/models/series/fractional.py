"""Fractional differences (1 − L)ᵈ of a series that starts at its first date, with zeros before it."""

import numpy as np

from sscurve.core.algebra import long_dot
from sscurve.core.arrays import Bools, Floats
from sscurve.core.jit import kernel

_FEW_GAPS = 400  # for which direct sums are quicker than Fourier transforms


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
    gaps = np.isnan(x)
    if d != 0 and gaps.any():
        x = np.where(gaps, 0.0, x)
        _bridge(x, gaps, weights(d + persistent, len(x)))
    return difference(x, d)


def _bridge(x: Floats, gaps: Bools, coefficients: Floats) -> None:
    """Subtract from each gap the weighted sum of the dates before it.

    The first half reaches the second through one convolution, so the cost is n log² n, not dates × gaps.
    """
    from scipy import fft

    count, half = len(x), len(x) // 2
    if np.count_nonzero(gaps) <= _FEW_GAPS:
        _bridge_in_turn(x, gaps, coefficients[:count][::-1].copy())
        return
    _bridge(x[:half], gaps[:half], coefficients)
    size = fft.next_fast_len(count, real=True)  # what wraps round lands on the first half
    sums = fft.irfft(fft.rfft(x[:half], size) * fft.rfft(coefficients[:count], size), size)
    x[half:] -= gaps[half:] * sums[half:count]
    _bridge(x[half:], gaps[half:], coefficients)


@kernel
def _bridge_in_turn(x: Floats, gaps: Bools, reversed_coefficients: Floats) -> None:
    n = len(x)
    for t in range(1, n):
        if gaps[t]:
            x[t] -= long_dot(reversed_coefficients[n - 1 - t : n - 1], x)
