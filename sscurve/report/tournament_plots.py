"""Pictures of a tournament. Blue is always better than the benchmark, and orange worse."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sscurve.evaluate.results import TournamentResults
from sscurve.report import canvas as c
from sscurve.report.canvas import Target, canvas, styled
from sscurve.report.fits import require
from sscurve.report.heat_map import BLANK, canvas_for_rows, has_room, heat_map, label_cells
from sscurve.report.verdict import SIGNIFICANT, TIE, best_by_cell, contenders
from sscurve.report.wording import Columns, fixed, level, listing, number, step_name, units_of

By = Literal["horizon", "maturity"]

_FULL_COLOUR = 1.25  # the ratio of RMSEs, either way, at which a cell's colour stops deepening
_RATIO_KEY = {-1.0: f"{1 / _FULL_COLOUR:g}", 0.0: "1", 1.0: f"{_FULL_COLOUR:g}"}
_OVER_TOP_LABELS = 32  # points
_MOST_PANELS, _MOST_FEATURES, _MOST_COLOURS = 6, 15, 8


@styled
def plot_relative_rmse(race: TournamentResults, by: By = "horizon", *, ax: Target = None) -> Figure:
    """Each model's RMSE over the random walk's, best first, with failed forecasts charged."""
    table = _by_model(race, "charged_rmse", by)
    figure, (ax,) = canvas_for_rows(ax, len(table))
    heat_map(ax, table, _badness(table), _ratio, key=_RATIO_KEY)
    return figure


@styled
def plot_direction(race: TournamentResults, by: By = "horizon", *, ax: Target = None) -> Figure:
    """The share of predicted changes that had the right sign."""
    table = _by_model(race, "direction", by).dropna(how="all")
    if table.empty:
        raise ValueError("no model predicted a change")
    figure, (ax,) = canvas_for_rows(ax, len(table))
    heat_map(ax, table, (0.5 - table.to_numpy()) / 0.25, _share, key={-1: "75%", 0: "50%", 1: "25%"})
    return figure


@styled
def plot_cells(race: TournamentResults, model: str | None = None, *, ax: Target = None) -> Figure:
    """One model's relative RMSE in every cell; by default the best's. A star marks Diebold-Mariano p < 0.05.

    Both charge for failed forecasts.
    """
    require(race, "leaderboard", "a tournament's results")
    tests = race.significance([next(iter(contenders(race)), race.names[0]) if model is None else model])
    table = _by_cell(race, tests, "charged_rmse").where(_by_cell(race, tests, "n") > 0)
    figure, (ax,) = canvas_for_rows(ax, len(table))
    starred = _by_cell(race, tests, "dm_pvalue").to_numpy() < SIGNIFICANT
    heat_map(ax, table, _badness(table), _ratio, marked=starred, key=_RATIO_KEY)
    return figure


@styled
def plot_winners(race: TournamentResults, *, ax: Target = None) -> Figure:
    """The best model of each cell, and its relative RMSE. Models with perfect foresight take no part."""
    require(race, "leaderboard", "a tournament's results")
    best = best_by_cell(race)
    best["model"] = best["model"].where(best["score"] < 1 - TIE)
    wins = best["model"].value_counts()
    named = wins.index[: _MOST_COLOURS - (len(wins) > _MOST_COLOURS)].tolist()
    labels = [
        *named,
        *[f"{len(wins) - len(named)} other models"] * (len(wins) > len(named)),
        "random walk",
    ]
    shades = [*(0.5 + 0.5 * np.array(to_rgb(shade)) for shade in c.PALETTE[: len(labels) - 1]), BLANK]
    places = {name: min(place, len(named)) for place, name in enumerate(wins.index)}
    best["place"] = best["model"].map(places).fillna(len(labels) - 1).where(best["score"].notna())
    table = _by_cell(race, best, "score")

    figure, (ax,) = canvas_for_rows(ax, max(len(table), len(labels)))
    palette = ListedColormap(shades).with_extremes(bad="white")
    ax.imshow(
        _by_cell(race, best, "place").to_numpy(float),
        cmap=palette,
        vmin=-0.5,
        vmax=len(labels) - 0.5,
        aspect="auto",
        interpolation="none",
    )
    label_cells(ax, table, 12)
    for (row, column), score in np.ndenumerate(table.to_numpy()) if has_room(table, 12) else []:
        ax.text(column, row, _ratio(score), ha="center", va="center", size=8, in_layout=False)
    c.side_legend(ax, [Patch(color=shade) for shade in shades], labels)
    return figure


@styled
def plot_noise_floor(race: TournamentResults, *, ax: Target = None) -> Figure:
    """The best score in each cell beside √((1 + φʰ)/2), the least that a true AR(1) would allow."""
    require(race, "leaderboard", "a tournament's results")
    best, floor = _by_cell(race, best_by_cell(race), "score"), _by_cell(race, race.noise_floor(), "floor")
    figure, (ax,) = canvas(ax, height=2.8)
    places = np.arange(len(best))
    spread = np.linspace(-0.3, 0.3, best.shape[1]) if best.shape[1] > 1 else np.zeros(1)
    # Within a horizon the maturities run from left to right, and a gap parts it from the next.
    x, best_scores, floors = (
        np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan).ravel()
        for values in (places[:, None] + spread, best.to_numpy(float), floor.to_numpy(float))
    )
    artists = [
        *ax.plot(x, best_scores, "o", color=c.BLUE, markersize=4 if best.size < 200 else 1.5),
        *ax.plot(x, floors, color=c.ORANGE, marker="_" if best.shape[1] == 1 else "", markersize=14),
        c.zero_line(ax, 1.0),
    ]
    c.legend(ax, artists, ["best model", "noise floor", "random walk"])
    c.label_places(ax.xaxis, best.index.tolist(), 16)
    ax.grid(False, axis="x")
    ax.set(xlabel=best.index.name, ylabel="relative RMSE", xlim=(-0.5, len(best) - 0.5))
    return figure


@styled
def plot_intervals(race: TournamentResults, *, ax: Target = None) -> Figure:
    """Coverage, width and interval score by horizon, for the models that have intervals; best score first.

    Of more than six horizons, it shows six that are evenly spread.
    """
    coverage, width, score = (
        _by_model(race, name, "horizon") for name in ("coverage", "width", "interval_score")
    )
    shown = np.unique(np.linspace(0, score.shape[1] - 1, 6).round().astype(int))
    coverage, width, score = (table.iloc[:, shown] for table in (coverage, width, score))
    order = (score / score.median()).mean(axis=1).dropna().sort_values(kind="stable").index
    if order.empty:
        raise ValueError("no model in this tournament has intervals; wrap one in Conformal")
    units = units_of(race.panel)
    figure, axes = canvas_for_rows(ax, len(order) + 1, 3)
    off_target = np.abs(1 - race.alpha - coverage.loc[order].to_numpy()) / 0.3
    heat_map(axes[0], coverage.loc[order], off_target, _share, most_columns=6)
    axes[0].set_title(f"Coverage (target {level(race.alpha)})", pad=_OVER_TOP_LABELS)
    width, score = units.scale * width.loc[order], units.scale * score.loc[order]
    # A narrow interval is no merit in itself, so width has no colour.
    panels = {
        "Width": (width, 0 * width.to_numpy()),
        "Interval score": (score, _badness(score / score.median(), 2)),
    }
    for ax, (title, (table, badness)) in zip(axes[1:], panels.items(), strict=True):
        heat_map(ax, table, badness, lambda value: number(value, 2), most_columns=6)
        ax.set_title(f"{title}, bp" if units.level else title, pad=_OVER_TOP_LABELS)
        ax.tick_params(labelleft=False)
    return figure


@styled
def plot_importances(result: Any, model: str | None = None, steps: Any = 1, *, ax: Target = None) -> Figure:
    """Each feature's share of a direct model's total weight, averaged over its regressions.

    From a tournament: of `model`, or of the best few that have weights. From a fit: at `steps`.
    """
    require(result, "importances", "a tournament's results or the fit of a Direct model")
    if isinstance(result, TournamentResults):
        table = result.importances()
        ranked = result.leaderboard().index
    else:
        table = result.importances(steps).assign(model="", absolute=lambda rows: rows["weight"].abs())
        ranked = pd.Index([""])
    table = table[table["absolute"] > 0]
    available = ranked[ranked.isin(table["model"])].tolist()
    if not available or (model is not None and model not in available):
        others = f"; {listing(available, 8)} do" if available else ""
        raise ValueError(
            f"{'no model has' if model is None else f'{model!r} has no'} feature weights{others}"
        )
    names = available[: _MOST_PANELS if ax is None else np.size(ax)] if model is None else [model]
    shares = [_feature_shares(table[table["model"] == name]) for name in names]
    figure, axes = canvas(ax, len(names), 2, 0.5 + 0.17 * max(map(len, shares)))
    for ax, name, share in zip(axes, names, shares, strict=True):
        ax.barh(range(len(share)), 100 * share.to_numpy(), color=c.BLUE, alpha=0.8)
        c.label_places(ax.yaxis, share.index.tolist(), _MOST_FEATURES)
        ax.set(title=c.plain(name), xlabel="percent of total weight", ylim=(len(share) - 0.5, -0.5))
        ax.grid(False, axis="y")
    return figure


def _feature_shares(rows: pd.DataFrame) -> pd.Series:
    shares = rows["absolute"] / rows.groupby(["target", "horizon"])["absolute"].transform("sum")
    return (shares.groupby(rows["feature"]).sum() / shares.sum()).nlargest(_MOST_FEATURES)


def _by_model(race: TournamentResults, score: str, by: By) -> pd.DataFrame:
    """Models down, in the leaderboard's order, with the other dimension averaged away."""
    require(race, "leaderboard", "a tournament's results")
    if by not in ("horizon", "maturity"):
        raise ValueError(f"by must be 'horizon' or 'maturity', but got {by!r}")
    board = race.leaderboard()
    table = race.scores.groupby(["model", by])[score].mean().unstack().loc[board.index]
    table.loc[board["forecasts"] == 0] = np.nan
    table = table.rename_axis(None)
    return (
        _maturities_across(race, table)
        if by == "maturity"
        else table.rename_axis(columns=_horizon_title(race))
    )


def _by_cell(race: TournamentResults, rows: pd.DataFrame, column: str) -> pd.DataFrame:
    table = rows.pivot(index="horizon", columns="maturity", values=column)
    return _maturities_across(race, table).rename_axis(_horizon_title(race))


def _maturities_across(race: TournamentResults, table: pd.DataFrame) -> pd.DataFrame:
    columns = Columns(race.panel.columns)
    names = pd.Index([columns.names[position] for position in columns.order], name=columns.kind)
    return table[columns.labels[columns.order]].set_axis(names, axis=1)


def _horizon_title(race: TournamentResults) -> str:
    return f"{step_name(race.panel)}s ahead"


def _badness(ratios: pd.DataFrame, full: float = _FULL_COLOUR) -> np.ndarray:
    return np.log(ratios.to_numpy(float).clip(1e-9, 1e9)) / np.log(full)


def _ratio(value: float) -> str:
    return fixed(value, 3) if not value >= 10 else f"{value:.2g}"


def _share(value: float) -> str:
    return f"{value:.0%}"
