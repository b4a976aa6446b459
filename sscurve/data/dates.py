"""Dates as publishers spell them.

A cell such as 01/02/03 has several readings. The column as a whole settles which one holds, or nothing does.
"""

import calendar
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sscurve.core.arrays import Ints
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
        year = _in_century(year)
    try:
        return date(year, month, calendar.monthrange(year, month)[1] if day is None else day)
    except ValueError:
        return None


def _in_century(short_year: Any) -> Any:
    return _LAST_SHORT_YEAR - (_LAST_SHORT_YEAR - short_year) % 100


def _only(period: Period, day: date | None) -> Reading | None:
    return Reading(period, day, day, day) if day else None


def parse_dates(cells: Cells, dayfirst: bool | None = None, date_format: str | None = None) -> Stamps:
    """The dates of the cells, all read the same way, with NaT for a cell that is no date."""
    if layout := date_format or _iso_format(cells):
        stamps = (
            pd.to_datetime(cells, format=layout, errors="coerce", cache=False)
            .tz_localize(None)
            .to_numpy("M8[s]")
        )
        if date_format or not any(read_date(cells[at]) for at in np.flatnonzero(np.isnat(stamps)).tolist()):
            return stamps
    codes, distinct = pd.factorize(np.asarray(cells, dtype=object))
    alike = _read_at_once(distinct)
    rest = {cell: read_date(cell) for cell in distinct[alike.shape[1] :]}
    periods = {"day": distinct[0]} if alike.size else {}
    periods |= {reading.period: cell for cell, reading in rest.items() if reading}
    if len(periods) > 1:
        examples = " and ".join(f"{period}s ({cell!r})" for period, cell in periods.items())
        raise ValueError(f"the dates mix {examples}; keep the rows of one kind")
    days = np.hstack([alike, _as_days(rest.values())])
    dated = ~np.isnat(days).all(axis=0)
    stamps = np.full(len(distinct), "NaT", "M8[s]")
    stamps[dated] = _settle_order(distinct[dated], days[:, dated], dayfirst)
    stamps[alike.shape[1] :] += np.array([each.seconds if each else 0 for each in rest.values()], "m8[s]")
    return stamps[codes]


def fits_format(cell: str, date_format: str) -> bool:
    try:
        return bool(datetime.strptime(cell, date_format))
    except ValueError:
        return False


def _iso_format(cells: Cells) -> str | None:
    """The year-first format of the first cell, which pandas applies fast."""
    first = cells[0] if len(cells) else ""
    if iso := re.fullmatch(r"\d{4}([-/])\d\d?\1\d\d?(?:([ T])\d\d:\d\d:\d\d)?", first):
        return f"%Y{iso[1]}%m{iso[1]}%d" + (f"{iso[2]}%H:%M:%S" if iso[2] else "")
    return "%Y%m%d" if re.fullmatch(r"(19|20)\d{6}", first) and set(map(len, cells)) == {8} else None


def _read_at_once(cells: Cells) -> Stamps:
    """What `read_date` would make of the leading cells that are all like 1/31/24 or all like 31-Jan-2024."""
    text = ("\n".join(cells) + "\n").lower()
    like = re.match(r"\d\d?([-/. ])(?:\d\d?|([a-z]{3}))\1(\d\d|\d{4})\n", text)
    if not like or text.count("\n") > len(cells):
        return _as_days([])
    mark, named, short = like[1], bool(like[2]), len(like[3]) == 2
    names = [name[:3] for name in _MONTH_NAMES]
    fields = (
        "[0-9][0-9]?",
        f"(?:{'|'.join(names)})" if named else "[0-9][0-9]?",
        "[0-9]{2}" if short else "[12][0-9]{3}",
    )
    text = re.findall(rf"\A(?:{re.escape(mark).join(fields)}\n)*+", text)[0].replace(mark, " ")
    for month, name in enumerate(names if named else [], 1):
        text = text.replace(name, str(month))
    first, second, last = np.fromstring(text, np.int64, sep=" ").reshape(-1, 3).T
    by_day = _days(last, second, first)
    if named:
        return np.array([by_day] * 3)
    by_year = np.full_like(by_day, "NaT")
    if short:
        padded = np.array([cell[1] != mark for cell in cells[: len(first)]], bool)
        by_year[padded] = _days(first, second, last)[padded]
    return np.array([by_day, _days(last, first, second), by_year])


def _days(year: Ints, month: Ints, day: Ints) -> Stamps:
    months = 12 * (np.where(year < 100, _in_century(year), year) - 1970) + month - 1
    start, end = (np.array([months, months + 1]).astype("M8[M]")).astype("M8[D]")
    days = start + (day - 1).astype("m8[D]")
    return np.where((month >= 1) & (month <= 12) & (day >= 1) & (days < end), days, np.datetime64("NaT", "D"))


def _as_days(readings: Iterable[Reading | None]) -> Stamps:
    """A row each for the day, the month and the year coming first."""
    rows = [[day.toordinal() if day else 0 for day in each[1:4]] if each else [0] * 3 for each in readings]
    ordinals = np.array(rows, np.int64).reshape(-1, 3).T
    return np.where(
        ordinals > 0, np.datetime64("0000-12-31") + ordinals.astype("m8[D]"), np.datetime64("NaT", "D")
    )


def _settle_order(cells: NDArray[np.object_], days: Stamps, dayfirst: bool | None) -> Stamps:
    by_day, by_month, by_year = days
    doubtful = cells[(days != by_day).any(axis=0)]
    if not len(doubtful):
        return by_day
    if dayfirst is not None:
        possible = [by_day if dayfirst else by_month]
        if not _whole(possible[0]):
            raise ValueError(f"{cells[np.isnat(possible[0])][0]!r} is not a date under dayfirst={dayfirst}")
    else:
        dotted = "." in doubtful[0] and _whole(by_day)  # nobody who writes dots puts the month first
        possible = list(filter(_whole, [by_day] if dotted else [by_day, by_month]))
        if _whole(by_year) and not any(_plainly_better(other, by_year) for other in possible):
            possible.append(by_year)
    if not possible:
        if (neither := np.isnat(by_day) & np.isnat(by_month)).any():
            raise ValueError(f"{cells[neither][0]!r} is not a date like the others; correct or remove it")
        one, other = (cells[np.isnat(reading)][0] for reading in (by_month, by_day))
        raise ValueError(f"the dates put the day first in {one!r} but the month first in {other!r}")
    best, *rivals = sorted(possible, key=_unevenness) if len(possible) > 1 else possible
    for rival in rivals:
        if (rival != best).any() and (len(best) < 8 or _unevenness(rival) < 10 * _unevenness(best)):
            at = (rival != best).argmax()
            fix = 'date_format="%y/%m/%d" or the like' if possible[-1] is by_year else "dayfirst=True"
            raise ValueError(
                f"the date {cells[at]!r} may be {best[at]} or {rival[at]}: is the day or the month first? "
                f"Give {fix} or dayfirst=False"
            )
    in_order = (best[1:] >= best[:-1]).all() or (best[1:] <= best[:-1]).all()
    if not in_order and any(re.match(r"\d{4}-", cell) for cell in cells):
        raise ValueError(
            f"some dates are spelled like {doubtful[0]!r} and others year first, and they are out of order: "
            "a spreadsheet may have swapped days and months, so start again from the original file"
        )
    return best


def _whole(days: Stamps) -> bool:
    return not np.isnat(days).any()


def _plainly_better(days: Stamps, rival: Stamps) -> bool:
    """Whether the days lie closer together than their rival, which is not a tidier calendar either."""
    tidier = _unevenness(rival) < 1.2 and _unevenness(days) > 5
    return _gaps(days).sum() <= _gaps(rival).sum() and not tidier


def _gaps(days: Stamps) -> Ints:
    gaps = np.diff(np.sort(days)).astype(np.int64)
    return gaps[gaps > 0]


def _unevenness(days: Stamps) -> float:
    """The longest gap over the usual one: near 1 for months, and 300 if they are misread as days."""
    gaps = np.sort(_gaps(days))
    return float(gaps[-1] / gaps[(len(gaps) - 1) // 2]) if len(gaps) else 1.0
