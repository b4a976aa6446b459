"""Term-structure mathematics, in percent and years."""

from sscurve.curve.adjustment import yield_adjustment
from sscurve.curve.nelson_siegel import forward_loadings, loadings

__all__ = ["forward_loadings", "loadings", "yield_adjustment"]
