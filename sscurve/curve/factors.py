"""Least-squares factors of each date's curve, under Nelson-Siegel or Svensson loadings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from sscurve.core.arrays import Bools, Floats, Ints
from sscurve.core.gaps import column_means, runs
from sscurve.core.model import FitError
from sscurve.core.panel import Panel
from sscurve.curve.adjustment import yield_adjustment
from sscurve.curve.nelson_siegel import CURVATURE_PEAK, FACTORS, loadings

# One decay gives Nelson-Siegel loadings and a pair Svensson's. None stands for a decay to be estimated.
Decay = float | tuple[float, float] | tuple[None, None] | None
Adjustment = Literal["bias", "convexity"] | None

_NAMES = {3: pd.Index(FACTORS), 4: pd.Index([*FACTORS, "curvature2"])}
_GRID = 16
_MIN_RATIO = 2.0  # between estimated Svensson decays: closer curvatures are nearly collinear


@dataclass(frozen=True, eq=False)
class FactorCurve:
    """Yields as `loadings @ factors + offset`."""

    decay: float | tuple[float, float]
    loadings: Floats
    offset: Floats
    factors: Panel

    def yields(self, factors: Floats) -> Floats:
        return factors @ self.loadings.T + self.offset


def extract_factors(panel: Panel, decay: Decay, adjustment: Adjustment = None) -> FactorCurve:
    """Regress each date's observed yields on the loadings. A date with too few has blank factors."""
    chosen = _resolve_decay(panel, decay)
    B = factor_loadings(panel.maturities, chosen)
    X = _cross_sections(panel.values, B)
    offset = np.zeros(len(B))
    if adjustment == "bias":
        offset = np.nan_to_num(column_means(panel.values - X @ B.T))
    elif adjustment == "convexity":
        assert not isinstance(chosen, tuple)
        offset = yield_adjustment(panel.maturities, chosen, _volatilities(X, panel))
        X = _cross_sections(panel.values - offset, B)
    return FactorCurve(chosen, B, offset, Panel(X, panel.calendar, _NAMES[B.shape[1]]))


def factor_loadings(maturities: Floats, decay: float | tuple[float, float]) -> Floats:
    """Nelson-Siegel loadings; a second decay adds Svensson's second curvature."""
    if isinstance(decay, tuple):
        return np.column_stack([loadings(maturities, decay[0]), loadings(maturities, decay[1])[:, 2]])
    return loadings(maturities, decay)


def _patterns(values: Floats, fewest: int) -> Iterator[tuple[Ints, Bools]]:
    """The rows that share each set of at least `fewest` observed columns, and that set."""
    seen = ~np.isnan(values)
    alike: dict[bytes, list[Ints]] = {}
    for start, stop in runs(seen):
        alike.setdefault(seen[start].tobytes(), []).append(np.arange(start, stop))
    for rows in map(np.concatenate, alike.values()):
        if seen[rows[0]].sum() >= fewest:
            yield rows, seen[rows[0]]


def _cross_sections(values: Floats, B: Floats) -> Floats:
    count = B.shape[1]
    X = np.full((len(values), count), np.nan)
    for rows, columns in _patterns(values, count):
        X[rows] = values[rows][:, columns] @ np.linalg.pinv(B[columns]).T
    if np.isnan(X).all():
        raise FitError(f"{count} factors need at least {count} maturities on one date, and no date has them")
    return X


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
        # A triangular factor stands in for all the dates that share a pattern.
        self.blocks = [
            (columns, np.transpose(np.linalg.qr(panel.values[rows][:, columns], mode="r")))
            for rows, columns in _patterns(panel.values, count + 1)
        ]
        if not self.blocks:
            raise FitError(
                f"estimating the decay of {count} factors needs at least {count + 1} maturities on one date; "
                f"with {count}, give the decay"
            )
        self.maturities = panel.maturities
        used = self.maturities[np.any([columns for columns, _ in self.blocks], axis=0)]
        # The curvature must peak among the maturities, or it is all but collinear with the other factors.
        self.bounds = np.log(CURVATURE_PEAK / np.array([used.max(), used[used > 0].min()]))

    def __call__(self, *log_decays: float) -> float:
        first, *second = np.exp(log_decays)
        B = factor_loadings(self.maturities, (first, second[0]) if second else first)
        total = 0.0
        for columns, R in self.blocks:
            Q = np.linalg.qr(B[columns]).Q
            total += ((R - Q @ (Q.T @ R)) ** 2).sum()
        return total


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
