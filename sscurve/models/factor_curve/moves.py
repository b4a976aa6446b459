"""Other dynamics for factors whose covariance stays as it is, from which a search can start again."""

import math

import numpy as np

from sscurve.core.arrays import Floats
from sscurve.models.factor_curve.layout import Factors

_RESTLESS_RATE = 50.0  # per year


def with_covariance(root: Floats, shocks: Floats, spin: Floats, continuous: bool) -> tuple[Floats, Floats]:
    """A and Σ of factors whose covariance is root root'.

    In the basis `root` that covariance is I, and K = shocks shocks'/2 + spin − spin' keeps it for any spin. In
    discrete time the Cayley transform of K keeps it.
    """
    K, Sigma = root @ (shocks @ shocks.T / 2 + spin - spin.T) @ np.linalg.inv(root), root @ shocks
    if continuous:
        return K, triangular(Sigma)
    half = np.linalg.inv(np.eye(len(K)) + K / 2)
    return 2 * half - np.eye(len(K)), triangular(half @ Sigma)


def hastened(mix: Floats, factors: Factors, path: Floats) -> Factors:
    """Faster reversion along a mix of the factors, with more volatility to keep their covariance."""
    precision = np.linalg.pinv(np.cov(path.T))
    jolt = mix * math.sqrt(_RESTLESS_RATE / (mix @ precision @ mix + 1e-300))
    Sigma = triangular(np.column_stack([factors.Sigma, math.sqrt(2) * jolt]))
    return factors._replace(A=factors.A + np.outer(jolt, jolt) @ precision, Sigma=Sigma)


def triangular(root: Floats) -> Floats:
    """The lower triangle, with no negative diagonal entry, that has the same root root'."""
    lower = np.linalg.qr(root.T).R.T
    return lower * np.copysign(1.0, lower.diagonal())
