"""The convexity term of Christensen, Diebold and Rudebusch (2011).

    A(τ)/τ = 1/(2τ) ∫₀^τ s² |Σ'B(s)|² ds = τ²/2 · Σⱼₖ (ΣΣ')ⱼₖ Mⱼₖ(λτ),   M(x) = ∫₀¹ u² B(xu) B(xu)' du

It is quadratic in Σ, so with Σ in percent the result is divided by 100 to be in percent too.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from sscurve.core.arrays import Floats
from sscurve.core.jit import kernel, matrix, routine
from sscurve.core.maturity import as_maturities
from sscurve.curve.nelson_siegel import check_decay, loading

PERCENT = 100.0
THREE = (0, 0, 0)

# The closed form loses digits as x → 0. Below this point the Taylor series takes over.
_SERIES_BELOW = 0.5
_TERMS = 16


def _taylor_coefficients() -> Floats:
    powers = np.arange(_TERMS)
    slope = np.array([(-1) ** n / math.factorial(n + 1) for n in range(_TERMS)])
    series = [1.0 * (powers == 0), slope, -powers * slope]
    products = [[np.convolve(a, b)[:_TERMS] / (powers + 3) for b in series] for a in series]
    return np.ascontiguousarray(np.moveaxis(np.array(products), 2, 0)[::-1])


_TAYLOR = _taylor_coefficients()


def yield_adjustment(maturities: object, decay: float, sigma: ArrayLike) -> Floats:
    """−A(τ)/τ in percent. `sigma` is Σ in percent per √year: a 3 × 3 matrix, or its diagonal."""
    volatility = np.asarray(sigma, dtype=np.float64)
    if volatility.shape not in ((3,), (3, 3)):
        raise ValueError(f"sigma must be three volatilities or a 3 × 3 matrix, not shape {volatility.shape}")
    covariance = np.diag(volatility**2) if volatility.ndim == 1 else volatility @ volatility.T
    return _adjustment(as_maturities(maturities), check_decay(decay), covariance)


@routine
def loading_moments(x: float, slope: float, curvature: float, M: Floats) -> None:
    """Fill M(x), given the loadings at x."""
    if x < _SERIES_BELOW:
        for j in range(3):
            for k in range(j + 1):
                M[j, k] = 0.0
        for n in range(_TERMS):
            for j in range(3):
                for k in range(j + 1):
                    M[j, k] = M[j, k] * x + _TAYLOR[n, j, k]
    else:
        # gₙ = ∫₀ˣ sⁿ e^(−s) ds and hₙ = ∫₀ˣ sⁿ e^(−2s) ds
        e = slope - curvature
        g0, g1 = x * slope, x * curvature
        g2 = 2.0 * g1 - x * x * e
        h0 = 0.5 * (1.0 - e * e)
        h1 = 0.5 * (h0 - x * e * e)
        h2 = h1 - 0.5 * x * x * e * e
        scale = 1.0 / (x * x * x)
        M[0, 0] = 1.0 / 3.0
        M[1, 0] = (0.5 * x * x - g1) * scale
        M[2, 0] = M[1, 0] - g2 * scale
        M[1, 1] = (x - 2.0 * g0 + h0) * scale
        M[2, 1] = M[1, 1] - (g1 - h1) * scale
        M[2, 2] = M[2, 1] - (g1 - h1 - h2) * scale
    M[0, 1], M[0, 2], M[1, 2] = M[1, 0], M[2, 0], M[2, 1]


@routine
def adjustment_weight(maturity: float) -> float:
    """What turns Σⱼₖ (ΣΣ')ⱼₖ Mⱼₖ into −A(τ)/τ, in percent."""
    return -0.5 * maturity * maturity / PERCENT


@kernel
def _adjustment(maturities: Floats, decay: float, covariance: Floats) -> Floats:
    out, M = np.zeros(len(maturities)), matrix(THREE)
    for i in range(len(maturities)):
        x = decay * maturities[i]
        _, slope, curvature = loading(x)
        loading_moments(x, slope, curvature, M)
        for j in range(3):
            for k in range(3):
                out[i] += adjustment_weight(maturities[i]) * covariance[j, k] * M[j, k]
    return out
