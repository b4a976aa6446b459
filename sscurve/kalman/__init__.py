"""The compiled engine: filter, smoother, score and optimiser. It knows nothing of yields."""

from sscurve.kalman.matrices import Matrices
from sscurve.kalman.statespace import StateSpace, between, positive, variance

__all__ = ["Matrices", "StateSpace", "between", "positive", "variance"]
