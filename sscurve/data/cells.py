"""What one cell holds: text, a number, or a marker for a missing value."""

import math
import re
from collections.abc import Iterable

from sscurve.core.maturity import normalise
from sscurve.core.panel import describe_label

_MARKERS = (
    "|.|..|...|-|--|---|_|:|*|?|x|na|n/a|n.a.|n.a|nan|nd|n/d|n.d.|n/e|nc|null|none|nil|missing|<na>|n.v.|s/d|"
    "#n/a|#n/a n/a|#na|#nv|#value!|#div/0!|#ref!|#num!|#name?|#null!|#wert!|no data|not available|"
    "holiday|bank holiday"
)
MARKERS = frozenset(_MARKERS.split("|"))

_ENOUGH_VOTES = 50
_FOOTNOTE = r"(?: ?%)?(?: ?\*{1,3}| ?[(\[][a-z][)\]]| [bepr])?"
_NUMBER = {
    mark: re.compile(
        r"[$€£¥]?"
        rf"([+-]?(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+(?:[{mark}]\d*)?|\d+(?:[{mark}]\d*)?|[{mark}]\d+)"
        rf"(?:e[+-]?\d+)?){_FOOTNOTE}"
    )
    for mark, group in (".,", ",.")
}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\ufeff]")


def as_text(cell: object) -> str:
    """A cell of any type as one line of text; an empty cell is the empty string."""
    if isinstance(cell, str):
        return " ".join(_INVISIBLE.sub("", cell).split())
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None else describe_label(cell)


def to_number(text: str, decimal: str) -> float | None:
    """The number in normalised text whose decimal mark is `decimal`, or None."""
    match = _NUMBER[decimal].fullmatch(text)
    return float(match[1].translate(_TO_PLAIN[decimal])) if match else None


def is_number(text: str) -> bool:
    text = normalise(text)
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def find_decimal_mark(cells: Iterable[str], *, small: bool) -> str:
    """The decimal mark that these cells use. In `small` numbers, 1,234 is not taken for over a thousand."""
    points = commas = hundreds = 0
    either = None
    for cell in map(normalise, cells):
        by_point, by_comma = to_number(cell, "."), to_number(cell, ",")
        if by_point is None:
            commas += by_comma is not None
        elif by_comma is None:
            points += 1
        elif by_point == by_comma:
            hundreds += abs(by_point) >= 100
        elif "," in cell:
            either = cell
        if points + commas == _ENOUGH_VOTES:
            break
    if points or commas or either is None:
        return "," if commas > points else "."
    if small and not hundreds:
        return ","
    raise ValueError(
        f'the comma in {either!r} may mark decimals or thousands; give decimal="," or decimal="."'
    )
