"""Maturities in years, from numbers or from labels such as `3M`, `10Y` and `0-3Y`."""

import re
from collections.abc import Iterable

import numpy as np

from sscurve.core.arrays import Floats

_PER_YEAR = {"d": 365.0, "w": 52.0, "m": 12.0, "y": 1.0, "": 1.0}
_NUMBER = r"\d+(?:\.\d+)?"
_LABEL = re.compile(rf"(?:({_NUMBER})\s*-\s*)?({_NUMBER})\s*([dwmy]?)")


def parse_maturity(label: object) -> float:
    """Years to maturity. A number counts years, and a range stands for its midpoint."""
    if isinstance(label, int | float | np.number):
        return float(label)
    match = _LABEL.fullmatch(str(label).strip().lower())
    if match is None:
        raise ValueError(f"{label!r} is not a maturity: give years as a number, or a label like 3M or 10Y")
    low, high, unit = match.groups()
    return (float(low or high) + float(high)) / 2 / _PER_YEAR[unit]


def as_maturities(labels: object) -> Floats:
    """One maturity or several, as a checked array of years."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        labels = [labels]
    years = np.array([parse_maturity(label) for label in labels], dtype=np.float64)
    valid = (years >= 0) & (years < np.inf)
    if not valid.all():
        raise ValueError(f"a maturity must be finite and not negative, but got {years[~valid][0]:g}")
    return years
