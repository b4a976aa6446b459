"""What a model would have forecast at past origins.

The tournament, learned weights, conformal intervals and tuning all come through here. An origin is given as
the number of rows that the model sees.

To nest a model, fit it with `fit_shared`. To learn from its past errors, call `replay`, and set the class
attribute `replays = True` on whatever does so: a tournament then keeps its origins together on one worker.
"""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from sscurve.core.arrays import Bools, Floats, Ints
from sscurve.core.foreign import fit_any
from sscurve.core.model import FitError, Results, has_converged
from sscurve.core.panel import Data, Panel, as_exog
from sscurve.core.sharing import key_of, parts, shared, sharing


def fit_shared(model: Any, panel: Panel, exog: Data = None) -> Results:
    """`model.fit(panel, exog)`, once however many models ask. A user's own class is welcome."""
    return shared(fit_any, model, panel, as_exog(exog))


def sees_future(model: Any) -> bool:
    """Whether the model, or one inside it, was given perfect foresight of the macro series."""
    return any(getattr(part, "perfect_foresight", False) for part in parts(model))


def known_exog(exog: Panel | None, panel: Panel) -> Panel | None:
    """The rows of `exog` that are dated no later than the panel's last row."""
    if exog is None:
        return None
    if exog.calendar.dated != panel.calendar.dated:
        raise ValueError("exog is aligned with the data by date, so both need dates as their index")
    return exog.window(0, int(np.searchsorted(exog.calendar.stamps, panel.calendar.stamps[-1], "right")))


@dataclass(frozen=True, eq=False)
class Attempt:
    """One model at one origin. Arrays are horizons × columns, and NaN where there is no forecast."""

    mean: Floats
    lower: Floats
    upper: Floats
    reasons: dict[int, str] = field(default_factory=dict)  # by horizon, where the model raised an error
    results: Results | None = None


def attempt(
    model: Any, panel: Panel, horizons: Ints, exog: Panel | None = None, alpha: float | None = None
) -> Attempt:
    """Fit and forecast from the panel's last row, noting any failure in place of raising it.

    A column that has yet to start is left out. `alpha` asks for the central 1 − alpha interval too.
    """
    mean, lower, upper = np.full((3, len(horizons), len(panel.columns)), np.nan)
    started = panel.observed_columns
    try:
        results = fit_shared(model, _only(panel, started), exog)
        if not has_converged(results):
            raise FitError("the fit did not converge")
    except Exception as error:
        if getattr(model, "by_column", False) and len(panel.columns) > 1:
            return _column_by_column(model, panel, horizons, exog, alpha)
        return Attempt(mean, lower, upper, dict.fromkeys(horizons.tolist(), _reason(error)))

    def point(rows: slice) -> None:
        mean[rows, started] = results.forecast_mean(horizons[rows])

    def interval(rows: slice) -> None:
        assert alpha is not None
        lower[rows, started], upper[rows, started] = results.get_forecast(horizons[rows]).bounds(alpha)

    reasons = _by_horizon(point, horizons)
    if alpha is not None and _has_intervals(results):
        _by_horizon(interval, horizons)
    mean[np.isinf(mean)] = np.nan
    return Attempt(mean, lower, upper, reasons, results)


def _column_by_column(
    model: Any, panel: Panel, horizons: Ints, exog: Panel | None, alpha: float | None
) -> Attempt:
    """So that a maturity that is pegged, or has only just started, does not cost the others their forecasts."""
    made = [attempt(model, panel.column(j), horizons, exog, alpha) for j in range(len(panel.columns))]
    reasons: dict[int, list[str]] = {}
    for column, one in compress(zip(panel.columns, made, strict=True), panel.observed_columns):
        for horizon, reason in one.reasons.items():
            reasons.setdefault(horizon, []).append(f"column {column}: {reason}")
    mean, lower, upper = np.concatenate([(one.mean, one.lower, one.upper) for one in made], axis=-1)
    return Attempt(mean, lower, upper, {horizon: "; ".join(listed) for horizon, listed in reasons.items()})


def _only(panel: Panel, columns: Bools) -> Panel:
    if columns.all():
        return panel
    if not columns.any():
        raise FitError("the window has no observations")
    return replace(
        panel, values=np.ascontiguousarray(panel.values[:, columns]), columns=panel.columns[columns]
    )


def _has_intervals(results: Results) -> bool:
    kind = type(results)
    return (
        kind.forecast_variance is not Results.forecast_variance
        or kind.get_forecast is not Results.get_forecast
    )


def _by_horizon(fill: Any, horizons: Ints) -> dict[int, str]:
    """Fill all horizons at once, or failing that one by one, so that a far one cannot spoil the near."""
    try:
        fill(slice(None))
        return {}
    except Exception:
        reasons = {}
    for row, horizon in enumerate(horizons.tolist()):
        try:
            fill(slice(row, row + 1))
        except Exception as error:
            reasons[horizon] = _reason(error)
    return reasons


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, FitError) else f"{type(error).__name__}: {error}"


def outcomes(panel: Panel, origins: Ints, horizons: Ints) -> Floats:
    """What each forecast aimed at, as origins × horizons × columns; NaN beyond the panel's end."""
    rows = origins[:, None] - 1 + horizons
    return np.where((rows < len(panel))[:, :, None], panel.values[np.minimum(rows, len(panel) - 1)], np.nan)


@dataclass(frozen=True, eq=False)
class Replay:
    """Past forecasts, as origins × horizons × columns, and NaN where the model failed."""

    origins: Ints
    horizons: Ints
    mean: Floats
    lower: Floats
    upper: Floats
    actual: Floats

    @property
    def errors(self) -> Floats:
        """Actual less forecast. One whose target lies beyond the panel is not yet known, so NaN."""
        return self.actual - self.mean


def replay(
    model: Any, panel: Panel, origins: Any, horizons: Ints, exog: Data = None, alpha: float | None = None
) -> Replay:
    """The model's forecasts from the panel's first n rows, for each n of `origins` in rising order.

    Count origins from the start, as in `range(36, len(panel), step)`. A later call on a longer panel then
    finds the earlier origins done, and fits the new ones alone. A model with a closed form can give all its
    origins at once, through a method `past_forecasts(panel, origins, horizons)`.
    """
    origins = np.asarray(origins, dtype=np.int64)
    exog = as_exog(exog)
    found = np.empty((3, len(origins), len(horizons), len(panel.columns)))
    if len(origins) and alpha is None and hasattr(model, "past_forecasts"):
        found[0], found[1:] = model.past_forecasts(panel, origins, horizons), np.nan
    elif len(origins):
        with sharing():
            track = shared(_Track, model, panel.window(0, int(origins[0])), alpha)
            found = track.forecasts(panel, exog, origins, horizons)
    mean, lower, upper = found
    return Replay(origins, horizons, mean, lower, upper, outcomes(panel, origins, horizons))


class _Track:
    """One model's forecasts along one history, kept for as long as each new panel agrees with it."""

    def __init__(self, model: Any, start: Panel, alpha: float | None) -> None:
        self.model, self.alpha, self.sees_future = model, alpha, sees_future(model)
        self.history: tuple[Panel, Panel | None] = start, None
        self.done: dict[int, dict[int, Floats]] = {}  # by horizon, then origin

    def forecasts(self, panel: Panel, exog: Panel | None, origins: Ints, horizons: Ints) -> Floats:
        self._follow(panel, exog)
        done, stops = {h: self.done.setdefault(h, {}) for h in horizons.tolist()}, origins.tolist()
        for stop in sorted(set().union(*(set(stops).difference(known) for known in done.values()))):
            wanted = [h for h, known in done.items() if stop not in known]
            past, past_exog = self._past(panel, exog, stop)
            made = attempt(self.model, past, np.array(wanted), past_exog, self.alpha)
            for h, row in zip(wanted, np.stack([made.mean, made.lower, made.upper], axis=1), strict=True):
                done[h][stop] = row
        return np.array([[done[h][stop] for stop in stops] for h in horizons.tolist()]).transpose(2, 1, 0, 3)

    def _follow(self, panel: Panel, exog: Panel | None) -> None:
        common = min(len(panel), len(self.history[0]))
        if key_of(self._past(panel, exog, common)) != key_of(self._past(*self.history, common)):
            self.history, self.done = (panel, exog), {}
        elif len(panel) > common:
            self.history = panel, exog

    def _past(self, panel: Panel, exog: Panel | None, stop: int) -> tuple[Panel, Panel | None]:
        past = panel.window(0, stop)
        return past, exog if self.sees_future else known_exog(exog, past)
