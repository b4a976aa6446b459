"""The one-step dynamic Nelson-Siegel model of Diebold, Rudebusch and Aruoba (2006).

y(τ) = B(τ)·X + ε(τ)        X(t) − θ = Φ (X(t−1) − θ) + Σ η(t)
"""

from dataclasses import dataclass

from sscurve.core.panel import Data, as_panel
from sscurve.curve.nelson_siegel import check_decay
from sscurve.kalman.estimation import LikelihoodModel
from sscurve.kalman.search import Optimum
from sscurve.models.factor_curve.likelihood import CurveLikelihood
from sscurve.models.factor_curve.results import CurveResults


@dataclass(frozen=True)
class KalmanDNS(LikelihoodModel):
    """Level, slope and curvature follow a VAR(1); Φ and Σ are per step of the calendar.

    decay: λ per year; None estimates it.
    correlated: a full Φ and a triangular Σ, in place of diagonal ones.
    """

    decay: float | None = None
    correlated: bool = False

    def __post_init__(self) -> None:
        if self.decay is not None:
            check_decay(self.decay)

    def likelihood(self, y: Data, exog: Data = None) -> CurveLikelihood:
        return CurveLikelihood(as_panel(y), self.decay, bool(self.correlated), False, False)

    def results(self, likelihood: CurveLikelihood, optimum: Optimum) -> CurveResults:
        return CurveResults(self, likelihood, optimum)
