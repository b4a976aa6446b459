"""A Markov-switching autoregression in compiled code: from parameters to densities, and back to the score.

`slots[regime]` gives the places in the parameters of that regime's mean, its variance and its AR coefficients.
The parameters open with k − 1 for each regime: the chance of staying, and then, for each other regime but the
last, the chance of moving there given that no earlier choice was taken. Each lies anywhere in [0, 1].
"""

import math

import numpy as np

from sscurve.core.arrays import Bools, Floats, Ints
from sscurve.core.jit import kernel, routine
from sscurve.kalman.hamilton import filter_regimes, smooth_regimes

MEAN, VARIANCE, FIRST_LAG = range(3)


@routine
def _destination(regime: int, choice: int) -> int:
    return regime if choice == 0 else choice - (choice <= regime)


@kernel
def transition(params: Floats, k: int) -> Floats:
    """P[i, j], the chance of regime j after i."""
    P = np.empty((k, k))
    for i in range(k):
        left = 1.0
        for choice in range(k):
            chance = params[i * (k - 1) + choice] if choice < k - 1 else 1.0
            P[i, _destination(i, choice)] = left * chance if 0.0 <= chance <= 1.0 else math.nan
            left *= 1.0 - chance
    return P


@routine
def _chain_transition(params: Floats, P_score: Floats, score: Floats) -> None:
    k = len(P_score)
    for i in range(k):
        rest = P_score[i, _destination(i, k - 1)]
        for choice in range(k - 2, -1, -1):
            place, gain = i * (k - 1) + choice, P_score[i, _destination(i, choice)]
            score[place] = gain - rest
            for earlier in range(i * (k - 1), place):
                score[place] *= 1.0 - params[earlier]
            rest += params[place] * (gain - rest)


@kernel
def path_errors(params: Floats, slots: Ints, regimes: Ints, y: Floats) -> Floats:
    """ε (date, path), where `regimes[path, lag]` spells out each path. NaN unless y and its lags are all seen."""
    k, p, paths = len(slots), slots.shape[1] - FIRST_LAG, len(regimes)
    intercepts, errors = np.empty(paths), np.full((len(y), paths), np.nan)
    for path in range(paths):
        own = slots[regimes[path, 0]]
        intercepts[path] = params[own[MEAN]]
        for lag in range(p):
            intercepts[path] -= params[own[FIRST_LAG + lag]] * params[slots[regimes[path, lag + 1], MEAN]]
    size = paths // k
    for t in range(p, len(y)):
        for j in range(k):
            unexplained = y[t]
            for lag in range(p):
                unexplained -= params[slots[j, FIRST_LAG + lag]] * y[np.uint64(t - 1 - lag)]
            for h in range(size):
                errors[t, np.uint64(j * size + h)] = unexplained - intercepts[np.uint64(j * size + h)]
    return errors


@kernel
def path_densities(params: Floats, slots: Ints, errors: Floats, usable: Bools) -> tuple[Floats, Floats]:
    """Each date's densities over their largest, and the logarithm of that."""
    (dates, paths), k = errors.shape, len(slots)
    densities, peaks, heights, weights = (
        np.ones((dates, paths)),
        np.zeros(dates),
        np.empty(paths),
        np.empty(paths),
    )
    for path in range(paths):
        variance = params[slots[path * k // paths, VARIANCE]]
        heights[path], weights[path] = -0.5 * math.log(2 * math.pi * variance), 0.5 / variance
    for t in range(dates):
        if usable[t]:
            peak = -math.inf
            for path in range(paths):
                densities[t, path] = heights[path] - weights[path] * errors[t, path] ** 2
                peak = max(peak, densities[t, path])
            for path in range(paths):
                densities[t, path] = math.exp(densities[t, path] - peak)
            peaks[t] = peak
    return densities, peaks


@kernel
def evaluate(
    params: Floats, slots: Ints, regimes: Ints, y: Floats, usable: Bools, with_score: bool
) -> tuple[float, Floats]:
    """The score of an ε's parameters is that of its log-density, weighted by its path's smoothed probability."""
    k, p, score = len(slots), slots.shape[1] - FIRST_LAG, np.zeros(len(params))
    P, errors = transition(params, k), path_errors(params, slots, regimes, y)
    smoothed, peaks = path_densities(params, slots, errors, usable)
    llf, totals, histories = filter_regimes(P, smoothed)
    if llf == -math.inf:
        return llf, score
    llf += peaks.sum()
    if not with_score:
        return llf, score
    _chain_transition(params, smooth_regimes(P, smoothed, totals, histories), score)

    size = len(regimes) // k
    by_path, by_lag = np.zeros(len(regimes)), np.zeros(p)
    for j in range(k):
        variance, count, squares = params[slots[j, VARIANCE]], 0.0, 0.0
        for t in range(p, len(y)):
            if usable[t]:
                total = 0.0
                for h in range(size):
                    at = np.uint64(j * size + h)
                    weighted = smoothed[t, at] * errors[t, at]
                    by_path[at] += weighted
                    total, count = total + weighted, count + smoothed[t, at]
                    squares += weighted * errors[t, at]
                for lag in range(p):
                    by_lag[lag] += total * y[np.uint64(t - 1 - lag)]
        score[slots[j, VARIANCE]] += 0.5 * (squares / variance - count) / variance
        for path in range(j * size, (j + 1) * size):
            score[slots[j, MEAN]] += by_path[path] / variance
            for lag in range(p):
                earlier_mean = slots[regimes[path, lag + 1], MEAN]
                score[earlier_mean] -= by_path[path] * params[slots[j, FIRST_LAG + lag]] / variance
                by_lag[lag] -= by_path[path] * params[earlier_mean]
        for lag in range(p):
            score[slots[j, FIRST_LAG + lag]] += by_lag[lag] / variance
            by_lag[lag] = 0.0
    return llf, score
