"""Estimation and forecasts of a vector autoregression, in arrays.

y(t) = c + A₁ y(t−1) + … + Aₚ y(t−p) + ε(t),   Var ε = Ω
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sscurve.core.arrays import ROUNDING, Floats, Ints
from sscurve.core.gaps import column_means
from sscurve.core.model import FitError
from sscurve.models.ar1 import MAX_PERSISTENCE

_COLLINEAR = 1e-9  # directions of standardised data weaker than this share of the strongest are left out


@dataclass(frozen=True, eq=False)
class Autoregression:
    intercept: Floats
    coefficients: Floats  # [A₁ … Aₚ], one row per equation
    covariance: Floats

    def mean(self, values: Floats, horizons: Ints) -> Floats:
        """Forecasts from the end of `values`, one row per horizon."""
        state, _ = self._final_state(values)
        T, c, _ = self._companion_form()
        path = np.empty((horizons.max(), len(state)))
        for h in range(len(path)):
            path[h] = state = c + T @ state
        return path[horizons - 1, : len(self.intercept)]

    def error_covariance(self, values: Floats, horizons: Ints) -> Floats:
        """The covariance of those forecasts' errors, one matrix per horizon."""
        _, P = self._final_state(values)
        T, _, Q = self._companion_form()
        n, wanted, found = len(self.intercept), set(horizons.tolist()), {}
        for h in range(1, horizons.max() + 1):
            P = T @ P @ T.T + Q
            if h in wanted:
                found[h] = P[:n, :n]
        return np.array([found[h] for h in horizons.tolist()])

    def _companion_form(self) -> tuple[Floats, Floats, Floats]:
        n, size = self.coefficients.shape
        c, Q = np.zeros(size), np.zeros((size, size))
        c[:n], Q[:n, :n] = self.intercept, self.covariance
        return _companion(self.coefficients), c, Q

    def _final_state(self, values: Floats) -> tuple[Floats, Floats]:
        """Mean and covariance of the last p rows, given the cells seen since they were last all known."""
        n, size = self.coefficients.shape
        stacked = _stacked(values, size // n)
        start = len(stacked) - 1 - np.isnan(stacked[::-1]).any(axis=1).argmin()
        state, P = stacked[start], np.zeros((size, size))
        T, c, Q = self._companion_form()
        for row in values[start + size // n :]:
            state, P = c + T @ state, T @ P @ T.T + Q
            for i in np.flatnonzero(~np.isnan(row)):
                if P[i, i] > _COLLINEAR * Q[i, i]:
                    gain = P[i] / P[i, i]
                    state, P = state + gain * (row[i] - state[i]), P - np.outer(gain, P[i])
                state[i] = row[i]
        return state, P


def estimate_var(values: Floats, order: int) -> Autoregression:
    """Least squares. Roots beyond the cap are scaled back to it, and the mean is then the sample's."""
    n = values.shape[1]
    lags, current = _regression_rows(values, order, needed=n * order + 2)
    intercept, A = _regress(lags, current, penalty=0.0)
    radius = np.abs(np.linalg.eigvals(_companion(A))).max()
    if radius > MAX_PERSISTENCE:
        A = A * np.repeat((MAX_PERSISTENCE / radius) ** np.arange(1, order + 1), n)
        mean = column_means(values)
        intercept = mean - A @ np.tile(mean, order)
    return _with_covariance(intercept, A, lags, current)


def estimate_ridge_var(values: Floats, order: int, penalty: float) -> Autoregression:
    """Ridge regression of the changes on the standardised levels, which shrinks toward a random walk."""
    n = values.shape[1]
    lags, current = _regression_rows(values, order, needed=3)
    intercept, A = _regress(lags, current - lags[:, :n], penalty)
    return _with_covariance(intercept, A + np.eye(*A.shape), lags, current)


def _stacked(values: Floats, depth: int) -> Floats:
    """Rows of (y(t), y(t−1), …), `depth` dates to a row."""
    windows = sliding_window_view(values, depth, axis=0)[:, :, ::-1]
    return windows.transpose(0, 2, 1).reshape(len(windows), -1)


def _regression_rows(values: Floats, order: int, needed: int) -> tuple[Floats, Floats]:
    n = values.shape[1]
    rows = _stacked(values, order + 1) if len(values) > order else np.empty((0, n))
    rows = rows[~np.isnan(rows).any(axis=1)]
    if len(rows) < needed:
        raise FitError(
            f"a VAR({order}) of {n} series needs {needed} dates that are complete with their lags, "
            f"but the data has {len(rows)}"
        )
    return rows[:, n:], rows[:, :n]


def _regress(x: Floats, y: Floats, penalty: float) -> tuple[Floats, Floats]:
    x_mean, y_mean, scale = x.mean(axis=0), y.mean(axis=0), x.std(axis=0)
    scale[scale <= ROUNDING * np.abs(x_mean)] = np.inf
    u, s, vt = np.linalg.svd((x - x_mean) / scale, full_matrices=False)
    inverse = np.divide(s, s**2 + penalty, out=np.zeros_like(s), where=s > _COLLINEAR * s[0])
    A = ((y - y_mean).T @ u * inverse) @ vt / scale
    return y_mean - A @ x_mean, A


def _with_covariance(intercept: Floats, A: Floats, lags: Floats, current: Floats) -> Autoregression:
    errors = current - intercept - lags @ A.T
    return Autoregression(intercept, A, errors.T @ errors / max(len(errors) - A.shape[1] - 1, 1))


def _companion(A: Floats) -> Floats:
    n, size = A.shape
    return np.vstack([A, np.eye(size - n, size)])
