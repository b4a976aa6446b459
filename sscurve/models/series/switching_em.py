"""EM steps for a Markov-switching autoregression, which show cheaply where each of many starts is heading.

A step is the score over the information that the data would hold if the regimes were seen. For chances and
variances that is EM's own step, and for means and lags it is a Gauss-Newton step toward it.
"""

import math

import numpy as np

from sscurve.core.algebra import long_dot
from sscurve.core.arrays import Floats, Ints
from sscurve.core.jit import kernel, routine
from sscurve.kalman.hamilton import PathDims
from sscurve.models.series.switching_kernels import FIRST_LAG, MEAN, ONE, VARIANCE, destination, evaluate

_MOMENTUM = 0.7  # plain EM crawls where regimes are weak
_SWEEPS = 6


@kernel
def improve(
    dims: PathDims,
    slots: Ints,
    regimes: Ints,
    windows: Floats,
    points: Floats,
    low: Floats,
    high: Floats,
    steps: int,
) -> tuple[Floats, Floats]:
    """Move each of `points` within the bounds. Returns their log-likelihoods, and the dates that each regime takes."""
    count, size = points.shape
    llfs, dates = np.full(count, -math.inf), np.zeros((count, len(slots)))
    for n in range(count):
        params, last = points[n], np.zeros(size)
        for step in range(steps + 1):
            llf, score, moments = evaluate(dims, slots, regimes, windows, params, len(windows))
            momentum, llfs[n] = _MOMENTUM * (llf > llfs[n]), llf
            if step == steps or llf == -math.inf:
                break
            information, move = np.zeros((size, size)), np.zeros(size)
            _add_information(slots, regimes, params, moments, information)
            _solve_within(information, score, params, low, high, move)
            for i in range(size):
                further = move[i] + momentum * last[i]
                last[i] = further if low[i] < params[i] + 1.5 * further < high[i] else move[i]
                params[i] = min(high[i], max(low[i], params[i] + last[i]))
        for path in range(len(regimes)):
            dates[n, regimes[path, 0]] += moments[path, ONE, ONE]
    return llfs, dates


@routine
def _add_information(
    slots: Ints, regimes: Ints, params: Floats, moments: Floats, information: Floats
) -> None:
    k, size = slots.shape
    for path in range(len(regimes)):
        (latest, before), M = regimes[path, :2], moments[path]
        own, dates = slots[latest], M[ONE, ONE]
        precision = 1.0 / params[own[VARIANCE]]
        information[own[VARIANCE], own[VARIANCE]] += 0.5 * dates * precision**2
        for choice in range(k - 1):
            place = before * (k - 1) + choice
            information[place, place] += dates / (params[place] * (1.0 - params[place]))
            if destination(before, choice) == latest:
                break
        # ε falls by 1 with its own mean, by −φ with each lag's mean, and by that lag's term with φ.
        for a in range(ONE, size):
            mean, slope = slots[regimes[path, a - 1], MEAN], 1.0 if a == ONE else -params[own[a]]
            information[mean, own[MEAN]] += precision * slope * dates
            for b in range(FIRST_LAG, size):
                information[mean, slots[regimes[path, b - 1], MEAN]] -= (
                    precision * slope * params[own[b]] * dates
                )
                information[mean, own[b]] += precision * slope * M[ONE, b]
                information[own[b], mean] += precision * slope * M[ONE, b]
                if a > ONE:
                    information[own[a], own[b]] += precision * M[min(a, b), max(a, b)]


@routine
def _solve_within(
    information: Floats, score: Floats, params: Floats, low: Floats, high: Floats, move: Floats
) -> None:
    """Gauss-Seidel sweeps, which need neither a regular matrix nor free parameters."""
    for _ in range(_SWEEPS):
        for i in range(len(params)):
            if low[i] < high[i] and information[i, i] > 0.0:
                wanted = move[i] + (score[i] - long_dot(information[i], move)) / information[i, i]
                move[i] = min(high[i] - params[i], max(low[i] - params[i], wanted))
