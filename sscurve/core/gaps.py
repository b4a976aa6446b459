"""Statistics of columns that have gaps. A column with nothing to go on gives NaN, without a warning."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sscurve.core.arrays import Bools, Floats, Ints


def column_means(values: Floats) -> Floats:
    """The mean of each column's observed cells."""
    seen = ~np.isnan(values)
    count = seen.sum(axis=0)
    return np.where(seen, values, 0.0).sum(axis=0) / np.where(count > 0, count, np.nan)


def last_observed(values: Floats) -> tuple[Floats, Ints]:
    """Each column's latest observation, and the number of rows that follow it."""
    age = np.isnan(values[::-1]).argmin(axis=0)
    return values[-1 - age, np.arange(values.shape[1])], age


def latest_rows(values: Floats) -> Ints:
    """For each cell, the last row up to its own at which its column was observed; 0 before the first."""
    return np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))[:, None]), axis=0)


def carried_forward(values: Floats) -> Floats:
    """Each column's latest observation as of each row."""
    return np.take_along_axis(values, latest_rows(values), 0) if np.isnan(values).any() else values


def runs(pattern: Bools) -> Iterator[tuple[int, int]]:
    """The start and stop of each stretch of equal rows."""
    starts = np.flatnonzero(np.r_[True, (pattern[1:] != pattern[:-1]).any(axis=1)]).tolist()
    return pairwise([*starts, len(pattern)])


def runs_of_zeros(series: Floats) -> list[list[int]]:
    """The start and stop of each."""
    return np.flatnonzero(np.diff(series == 0, prepend=False, append=False)).reshape(-1, 2).tolist()


def changes_per_step(values: Floats, times: Floats) -> Floats:
    """Each observation less the one before it, over the root of the time between them."""
    before = latest_rows(values)[:-1]
    return (values[1:] - np.take_along_axis(values, before, 0)) / np.sqrt(times[1:, None] - times[before])
