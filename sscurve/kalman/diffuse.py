"""The exact diffuse start (Koopman and Durbin 2000).

With a covariance P + κ P∞ and κ → ∞, the gain is k + k₁/κ and 1/F is w + w₁/κ + w₂/κ². The ordinary recursions
carry the leading terms, and these routines the rest. While the start is diffuse each date is its own segment,
and its `record` holds the filtered P∞ in rows 0 to m − 1, then a row (k₁, w₁, w₂) for each series.
"""

import math

from sscurve.core.algebra import add, add_product, apply, assign, dot, multiply, sandwich, transpose
from sscurve.core.arrays import Floats
from sscurve.core.jit import Dims, matrix, routine, vector
from sscurve.kalman.system import WEIGHT

FIRST_ORDER, SECOND_ORDER = -2, -1

_UNSEEN = 1e-14  # F∞ below this share of its largest possible value is rounding
_RESOLVED = 1e-18  # so is a diffuse variance that one cell shrinks by this factor


@routine
def is_diffuse(dims: Dims, root: Floats) -> bool:
    total = 0.0
    for j in range(len(dims)):
        total += dot(dims, root[j], root[j])
    return total > 0.0


@routine
def resolve(
    dims: Dims, z: Floats, Pz: Floats, F: float, P: Floats, root: Floats, gain: Floats, extra: Floats
) -> float:
    """Absorb a cell that sees a diffuse direction and return F∞; return zero for any other cell.

    P∞ is carried as root · root', so that rounding is squared and a resolved direction is plainly zero.
    """
    m = len(dims)
    view, seen, largest = vector(dims), vector(dims), 0.0
    for j in range(m):
        largest += abs(z[j]) * math.sqrt(dot(dims, root[j], root[j]))
        for k in range(m):
            view[k] += z[j] * root[j, k]
    for j in range(m + 2):
        extra[j] = 0.0
    F_inf = dot(dims, view, view)
    if not F_inf > _UNSEEN * largest * largest:
        return 0.0

    apply(dims, root, view, seen)
    extra[FIRST_ORDER], extra[SECOND_ORDER] = 1.0 / F_inf, -F / (F_inf * F_inf)
    for j in range(m):
        gain[j] = seen[j] / F_inf
        extra[j] = (Pz[j] - gain[j] * F) / F_inf
    for j in range(m):
        for k in range(j + 1):
            P[j, k] = P[k, j] = P[j, k] - gain[j] * Pz[k] - extra[j] * seen[k]
        for k in range(m):
            root[j, k] -= gain[j] * view[k]
        if dot(dims, root[j], root[j]) <= _RESOLVED * gain[j] * seen[j]:
            for k in range(m):
                root[j, k] = 0.0
    return F_inf


@routine
def record_diffuse(dims: Dims, root: Floats, record: Floats) -> None:
    for j in range(len(dims)):
        for k in range(len(dims)):
            record[j, k] = dot(dims, root[j], root[k])


@routine
def diffuse_moments(
    dims: Dims,
    record: Floats,
    P: Floats,
    r1: Floats,
    N1: Floats,
    N2: Floats,
    mean: Floats,
    G: Floats,
    V: Floats,
) -> None:
    """The diffuse terms of a date's smoothed mean and covariance V, and of G = I − P N."""
    term, mirrored = matrix(dims), matrix(dims)
    apply(dims, record, r1, mean)
    multiply(dims, record, N1, term)
    add(dims, -1.0, term, G)
    multiply(dims, term, P, term)
    transpose(dims, term, mirrored)
    add(dims, 1.0, mirrored, term)
    sandwich(dims, record, N2, V)
    add(dims, 1.0, term, V)
    assign(dims, -1.0, V, V)


@routine
def diffuse_sweep_back(
    dims: Dims,
    y: Floats,
    t: int,
    rows: Floats,
    gains: Floats,
    record: Floats,
    innovations: Floats,
    r: Floats,
    N: Floats,
    r1: Floats,
    N1: Floats,
    N2: Floats,
) -> None:
    """Carry r₁, N₁ and N₂ back through a date's cells. They draw on r and N, which are left as they are."""
    m = len(dims)
    r0, N0 = vector(dims), matrix(dims)
    n0, n1, n2, lower = vector(dims), vector(dims), vector(dims), vector(dims)
    assign(dims, 1.0, N, N0)
    for j in range(m):
        r0[j] = r[j]
    for i in range(len(rows) - 1, -1, -1):
        if math.isnan(y[i, t]):
            continue
        z, k0, k1, v = rows[i], gains[i], record[m + i], innovations[i, t]
        u0 = k0[WEIGHT] * v - dot(dims, k0, r0)
        u1 = k1[FIRST_ORDER] * v - dot(dims, k0, r1) - dot(dims, k1, r0)
        for j in range(m):
            n0[j], lower[j] = dot(dims, N0[j], k0), dot(dims, N0[j], k1)
            n1[j] = dot(dims, N1[j], k0) + lower[j]
            n2[j] = dot(dims, N2[j], k0) + dot(dims, N1[j], k1)
            r0[j] += z[j] * u0
            r1[j] += z[j] * u1
        inform(dims, z, n0, k0[WEIGHT] + dot(dims, k0, n0), N0)
        inform(dims, z, n1, k1[FIRST_ORDER] + dot(dims, k0, n1) + dot(dims, k1, n0), N1)
        inform(dims, z, n2, k1[SECOND_ORDER] + dot(dims, k0, n2) + dot(dims, k1, n1), N2)


@routine
def diffuse_transition_score(
    dims: Dims, T: Floats, earlier: Floats, r: Floats, r1: Floats, N1: Floats, score: Floats
) -> None:
    """Add (r r₁' − N₁) T P∞, where P∞ is that of the date before."""
    term = matrix(dims)
    for j in range(len(dims)):
        for k in range(len(dims)):
            term[j, k] = r[j] * r1[k] - N1[j, k]
    multiply(dims, term, T, term)
    add_product(dims, 1.0, term, earlier, score)


@routine
def inform(dims: Dims, z: Floats, Nk: Floats, D: float, N: Floats) -> None:
    """N ← z z'/F + (I − k z')' N (I − k z'), given N k and D = 1/F + k' N k."""
    for j in range(len(dims)):
        for k in range(j + 1):
            N[j, k] = N[k, j] = N[j, k] - Nk[j] * z[k] + z[j] * (D * z[k] - Nk[k])
