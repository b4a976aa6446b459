"""The covariance of maximum-likelihood estimates.

An estimate on a bound has no normal limit. It is held there, its own entries are NaN, and the rest are those of
the model with that bound imposed.
"""

from collections.abc import Callable

import numpy as np

from sscurve.core.arrays import Bools, Floats
from sscurve.kalman.likelihood import Likelihood

_STEP = 1e-3  # of a rough standard error
_SINGULAR = 1e-9  # an eigenvalue of the information, scaled to a unit diagonal, that counts as zero


def ordinary_covariance(likelihood: Likelihood, params: Floats, interior: Bools) -> Floats:
    """The inverse of the observed information, from differences of the exact score."""
    inverse, identified = _inverse_information(likelihood, params, interior)
    return _embed(inverse, interior, identified)


def sandwich_covariance(likelihood: Likelihood, params: Floats, interior: Bools) -> Floats:
    """White's (1982) covariance, which holds when the shocks are not Gaussian."""
    inverse, identified = _inverse_information(likelihood, params, interior)
    influence = inverse @ derivatives(likelihood.value_by_date, likelihood, params, interior)
    return _embed(influence @ influence.T, interior, identified)


def _inverse_information(likelihood: Likelihood, params: Floats, interior: Bools) -> tuple[Floats, Bools]:
    """Also says which parameters are clear of any direction in which the likelihood fails to curve down."""
    hessian = derivatives(lambda at: likelihood.value_and_score(at)[1], likelihood, params, interior)[
        :, interior
    ]
    information = -np.nan_to_num(hessian + hessian.T) / 2
    scale = np.sqrt(np.abs(information.diagonal()))
    scale[scale == 0] = 1.0
    values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
    curved = values > _SINGULAR
    root = vectors[:, curved] / np.sqrt(values[curved]) / scale[:, None]
    return root @ root.T, (vectors[:, ~curved] ** 2).sum(axis=1) < 1e-4


def derivatives(
    function: Callable[[Floats], Floats], likelihood: Likelihood, params: Floats, interior: Bools
) -> Floats:
    """Central differences, one row per interior parameter, in steps that stay well inside the bounds."""
    _, low, high = likelihood.bounds
    steps = _STEP * np.minimum(likelihood.rough_errors(params), np.minimum(params - low, high - params))
    moves = np.diag(steps)[interior]
    rows = [(function(params + move) - function(params - move)) / (2 * move.sum()) for move in moves]
    return np.array(rows)


def _embed(block: Floats, interior: Bools, identified: Bools) -> Floats:
    covariance = np.full((len(interior), len(interior)), np.nan)
    covariance[np.ix_(interior, interior)] = np.where(np.outer(identified, identified), block, np.nan)
    return covariance
