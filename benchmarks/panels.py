"""Simulated AFNS panels, drawn without the library's own simulator."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def nelson_siegel(maturities: np.ndarray, decay: float) -> np.ndarray:
    x = decay * maturities
    slope = -np.expm1(-x) / x
    return np.column_stack([np.ones_like(x), slope, slope - np.exp(-x)])


def convexity_weights(tau: np.ndarray, decay: float) -> np.ndarray:
    """A(τ)/τ per unit of each independent factor's variance (Christensen, Diebold and Rudebusch 2011)."""
    e1, e2, l2 = np.exp(-decay * tau), np.exp(-2 * decay * tau), decay**2
    once, twice = (1 - e1) / (decay**3 * tau), (1 - e2) / (decay**3 * tau)
    slope = 1 / (2 * l2) - once + twice / 4
    curvature = 1 / (2 * l2) + e1 / l2 - tau * e2 / (4 * decay) - 3 * e2 / (4 * l2) - 2 * once + 5 * twice / 8
    return np.column_stack([tau**2 / 6, slope, curvature]) / 100


def simulated_panel(
    dates: int, maturities: np.ndarray, freq: str = "B", gaps: float = 0.0, seed: int = 0
) -> pd.DataFrame:
    """Near the published US estimates, with errors of 3 to 8 basis points and a share of cells missing."""
    rng = np.random.default_rng(seed)
    kappa, theta, sigma = np.array([[0.08, 0.21, 1.23], [7.1, -2.8, -0.9], [0.51, 1.1, 2.64]])
    T = np.exp(-kappa / {"B": 261, "W": 52, "MS": 12}[freq])
    shocks = rng.standard_normal((3, dates)) * (sigma / np.sqrt(2 * kappa))[:, None]
    shocks[:, 1:] *= np.sqrt(1 - T**2)[:, None]
    factors = theta + np.array([lfilter([1], [1, -t], row) for t, row in zip(T, shocks, strict=True)]).T
    y = factors @ nelson_siegel(maturities, 0.6).T - convexity_weights(maturities, 0.6) @ sigma**2
    y += rng.standard_normal(y.shape) * rng.uniform(0.03, 0.08, len(maturities))
    y[rng.random(y.shape) < gaps] = np.nan
    return pd.DataFrame(y, pd.date_range("1800-01-01", periods=dates, freq=freq, unit="s"), maturities)
