"""The stationary law that states start from, and its part of the score."""

from sscurve.core.algebra import add, apply, assign, multiply, sandwich
from sscurve.core.arrays import Floats, Ints
from sscurve.core.jit import Dims, matrix, routine, vector
from sscurve.kalman.system import DRIFT, SHOCK, STATIONARY, TRANSITION

_MAX_DOUBLINGS = 45  # reaches a persistence of 1 − 1e-12


@routine
def stationary_law(dims: Dims, starts: Ints, step: Floats, adjoint: bool, mean: Floats, cov: Floats) -> bool:
    """Turn (c, Q) into (Σ Tⁿ c, Σ Tⁿ Q T'ⁿ) over the stationary states, doubling the terms at each round.

    With `adjoint`, T' takes the place of T, which carries a score from the law back to (c, Q).
    False if the sums do not converge.
    """
    m = len(dims)
    power, term, shift = matrix(dims), matrix(dims), vector(dims)
    for j in range(m):
        mean[j] *= starts[j] == STATIONARY
        for k in range(m):
            inside = starts[j] == STATIONARY and starts[k] == STATIONARY
            power[j, k] = inside * (step[TRANSITION, k, j] if adjoint else step[TRANSITION, j, k])
            cov[j, k] *= inside
    for _ in range(_MAX_DOUBLINGS):
        size = 0.0
        for j in range(m):
            for k in range(m):
                size += abs(power[j, k])
        if size < 1e-18:
            return True
        apply(dims, power, mean, shift)
        for j in range(m):
            mean[j] += shift[j]
        sandwich(dims, power, cov, term)
        add(dims, 1.0, term, cov)
        multiply(dims, power, power, power)
    return False


@routine
def start_stationary(dims: Dims, starts: Ints, steps: Floats) -> bool:
    """Write the stationary law of step 1 into step 0. False if there is none."""
    mean, cov = vector(dims), matrix(dims)
    assign(dims, 1.0, steps[1, SHOCK], cov)
    for j in range(len(dims)):
        mean[j] = steps[1, DRIFT, 0, j]
    exists = stationary_law(dims, starts, steps[1], False, mean, cov)
    for j in range(len(dims)):
        if starts[j] == STATIONARY:
            steps[0, DRIFT, 0, j] = mean[j]
            for k in range(len(dims)):
                steps[0, SHOCK, j, k] = steps[0, SHOCK, k, j] = cov[j, k]
    return exists


@routine
def start_stationary_score(dims: Dims, starts: Ints, steps: Floats, score: Floats) -> None:
    """Move the score of the stationary states' start to step 1, which determines it."""
    m = len(dims)
    mean, cov, moved = vector(dims), matrix(dims), matrix(dims)
    assign(dims, 1.0, score[0, SHOCK], cov)
    for j in range(m):
        mean[j] = score[0, DRIFT, 0, j]
    stationary_law(dims, starts, steps[1], True, mean, cov)
    add(dims, 1.0, cov, score[1, SHOCK])
    multiply(dims, cov, steps[1, TRANSITION], moved)
    multiply(dims, moved, steps[0, SHOCK], moved)
    for j in range(m):
        if starts[j] == STATIONARY:
            score[1, DRIFT, 0, j] += mean[j]
            score[0, DRIFT, 0, j] = 0.0
            for k in range(m):
                score[0, SHOCK, j, k] = score[0, SHOCK, k, j] = 0.0
                if starts[k] == STATIONARY:
                    score[1, TRANSITION, j, k] += 2.0 * moved[j, k] + mean[j] * steps[0, DRIFT, 0, k]
