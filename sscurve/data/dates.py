"""Dates as publishers spell them.

A cell such as 01/02/03 has several readings. The column as a whole settles which one holds, or nothing does.
"""

import calendar
import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sscurve.core.maturity import normalise
from sscurve.data.cells import as_text

Stamps = NDArray[np.datetime64]
Cells = Sequence[str] | NDArray[np.object_]
Period = Literal["day", "week", "month", "quarter", "year"]

_MONTH_NAMES = [
    "january januar janvier enero janeiro gennaio januari jänner",
    "february februar février fevrier febrero fevereiro febbraio februari",
    "march märz mär mrz maerz mars marzo março marco maart mrt marts",
    "april avril abril aprile",
    "may mai mayo maio maggio mei maj",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august août aout agosto augustus augusti",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dezembro dicembre desember",
]
MONTH_OF_NAME = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_ERA_STARTS = {"s": 1926, "昭和": 1926, "h": 1989, "平成": 1989, "r": 2019, "令和": 2019}
_EXCEL_EPOCH = date(1899, 12, 30)
_LAST_SHORT_YEAR = 2039

# Numbers that are no dates: all with a decimal mark but 2019.06, 06.2019 and 43606.0.
_PLAIN_NUMBER = re.compile(r"(?!(19|20)\d\d\.\d\d$|\d\d\.(19|20)\d\d$|\d{4,}\.0$)(\d{0,3}|\d*[.,]\d*|-.*)")
_TIME = re.compile(
    r",?[ t](\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)? ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$"
)
_FILLER = re.compile(
    r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b|(?<=\d)(?:st|nd|rd|th)\b|\b(?:de|of)\b"
    r"|\*+$|\([pre]\)$|(?<=\d) [pr]$"
)
_TOKEN = re.compile(r"\d+|[^\W\d_年月日년월일]+|[^\s\-/.,:'_年月日년월일]")


class Reading(NamedTuple):
    """The ways to read a cell. A period longer than a day is dated by its last day."""

    period: Period
    day_first: date | None
    month_first: date | None
    year_first: date | None
    seconds: int = 0


def read_date(cell: str) -> Reading | None:
    """Every date that the cell may stand for, or None."""
    if len(cell) > 50 or _PLAIN_NUMBER.fullmatch(cell):
        return None
    text, seconds = normalise(as_text(cell)), 0
    if ":" in text and (time := _TIME.search(text)):
        hours = int(time[1]) % 12 + 12 * (time[4] == "pm") if time[4] else int(time[1])
        text, seconds = text[: time.start()], 3600 * hours + 60 * int(time[2]) + int(time[3] or 0)
    if number := re.fullmatch(r"(\d+)(?:\.0)?", text):
        return _from_digits(number[1])
    tokens = _TOKEN.findall(_FILLER.sub(" ", text))
    reading = _from_tokens(tokens)
    return reading._replace(seconds=seconds) if reading and seconds else reading


def _from_digits(digits: str) -> Reading | None:
    number = int(digits)
    if len(digits) == 4 and 1600 <= number < 2200:
        return _only("year", _day(number, 12))
    if len(digits) == 5 and 10_000 <= number < 70_000:
        return _only("day", _EXCEL_EPOCH + timedelta(number))
    if len(digits) == 6 and 1600 <= number // 100 < 2200:
        return _only("month", _day(number // 100, number % 100))
    if len(digits) == 8 and 1600 <= number // 10_000 < 2400:
        return _only("day", _day(number // 10_000, number // 100 % 100, number % 100))
    return None


def _from_tokens(tokens: list[str]) -> Reading | None:
    """Dispatch on the tokens' shape: Y has four digits, n one or two, and M is a month's name."""
    shape = " ".join(map(_shape, tokens))
    values = [
        int(token) if token.isdecimal() else MONTH_OF_NAME[token]
        for token in tokens
        if token.isdecimal() or token in MONTH_OF_NAME
    ]
    match shape.replace("quarter", "q").replace("qtr", "q"), values:
        case ("Y n n" | "Y M n" | "Y m n d n", [year, month, day]):
            return _only("day", _day(year, month, day))
        case ("n M Y" | "n M n", [day, month, year]) | ("M n Y" | "M n n", [month, day, year]):
            return _only("day", _day(year, month, day))
        case ("n n Y" | "n n n", [first, second, last]) if len(tokens[2]) > 1:
            year_first = _day(first, second, last) if len(tokens[0]) == len(tokens[2]) else None
            days = _day(last, second, first), _day(last, first, second), year_first
            return Reading("day", *days) if any(days) else None
        case ("Y n" | "Y M" | "Y m n", [year, month]) | ("n Y" | "M Y", [month, year]):
            return _only("month", _day(year, month))
        case ("M n", [month, year]) if len(tokens[1]) == 2:
            return _only("month", _day(year, month))
        case ("Y q n" | "Y t n" | "Y k n" | "Y n q", [year, quarter]):
            return _only("quarter", _day(year, 3 * quarter))
        case ("q n Y" | "t n Y" | "n q Y" | "q n n" | "n q n", [quarter, year]):
            return _only("quarter", _day(year, 3 * quarter))
        case ("Y w n", [year, week]) if year and 1 <= week <= date(year, 12, 28).isocalendar().week:
            return _only("week", date.fromisocalendar(year, week, 5))
        case (_, [year, month, day]) if tokens[0] in _ERA_STARTS and shape.endswith(f"{tokens[0]} n n n"):
            return _only("day", _day(_ERA_STARTS[tokens[0]] + year - 1, month, day))
    return None


def _shape(token: str) -> str:
    if token.isdecimal():
        return "n" if len(token) <= 2 else "Y" if len(token) == 4 and int(token) >= 1000 else "?"
    return "M" if token in MONTH_OF_NAME else "?" if token == "n" else token


def _day(year: int, month: int, day: int | None = None) -> date | None:
    if year < 100:
        year = _LAST_SHORT_YEAR - (_LAST_SHORT_YEAR - year) % 100
    try:
        return date(year, month, calendar.monthrange(year, month)[1] if day is None else day)
    except ValueError:
        return None


def _only(period: Period, day: date | None) -> Reading | None:
    return Reading(period, day, day, day) if day else None


def parse_dates(cells: Cells, dayfirst: bool | None = None, date_format: str | None = None) -> Stamps:
    """The dates of distinct cells, all read the same way, with NaT for a cell that is no date."""
    layout = date_format or _fixed_format(cells, dayfirst)
    if layout:
        stamps = _by_format(cells, layout)
        if date_format or not any(read_date(cells[at]) for at in np.flatnonzero(np.isnat(stamps)).tolist()):
            return stamps
    readings = {cell: reading for cell in cells if (reading := read_date(cell))}
    periods = {reading.period: cell for cell, reading in readings.items()}
    if len(periods) > 1:
        examples = " and ".join(f"{period}s ({cell!r})" for period, cell in periods.items())
        raise ValueError(f"the dates mix {examples}; keep the rows of one kind")
    days = dict(zip(readings, _settle_order(readings, dayfirst), strict=True))
    seconds = [readings[cell].seconds if cell in readings else 0 for cell in cells]
    return _as_stamps([days.get(cell) for cell in cells]) + np.array(seconds, "m8[s]")


def fits_format(cell: str, date_format: str) -> bool:
    try:
        return bool(datetime.strptime(cell, date_format))
    except ValueError:
        return False


def _fixed_format(cells: Cells, dayfirst: bool | None) -> str | None:
    """A format that pandas can apply to the whole column at once, if its first cells leave no doubt."""
    first = cells[0] if len(cells) else ""
    if iso := re.fullmatch(r"\d{4}([-/])\d\d?\1\d\d?(?:([ T])\d\d:\d\d:\d\d)?", first):
        return f"%Y{iso[1]}%m{iso[1]}%d" + (f"{iso[2]}%H:%M:%S" if iso[2] else "")
    if dayfirst is None and (local := re.fullmatch(r"\d\d?([-/.])\d\d?\1\d{4}", first)):
        layouts = (local[1].join(fields) for fields in (("%d", "%m", "%Y"), ("%m", "%d", "%Y")))
        fitting = [layout for layout in layouts if all(fits_format(cell, layout) for cell in cells[:40])]
        return fitting[0] if len(fitting) == 1 else None
    return None


def _by_format(cells: Cells, layout: str) -> Stamps:
    stamps = pd.to_datetime(cells, format=layout, errors="coerce", cache=False).tz_localize(None)
    return stamps.to_numpy("M8[s]")


def _as_stamps(days: Sequence[date | None]) -> Stamps:
    ordinals = np.array([day.toordinal() if day else 0 for day in days], dtype=np.int64)
    stamps = np.datetime64("0000-12-31", "s") + ordinals.astype("m8[D]")
    return np.where(ordinals > 0, stamps, np.datetime64("NaT", "s"))


def _settle_order(readings: dict[str, Reading], dayfirst: bool | None) -> list[date | None]:
    by_day = [reading.day_first for reading in readings.values()]
    by_month = [reading.month_first for reading in readings.values()]
    by_year = [reading.year_first for reading in readings.values()]
    doubtful = [cell for cell, reading in readings.items() if len(set(reading[1:4])) > 1]
    if not doubtful:
        return by_day
    if dayfirst is not None:
        possible = [by_day if dayfirst else by_month]
        if not all(possible[0]):
            cell = list(readings)[possible[0].index(None)]
            raise ValueError(f"{cell!r} is not a date under dayfirst={dayfirst}")
    else:
        dotted = "." in doubtful[0] and all(by_day)  # nobody who writes dots puts the month first
        possible = [days for days in ([by_day] if dotted else [by_day, by_month]) if all(days)]
        if all(by_year) and not any(_plainly_better(days, by_year) for days in possible):
            possible.append(by_year)
    if not possible:
        one, other = (list(readings)[days.index(None)] for days in (by_month, by_day))
        raise ValueError(f"the dates put the day first in {one!r} but the month first in {other!r}")
    possible.sort(key=_unevenness)
    best = possible[0]
    for rival in possible[1:]:
        if rival != best and (len(best) < 8 or _unevenness(rival) < 10 * _unevenness(best)):
            cell, likelier, rarer = next(x for x in zip(readings, best, rival, strict=True) if x[1] != x[2])
            fix = 'date_format="%y/%m/%d" or the like' if by_year in possible else "dayfirst=True"
            raise ValueError(
                f"the date {cell!r} may be {likelier} or {rarer}: is the day or the month first? "
                f"Give {fix} or dayfirst=False"
            )
    if any(re.match(r"\d{4}-", cell) for cell in readings) and not _in_order(best):
        raise ValueError(
            f"some dates are spelled like {doubtful[0]!r} and others year first, and they are out of order: "
            "a spreadsheet may have swapped days and months, so start again from the original file"
        )
    return best


def _plainly_better(days: Sequence[date | None], rival: Sequence[date | None]) -> bool:
    """Whether the days lie closer together than their rival, which is not a tidier calendar either."""
    tidier = _unevenness(rival) < 1.2 and _unevenness(days) > 5
    return _gaps(days).sum() <= _gaps(rival).sum() and not tidier


def _gaps(days: Sequence[date | None]) -> NDArray[np.int64]:
    return np.diff(np.unique(_as_stamps(days))).astype(np.int64)


def _unevenness(days: Sequence[date | None]) -> float:
    """The longest gap over the usual one: near 1 for months, and 300 if they are misread as days."""
    gaps = np.sort(_gaps(days))
    return float(gaps[-1] / gaps[(len(gaps) - 1) // 2]) if len(gaps) else 1.0


def _in_order(days: Sequence[date | None]) -> bool:
    index = pd.Index(_as_stamps(days))
    return bool(index.is_monotonic_increasing or index.is_monotonic_decreasing)
