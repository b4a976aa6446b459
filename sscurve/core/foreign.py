"""Users' own models, which need only `fit` and `forecast` and see nothing but pandas."""

from typing import Any

import numpy as np

from sscurve.core.arrays import Floats, Ints
from sscurve.core.model import Model, Results
from sscurve.core.panel import Data, Panel


def check_model(model: Any) -> None:
    if isinstance(model, type):
        raise TypeError(f"expected a model, but got its class; write {model.__name__}()")
    if not callable(getattr(model, "fit", None)):
        raise TypeError(f"expected a model with a fit method, but got {model!r}")


def fit_any(model: Any, panel: Panel, exog: Data = None) -> Results:
    """Fit one of the library's models or a user's own, and get results that work in arrays."""
    if isinstance(model, Model):
        return model.fit(panel, exog)
    y = panel.label(panel.values.copy())
    if isinstance(exog, Panel):
        exog = exog.to_frame()
    fitted = model.fit(y) if exog is None else model.fit(y, exog=exog)
    return fitted if isinstance(fitted, Results) else ForeignResults(panel, fitted)


class ForeignResults(Results):
    """`fitted` is what the user's `fit` returned."""

    def __init__(self, panel: Panel, fitted: Any) -> None:
        self.panel = panel
        self.fitted = fitted

    def forecast_mean(self, horizons: Ints) -> Floats:
        return self._rows(self.fitted.forecast(int(horizons.max())), horizons)

    def forecast_variance(self, horizons: Ints) -> Floats:
        if not hasattr(self.fitted, "get_forecast"):
            return super().forecast_variance(horizons)
        return self._rows(self.fitted.get_forecast(int(horizons.max())).se_mean, horizons) ** 2

    def _rows(self, path: Any, horizons: Ints) -> Floats:
        columns = self.panel.columns
        if set(getattr(path, "columns", ())) == set(columns):
            path = path[columns]
        values, shape = np.asarray(path, dtype=np.float64), (int(horizons.max()), len(columns))
        if values.shape != shape and (*values.shape, 1) != shape:
            raise ValueError(f"forecast({shape[0]}) must have shape {shape}, but has {values.shape}")
        return values.reshape(shape)[horizons - 1]
