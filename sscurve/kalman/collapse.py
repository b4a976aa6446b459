"""A date's many cells as m that say the same of the state (Jungbacker and Koopman 2015).

Holidays and scattered gaps keep the covariance from settling, and the filter then takes each cell in turn. But the
cells of different dates can be collapsed side by side, in vector instructions. Each is divided by its sd and rotated
into a triangle of m rows with unit variance (Gentleman 1973). What is left of it has no state in it.

The score of a collapsed cell comes from the smoothed state x̂ and its covariance V. With e = y − d − z' x̂,

    ∂d = e/h        ∂h = (e² + z' V z − h)/2h²        ∂z = (e x̂ − V z)/h

These cancel as h → 0, so a series with next to no noise is not collapsed: it follows the triangle as it is.
"""

import math

import numpy as np

from sscurve.core.algebra import apply, dot
from sscurve.core.arrays import Bools, Floats, Ints
from sscurve.core.jit import Dims, kernel, matrix, stack_zeros, summing_routine, vector
from sscurve.kalman.system import FIRST, INTERCEPT, SHOCK, VARIANCE

_LEAST_NOISE = 1e-6  # of a collapsed series, over the variance that one step's shocks give it
_NOTHING = 1e-100  # the weight of an empty row, which saves a test before each division
_SETTLING = 20  # dates that a covariance usually takes to become steady
_DATES = 136  # handled at once; see `jit.BLOCK`

_triangles = stack_zeros(lambda m: (m, m + 1, _DATES))


def pays_to_collapse(missing: Bools, runs: Ints, m: int) -> bool:
    """Whether it would spare the filter many cells, and a fair share of them all."""
    if len(runs) < 10:
        return False
    unsettled = np.minimum(np.diff(runs[:, FIRST]), _SETTLING)
    spared = unsettled @ (np.count_nonzero(~missing[:, runs[:-1, FIRST]], axis=0) - m - 1)
    return bool(spared > max(2000, 0.15 * missing.size))


@kernel
def collapse(
    dims: Dims, y: Floats, measurement: Floats, steps: Floats
) -> tuple[Floats, Floats, float, Bools]:
    """The new observations, their rows date after date, the log-likelihood that they lack, and who is noisy."""
    m, (series, dates) = len(dims), y.shape
    noisy, Qz, triangles = np.empty(series, np.bool_), vector(dims), _triangles(dims)
    n = m
    for i in range(series):
        apply(dims, steps[1, SHOCK], measurement[i], Qz)
        noisy[i] = measurement[i, VARIANCE] > _LEAST_NOISE * abs(dot(dims, measurement[i], Qz)) + 1e-50
        n += not noisy[i]
    fewer, rows = np.empty((n, dates)), np.empty((dates * n, m + 2))

    deviance = -m * dates * math.log(2 * math.pi)
    for t in range(0, dates, _DATES):
        count, place = min(_DATES, dates - t), m
        for j in range(m):
            for k in range(m + 1):
                for s in range(count):
                    triangles[j, k, s] = _NOTHING if j == k else 0.0
        for i in range(series):
            if noisy[i]:
                h = measurement[i, VARIANCE]
                squares, cells = rotate_in(dims, y[i], t, count, measurement[i], h, triangles)
                deviance += squares + cells * math.log(2 * math.pi * h)
                continue
            for s in range(t, t + count):
                fewer[place, s] = y[i, s]
                for k in range(m + 2):
                    rows[s * n + place, k] = measurement[i, k]
            place += 1
        for s in range(count):
            for j in range(m):
                row, root = rows[(t + s) * n + j], math.sqrt(triangles[j, j, s])
                for k in range(m):
                    row[k] = root if j == k else root * triangles[j, k, s]
                row[INTERCEPT], row[VARIANCE], fewer[j, t + s] = 0.0, 1.0, root * triangles[j, m, s]
    return fewer, rows, -0.5 * deviance if abs(deviance) < math.inf else -math.inf, noisy


@summing_routine
def rotate_in(
    dims: Dims, y: Floats, t: int, count: int, row: Floats, variance: float, triangles: Floats
) -> tuple[float, float]:
    """Add one series to the triangles of `count` dates. Returns the squares left over, and the cells seen.

    Row j holds its weight in place j, where its loading is one, then its other loadings and its observation.
    """
    m = len(dims)
    z, left = vector(dims), vector(dims)
    for j in range(m):
        z[j] = row[j]
    intercept, precision, squares, cells = row[INTERCEPT], 1.0 / variance, 0.0, 0.0
    for s in range(count):
        value = y[np.uint64(t + s)]
        seen = not math.isnan(value)
        value, weight = (value - intercept, precision) if seen else (0.0, 0.0)
        for j in range(m):
            left[j] = z[j]
        for j in range(m):
            total = triangles[j, j, s] + weight * left[j] * left[j]
            share = 1.0 / total
            old, new = triangles[j, j, s] * share, weight * left[j] * share
            for k in range(m):
                if k > j:
                    pivot = triangles[j, k, s]
                    triangles[j, k, s], left[k] = old * pivot + new * left[k], left[k] - left[j] * pivot
            pivot = triangles[j, m, s]
            triangles[j, m, s], value = old * pivot + new * value, value - left[j] * pivot
            triangles[j, j, s], weight = total, weight * old
        squares += weight * value * value
        cells += seen
    return squares, cells


@kernel
def expand_score(
    dims: Dims, y: Floats, measurement: Floats, noisy: Bools, smoothed: Floats, fewer_score: Floats
) -> Floats:
    """The score of the original rows, from that of the new ones and the smoothed moments."""
    m, (series, dates) = len(dims), y.shape
    score, moments, place = np.zeros(measurement.shape), _triangles(dims), m
    for t in range(0, dates, _DATES):
        count = min(_DATES, dates - t)
        for s in range(count):
            for j in range(m):
                moments[j, m, s] = smoothed[t + s, 0, j]
                for k in range(j + 1):
                    moments[j, k, s] = smoothed[t + s, 1 + j, k]
        for i in range(series):
            if noisy[i]:
                _add_score(dims, y[i], t, count, measurement[i], moments, score[i])
    for i in range(series):
        if not noisy[i]:
            for k in range(m + 2):
                score[i, k] = fewer_score[place, k]
            place += 1
    return score


@summing_routine
def _add_score(
    dims: Dims, y: Floats, t: int, count: int, row: Floats, moments: Floats, score: Floats
) -> None:
    """`moments` holds the lower triangle of each date's V, with x̂ in the last column."""
    m = len(dims)
    z, by_state, V = vector(dims), vector(dims), matrix(dims)
    for j in range(m):
        z[j] = row[j]
    intercept, h, total, squares, cells = row[INTERCEPT], row[VARIANCE], 0.0, 0.0, 0.0
    for s in range(count):
        e = y[np.uint64(t + s)] - intercept
        for j in range(m):
            e -= z[j] * moments[j, m, s]
        e, seen = (0.0, 0.0) if math.isnan(e) else (e, 1.0)
        total, squares, cells = total + e, squares + e * e, cells + seen
        for j in range(m):
            by_state[j] += e * moments[j, m, s]
            for k in range(m):
                if k <= j:
                    V[j, k] += seen * moments[j, k, s]
    for j in range(m):
        Vz = 0.0
        for k in range(m):
            Vz += (V[j, k] if k <= j else V[k, j]) * z[k]
        score[j] += (by_state[j] - Vz) / h
        squares += z[j] * Vz
    score[INTERCEPT] += total / h
    score[VARIANCE] += 0.5 * (squares / h - cells) / h
