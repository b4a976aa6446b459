"""Macro series, lined up with the yields by the date on which each figure was known."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sscurve.core.arrays import Floats, Ints
from sscurve.core.calendar import Calendar, infer_calendar
from sscurve.core.foreign import check_model
from sscurve.core.model import FitError, has_converged
from sscurve.core.panel import Panel
from sscurve.core.replay import fit_shared, known_exog
from sscurve.core.sharing import shared
from sscurve.features.table import Table, column_name

_DAY = 86_400


@dataclass(frozen=True)
class Macro:
    """Each column of `exog`, at its latest published figure.

    A figure is published `delay` of its series' own periods after the end of the period that it describes.
    `delay` is one number, or a mapping by column in which the others get 1. `columns` picks some series.

    Two options relate the yield to the series' values on the target date instead. `forecast` is a model that
    forecasts them from their published figures. `perfect_foresight` reads the true ones, which no forecaster
    could, so a tournament marks the model's name with it.
    """

    delay: int | Mapping[Hashable, int] = 1
    columns: tuple[Hashable, ...] | None = None
    forecast: Any = None
    perfect_foresight: bool = False

    def __post_init__(self) -> None:
        for delay in self.delay.values() if isinstance(self.delay, Mapping) else [self.delay]:
            if not isinstance(delay, int | np.integer) or delay < 0:
                raise ValueError(f"a delay is a whole number of periods, zero or more, but got {delay!r}")
        if self.columns is not None:
            names = [self.columns] if isinstance(self.columns, str) else self.columns
            object.__setattr__(self, "columns", tuple(names))
        if self.forecast is not None:
            check_model(self.forecast)
            if self.perfect_foresight:
                raise ValueError("choose forecast values or perfect foresight, not both")

    def __hash__(self) -> int:
        return hash((self.columns, self.perfect_foresight))

    def table(self, panel: Panel, exog: Panel | None, column: int, horizon: int) -> Table:
        if self.forecast is None and not self.perfect_foresight:
            return self.published(panel, exog)
        return shared(Macro._on_target_date, self, panel, exog, horizon)

    def published(self, panel: Panel, exog: Panel | None) -> Table:
        """On each row, the latest figures published by then. A series with none at all is left out."""
        return shared(Macro._published, self, panel, exog)

    def _published(self, panel: Panel, exog: Panel | None) -> Table:
        calendar = panel.calendar
        now = _period_ends(calendar, calendar.ticks)
        series = self._series(known_exog(exog, panel))
        return _table(series, [one.latest(now, calendar.stamps, one.delay) for one in series])

    def _on_target_date(self, panel: Panel, exog: Panel | None, horizon: int) -> Table:
        calendar = panel.calendar
        ahead = calendar.ticks[-1] + calendar.stride * np.arange(1, horizon + 1)
        ends = _period_ends(calendar, np.r_[calendar.ticks, ahead])[horizon:]
        if self.perfect_foresight:
            series = self._series(exog)
            return _table(series, [one.latest(ends, ends, 0) for one in series])

        series, columns = self._series(known_exog(exog, panel)), []
        for one in series:
            count = one.count_by(_period_ends(calendar, calendar.ticks[-1:]), one.delay)[0]
            values = one.first(count).latest(ends, ends, 0)
            values[-1] = one.first(count).projected(self.forecast, ends[-1]) if count else np.nan
            columns.append(values)
        return _table(series, columns)

    def _series(self, exog: Panel | None) -> list["_Series"]:
        if exog is None:
            raise FitError("this model uses macro series, but no exog was given")
        delays = self.delay if isinstance(self.delay, Mapping) else {}
        unknown = [name for name in [*(self.columns or ()), *delays] if name not in exog.columns]
        if unknown:
            raise FitError(f"exog has no column {unknown[0]!r}")
        usual = 1 if isinstance(self.delay, Mapping) else self.delay
        own = shared(_own_calendars, exog)
        return [
            _Series(own[name], delays.get(name, usual))
            for name in self.columns or exog.columns
            if name in own
        ]


def _table(series: list["_Series"], columns: list[Floats]) -> Table:
    names = [column_name(one.panel.columns[0]) for one in series]
    kept = {name: values for name, values in zip(names, columns, strict=True) if not np.isnan(values).all()}
    if not kept:
        raise FitError("no macro figure is published within the dates of the yields")
    return Table(list(kept), np.column_stack(list(kept.values())))


def _own_calendars(exog: Panel) -> dict[Hashable, Panel]:
    """Each series on the calendar of its own observations, since a file may mix frequencies."""
    calendars: dict[bytes, Calendar] = {}
    found = {}
    for position, name in enumerate(exog.columns):
        seen = ~np.isnan(exog.values[:, position])
        if seen.sum() < 2:  # one figure does not show how long its period is
            continue
        if seen.tobytes() not in calendars:
            calendars[seen.tobytes()] = infer_calendar(exog.index[seen])
        calendar = calendars[seen.tobytes()]
        values = np.full((len(calendar), 1), np.nan)
        values[calendar.given_rows, 0] = exog.values[seen, position]
        found[name] = Panel(values, calendar, exog.columns[position : position + 1], is_series=True)
    return found


@dataclass(frozen=True, eq=False)
class _Series:
    panel: Panel
    delay: int

    def first(self, count: int) -> "_Series":
        return _Series(self.panel.window(0, max(count, 1)), self.delay)

    def count_by(self, times: Ints, delay: int) -> Ints:
        """How many of its figures are out by each time."""
        calendar = self.panel.calendar
        return np.searchsorted(self._release(calendar.ticks, delay), times, "right")

    def latest(self, times: Ints, stamps: Ints, delay: int) -> Floats:
        """The last figure out by each time and dated no later than each stamp, until the next is due."""
        calendar = self.panel.calendar
        count = np.minimum(self.count_by(times, delay), np.searchsorted(calendar.stamps, stamps, "right"))
        values = np.r_[np.nan, self.panel.values[:, 0]][count]
        if calendar.regular:
            due = self._release(calendar.ticks[-1:] + calendar.stride, delay)
            values[times >= due] = np.nan
        return values

    def projected(self, model: Any, time: int) -> float:
        """The model's forecast of the last figure whose period ends by `time`."""
        calendar = self.panel.calendar
        last, following = self._release(calendar.ticks[-1] + calendar.stride * np.arange(2), 0)
        ahead = calendar.stride * np.arange(1, 3 + 2 * max(time - last, 0) // (following - last))
        steps = np.searchsorted(self._release(calendar.ticks[-1] + ahead, 0), [time], "right")
        if steps[0] == 0:
            return self.panel.values[-1, 0]
        results = fit_shared(model, self.panel)
        if not has_converged(results):
            raise FitError(f"the fit that forecasts {self.panel.columns[0]} did not converge")
        return results.forecast_mean(steps)[0, 0]

    def _release(self, ticks: Ints, delay: int) -> Ints:
        calendar = self.panel.calendar
        stride = calendar.stride
        if calendar.unit == "month" and 12 % stride == 0:
            # A quarter or a year may be dated by any of its months.
            ticks = ticks - ticks % stride + stride - 1
        return _period_ends(calendar, ticks + delay * stride)


def _period_ends(calendar: Calendar, ticks: Ints) -> Ints:
    """The last second of each tick's month, week or day."""
    if calendar.unit in ("row", "second"):
        return ticks
    if calendar.unit == "month":
        return (ticks + 1).astype("M8[M]").astype("M8[s]").view(np.int64) - 1
    first_monday = 4
    days = {
        "week": first_monday + 7 * ticks + 6,
        "weekday": first_monday + 7 * (ticks // 5) + ticks % 5,
        "day": ticks,
    }[calendar.unit]
    return (days + 1) * _DAY - 1
