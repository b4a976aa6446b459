"""Simulated AFNS panels, drawn without the library's own simulator."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.peers import convexity_weights, nelson_siegel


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
