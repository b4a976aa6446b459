"""Averages that forget the past at a steady rate. Each row's value uses no later row."""

import numpy as np

from sscurve.core.arrays import Floats
from sscurve.core.gaps import changes_per_step
from sscurve.core.jit import kernel
from sscurve.core.panel import Panel


def running_mean(panel: Panel, values: Floats, half_life: float) -> Floats:
    """Of `values`, which lie on the panel's rows, with a half-life in years. It holds still over a gap."""
    calendar = panel.calendar
    kept = 0.5 ** (np.diff(calendar.ticks, prepend=calendar.ticks[0]) * calendar.years_per_tick / half_life)
    return _running_mean(np.require(values, np.float64, ["C", "W"]), kept)


def running_variance(panel: Panel, half_life: float) -> Floats:
    """The running mean of each column's squared changes, per step."""
    return running_mean(panel, changes_per_step(panel.values, panel.calendar.times) ** 2, half_life)


@kernel
def _running_mean(values: Floats, kept: Floats) -> Floats:
    rows, columns = values.shape
    out, mean, weight = np.empty((rows, columns)), np.full(columns, np.nan), np.zeros(columns)
    for t in range(rows):
        for j in range(columns):
            weight[j] *= kept[t]
            if not np.isnan(values[t, j]):
                weight[j] += 1.0
                mean[j] = (
                    values[t, j] if np.isnan(mean[j]) else mean[j] + (values[t, j] - mean[j]) / weight[j]
                )
            out[t, j] = mean[j]
    return out
