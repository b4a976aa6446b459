"""Small made-up data, and users' own models, for the tests of tournaments."""

import numpy as np
import pandas as pd

from sscurve.curve import loadings


def curve(rows=130, maturities=(1.0, 3.0, 7.0, 12.0), seed=0):
    rng = np.random.default_rng(seed)
    factors = np.zeros((rows, 3))
    for t in range(1, rows):
        factors[t] = 0.95 * factors[t - 1] + 0.25 * rng.standard_normal(3)
    yields = (factors + np.array([6.0, -1.5, 0.0])) @ loadings(maturities, 0.4).T
    dates = pd.date_range("2000-01-31", periods=rows, freq="ME")
    return pd.DataFrame(yields + 0.04 * rng.standard_normal(yields.shape), dates, list(maturities))


def macro(index, count=7, seed=1):
    walks = np.random.default_rng(seed).standard_normal((len(index), count)).cumsum(axis=0)
    return pd.DataFrame(walks, index, [f"x{i}" for i in range(count)])


class Drift:
    """A user's class in scikit-learn's manner: `fit` keeps its state on the object."""

    def __init__(self, slope=0.01, fails_at=()):
        self.slope, self.fails_at = slope, fails_at

    def fit(self, y):
        if len(y) in self.fails_at:
            raise RuntimeError("not today")
        self.last = y.ffill().iloc[-1].to_numpy()
        return self

    def forecast(self, steps):
        return self.last + self.slope * np.arange(1, steps + 1)[:, None]


class Logged(Drift):
    """Notes each fit in a file, which other processes can do too."""

    def __init__(self, path, slope=0.01):
        super().__init__(slope)
        self.path = path

    def fit(self, y):
        with open(self.path, "a") as log:
            log.write(f"{len(y)}\n")
        return super().fit(y)

    def sizes(self):
        return sorted(map(int, self.path.read_text().split()))
