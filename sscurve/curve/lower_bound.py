"""Yields under a lower bound (Krippner 2013; Christensen and Rudebusch 2015).

The forward rate is the shadow one, f, plus the option to hold cash at the bound b:

    f + E max(0, b − f + ω ε)        ω(τ)² = Σⱼₖ (ΣΣ')ⱼₖ ∫₀^τ gⱼ gₖ

with g the forward loadings, so that ω is the risk-neutral sd of the shadow short rate τ ahead. A yield is then the
AFNS yield plus the average of the option over its life, which alone is left to quadrature.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from sscurve.core.algebra import dot
from sscurve.core.arrays import Floats, Ints
from sscurve.core.jit import kernel, matrix, routine, vector
from sscurve.curve.adjustment import PERCENT, THREE
from sscurve.curve.nelson_siegel import loading, loading_elasticity

INSTANT = 1e-12  # in years; stands in for a maturity of zero
_LEAST_VARIANCE = 1e-20
_NODES_PER_UNIT = 8.0  # of asinh √τ, since ω grows as √τ at first and the loadings flatten later


class Quadrature(NamedTuple):
    """The average over the i-th maturity is `scales[i]` times the weighted sum over the first `counts[i]` nodes."""

    nodes: Floats
    weights: Floats
    counts: Ints
    scales: Floats


def quadrature(maturities: Floats) -> Quadrature:
    """Gauss-Legendre rules from each of the rising maturities to the next."""
    years = np.maximum(maturities, INSTANT)
    ends = np.arcsinh(np.sqrt(np.append(0.0, years)))
    widths = np.diff(ends)
    sizes = np.maximum(2, np.ceil(_NODES_PER_UNIT * widths)).astype(np.int64)
    points, weights = np.hstack([_gauss_legendre(size) for size in sizes.tolist()])
    width = np.repeat(widths, sizes)
    at = np.repeat(ends[:-1], sizes) + width * points
    # An interval of no width keeps a trace of weight, so that its terms keep a spread.
    weights = np.maximum(width * weights * np.sinh(2 * at), 1e-100)
    return Quadrature(np.sinh(at) ** 2, weights, np.cumsum(sizes), 1 / years)


@cache
def _gauss_legendre(size: int) -> Floats:
    """Points and weights on the unit interval."""
    points, weights = np.polynomial.legendre.leggauss(size)
    return np.array([(1 + points) / 2, weights / 2])


@kernel
def option_forms(nodes: Floats, weights: Floats, decay: float, bound: float, S: Floats) -> Floats:
    """A weighted row for each node: b − f as its three loadings and a constant, and then ω."""
    forms = np.empty((len(nodes), 5))
    g, B, G = vector(THREE), vector(THREE), matrix(THREE)
    for k in range(len(nodes)):
        tau = nodes[k]
        _forward_moments(decay * tau, g, B, G)
        convexity, variance = 0.0, 0.0
        for j in range(3):
            forms[k, j] = -weights[k] * g[j]
            convexity += B[j] * dot(THREE, S[j], B)
            variance += tau * dot(THREE, S[j], G[j])
        forms[k, 3] = weights[k] * (bound + 0.5 * tau * tau * convexity / PERCENT)
        forms[k, 4] = weights[k] * math.sqrt(max(variance, _LEAST_VARIANCE))
    return forms


@kernel
def option_forms_score(
    nodes: Floats, weights: Floats, decay: float, S: Floats, forms: Floats, forms_score: Floats
) -> tuple[float, float, Floats]:
    """The scores of the decay, the bound and S."""
    by_log_decay, by_bound, S_score = 0.0, 0.0, np.zeros((3, 3))
    g, B, G, moved = vector(THREE), vector(THREE), matrix(THREE), vector(THREE)
    for k in range(len(nodes)):
        tau, weight, x = nodes[k], weights[k], decay * nodes[k]
        _forward_moments(x, g, B, G)
        moved[0], moved[1], moved[2] = loading_elasticity(x, B[1], B[2])
        by_convexity = weight * forms_score[k, 3] * 0.5 * tau * tau / PERCENT
        by_variance = weight * forms_score[k, 4] * 0.5 * tau * weight / forms[k, 4]
        by_bound += weight * forms_score[k, 3]
        by_log_decay += weight * g[2] * (forms_score[k, 1] + (x - 1.0) * forms_score[k, 2])
        for j in range(3):  # x ∂G/∂x = g g' − G
            by_log_decay += 2.0 * by_convexity * moved[j] * dot(THREE, S[j], B)
            by_log_decay += by_variance * (g[j] * dot(THREE, S[j], g) - dot(THREE, S[j], G[j]))
            for i in range(3):
                S_score[j, i] += by_convexity * B[j] * B[i] + by_variance * G[j, i]
    return by_log_decay / decay, by_bound, S_score


@routine
def _forward_moments(x: float, g: Floats, B: Floats, G: Floats) -> None:
    """The forward loadings at x = λτ, and the averages of them and of their products up to there."""
    e = math.exp(-x)
    g[0], g[1], g[2] = 1.0, e, x * e
    B[0], B[1], B[2] = loading(x)
    _, slope, curvature = loading(2.0 * x)
    for j in range(3):
        G[0, j] = G[j, 0] = B[j]
    G[1, 1], G[2, 2] = slope, 0.5 * (curvature - x * e * e)
    G[1, 2] = G[2, 1] = 0.5 * curvature
