"""`read_yields` and `read_macro`."""

import warnings
from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

import pandas as pd

from sscurve.core.maturity import PER_YEAR
from sscurve.core.units import TO_PERCENT, Units
from sscurve.data.body import Spelling
from sscurve.data.curves import IF_ONE_CURVE, Columns, choose_curve, find_series, listed, matches, preference
from sscurve.data.issuers import are_rivals, issuers_in
from sscurve.data.layout import NoTableError, titles
from sscurve.data.sheets import Sheet
from sscurve.data.source import Source, open_sheets
from sscurve.data.table import Table
from sscurve.data.values import (
    Zeros,
    check_not_discounts,
    in_percent,
    settle_zeros,
    units_named,
    without_sentinels,
)

Frequency = Literal["weekly", "monthly", "quarterly"]

_PERIODS = {"weekly": "W", "monthly": "M", "quarterly": "Q"}


class LeftOutWarning(UserWarning):
    """Names the columns of a file that were not read."""


class _Part(NamedTuple):
    """What one sheet gave."""

    sheet: str
    frame: pd.DataFrame
    left_out: list[str]
    issuer: frozenset[str] = frozenset()


def read_yields(
    source: Source,
    freq: Frequency | None = None,
    units: Units | None = None,
    *,
    columns: Columns | None = None,
    curve: str | None = None,
    maturity_unit: Literal["years", "quarters", "months", "weeks", "days"] | None = None,
    sheet: str | None = None,
    date_column: str | None = None,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    decimal: Literal[".", ","] | None = None,
    missing: Collection[object] = (),
    zeros: Zeros | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Yields in percent from a CSV or Excel file, with dates as the index and years to maturity as columns.

    Most files need no options. Where a file can be read in two ways, the ValueError names the option that
    settles it. Columns that are not part of the curve are named in a `LeftOutWarning`.

    source: a path, an http(s) URL or an open file.
    freq: keep the last observation of each week, month or quarter.
    units: what the file's numbers are in.
    columns: the series to read, as a list of names or a mapping from names to maturities.
    curve: "spot", "par", "forward", or any words that the labels of the wanted curve have. "all" joins
        series whose labels differ as those of two curves would.
    maturity_unit: what a maturity given as a bare number counts.
    sheet, date_column: their names in the file.
    dayfirst, date_format: whether 01/02/2020 is in February; a `strptime` format, or the program
        whose day numbers the dates are: "excel", "excel1904", "stata" or "r".
    decimal: the decimal mark.
    missing: further words or numbers that mark a gap.
    zeros: whether runs of zeros far from their neighbours are "missing" or "data".
    encoding: of a text file that is not in UTF-8, UTF-16, Windows-1252 or Shift-JIS.
    """
    _check_choice("units", units, TO_PERCENT)
    _check_choice("maturity_unit", maturity_unit, PER_YEAR)
    spelling = _checked_spelling(
        freq, zeros, columns, Spelling(date_column, dayfirst, date_format, decimal, missing)
    )

    def read(sheet: Sheet) -> _Part:
        table = Table(sheet, spelling, small_numbers=True)
        chosen, issuer = choose_curve(table, titles(sheet), columns, curve, maturity_unit)
        names = [f"column {one.name!r}" for one in chosen]
        y = without_sentinels(table.frame(list(chosen), names))
        if y.isna().to_numpy().all():
            raise NoTableError("every yield is missing")
        if any(map(table.has_percent_signs, chosen)):
            y = in_percent(y, units or "percent", set())
        else:
            labels = [label for one in chosen for label in one.labels]
            y = in_percent(
                y, units, units_named([*labels, *table.captions]) or units_named(table.header.notes)
            )
        y = settle_zeros(y, zeros, yields=True).set_axis(
            pd.Index(list(chosen.values()), name="maturity"), axis=1
        )
        if units is None:
            check_not_discounts(y)
        left_out = table.names_beside(chosen) if columns is None else []
        return _Part(sheet.name, y, left_out, issuer | issuers_in(titles(sheet)))

    def rank(sheet: Sheet) -> tuple[object, ...]:
        return curve not in (None, "all") and not matches(str(curve), titles(sheet)), *preference(
            titles(sheet)
        )

    failures: list[NoTableError] = []
    for _, equals in groupby(sorted(open_sheets(source, sheet, encoding), key=rank), rank):
        if parts := _read_each(read, list(equals), failures):
            y = _finish(_join_curves(parts, trust=curve == "all"), freq).sort_index(axis=1)
            if zeros == "data":
                y.attrs["zeros"] = zeros  # so that the models take them too
            return y
    raise _most_telling(failures)


def read_macro(
    source: Source,
    freq: Frequency | None = None,
    *,
    columns: Sequence[str] | None = None,
    sheet: str | None = None,
    date_column: str | None = None,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    decimal: Literal[".", ","] | None = None,
    missing: Collection[object] = (),
    zeros: Zeros | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Every series of numbers in a CSV or Excel file, such as FRED's or FRED-MD, by date and under its name.

    The values are as published: FRED-MD's transformations are not applied. `columns` lists the series to
    read, and the other options are those of `read_yields`.
    """
    spelling = _checked_spelling(
        freq, zeros, columns, Spelling(date_column, dayfirst, date_format, decimal, missing)
    )

    def read(sheet: Sheet) -> _Part:
        table = Table(sheet, spelling, small_numbers=False)
        chosen = [one for one in table.series if table.holds_numbers(one, 0.4)]
        others = table.names_beside(chosen)
        if columns is not None:
            chosen, others = [find_series(table.series, name) for name in columns], []
        if not chosen:
            raise NoTableError("found dates, but no numbers beside them")
        frame = table.frame(chosen, [one.name for one in chosen])
        return _Part(sheet.name, settle_zeros(frame, zeros, yields=False), others)

    failures: list[NoTableError] = []
    parts = _read_each(read, open_sheets(source, sheet, encoding), failures)
    if not parts:
        raise _most_telling(failures)
    for part in parts:
        if not part.frame.columns.is_unique:
            twice = part.frame.columns[part.frame.columns.duplicated()][0]
            raise ValueError(
                f'two series are named {twice!r}; choose by position, as in columns=["column 2"]'
            )
    return _finish(_join(parts), freq)


def _check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value is not None and value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, but got {value!r}")


def _checked_spelling(freq: object, zeros: object, columns: object, spelling: Spelling) -> Spelling:
    _check_choice("freq", freq, _PERIODS)
    _check_choice("zeros", zeros, ("missing", "data"))
    _check_choice("decimal", spelling.decimal, ".,")
    _check_choice("dayfirst", spelling.dayfirst, (True, False))
    for name, value in (("columns", columns), ("missing", spelling.missing)):
        if value is not None and (isinstance(value, str) or not isinstance(value, Collection)):
            raise TypeError(f"{name} must be a list, but got {value!r}")
    if isinstance(columns, Collection) and len(columns) == 0:
        raise ValueError("columns is empty; leave it out to have the series found")
    return spelling


def _read_each(
    read: Callable[[Sheet], _Part], sheets: Sequence[Sheet], failures: list[NoTableError]
) -> list[_Part]:
    """Read the sheets that hold a table, and name the sheet in any error."""
    parts = []
    for sheet in sheets:
        where = f"sheet {sheet.name!r}: " if sheet.name else ""
        try:
            parts.append(read(sheet))
        except NoTableError as error:
            failures.append(NoTableError(f"{where}{error}"))
        except ValueError as error:
            raise ValueError(f"{where}{error}") from None
    return parts


def _most_telling(failures: Sequence[NoTableError]) -> ValueError:
    """The complaint about a sheet that at least has dates, if there is one."""
    messages = sorted(map(str, failures), key=lambda message: "no rows of dates" in message)
    return ValueError(messages[0] if messages else "the workbook has no visible sheet")


def _join_curves(parts: list[_Part], *, trust: bool) -> _Part:
    """Of sheets that are cuts of one curve, over the same dates, the longest is kept."""
    longest, *others = sorted(parts, key=lambda part: (part.frame.columns[-1], part.frame.size), reverse=True)
    cuts = [part.sheet for part in others if _is_cut_of(part.frame, longest.frame)]
    others = [part for part in others if part.sheet not in cuts]
    joined = _join([longest, *others])
    for part in others:
        if are_rivals(part.issuer, longest.issuer) and not trust:
            raise ValueError(
                f"the sheets {longest.sheet!r} and {part.sheet!r} seem to hold different curves; "
                f'choose one, as in sheet="{longest.sheet}", or {IF_ONE_CURVE}'
            )
    return joined._replace(left_out=[*joined.left_out, *(f"sheet {name}" for name in cuts)])


def _is_cut_of(part: pd.DataFrame, whole: pd.DataFrame) -> bool:
    # Publishers round maturities such as 1/12 in different ways.
    part, whole = (frame.rename(columns=lambda years: round(years, 6)) for frame in (part, whole))
    return bool(part.index.isin(whole.index).mean() > 0.5 and (part - whole).abs().max().max() < 1e-4)


def _join(parts: list[_Part]) -> _Part:
    """Sheets that continue each other, by date or by series."""
    frame = parts[0].frame
    for part in parts[1:]:
        if ((frame - part.frame).abs() > 1e-9).to_numpy().any():
            raise ValueError(
                f"the sheets {listed([part.sheet for part in parts])} give different values for the same "
                f'dates; choose one, as in sheet="{part.sheet}"'
            )
        frame = frame.combine_first(part.frame).sort_index()
    return _Part("", frame, [name for part in parts for name in part.left_out])


def _finish(part: _Part, freq: Frequency | None) -> pd.DataFrame:
    if part.left_out:
        names = listed(list(dict.fromkeys(part.left_out)), most=100)
        warnings.warn(f"left out {names}", LeftOutWarning, stacklevel=3)
    frame = part.frame
    present = frame.notna().to_numpy()
    frame = frame.loc[present.any(axis=1), present.any(axis=0)]
    if freq is None:
        return frame
    periods = frame.index.to_period(_PERIODS[freq])
    return frame.groupby(periods).last().set_axis(frame.index[~periods.duplicated(keep="last")])
