"""A sheet as dated series with their labels, whether it is wide, long or a mixture."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sscurve.core.arrays import Bools, Floats, Ints
from sscurve.core.maturity import normalise
from sscurve.core.panel import describe_clash
from sscurve.data.body import Body, Spelling
from sscurve.data.cells import as_text
from sscurve.data.header import read_header
from sscurve.data.layout import find_layout
from sscurve.data.sheets import MAX_COLUMNS, MAX_TEXT_CELLS, Sheet

MATURITY_NAME = re.compile(
    r"maturit|tenor|\bterm\b|laufzeit|[ée]ch[ée]ance|plazo|prazo|löptid|løpetid|horizon|期限|\bttm\b|\btau\b"
    r"|^(years|months|weeks|days)$"
)
# The names that a long table's column of values goes by, the surest first.
_VALUE_NAMES = (
    re.compile(r"^((obs(ervation)?[ _]?)?value|wert|valeur|valor|valore|värde|verdi)$"),
    re.compile(r"yield|rate|rendite|spot|zero|\bpar\b|forward|fwd|收益率"),
)
_CURVE_NAME = re.compile(r"^(country|(ref_)?area|issuer|rating|curve)([ _]?(name|code))?$")
_REMARK_NAME = re.compile(r"status|flag|comment|note|obs_|realtime|updated")


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    labels: Sequence[str]  # one under each of the table's captions, or ""
    column: int
    rows: Ints | slice


class Table:
    """The series of one sheet. Cells become numbers only when a series is asked for."""

    def __init__(self, sheet: Sheet, spelling: Spelling, *, small_numbers: bool) -> None:
        layout = find_layout(sheet, spelling.date_column, spelling.date_format)
        self.body = body = Body(layout, spelling, small_numbers=small_numbers)
        self.header = header = read_header(layout, body.columns)
        self.dates, self._date_of_row = np.unique(body.stamps, return_inverse=True)
        self._check_widths()
        self.captions = list(header.captions)
        self.series = self._long_series() or [
            Series(header.names[column], header.labels[column], column, slice(None))
            for column in body.columns
        ]

    def numbers(self, series: Series) -> tuple[Floats, Bools]:
        values, words = self.body.numbers(series.column)
        return values[series.rows], words[series.rows]

    def holds_numbers(self, series: Series, share: float = 0.0) -> bool:
        """Whether more than this share of its entries are numbers, or they are numbers spelled wrongly."""
        values, words = self.numbers(series)
        if _numeric_share(values, words) > share:
            return True
        cells = self.body.cells[series.column].iloc[series.rows]
        return bool(
            words.any() and re.fullmatch(r"\W*\d+[.,]\d+\D{0,4}", as_text(cells.iloc[words.argmax()]))
        )

    def names_beside(self, chosen: Iterable[Series]) -> list[str]:
        """Of the other series that are not blank."""
        taken = set(chosen)
        others = (one for one in self.series if one not in taken)
        return [one.name for one in others if not np.isnan(_numeric_share(*self.numbers(one)))]

    def has_percent_signs(self, series: Series) -> bool:
        cells = self.body.cells[series.column]
        return cells.dtype.kind == "O" and any(
            "%" in str(cell) for cell in cells.iloc[series.rows].dropna()[:9]
        )

    def frame(self, chosen: Sequence[Series], names: Sequence[Any]) -> pd.DataFrame:
        """The series side by side, oldest date first, without the dates that have no value."""
        if len(self.dates) * len(chosen) > MAX_TEXT_CELLS:
            raise ValueError(f"the dates times the series are over the limit of {MAX_TEXT_CELLS:,} cells")
        grid = np.full((len(chosen), len(self.dates)), np.nan)
        for series, column in zip(chosen, grid, strict=True):
            values, words = self.numbers(series)
            if words.any():
                raise self._stray_word(
                    series, int(np.arange(len(self.body.stamps))[series.rows][words.argmax()])
                )
            rows = self._date_of_row[series.rows]
            if len(self.dates) == len(self.body.stamps):
                column[rows] = values
                continue
            present = values == values
            values, rows = values[present], rows[present]
            column[rows] = values
            if (clash := column[rows] != values).any():
                date = pd.Timestamp(self.dates[rows[clash.argmax()]])
                raise ValueError(describe_clash(date, f" for {series.name!r}"))
        kept = ~np.isnan(grid).all(axis=0)
        days = self.dates[kept].astype("M8[D]")
        # Times of day are dropped unless they tell rows apart.
        stamps = days if (days[1:] > days[:-1]).all() else self.dates[kept]
        index = pd.DatetimeIndex(stamps.astype("M8[us]"), name="date")
        return pd.DataFrame((grid if kept.all() else grid[:, kept]).T, index, names, copy=False)

    def _stray_word(self, series: Series, position: int) -> ValueError:
        word = as_text(self.body.cells[series.column].iloc[position])[:40]
        fix = 'list it in missing=["…"] if it marks a gap'
        if re.fullmatch(r"[-\d.,]+", word):
            fix = f'give decimal="{"," if self.body.decimal == "." else "."}" if that is the decimal mark'
        return ValueError(
            f"{self.body.where(position)}, {self.body.layout.sheet.column_word} "
            f"{self.header.names[series.column]!r} holds {word!r}, which is not a number; "
            f"correct it, or {fix}"
        )

    def _check_widths(self) -> None:
        """A number beyond the header's last field means that a separator has crept into a row."""
        layout = self.body.layout
        fields = max(map(len, layout.sheet.rows[: layout.start]), default=0)
        for column in self.body.columns:
            if 1 < fields <= column and (present := ~np.isnan(self.body.numbers(column)[0])).any():
                raise ValueError(
                    f"{self.body.where(int(present.argmax()))} has more fields than the header's {fields}; "
                    "is a decimal comma being taken for a separator?"
                )

    def _long_series(self) -> list[Series]:
        """One series for each column of values and each combination of keys; none if the table is wide."""
        body, header = self.body, self.header
        names = {column: normalise(header.names[column]) for column in body.columns}
        keyed = any(
            is_key_name(name) or _CURVE_NAME.search(name) or _VALUE_NAMES[0].search(name)
            for name in names.values()
        )
        if not keyed and len(names) > 2 and 4 * len(self.dates) > 3 * len(body.stamps):
            return []
        values = [c for c in names if not is_key_name(names[c]) and _numeric_share(*body.numbers(c)) > 0.5]
        for pattern in _VALUE_NAMES:
            if named := [column for column in values if pattern.search(names[column])]:
                # Columns such as 2Y and 10Y are values too, even beside one called "policy rate".
                values = [column for column in values if column in named or re.search(r"\d", names[column])]
                break
        texts = {c: body.texts(c) for c in names if c not in values and not _REMARK_NAME.search(names[c])}
        if not texts or not values:
            return []

        groups, keys = self._groups({column: codes for column, (codes, _) in texts.items()})
        order = np.argsort(groups, kind="stable")
        members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
        if len(members) * len(values) > MAX_COLUMNS:
            raise ValueError(f"the table has over {MAX_COLUMNS:,} series, which is the limit")
        first = np.array([rows[0] for rows in members])
        # Any column that is constant within each series describes it.
        texts = {
            c: (codes, words) for c, (codes, words) in texts.items() if (codes[first][groups] == codes).all()
        }
        if not texts:
            return []
        self.captions += [header.names[column] for column in texts]
        series = []
        for column in values:
            for rows in members:
                labels = {key: words[codes[rows[0]]] for key, (codes, words) in texts.items()}
                own = [header.names[column]] if len(values) > 1 or not keys else []
                name = " ".join([*(labels[key] for key in keys), *own])
                series.append(Series(name, [*header.labels[column], *labels.values()], column, rows))
        return series

    def _groups(self, candidates: dict[int, Ints]) -> tuple[Ints, list[int]]:
        """Each row's series: by maturity, curve, and the fewest other columns that tell a date's rows apart."""
        dates = self._date_of_row
        varying = {column: codes for column, codes in candidates.items() if codes.any()}
        names = {column: normalise(self.header.names[column]) for column in varying}
        keys = [column for column in varying if is_key_name(names[column])][:1]
        keys += [column for column in varying if _CURVE_NAME.search(names[column])]
        groups = np.zeros(len(dates), np.int64)
        for column in keys:
            groups = pd.factorize(groups * len(dates) + varying[column])[0]
        distinct = len(pd.unique(groups * len(dates) + dates))
        while varying and distinct < len(dates):
            trials = {
                column: pd.factorize(groups * len(dates) + codes)[0] for column, codes in varying.items()
            }
            counts = {column: len(pd.unique(trial * len(dates) + dates)) for column, trial in trials.items()}
            best = max(trials, key=lambda column: (counts[column], -trials[column].max()))
            if counts[best] == distinct:
                break
            groups, distinct = trials[best], counts[best]
            keys.append(best)
        return groups, sorted(keys)


def is_key_name(name: str) -> bool:
    """Whether a column's name says that it lists maturities, unlike "10-year constant maturity"."""
    return bool(MATURITY_NAME.search(name.replace("_", " "))) and not re.search(r"\d|yield|rate|prem", name)


def _numeric_share(values: Floats, words: Bools) -> float:
    """The share of numbers among the entries that are not markers; NaN if there are none."""
    count = np.count_nonzero(values == values)
    return count / (count + np.count_nonzero(words)) if count or words.any() else np.nan
