"""The forward pass: a Kalman filter that takes a date's cells one at a time (Koopman and Durbin 2000).

    F = z' P z + h        k = P z / F        v = y − d − z' a        a ← a + k v        P ← P − k k' F

Nothing is inverted, so a missing cell is skipped and h may be zero. Once P is steady the gains are reused until
the pattern of cells or the step changes, and the dates of that segment are swept a block at a time, which
compiles to vector instructions.
"""

import math

import numpy as np

from sscurve.core.algebra import add, agree, apply, assign, dot, multiply, sandwich, set_identity
from sscurve.core.arrays import Floats, Ints
from sscurve.core.jit import BLOCK, Dims, block, kernel, matrix, routine, summing_routine, vector
from sscurve.kalman.censored import Censored, linearise
from sscurve.kalman.diffuse import is_diffuse, record_diffuse, resolve
from sscurve.kalman.stationary import start_stationary
from sscurve.kalman.system import (
    DIFFUSE,
    DRIFT,
    FIRST,
    INTERCEPT,
    MEASUREMENT,
    SHOCK,
    STEADY,
    STEP,
    TRANSITION,
    VARIANCE,
    WEIGHT,
)


@kernel
def forward(
    dims: Dims,
    y: Floats,
    runs: Ints,
    starts: Ints,
    measurement: Floats,
    steps: Floats,
    censored: Censored | None,
    every_innovation: bool,
    segments: Ints,
    gains: Floats,
    covariances: Floats,
    innovations: Floats,
    filtered: Floats,
    diffuse: Floats | None,
) -> tuple[float, int, int]:
    """Fill the tape. The backward pass recomputes a block's innovations, which beats storing them.

    Returns the log-likelihood (−∞ for an impossible system), and how many segments there are in all and with a
    diffuse state.
    """
    m = len(dims)
    a, states = vector(dims), block(dims)
    T, P, root, last_predicted = matrix(dims), matrix(dims), matrix(dims), matrix(dims)
    if not start_stationary(dims, starts, steps):
        return -math.inf, 0, 0
    for j in range(m):
        root[j, j] = starts[j] == DIFFUSE

    deviance, segment, diffuse_segments = 0.0, 0, 0
    for run in range(len(runs) - 1):
        t, stop = runs[run, FIRST], runs[run + 1, FIRST]
        step, rows = steps[runs[run, STEP]], measurement[runs[run, MEASUREMENT]]
        assign(dims, 1.0, step[TRANSITION], T)
        comparable = False
        while t < stop:
            if censored is not None:
                linearise(dims, censored, measurement[runs[run, MEASUREMENT]], y, t, step, a)
                rows, comparable = censored.rows[t], False
            sandwich(dims, T, P, P)
            add(dims, 1.0, step[SHOCK], P)
            end = stop if comparable and agree(dims, P, last_predicted, STEADY) else t + 1
            assign(dims, 1.0, P, last_predicted)
            comparable = True
            if diffuse is not None and diffuse_segments == segment:
                if t > 0:
                    multiply(dims, T, root, root)
                if is_diffuse(dims, root):
                    diffuse_segments, comparable = segment + 1, False
            resolving = segment < diffuse_segments
            deviance += (end - t) * _update(dims, y, t, rows, P, gains, segment, resolving, root, diffuse)
            assign(dims, 1.0, P, covariances[segment])
            segments[segment, FIRST] = t
            segments[segment, STEP], segments[segment, MEASUREMENT] = runs[run, STEP], runs[run, MEASUREMENT]

            while t < end:
                count = min(BLOCK, end - t)
                apply(dims, T, a, a)
                for j in range(m):
                    a[j] += step[DRIFT, 0, j]
                if count == 1:
                    deviance += _sweep_date(dims, y, t, rows, gains[segment], a, innovations)
                    for j in range(m):
                        filtered[j, t] = a[j]
                else:
                    _predict_block(dims, y, t, count, rows, step, gains[segment], a, states)
                    at = t if every_innovation else -1
                    deviance += sweep_block(dims, y, t, count, rows, gains[segment], states, innovations, at)
                    for j in range(m):
                        a[j] = states[j, count - 1]
                        for s in range(count):
                            filtered[j, np.uint64(t + s)] = states[j, s]
                t += count
            segment += 1
    segments[segment, FIRST] = y.shape[1]
    return (-0.5 * deviance if abs(deviance) < math.inf else -math.inf), segment, diffuse_segments


@routine
def _update(
    dims: Dims,
    y: Floats,
    t: int,
    rows: Floats,
    P: Floats,
    gains: Floats,
    segment: int,
    resolving: bool,
    root: Floats,
    diffuse: Floats | None,
) -> float:
    """Condition P on a date's cells and record their gains. Returns Σ log 2πF, or NaN if an F is not positive."""
    m = len(dims)
    Pz = vector(dims)
    logarithm, product = 0.0, 1.0
    for i in range(len(rows)):
        if math.isnan(y[i, t]):
            continue
        z, gain = rows[i], gains[segment, i]
        apply(dims, P, z, Pz)
        F = dot(dims, z, Pz) + z[VARIANCE]
        F_inf = 0.0
        if diffuse is not None and resolving:
            F_inf = resolve(dims, z, Pz, F, P, root, gain, diffuse[segment, m + i])
        if F_inf > 0.0:
            F = F_inf
        elif F > 0.0:
            weight = gain[WEIGHT] = 1.0 / F
            for j in range(m):
                gain[j] = Pz[j] * weight
                for k in range(j + 1):
                    P[j, k] = P[k, j] = P[j, k] - Pz[j] * Pz[k] * weight
        else:
            return math.nan
        # One logarithm serves many cells, as long as their product stays in range.
        product *= 2.0 * math.pi * F
        if not 1e-100 < product < 1e100:
            logarithm, product = logarithm + math.log(product), 1.0
    if diffuse is not None and resolving:
        record_diffuse(dims, root, diffuse[segment])
    return logarithm + math.log(product)


@routine
def _sweep_date(
    dims: Dims, y: Floats, t: int, rows: Floats, gains: Floats, a: Floats, innovations: Floats
) -> float:
    """Turn one predicted state into the filtered one. Returns Σ v²/F."""
    squares = 0.0
    for i in range(len(rows)):
        if not math.isnan(y[i, t]):
            v = innovations[i, t] = y[i, t] - rows[i, INTERCEPT] - dot(dims, rows[i], a)
            squares += v * v * gains[i, WEIGHT]
            for j in range(len(dims)):
                a[j] += gains[i, j] * v
    return squares


@summing_routine
def sweep_block(
    dims: Dims,
    y: Floats,
    t: int,
    count: int,
    rows: Floats,
    gains: Floats,
    states: Floats,
    out: Floats,
    at: int,
) -> float:
    """The same for `count` dates that share their gains. Innovations go to `out` from column `at`, unless it is −1."""
    m = len(dims)
    z, k = vector(dims), vector(dims)
    squares = 0.0
    for i in range(len(rows)):
        if math.isnan(y[i, t]):
            continue
        for j in range(m):
            z[j], k[j] = rows[i, j], gains[i, j]
        intercept, total = rows[i, INTERCEPT], 0.0
        for s in range(count):
            v = y[i, np.uint64(t + s)] - intercept
            for j in range(m):
                v -= z[j] * states[j, s]
            for j in range(m):
                states[j, s] += k[j] * v
            if at >= 0:
                out[i, np.uint64(at + s)] = v
            total += v * v
        squares += total * gains[i, WEIGHT]
    return squares


@routine
def _predict_block(
    dims: Dims,
    y: Floats,
    t: int,
    count: int,
    rows: Floats,
    step: Floats,
    gains: Floats,
    a: Floats,
    states: Floats,
) -> None:
    """The predicted states of a block, from its first date's `a`.

    A filtered state is L a + g, where g depends on that date's cells alone. So a sweep from zero gives every g,
    and only the short recursion a ← c + T g + T L a has to go date by date.
    """
    for j in range(len(dims)):
        for s in range(count):
            states[j, s] = 0.0
    sweep_block(dims, y, t, count, rows, gains, states, states, -1)
    L, unused, T, c = matrix(dims), matrix(dims), matrix(dims), vector(dims)
    compose_cells(dims, y, t, rows, gains, L, unused)
    assign(dims, 1.0, step[TRANSITION], T)
    multiply(dims, T, L, L)
    for j in range(len(dims)):
        c[j] = step[DRIFT, 0, j]
    recur(dims, 0, count, 1, c, T, L, a, states)


@routine
def recur(
    dims: Dims,
    first: int,
    stop: int,
    stride: int,
    c: Floats,
    A: Floats,
    B: Floats,
    start: Floats,
    out: Floats,
) -> None:
    """Run x ← c + A u + B x over the columns u of `out`, replacing each with the x that met it."""
    m = len(dims)
    x, following = vector(dims), vector(dims)
    for j in range(m):
        x[j] = start[j]
    for s in range(first, stop, stride):
        for j in range(m):
            total = c[j]
            for k in range(m):
                total += A[j, k] * out[k, np.uint64(s)]
            # x enters last, because each date waits for the one before.
            for k in range(m):
                total += B[j, k] * x[k]
            following[j] = total
        for j in range(m):
            out[j, np.uint64(s)], x[j] = x[j], following[j]


@routine
def compose_cells(dims: Dims, y: Floats, t: int, rows: Floats, gains: Floats, L: Floats, C: Floats) -> None:
    """A date's cells taken together: L = I − K Z, and C += Z' F⁻¹ Z."""
    m = len(dims)
    seen = vector(dims)
    set_identity(dims, 1.0, L)
    for i in range(len(rows)):
        if math.isnan(y[i, t]):
            continue
        for k in range(m):
            seen[k] = 0.0
            for j in range(m):
                seen[k] += rows[i, j] * L[j, k]
        for j in range(m):
            for k in range(m):
                L[j, k] -= gains[i, j] * seen[k]
                C[j, k] += seen[j] * seen[k] * gains[i, WEIGHT]
