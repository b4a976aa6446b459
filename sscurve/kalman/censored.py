"""Measurements that are not linear in the state, for the extended filter.

To its linear row, series i adds `scales[i]` times the sum of the first `counts[i]` terms, each the mean of a
Gaussian variable censored at zero:

    E max(0, u + ω ε) = u Φ + ω φ,    with u = g' x + c, and Φ and φ at z = u/ω

A term's tangent at the predicted state a is (g' x + c) Φ + ω φ, which makes that date's rows. They depend on a, so
going back their score adds some s to the score r of a. The score of the predicted covariance, (r r' − N)/2, must
stay as it is, so N takes up the change in r r'.
"""

import math
from typing import NamedTuple

import numpy as np

from sscurve.core.algebra import dot
from sscurve.core.arrays import Floats, Ints
from sscurve.core.jit import Dims, routine, vector
from sscurve.kalman.system import DRIFT, INTERCEPT, TRANSITION, VARIANCE

OFFSET, SPREAD = -2, -1  # of a form, after g
_Z, _CDF, _PDF = range(3)
_FAR = 8.5  # a z below minus this leaves nothing of a term


class Censored(NamedTuple):
    """The terms, and room for one evaluation."""

    forms: Floats  # (term, g | OFFSET | SPREAD)
    counts: Ints  # by series, rising
    scales: Floats
    forms_score: Floats
    predicted: Floats  # (date, m)
    rows: Floats  # (date, series, Z | d | h), the tangents
    normal: Floats  # (date, term, z | Φ | φ)
    rows_score: Floats  # of the date in hand


def new_censored(forms: Floats, counts: Ints, scales: Floats, dates: int) -> Censored:
    rows = (len(counts), forms.shape[1])
    return Censored(
        forms,
        counts,
        scales,
        np.zeros(forms.shape),
        np.empty((dates, forms.shape[1] - 2)),
        np.empty((dates, *rows)),
        np.empty((dates, len(forms), 3)),
        np.zeros(rows),
    )


def censored_mean(u: Floats, spread: Floats) -> Floats:
    from scipy.special import ndtr

    z = u / spread
    return u * ndtr(z) + spread * np.exp(-0.5 * z * z) * math.sqrt(0.5 / math.pi)


def censored_sums(u: Floats, spread: Floats, counts: Ints, scales: Floats) -> Floats:
    """What terms along the last axis add to each series."""
    return np.cumsum(censored_mean(u, spread), axis=-1)[..., counts - 1] * scales


@routine
def standard_normal(z: float) -> tuple[float, float]:
    """Φ and φ."""
    if z < -_FAR:
        return 0.0, 0.0
    return 0.5 * math.erfc(-z * math.sqrt(0.5)), math.exp(-0.5 * z * z) * math.sqrt(0.5 / math.pi)


@routine
def linearise(dims: Dims, censored: Censored, linear: Floats, t: int, step: Floats, last: Floats) -> None:
    """Write date t's rows, given the step into it and the `last` filtered state."""
    m = len(dims)
    forms, counts, scales, _, predicted, rows, normal, _ = censored
    a = vector(dims)
    for j in range(m):
        a[j] = predicted[t, j] = dot(dims, step[TRANSITION, j], last) + step[DRIFT, 0, j]
    for k in range(len(forms)):
        z = normal[t, k, _Z] = (dot(dims, forms[k], a) + forms[k, OFFSET]) / forms[k, SPREAD]
        normal[t, k, _CDF], normal[t, k, _PDF] = standard_normal(z)
    Z, d, done = vector(dims), 0.0, 0
    for i in range(len(counts)):
        for k in range(done, counts[i]):
            cdf = normal[t, k, _CDF]
            for j in range(m):
                Z[j] += cdf * forms[k, j]
            d += cdf * forms[k, OFFSET] + normal[t, k, _PDF] * forms[k, SPREAD]
        done = counts[i]
        for j in range(m):
            rows[t, i, j] = linear[i, j] + scales[i] * Z[j]
        rows[t, i, INTERCEPT] = linear[i, INTERCEPT] + scales[i] * d
        rows[t, i, VARIANCE] = linear[i, VARIANCE]


@routine
def linearise_score(
    dims: Dims, censored: Censored, t: int, linear_score: Floats, r: Floats, N: Floats
) -> None:
    """Run `linearise` backwards, using up `rows_score`."""
    m = len(dims)
    forms, counts, scales, forms_score, predicted, _, normal, rows_score = censored
    a, by_Z, by_d, s = predicted[t], vector(dims), 0.0, vector(dims)
    for i in range(len(counts) - 1, -1, -1):
        for j in range(m):
            by_Z[j] += scales[i] * rows_score[i, j]
        by_d += scales[i] * rows_score[i, INTERCEPT]
        for j in range(m + 2):
            linear_score[i, j] += rows_score[i, j]
            rows_score[i, j] = 0.0
        for k in range(counts[i - 1] if i else 0, counts[i]):
            z, cdf, pdf = normal[t, k, _Z], normal[t, k, _CDF], normal[t, k, _PDF]
            by_u = pdf * (dot(dims, by_Z, forms[k]) - by_d * dot(dims, a, forms[k])) / forms[k, SPREAD]
            for j in range(m):
                s[j] += by_u * forms[k, j]
                forms_score[k, j] += cdf * by_Z[j] + by_u * a[j]
            forms_score[k, OFFSET] += cdf * by_d + by_u
            forms_score[k, SPREAD] += pdf * by_d - by_u * z
    for j in range(m):
        for k in range(m):
            N[j, k] += (r[j] * s[k] + s[j] * r[k]) + s[j] * s[k]
    for j in range(m):
        r[j] += s[j]
