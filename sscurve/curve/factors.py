"""Least-squares factors of each date's curve, under Nelson-Siegel or Svensson loadings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sscurve.core.algebra import long_dot
from sscurve.core.arrays import ROUNDING, Floats
from sscurve.core.jit import kernel, routine
from sscurve.core.model import FitError
from sscurve.core.panel import Panel
from sscurve.curve.adjustment import yield_adjustment
from sscurve.curve.nelson_siegel import CURVATURE_PEAK, FACTORS, loadings

# One decay gives Nelson-Siegel loadings and a pair Svensson's. None stands for a decay to be estimated.
Decay = float | tuple[float, float] | tuple[None, None] | None

_NAMES = {3: pd.Index(FACTORS), 4: pd.Index([*FACTORS, "curvature2"])}
_GRID = 16
_MIN_RATIO = 2.0  # between estimated Svensson decays: closer curvatures are nearly collinear


@dataclass(frozen=True, eq=False)
class FactorCurve:
    """Yields as `loadings @ factors + offset + residuals`."""

    decay: float | tuple[float, float]
    loadings: Floats
    offset: Floats
    factors: Panel
    residuals: Floats

    def yields(self, factors: Floats) -> Floats:
        return factors @ self.loadings.T + self.offset


def extract_factors(panel: Panel, decay: Decay, convexity: bool) -> FactorCurve:
    """Regress each date's observed yields on the loadings. A date with too few has blank factors."""
    chosen = _resolve_decay(panel, decay)
    B = factor_loadings(panel.maturities, chosen)
    X, residuals = _cross_sections(panel.values.copy(), B)
    offset, count = np.zeros(len(B)), B.shape[1]
    if np.isnan(X).all():
        raise FitError(f"{count} factors need at least {count} maturities on one date, and no date has them")
    if convexity:
        assert not isinstance(chosen, tuple)
        offset = yield_adjustment(panel.maturities, chosen, _volatilities(X, panel))
        X, residuals = _cross_sections(panel.values - offset, B)
    return FactorCurve(chosen, B, offset, Panel(X, panel.calendar, _NAMES[count]), residuals)


def factor_loadings(maturities: Floats, decay: float | tuple[float, float]) -> Floats:
    """Nelson-Siegel loadings; a second decay adds Svensson's second curvature."""
    if isinstance(decay, tuple):
        return np.column_stack([loadings(maturities, decay[0]), loadings(maturities, decay[1])[:, 2]])
    return loadings(maturities, decay)


@kernel
def _cross_sections(y: Floats, B: Floats) -> tuple[Floats, Floats]:
    """Each row's coefficients, and its residuals, which overwrite y. Both are blank where cells are too few.

    Gram-Schmidt turns the observed rows of B into orthogonal columns Q, with B = Q U, anew for each pattern.
    """
    n, m = B.shape
    X, Q, U, weight, seen = (
        np.zeros((len(y), m)),
        np.zeros((m, n)),
        np.zeros((m, m)),
        np.zeros(m),
        np.zeros(n),
    )
    for t in range(len(y)):
        count, changed = 0.0, False
        for i in range(n):
            present = 0.0 if np.isnan(y[t, i]) else 1.0
            count, changed, seen[i] = count + present, changed or present != seen[i], present
            y[t, i] = y[t, i] if present else 0.0
        for j in range(m if changed else 0):
            for i in range(n):
                Q[j, i] = B[i, j] * seen[i]
            whole = long_dot(Q[j], Q[j])
            _project(Q, weight, j, Q[j], U[j])
            left = long_dot(Q[j], Q[j])
            weight[j] = 1.0 / left if left > ROUNDING**2 * whole else 0.0
        _project(Q, weight, m, y[t], X[t])
        for j in range(m - 1, -1, -1):
            for k in range(j + 1, m):
                X[t, j] -= U[k, j] * X[t, k]
            X[t, j] = X[t, j] if count >= m else np.nan
        for i in range(n):
            y[t, i] = y[t, i] if seen[i] and count >= m else np.nan
    return X, y


@routine
def _project(Q: Floats, weight: Floats, count: int, x: Floats, shares: Floats) -> None:
    """Take the first `count` rows of Q out of x, and note how much of each."""
    for j in range(count):
        shares[j] = share = long_dot(Q[j], x) * weight[j]
        for i in range(len(x)):
            x[i] -= share * Q[j, i]


def _volatilities(X: Floats, panel: Panel) -> Floats:
    """The standard deviation of each factor's changes, per √year."""
    years = np.diff(panel.calendar.ticks) * panel.calendar.years_per_tick
    changes = np.diff(X, axis=0) / np.sqrt(years)[:, None]
    changes = changes[~np.isnan(changes[:, 0])]
    if len(changes) < 2:
        raise FitError("the convexity term needs the factors' volatilities, so at least two changes of them")
    return changes.std(axis=0, ddof=1)


def _resolve_decay(panel: Panel, decay: Decay) -> float | tuple[float, float]:
    if decay is None:
        return _estimate_decay(panel)
    if not isinstance(decay, tuple):
        return decay
    return _estimate_decay_pair(panel) if decay[0] is None else decay


class _SquaredError:
    """The squared residuals of all dates, as a function of the log decays."""

    def __init__(self, panel: Panel, count: int) -> None:
        self.rows = _condensed(panel.values[(~np.isnan(panel.values)).sum(axis=1) > count])
        if not len(self.rows):
            raise FitError(
                f"estimating the decay of {count} factors needs at least {count + 1} maturities on one date; "
                f"with {count}, give the decay"
            )
        self.maturities = panel.maturities
        used = self.maturities[~np.isnan(self.rows).all(axis=0)]
        # The curvature must peak among the maturities, or it is all but collinear with the other factors.
        self.bounds = np.log(CURVATURE_PEAK / np.array([used.max(), used[used > 0].min()]))

    def __call__(self, *log_decays: float) -> float:
        first, *second = np.exp(log_decays)
        B = factor_loadings(self.maturities, (first, second[0]) if second else first)
        return np.nansum(_cross_sections(self.rows.copy(), B)[1] ** 2)


def _condensed(values: Floats) -> Floats:
    """Fewer rows with the same squared residuals: a triangular factor stands in for many of one pattern."""
    blank = np.isnan(values)
    _, pattern, sizes = np.unique(
        blank.view(f"V{blank.shape[1]}").ravel(), return_inverse=True, return_counts=True
    )
    many = sizes > 4 * values.shape[1]
    blocks = [values[~many[pattern]]]
    for rows in (values[pattern == one] for one in np.flatnonzero(many)):
        blocks.append(np.where(np.isnan(rows[0]), np.nan, np.linalg.qr(np.nan_to_num(rows), mode="r")))
    return np.ascontiguousarray(np.vstack(blocks))


def _estimate_decay(panel: Panel) -> float:
    from scipy.optimize import minimize_scalar

    error = _SquaredError(panel, 3)
    grid = np.linspace(error.bounds[0], error.bounds[1], _GRID)
    best = int(np.argmin([error(point) for point in grid]))
    around = grid[max(best - 1, 0)], grid[min(best + 1, _GRID - 1)]
    return float(np.exp(minimize_scalar(error, bounds=around, options={"xatol": 1e-8}).x))


def _estimate_decay_pair(panel: Panel) -> tuple[float, float]:
    from scipy.optimize import minimize

    error = _SquaredError(panel, 4)
    low, high = error.bounds
    apart = min(np.log(_MIN_RATIO), (high - low) / 2)

    def log_decays(shares: Floats) -> tuple[float, float]:
        """The unit square, laid over the pairs that are in bounds, ordered and apart."""
        first = low + apart + shares[0] * (high - low - apart)
        return first, low + shares[1] * (first - apart - low)

    def objective(shares: Floats) -> float:
        return np.log(error(*log_decays(shares)) + np.finfo(float).tiny)

    side = np.linspace(0, 1, _GRID // 2)
    start = min((np.array([a, b]) for a in side for b in side), key=objective)
    first, second = np.exp(log_decays(minimize(objective, start, bounds=[(0, 1)] * 2).x))
    return float(first), float(second)
