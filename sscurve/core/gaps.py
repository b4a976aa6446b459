"""Statistics of columns that have gaps. A column with nothing to go on gives NaN, without a warning.

An origin is a count of rows. Given an array of `origins`, a statistic is that of each one's rows alone, and
has their axes in front. They add up in row order, so later rows and other origins never change a digit.
"""

import numpy as np

from sscurve.core.arrays import Floats, Ints


def column_means(values: Floats) -> Floats:
    """The mean of each column's observed cells."""
    seen = ~np.isnan(values)
    count = seen.sum(axis=0)
    return np.where(seen, values, 0.0).sum(axis=0) / np.where(count > 0, count, np.nan)


def means_at(values: Floats, origins: Ints) -> tuple[Floats, Ints]:
    """The mean of each column's observed cells, and their number."""
    seen = ~np.isnan(values)
    count = seen.cumsum(axis=0)[origins - 1]
    return np.where(seen, values, 0.0).cumsum(axis=0)[origins - 1] / np.where(count > 0, count, np.nan), count


def last_observed(values: Floats, origins: Ints | int) -> tuple[Floats, Ints]:
    """Each column's latest observation, and the number of rows that follow it."""
    last = np.asarray(origins - 1)
    latest = values[last]
    if not np.isnan(latest).any():
        return latest, np.zeros(latest.shape, dtype=np.int64)
    rows = latest_rows(values)[last]
    return values[rows, np.arange(values.shape[1])], last[..., None] - rows


def latest_rows(values: Floats) -> Ints:
    """For each cell, the last row up to its own at which its column was observed; 0 before the first."""
    return np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))[:, None]), axis=0)


def carried_forward(values: Floats) -> Floats:
    """Each column's latest observation as of each row."""
    return np.take_along_axis(values, latest_rows(values), 0) if np.isnan(values).any() else values


def shifted(values: Floats, rows: int) -> Floats:
    """Each row replaced by the one that many earlier, or later if negative."""
    out, kept = np.full(values.shape, np.nan), max(len(values) - abs(rows), 0)
    if rows >= 0:
        out[len(values) - kept :] = values[:kept]
    else:
        out[:kept] = values[len(values) - kept :]
    return out


def runs_of_zeros(series: Floats) -> list[list[int]]:
    """The start and stop of each."""
    return np.flatnonzero(np.diff(series == 0, prepend=False, append=False)).reshape(-1, 2).tolist()


def changes_per_step(values: Floats, times: Floats) -> Floats:
    """Each observation less the one before it, over the root of the time between them."""
    before, changes = latest_rows(values)[:-1], np.full(values.shape, np.nan)
    changes[1:] = (values[1:] - np.take_along_axis(values, before, 0)) / np.sqrt(
        times[1:, None] - times[before]
    )
    return changes
