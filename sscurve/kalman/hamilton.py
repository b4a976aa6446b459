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
from sscurve.core.jit import Dims, kernel_in_place, matrix, routine, vector

MAX_PATHS = 4096
MAX_CELLS = 50_000_000  # dates × paths: 400 MB a table
_FAINT, _IMPOSSIBLE = 1e-40, 1e-240  # totals of a date's weights

PathDims = tuple[Dims, Dims]  # as long as the number of regimes, and of paths


def count_paths(regimes: int, lags: int) -> int:
    """How many paths the filter follows when a density depends on `lags` earlier regimes."""
    dates = max(lags, 1) + 1
    if dates * math.log2(regimes) > math.log2(MAX_PATHS):
        raise ValueError(
            f"{regimes} regimes and {lags} lags make {regimes}^{dates} regime paths, "
            f"but the filter follows at most {MAX_PATHS:,}"
        )
    return regimes**dates


def path_dims(regimes: int, paths: int) -> PathDims:
    """The compiler unrolls the loops of the smallest models, and one compilation serves all the others."""
    return ((0,) * regimes, (0,) * paths) if paths <= 9 else (np.zeros(regimes), np.zeros(paths))


@kernel_in_place
def ergodic(P: Floats, law: Floats, Z: Floats) -> None:
    """The chain's stationary law π, and Z = (I − P + 11')⁻¹, for which dπ' = π' dP Z. NaN if π is not unique."""
    k = len(P)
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
        law[j] = 0.0
        for i in range(k):
            law[j] += Z[i, j]
        law[j] = abs(law[j])


@routine
def _moves(dims: PathDims, P: Floats, moves: Floats) -> None:
    """Each path's chance of its latest regime, given the one before."""
    k, paths = len(dims[0]), len(dims[1])
    for path in range(paths):
        pair = path // (paths // (k * k))
        moves[path] = P[pair % k, pair // k]


@routine
def filter_regimes(dims: PathDims, P: Floats, densities: Floats, histories: Floats, lifts: Floats) -> float:
    """The log-likelihood. Fills in the weights of each date's `histories`, and the factor that lifted them.

    `densities` (path, date) are at most one, and all ones for a date that is not seen. The weights are in
    proportion to the filtered probabilities. They have an extra first row, which starts the chain from its
    stationary law. The earlier regimes of that row are arbitrary, so no density may depend on them.
    """
    k, paths, dates = len(dims[0]), len(dims[1]), densities.shape[1]
    size, law = paths // k, vector(dims[0])
    ergodic(P, law, matrix(dims[0]))
    moves, joint, weights = vector(dims[1]), vector(dims[1]), vector(dims[1])
    _moves(dims, P, moves)
    for h in range(size):
        histories[0, h] = weights[h] = law[h * k // size] * k / size
    llf, total = 0.0, 1.0
    for t in range(dates):
        for j in range(k):
            for h in range(size):
                path = np.uint64(j * size + h)
                joint[path] = moves[path] * densities[path, t] * weights[h]
        total, lifts[t] = 0.0, 1.0
        for h in range(size):
            weights[h] = joint[np.uint64(h * k)]
            for oldest in range(1, k):
                weights[h] += joint[np.uint64(h * k + oldest)]
            total += weights[h]
        # A division at every date would make each wait three times as long for the one before.
        if not total > _FAINT:
            if not total > _IMPOSSIBLE:
                return -math.inf
            for h in range(size):
                weights[h] /= total
            llf, lifts[t], total = llf + math.log(total), 1.0 / total, 1.0
        for h in range(size):
            histories[t + 1, h] = weights[h]
    return llf + math.log(total)


@routine
def smooth_regimes(
    dims: PathDims, P: Floats, densities: Floats, histories: Floats, lifts: Floats, score: Floats
) -> None:
    """Overwrite `densities` with the smoothed probability of each path, and add to the `score` of P."""
    k, paths, dates = len(dims[0]), len(dims[1]), densities.shape[1]
    size, total = paths // k, 0.0
    moves, ratios, by_path, by_move = vector(dims[1]), vector(dims[1]), vector(dims[1]), vector(dims[1])
    _moves(dims, P, moves)
    for h in range(size):
        total += histories[dates, h]
    for h in range(size):
        ratios[h] = 1.0 / total
    for back in range(dates):
        t = np.uint64(dates - 1 - back)
        for h in range(size):
            for oldest in range(k):
                path = np.uint64(h * k + oldest)
                by_path[path] = densities[path, t] * lifts[t] * ratios[h]
        for h in range(size):
            weight, ratios[h] = histories[t, h], 0.0
            for j in range(k):
                path = np.uint64(j * size + h)
                densities[path, t] = by_path[path] * weight * moves[path]
                by_move[path] += by_path[path] * weight
                ratios[h] += by_path[path] * moves[path]

    for number in range(paths):
        pair = number // (paths // (k * k))
        score[pair % k, pair // k] += by_move[number]
    law, Z = vector(dims[0]), matrix(dims[0])
    ergodic(P, law, Z)
    for h in range(size):
        for i in range(k):
            for j in range(k):
                score[i, j] += law[i] * Z[j, h * k // size] * ratios[h] * k / size
