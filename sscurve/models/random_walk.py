"""The benchmark: no change."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sscurve.core.arrays import Floats, Ints
from sscurve.core.gaps import carried_forward, changes_per_step, column_means, last_observed
from sscurve.core.model import Model, Results
from sscurve.core.panel import Data, Panel, as_panel


@dataclass(frozen=True)
class RandomWalk(Model):
    """Each column stays at its latest observation; the error's variance grows with the time since then."""

    def fit(self, y: Data, exog: Data = None) -> "RandomWalkResults":
        return RandomWalkResults(as_panel(y))

    def past_forecasts(self, panel: Panel, origins: Ints, horizons: Ints) -> Floats:
        return np.repeat(carried_forward(panel.values)[origins - 1, None], len(horizons), axis=1)


class RandomWalkResults(Results):
    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self._latest, self._age = last_observed(panel.values)

    def forecast_mean(self, horizons: Ints) -> Floats:
        return np.tile(self._latest, (len(horizons), 1))

    def forecast_variance(self, horizons: Ints) -> Floats:
        times = self.panel.calendar.times
        return (horizons[:, None] + times[-1] - times[-1 - self._age]) * self._step_variance

    @cached_property
    def _step_variance(self) -> Floats:
        return column_means(changes_per_step(self.panel.values, self.panel.calendar.times) ** 2)
