"""Hamilton's (1989) filter and Kim's (1994) smoother, for densities that depend on a chain's latest regimes.

A path is the regimes of a date and of the D ≥ 1 dates before it, numbered as a base-k number with the latest
regime as its first digit. A history is the same with one date fewer. P[i, j] is the chance of regime j after i.

The smoother runs on the derivative of the log-likelihood with respect to each history's probability, which is
Kim's ratio of smoothed to filtered probabilities. So nothing is divided by a probability that may be zero, and
the same pass gives the exact score.
"""

import math

import numpy as np

from sscurve.core.arrays import Floats
from sscurve.core.jit import kernel

MAX_PATHS = 4096
MAX_CELLS = 50_000_000  # dates × paths: 400 MB a table


def count_paths(regimes: int, lags: int) -> int:
    """How many paths the filter follows when a density depends on `lags` earlier regimes."""
    dates = max(lags, 1) + 1
    if dates * math.log2(regimes) > math.log2(MAX_PATHS):
        raise ValueError(
            f"{regimes} regimes and {lags} lags make {regimes}^{dates} regime paths, "
            f"but the filter follows at most {MAX_PATHS:,}"
        )
    return regimes**dates


@kernel
def ergodic(P: Floats) -> tuple[Floats, Floats]:
    """The chain's stationary law π, and Z = (I − P + 11')⁻¹, for which dπ' = π' dP Z. NaN if π is not unique."""
    k = len(P)
    Z, law = np.empty((k, k)), np.zeros(k)
    for i in range(k):
        for j in range(k):
            Z[i, j] = (i == j) - P[i, j] + 1.0
    # Gauss-Jordan in place. Every leading block is regular when π is unique, so no pivot needs choosing.
    for c in range(k):
        inverse = 1.0 / Z[c, c] if abs(Z[c, c]) > 1e-13 else math.nan
        Z[c, c] = 1.0
        for j in range(k):
            Z[c, j] *= inverse
        for i in range(k):
            if i != c:
                factor, Z[i, c] = Z[i, c], 0.0
                for j in range(k):
                    Z[i, j] -= factor * Z[c, j]
    for j in range(k):
        for i in range(k):
            law[j] += Z[i, j]
        law[j] = abs(law[j])
    return law, Z


@kernel
def path_moves(P: Floats, paths: int) -> Floats:
    """Each path's chance of its latest regime, given the one before."""
    k, moves = len(P), np.empty(paths)
    for path in range(paths):
        pair = path // (paths // (k * k))
        moves[path] = P[pair % k, pair // k]
    return moves


@kernel
def filter_regimes(P: Floats, densities: Floats) -> tuple[float, Floats, Floats]:
    """The log-likelihood, each date's predictive density, and the filtered probabilities of the histories.

    `densities` (date, path) is all ones for a date that is not seen. The probabilities have an extra first row,
    which starts the chain from its stationary law. The earlier regimes of that row are arbitrary, so no density
    may depend on a regime before the first date.
    """
    (dates, paths), k = densities.shape, len(P)
    size, law, moves = paths // k, ergodic(P)[0], path_moves(P, paths)
    totals, histories, joint = np.empty(dates), np.empty((dates + 1, size)), np.empty(paths)
    for h in range(size):
        histories[0, h] = law[h * k // size] * k / size
    logarithm, product = 0.0, 1.0
    for t in range(dates):
        total = 0.0
        for j in range(k):
            for h in range(size):
                path = np.uint64(j * size + h)
                joint[path] = moves[path] * densities[t, path] * histories[t, h]
                total += joint[path]
        if not total > 1e-200:
            return -math.inf, totals, histories
        for h in range(size):
            probability = 0.0
            for oldest in range(k):
                probability += joint[np.uint64(h * k + oldest)]
            histories[t + 1, h] = probability / total
        totals[t] = total
        # One logarithm serves many dates, as long as their product stays in range.
        product *= total
        if not 1e-100 < product < 1e100:
            logarithm, product = logarithm + math.log(product), 1.0
    return logarithm + math.log(product), totals, histories


@kernel
def smooth_regimes(P: Floats, densities: Floats, totals: Floats, histories: Floats) -> Floats:
    """Overwrite `densities` with the smoothed probability of each path, and return the score of P."""
    (dates, paths), k = densities.shape, len(P)
    size, moves = paths // k, path_moves(P, paths)
    ratios, by_path, by_move = np.ones(size), np.empty(paths), np.zeros(paths)
    for t in range(dates - 1, -1, -1):
        scale = 1.0 / totals[t]
        for h in range(size):
            for oldest in range(k):
                path = np.uint64(h * k + oldest)
                by_path[path] = densities[t, path] * scale * ratios[h]
        for h in range(size):
            ratio = 0.0
            for j in range(k):
                path = np.uint64(j * size + h)
                share = by_path[path] * histories[t, h]
                densities[t, path] = share * moves[path]
                by_move[path] += share
                ratio += by_path[path] * moves[path]
            ratios[h] = ratio

    score = np.zeros((k, k))
    for number, share in enumerate(by_move):
        pair = number // (paths // (k * k))
        score[pair % k, pair // k] += share
    law, Z = ergodic(P)
    for h in range(size):
        for i in range(k):
            for j in range(k):
                score[i, j] += law[i] * Z[j, h * k // size] * ratios[h] * k / size
    return score
