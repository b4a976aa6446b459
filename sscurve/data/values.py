"""Checks on the numbers themselves: their units, and gaps that are stored as numbers."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from sscurve.core.arrays import Floats
from sscurve.core.gaps import runs_of_zeros
from sscurve.core.maturity import normalise
from sscurve.core.panel import describe_label
from sscurve.core.units import TO_PERCENT, Units, Verdict, judge_units

Zeros = Literal["missing", "data"]

_UNIT_WORDS: dict[Units, re.Pattern[str]] = {
    "percent": re.compile(r"%|per ?cent|pro[cz]ent|prosent|pour ?cent|por ?c[ie]+nt|\bpct\b|\bpcpa\b"),
    "decimal": re.compile(r"\b(as|in) (a )?decimal|\(decimal|\bfraction"),
    "bp": re.compile(r"\bbps?\b|basis[ -]?p(oin|unk)t"),
}
_SPELLED: dict[Units, str] = {"percent": "percent", "decimal": "decimals", "bp": "basis points"}
_SENTINELS = [-999, -999.9, -999.99, -9999, -9999.99, -99999, 9999, 9999.99, 99999]
_SMALL_SENTINELS = [-99, -99.9, -99.99]  # possible yields, in basis points


def units_named(texts: Iterable[str]) -> set[Units]:
    text = normalise(" ".join(set(texts))).replace("_", " ")
    return {units for units, pattern in _UNIT_WORDS.items() if pattern.search(text)}


def without_sentinels(y: pd.DataFrame) -> pd.DataFrame:
    values = y.to_numpy()
    if np.nanmin(values) > -99 and np.nanmax(values) < 9999:
        return y
    gaps = np.isin(values, _SENTINELS)
    small = np.isin(values, _SMALL_SENTINELS)
    if not (values[~gaps & ~small] < -20).any():
        gaps |= small
    return y.mask(gaps)


def in_percent(y: pd.DataFrame, units: Units | None, named: set[Units]) -> pd.DataFrame:
    """The yields in percent. Their sizes and what the file says must agree, and leave one reading."""
    units = units or _find_units(y, named)
    return y if units == "percent" else (y * TO_PERCENT[units]).round(12)


def check_not_discounts(y: pd.DataFrame) -> None:
    """Refuse prices per unit of face value: they fall with maturity, at a plausible and steady rate."""
    prices, years = y.to_numpy()[:: 1 + len(y) // 100, y.columns > 0], y.columns[y.columns > 0].to_numpy()
    if len(years) < 3 or (prices <= 0).any() or (prices > 1.2).any() or not (prices > 0.7).any():
        return
    rates = -np.log(prices) / years
    spreads = np.fmax.reduce(rates, axis=1) - np.fmin.reduce(rates, axis=1)
    if np.mean(prices[:, 0] > prices[:, -1]) > 0.5 and np.nanmax(spreads) < 0.06 and np.nanmax(rates) < 0.3:
        raise ValueError(
            "the numbers look like discount factors; convert them to yields, or give "
            'units="percent" if they are yields'
        )


def _find_units(y: pd.DataFrame, named: set[Units]) -> Units:
    values = y.to_numpy()
    if (values == 0).any() and np.nanmax(np.abs(values)) > 0:
        values = np.where(values == 0, np.nan, values)  # they may be gaps
    days = np.diff(y.index.to_numpy()[:100]) / np.timedelta64(1, "D")
    step = float(np.median(days)) / 365 if len(days) else 1 / 12
    verdict = judge_units(values, step)
    if verdict.likeliest == "decimal" and not (np.abs(values - values.round(3)) > 1e-12).any():
        verdict = Verdict("decimal", "percent")  # nobody quotes yields to whole tenths of a percent
    possible = [units for units in verdict if units]
    agreed = [units for units in possible if units in named] if named else possible
    if len(agreed) == 1:
        _check_one_scale(y, values * TO_PERCENT[agreed[0]], agreed[0])
        return agreed[0]
    readings = list(dict.fromkeys([*possible, *sorted(named)]))
    says = f", and the file says {' and '.join(_SPELLED[units] for units in sorted(named))}" if named else ""
    raise ValueError(
        f"the units are unclear: yields from {np.nanmin(values):.4g} to {np.nanmax(values):.4g} look like "
        f"{' or '.join(_SPELLED[units] for units in possible)}{says}; give "
        + " or ".join(f'units="{units}"' for units in readings)
    )


def _check_one_scale(y: pd.DataFrame, percent: Floats, units: Units) -> None:
    """Refuse a cell, a column or a stretch of dates that is about 100 times its neighbours."""
    fix = f'correct the file, or give units="{units}" to read it as it is'
    sizes = np.abs(percent)
    changes = sizes[1:] - sizes[:-1]
    for row in np.flatnonzero((np.abs(changes, out=changes) > 0.5).any(axis=1)):
        high, low = np.maximum(sizes[row], sizes[row + 1]), np.minimum(sizes[row], sizes[row + 1])
        leaps = high > 50 * low
        # A bill alone can fall from 2% to nothing in a month, but a whole curve cannot.
        if (leaps & (high > 3)).any() or 1 < leaps.sum() == np.count_nonzero(high > 0):
            column = int(np.where(leaps, high, 0).argmax())
            first, second = (
                f"{y.iat[at, column]:g} on {describe_label(y.index[at])}" for at in (row, row + 1)
            )
            raise ValueError(
                f"the units seem to change: {y.columns[column]} goes from {first} to {second}; {fix}"
            )
    sample = pd.DataFrame(percent[:: 1 + len(percent) // 500])
    levels, spreads = sample.abs().mean().to_numpy(), sample.std().to_numpy()
    for left in range(len(levels) - 1):
        low, high = sorted((left, left + 1), key=levels.__getitem__)
        if levels[high] > 50 * levels[low] and spreads[high] > 40 * spreads[low]:
            raise ValueError(f"{y.columns[low]} and {y.columns[high]} seem to be in different units; {fix}")


def settle_zeros(table: pd.DataFrame, zeros: Zeros | None, *, yields: bool) -> pd.DataFrame:
    """Refuse, or blank, the runs of zeros that a series reaches and leaves by a leap."""
    values = table.to_numpy()
    is_zero = values == 0
    if zeros == "data" or not is_zero.any():
        return table
    gaps = np.zeros(values.shape, bool)
    for column in np.flatnonzero(is_zero.any(axis=0)):
        rows = np.flatnonzero(~np.isnan(values[:, column]))
        if (
            yields
            and is_zero[rows, column].all()
            and np.abs(values[rows][values[rows] > 0]).min(initial=np.inf) > 0.5
        ):
            runs = [(0, len(rows))] if (values[rows] > 0).any() else []
        else:
            runs = _stored_gaps(values[rows, column], yields=yields)
        for start, stop in runs:
            if zeros is None:
                first, last = (describe_label(table.index[rows[row]]) for row in (start, stop - 1))
                raise ValueError(
                    f"{table.columns[column]} has a run of {stop - start} zeros from {first} to {last}, "
                    'far from the values around it; give zeros="missing" if that is a gap, or zeros="data"'
                )
            gaps[rows[start:stop], column] = True
    return table.mask(gaps)


def _stored_gaps(series: Floats, *, yields: bool) -> list[tuple[int, int]]:
    others = series[series != 0]
    move = np.abs(np.diff(others)).mean() if len(others) > 1 else 0.0
    if not len(others) or not (yields or move):  # an indicator has zeros and one other value
        return []
    runs = []
    for start, stop in runs_of_zeros(series):
        leap = min(abs(series[row]) for row in (start - 1, stop) if 0 <= row < len(series))
        if (leap > 2 or leap > max(0.3, 6 * move)) if yields else (leap > 10 * move and stop - start > 1):
            runs.append((start, stop))
    return runs
