"""An AR(1) that gives large shocks less weight."""

import warnings
from dataclasses import dataclass

import numpy as np

from sscurve.core.arrays import ROUNDING, Floats
from sscurve.core.model import Model
from sscurve.core.panel import Data, as_panel
from sscurve.models.ar1 import AR1Results, consecutive_pairs, least_squares_line


@dataclass(frozen=True)
class HuberAR1(Model):
    """`AR1` under Huber's loss, which turns linear beyond 1.345 robust standard deviations."""

    def fit(self, y: Data, exog: Data = None) -> AR1Results:
        panel = as_panel(y)
        before, after = consecutive_pairs(panel.values)
        intercept, slope = least_squares_line(before, after)
        for column in np.flatnonzero(~np.isnan(slope)):
            x, z = (pairs[~np.isnan(pairs)] for pairs in (before[:, column], after[:, column]))
            if x.std() > ROUNDING * abs(x.mean()):
                intercept[column], slope[column] = _huber_line(x, z)
        return HuberAR1Results(panel, intercept, slope)


class HuberAR1Results(AR1Results):
    """Under its own name in reports."""


def _huber_line(x: Floats, y: Floats) -> tuple[float, float]:
    from statsmodels.robust.robust_linear_model import RLM

    # In standard units, because the solver's tolerance is absolute.
    centre, scale = x.mean(), x.std()
    design = np.column_stack([np.ones_like(x), (x - centre) / scale])
    with warnings.catch_warnings(action="ignore"):  # it warns when most points lie exactly on the line
        intercept, slope = RLM((y - centre) / scale, design).fit(conv="coefs", tol=1e-11, maxiter=200).params
    return centre * (1 - slope) + scale * intercept, slope
