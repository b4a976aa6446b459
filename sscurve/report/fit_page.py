"""The report of a fit. Each section appears if the results have what it needs."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sscurve.core.forecast import Steps
from sscurve.core.model import ColumnResults, FitError, has_converged
from sscurve.core.summary import format_number
from sscurve.kalman.estimation import LikelihoodResults
from sscurve.report import curve_plots as plots
from sscurve.report.fits import fit_errors, forecast_of, is_curve, model_name, rms
from sscurve.report.forecast_page import forecast_blocks, forecast_page, outlook
from sscurve.report.page import Page, Plot, Table
from sscurve.report.wording import (
    Columns,
    count,
    date_name,
    fixed,
    level,
    listing,
    number,
    sample,
    step_name,
    units_of,
)

_MOST_STATES = 8


def fit_page(results: Any, steps: Steps, alpha: float, name: str | None) -> Page:
    name = name or model_name(results)
    if is_curve(results) or isinstance(results, LikelihoodResults):
        page = _curve_page(results, name) if is_curve(results) else _likelihood_page(results, name)
        _add_states(page, results, alpha)
        _add_no_arbitrage(page, results)
        _add_forecast(page, results, steps, alpha)
    else:
        page = forecast_page(*forecast_of(results, steps, alpha), alpha, name)
    _add_estimates(page, results, alpha)
    if not has_converged(results):
        page.findings.insert(0, f"Where the search stopped: {page.headline}.")
        page.headline = f"The {name} fit did not converge"
        page.cautions.insert(
            0,
            "The search stopped short of a maximum, so these are not maximum-likelihood estimates. Do not rely "
            "on the figures below. More starts, more iterations or a simpler model may converge.",
        )
    return page


def _curve_page(results: Any, name: str) -> Page:
    panel, errors = results.panel, fit_errors(results)
    units, columns = units_of(panel), Columns(errors.columns)
    by_maturity, by_date = rms(errors).dropna(), rms(errors, 1).dropna()
    overall = np.sqrt(np.nanmean(errors.to_numpy() ** 2))
    headline = f"{name} fits the curve with a typical error of {units.amount(overall)}"
    page = Page(f"{name} fit", headline, f"{sample(panel)}.")
    page.findings = [
        "That is the root mean squared gap between observed and fitted yields. It runs from "
        f"{units.amount(by_maturity.min())} at {columns.name(by_maturity.idxmin())} to "
        f"{units.amount(by_maturity.max())} at {columns.name(by_maturity.idxmax())}. The worst date is "
        f"{date_name(panel, by_date.idxmax())}, at {units.amount(by_date.max())}.",
        *_against_no_change(results),
    ]
    factors = (results.states.filtered if hasattr(results, "states") else results.factors).shape[1]
    if len(by_maturity) <= factors:
        page.cautions.append(
            f"With {count(len(by_maturity), 'maturity')} and {factors} factors, a close fit is all but "
            "automatic and says little for the model."
        )
    page.figures = {f"RMSE, {units.error}": units.write(units.scale * overall)} | _likelihood_figures(results)
    if hasattr(results, "decay"):
        page.figures["decay λ, per year"] = ", ".join(map(number, np.ravel(results.decay)))
    table = pd.DataFrame({"mean": errors.mean(), "RMSE": rms(errors), "largest": errors.abs().max()})
    table = (
        (units.scale * table).assign(dates=errors.count()).set_axis(pd.Index(columns.names, name="maturity"))
    )
    page.add(
        "Fit",
        Plot(partial(plots.plot_curves, results), "Fitted curves.", "Dots are observed yields."),
        Plot(partial(plots.plot_residuals, results), "Errors by maturity.", "Observed less fitted."),
        Plot(
            partial(plots.plot_residual_history, results),
            "Errors by date.",
            "Long streaks of one colour are shapes that the model misses for long spells. Grey is missing.",
        ),
        Table(table, f"Errors by maturity, in {units.error}.", default=units.write, fold=True),
    )
    return page


def _likelihood_page(results: Any, name: str) -> Page:
    headline = f"{name} reaches a log-likelihood of {fixed(results.llf, 2)}"
    page = Page(f"{name} fit", headline, f"{sample(results.panel)}.", _against_no_change(results))
    page.figures = _likelihood_figures(results)
    page.add("The data", Plot(partial(plots.plot_yields, results.panel), "As given to the model.", ""))
    return page


def _likelihood_figures(results: Any) -> dict[str, str]:
    if not isinstance(results, LikelihoodResults):
        return {}
    return {
        "log-likelihood": fixed(results.llf, 2),
        f"BIC, with {count(results.df_model, 'parameter')}": fixed(results.bic, 1),
    }


def _against_no_change(results: Any) -> list[str]:
    if not (isinstance(results, LikelihoodResults) and hasattr(results, "resid")):
        return []
    panel = results.panel
    errors = pd.DataFrame(results.resid).reindex(panel.index).to_numpy()
    changes = panel.to_frame().diff().to_numpy()
    both = ~np.isnan(errors + changes)
    if not changes[both].any():
        return []
    model, walk = (np.sqrt(np.mean(values[both] ** 2)) for values in (errors, changes))
    units = units_of(panel)
    return [
        f"Its predictions one {step_name(panel)} ahead miss by {units.amount(model)}, against "
        f"{units.amount(walk)} for a forecast of no change. Those are in sample; only a tournament shows "
        "whether it can forecast."
    ]


def _add_states(page: Page, results: Any, alpha: float) -> None:
    if hasattr(results, "states") and results.states.filtered.shape[1] <= _MOST_STATES:
        caption = f"Smoothed over the whole sample. The {level(alpha)} bands take the parameters as known."
    elif hasattr(results, "factors"):
        caption = "By least squares, date by date."
    else:
        return
    title = "Factors" if is_curve(results) else "States"
    page.add(title, Plot(partial(plots.plot_factors, results, alpha), f"{title} by date.", caption))


def _add_no_arbitrage(page: Page, results: Any) -> None:
    blocks = []
    if hasattr(results, "yield_adjustment") and (term := 100 * results.yield_adjustment()).any():
        caption = (
            f"What no-arbitrage adds to the Nelson-Siegel curve: {fixed(term.min(), 1)} basis points at "
            f"{Columns(term.index).name(term.idxmin())}."
        )
        blocks.append(Plot(partial(plots.plot_convexity, results), "The convexity term.", caption))
    if hasattr(results, "term_premium"):
        caption = (
            "The fitted yield less the average short rate that the model expects over its life. It rests on "
            "the speed of mean reversion, which samples pin down poorly, so trust its moves more than its level."
        )
        blocks.append(Plot(partial(plots.plot_term_premium, results), "The term premium.", caption))
    if blocks:
        page.add("Convexity and term premium", *blocks)


def _add_forecast(page: Page, results: Any, steps: Steps, alpha: float) -> None:
    try:
        forecast, without_intervals = forecast_of(results, steps, alpha)
    except FitError as error:
        page.cautions.append(f"There is no forecast: {error}.")
        return
    page.add(
        "Forecast",
        "{}. {}".format(*outlook(forecast, alpha)),
        *forecast_blocks(forecast, without_intervals, alpha),
    )


def _add_estimates(page: Page, results: Any, alpha: float) -> None:
    if isinstance(results, LikelihoodResults):
        summary = results.summary(alpha)
        (title, table), *_ = summary.tables.items()
        estimates = Table(table.rename_axis("parameter"), f"{title}.", summary.title, default=format_number)
        page.add("Estimates", estimates, *summary.notes)
        if len(stuck := results.params.index[results.on_boundary]):
            page.findings.append(f"On a boundary, and so without a standard error: {listing(stuck)}.")
    elif isinstance(weights := getattr(results, "weights", None), pd.DataFrame):
        page.add("What it chose", Table(weights, "Weights.", "Before and after learning from this data."))
    elif (table := _parameters(results)) is not None:
        page.add("Estimates", Table(table, "Parameters.", default=format_number))


def _parameters(results: Any) -> pd.DataFrame | None:
    """Those of a model fitted column by column, or of a two-step model's dynamics."""
    results = getattr(results, "dynamics", results)
    if isinstance(results, ColumnResults) and all(hasattr(fit, "params") for fit in results.fits):
        columns = Columns(results.panel.columns)
        return pd.DataFrame([fit.params for fit in results.fits], columns.names).iloc[columns.order]
    params = getattr(results, "params", None)
    return (
        params.to_frame("estimate")
        if isinstance(params, pd.Series)
        else params
        if isinstance(params, pd.DataFrame)
        else None
    )
