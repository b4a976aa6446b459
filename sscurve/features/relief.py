"""RReliefF (Robnik-Šikonja and Kononenko 2003), the Relief algorithm for a continuous target.

    W[A] = N(dC, dA) / N(dC) − (N(dA) − N(dC, dA)) / (m − N(dC))

Over each of m rows and its nearest neighbours, N(dC) sums the differences in the target, N(dA) those in
feature A, and N(dC, dA) their products. Differences are shares of the variable's range.
"""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sscurve.core.arrays import Bools, Floats, Ints
from sscurve.core.model import check_count

_BLOCK = 512  # rows whose distances are held at once


class RReliefF(SelectorMixin, BaseEstimator):
    """A scikit-learn selector of the `keep` features with the highest weights, which are in `scores_`.

    Every row is used, with its `neighbors` nearest by Manhattan distance. They count equally, or with
    `sigma` by exp(−(rank / sigma)²).
    """

    def __init__(self, keep: int = 5, neighbors: int = 10, sigma: float | None = None) -> None:
        self.keep = keep
        self.neighbors = neighbors
        self.sigma = sigma

    def fit(self, X: Any, y: Any) -> "RReliefF":
        check_count("keep", self.keep)
        check_count("neighbors", self.neighbors)
        if self.sigma is not None and not self.sigma > 0:
            raise ValueError(f"sigma must be positive, but got {self.sigma!r}")
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        ranks = np.arange(1, min(self.neighbors, len(y) - 1) + 1)
        influence = np.exp((1 - ranks**2) / (self.sigma or np.inf) ** 2)
        self.scores_ = _weights(_by_range(X), _by_range(y.astype(np.float64)), influence / influence.sum())
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        mask = np.zeros(len(self.scores_), dtype=bool)
        mask[np.argsort(-self.scores_, kind="stable")[: self.keep]] = True
        return mask

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _by_range(values: Floats) -> Floats:
    spread = np.ptp(values, axis=0)
    return (values - values.min(axis=0)) / np.where(spread > 0, spread, 1.0)


def _weights(X: Floats, y: Floats, influence: Floats) -> Floats:
    m = len(y)
    target, feature, both = 0.0, np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for start in range(0, m, _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, m))
        distances = cdist(X[rows], X, "cityblock")
        distances[np.arange(len(rows)), rows] = np.inf
        nearest = _nearest(distances, len(influence))
        in_target = np.abs(y[nearest] - y[rows, None]) * influence
        in_features = np.abs(X[nearest] - X[rows, None])
        target += in_target.sum()
        feature += np.einsum("k,ika->a", influence, in_features)
        both += np.einsum("ik,ika->a", in_target, in_features)
    if target == 0:
        return np.zeros(X.shape[1])
    return both / target - ((feature - both) / (m - target) if m > target else 0.0)


def _nearest(distances: Floats, count: int) -> Ints:
    """Each row's nearest, in order, and of equally near ones the first. Only those in reach are sorted."""
    reach = np.partition(distances, count - 1, axis=1)[:, count - 1, None]
    rows, columns = np.divmod(np.flatnonzero(distances <= reach), distances.shape[1])
    columns = columns[np.lexsort((distances[rows, columns], rows))]
    return columns[rows.searchsorted(np.arange(len(distances)))[:, None] + np.arange(count)]
