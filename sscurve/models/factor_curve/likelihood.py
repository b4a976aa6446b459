"""The likelihood of a one-step model with Nelson-Siegel loadings."""

from collections.abc import Mapping, Sequence

import numpy as np

from sscurve.core.arrays import Floats
from sscurve.core.panel import Panel
from sscurve.curve.nelson_siegel import FACTORS
from sscurve.kalman.constraints import Constraint
from sscurve.kalman.system import System
from sscurve.models.factor_curve.layout import DECAY
from sscurve.models.factor_curve.nelson_siegel import build_system, chain_score
from sscurve.models.factor_curve.search import FactorLikelihood


class CurveLikelihood(FactorLikelihood):
    """`more_shape` follows the decay among the parameters."""

    pairs = 1  # of a slope and a curvature, each with a decay of its own

    def __init__(
        self,
        panel: Panel,
        decay: float | None,
        correlated: bool,
        continuous: bool,
        convexity: bool,
        *,
        more_shape: Mapping[str, Constraint | float] | None = None,
        factors: Sequence[str] = FACTORS,
        observed: Floats | None = None,
    ) -> None:
        shape = {"decay": DECAY if decay is None else decay, **(more_shape or {})}
        super().__init__(panel, shape, factors, correlated, continuous, observed)
        self.convexity = convexity
        self._settings = (
            self.engine.dims,
            tuple(self.held_shape[: self.pairs].tolist()),
            self.maturities,
            self.intervals if continuous else np.empty(0),
            correlated,
            convexity,
        )

    def system(self, params: Floats) -> System:
        return build_system(params, *self._settings)

    def chain(self, params: Floats, measurement_score: Floats, steps_score: Floats) -> Floats:
        return chain_score(params, *self._settings, measurement_score, steps_score)

    def steps_over(self, params: Floats, years: Floats) -> Floats:
        """The factors' step over each of these intervals, in continuous time."""
        dims, held, maturities, _, correlated, _ = self._settings
        return build_system(params, dims, held, maturities, years, correlated, False)[1][1:]
