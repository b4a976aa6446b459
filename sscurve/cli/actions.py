"""What each command asks of the library, and which tables it hands back."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

import sscurve as ss
from sscurve.cli import catalogue
from sscurve.cli.messages import say
from sscurve.cli.run import Run, working
from sscurve.cli.run import session as session
from sscurve.core.forecast import Steps
from sscurve.core.model import ColumnResults, has_converged
from sscurve.core.panel import as_panel
from sscurve.kalman.estimation import LikelihoodResults
from sscurve.models.dns import DNSResults
from sscurve.report.fits import forecast_of, is_curve, observed_and_fitted, rms, too_few_dates
from sscurve.report.table_pages import comparison_page
from sscurve.report.verdict import Verdict
from sscurve.report.wording import count, listing, step_name

_SHOWN_HORIZONS = (1, 3, 6, 12, 24, 60)
_SHOWN_MATURITIES = 16
_TESTED_MODELS = 10  # cell by cell, which is slow
_INITIAL = 96
_MACRO_MODELS = 'try --model kalman-dns or --model "Direct(Ridge, Macro)"'
_NOT_CONVERGED = "warning: the fit did not converge, so its figures are not the maximum-likelihood ones"


def describe(run: Run) -> None:
    run.report = facts = ss.describe(run.y)
    run.tables = {"facts": facts, "yields_as_read": run.y}
    run.show(
        "Levels, in percent, and their AR(1) persistence", facts[["n", "mean", "std", "min", "max", "phi"]]
    )
    tests = {"adf_level_pvalue": "ADF p, levels", "adf_change_pvalue": "ADF p, changes", "skew": "skew"}
    tests |= {"kurtosis": "kurtosis", "jarque_bera_pvalue": "Jarque-Bera p"}
    run.show("Unit roots, and the shape of the changes", facts[list(tests)].rename(columns=tests))


def fit(
    run: Run, name: str, settings: Mapping[str, Any], starts: int | None, steps: Steps, alpha: float
) -> None:
    results = _fitted(run, name, catalogue.build_model(name, settings), starts)
    if (parameters := _parameters(results)) is not None:
        run.tables["parameters"] = parameters
    if isinstance(results, LikelihoodResults):
        _add_likelihood_fit(run, results, alpha)
    else:
        _add_other_fit(run, results)
    _add_forecast(run, results, steps, alpha, brief=True)
    run.report = results


def _add_likelihood_fit(run: Run, results: Any, alpha: float) -> None:
    run.facts |= {fact: getattr(results, fact) for fact in ("llf", "aic", "bic", "nobs")}
    state = "converged" if results.converged else "NOT converged"
    run.screen.append(
        f"{run.facts['model']} by maximum likelihood, {state}: log-likelihood {results.llf:.2f}, "
        f"AIC {results.aic:.2f}, BIC {results.bic:.2f}"
    )
    summary = results.summary(alpha)
    for title, table in summary.tables.items():
        run.show(title, table, places=1 if "basis points" in title else 4)
    run.screen += summary.notes
    if is_curve(results):
        run.tables["factors"] = results.states.smoothed.rename_axis("date")
        _add_fitted(run, results)


def _add_other_fit(run: Run, results: Any) -> None:
    if "parameters" in run.tables:
        table = run.tables["parameters"]
        side_by_side = table.index.nlevels == 2 and "std_error" not in table
        run.show("Parameters", table["estimate"].unstack(0, sort=False) if side_by_side else table, 4)
    if isinstance(weights := getattr(results, "weights", None), pd.DataFrame):
        run.tables["weights"] = weights
        run.show("Weights", weights)
    if isinstance(results, DNSResults):
        run.tables["factors"], run.facts["decay"] = results.factors.rename_axis("date"), results.decay
        run.show(
            f"The last factors, at a decay of {np.round(results.decay, 4)} a year", run.tables["factors"][-3:]
        )
        _add_fitted(run, results)
        run.show(
            "Fit by maturity, in basis points", run.tables["errors"].set_axis(["mean", "rmse"], axis=1), 1
        )


def _add_fitted(run: Run, results: Any) -> None:
    observed, fitted = observed_and_fitted(results)
    errors = 100 * (observed - fitted).rename_axis(columns="maturity")
    run.tables["fitted"] = fitted.rename_axis("date")
    run.tables["errors"] = pd.DataFrame({"mean_bp": errors.mean(), "rmse_bp": rms(errors)})


def compare(run: Run, names: Sequence[str]) -> None:
    fits: dict[Any, Any] = {}
    for name, model in _entries(run, names).items():
        with working(f"Fitting {type(model).__name__}"):
            fits[name] = model.fit(run.y, run.exog)
    table = ss.compare(fits)
    run.report, run.tables = table, {"comparison": table}
    run.facts["verdict"] = comparison_page(table, run.y).headline
    shown = table.filter(regex=r"^(?!rmse\.|hqic)").dropna(axis=1, how="all")
    run.show("Likelihoods, and errors in basis points", shown, places=2)
    run.screen.append(f"{run.facts['verdict']}.")


def forecast(run: Run, name: str, conformal: bool, steps: Steps, alpha: float) -> None:
    model = catalogue.build_model(name)
    results = _fitted(run, name, ss.Conformal(model) if conformal else model)
    _add_forecast(run, results, steps, alpha, brief=False)


def convexity(run: Run, decay: float | None, dynamics: str, steps: Steps) -> None:
    model = catalogue.build_model(dynamics)
    with working("Fitting"):
        table = ss.convexity_check(run.y, decay, model, steps, check_units=run.shared.units != "percent")
    run.report, run.tables, run.facts = table, {"convexity": table}, dict(table.attrs)
    if not table.attrs["converged"]:
        say(_NOT_CONVERGED)
    names = ["term", "inside the span", "remainder", "largest change"]
    run.show("The convexity term, in basis points", 100 * table.set_axis(names, axis=1), places=2)
    largest = 100 * table.abs().max()
    run.screen.append(
        f"At a decay of {table.attrs['decay']:.4f} a year the term reaches {largest['term']:.2f} "
        f"basis points, and it changes no forecast by more than {largest['largest_change']:.2f}."
    )


def tournament(run: Run, lineup: str | None, names: Sequence[str], **course: Any) -> None:
    lineup = lineup.replace("-", "_") if lineup else None if names else "quick"
    if lineup == "macro_ml" and run.exog is None:
        raise ValueError("the line-up macro-ml needs macro series; give --macro FILE")
    models = _entries(run, names, lineup)
    if course["initial"] is None:
        short = _INITIAL / 2 <= len(run.y) < 1.25 * _INITIAL and not (course["split"] or course["window"])
        course["initial"] = len(run.y) // 2 if short else _INITIAL
        if short:
            say(f"note: the sample is short, so forecasts start halfway, at --initial {course['initial']}")
    if step_name(as_panel(run.y)).endswith("day"):
        say("note: horizons and steps count rows, which here are days; for months, give --freq monthly")

    race = ss.tournament(models, run.y, run.exog, **course)
    board = race.leaderboard()
    if not board["forecasts"].any():
        raise ValueError("no model made a forecast: " + "; ".join(race.failures["reason"].unique()[:2]))
    run.report, verdict = race, Verdict.of(race)
    run.facts = {
        "verdict": verdict.headline,
        "origins": len(race.origins),
        "horizons": race.horizons.tolist(),
        "alpha": race.alpha,
    }
    run.tables = {"leaderboard": board, "winners": race.winners(), "failures": race.failures}
    if run.shared.json or run.shared.out:
        run.tables |= {
            "scores": race.scores,
            "significance": race.significance(board.index[:_TESTED_MODELS]),
            "confidence_set": verdict.confidence_set,
        }
    if run.shared.out:
        run.tables |= {
            "noise_floor": race.noise_floor(),
            "importances": race.importances(),
            "forecasts": race.forecasts,
        }

    _show_race(run, race, verdict)


def _show_race(run: Run, race: Any, verdict: Verdict) -> None:
    table = verdict.table.assign(included=verdict.table["included"].where(verdict.table["pvalue"].notna()))
    shown = {"relative_rmse": "relative RMSE", "dm_pvalue": "DM p", "included": "in MCS", "wins": "wins"}
    shown |= {"coverage": f"{100 * (1 - race.alpha):g}% covers", "forecasts": "forecasts"}
    if table["failed"].any():
        shown |= {"failed": "failed", "charged_rmse": "with failures charged"}
    title = f"Leaderboard over {count(len(race.origins), 'origin')}; below 1 beats the random walk"
    run.show(title, table[list(shown)].dropna(axis=1, how="all").rename(columns=shown))
    by_horizon = race.scores.pivot_table("relative_rmse", "model", "horizon").reindex(table.index)
    if by_horizon.shape[1] > 1:
        run.show("Relative RMSE by horizon", by_horizon)
    run.screen += [f"{verdict.headline}.", *filter(None, [" ".join(verdict.findings)])]
    if len(race.origins) > 1 and np.isnan(verdict.benchmark_pvalue):
        say("note: there are too few origins for a test at the longest horizon; try shorter --horizons")
    for reason, models in race.failures.drop_duplicates("model").groupby("reason", sort=False)["model"]:
        say(f"note: {listing(models.tolist())} missed forecasts, first because: {reason}")


def _entries(run: Run, names: Sequence[str], lineup: str | None = None) -> dict[str, Any]:
    models = {name: run.adapt(model) for name, model in catalogue.entries(names, lineup).items()}
    if run.exog is not None and not any(map(catalogue.uses_macro, models.values())):
        say(f"note: none of these models uses the macro series; {_MACRO_MODELS}")
    return models


def _fitted(run: Run, name: str, model: Any, starts: int | None = None) -> Any:
    model = run.adapt(model)
    if starts and "starts" not in inspect.signature(model.fit).parameters:
        raise ValueError(f"--starts does not apply to {type(model).__name__}")
    if run.exog is not None and not catalogue.uses_macro(model):
        raise ValueError(f"--macro does not apply to {type(model).__name__}; {_MACRO_MODELS}")
    with working(f"Fitting {type(model).__name__}"):
        results = model.fit(run.y, run.exog, **({"starts": starts} if starts else {}))
    run.facts |= {"model": catalogue.proper_name(name)}
    run.facts |= {"settings": repr(model), "converged": has_converged(results)}
    if not has_converged(results):
        say(_NOT_CONVERGED)
    if caution := too_few_dates(results):
        say(f"warning: {caution}")
    return results


def _parameters(results: Any) -> pd.DataFrame | None:
    if isinstance(results, ColumnResults):
        tables = dict(zip(results.panel.columns, map(_parameters, results.fits), strict=True))
        whole = all(table is not None for table in tables.values())
        return pd.concat(tables, names=[results.panel.columns.name or "factor"]) if whole else None
    params = getattr(results, "params", None)
    if isinstance(params, pd.DataFrame):
        long = params.rename_axis(index="parameter", columns=params.columns.name or "factor").T.stack()
        return long.to_frame("estimate")
    if not isinstance(params, pd.Series):
        return _parameters(results.dynamics) if hasattr(results, "dynamics") else None
    errors = {"std_error": results.bse} if hasattr(results, "bse") else {}
    return pd.DataFrame({"estimate": params, **errors}).rename_axis("parameter")


def _add_forecast(run: Run, results: Any, steps: Steps, alpha: float, *, brief: bool) -> None:
    with working("Forecasting"):
        prediction, lacking = forecast_of(results, steps, alpha)
        bounds = prediction.conf_int(alpha)
    if lacking:
        say(f"note: {lacking}")
    horizons = prediction.horizons
    parts = {"mean": prediction.predicted_mean, "lower": bounds["lower"], "upper": bounds["upper"]}
    index = pd.MultiIndex.from_arrays([horizons, bounds.index], names=["horizon", "date"])
    parts = {
        name: part[run.y.columns].set_axis(index).rename_axis(columns="maturity")
        for name, part in parts.items()
    }
    run.tables["forecast"] = pd.DataFrame({name: part.stack() for name, part in parts.items()})
    run.facts["alpha"] = alpha
    run.report, run.report_options = prediction, {"name": run.facts["model"], "steps": steps, "alpha": alpha}

    rows = np.ones(len(horizons), bool)
    if isinstance(steps, int) and (brief or steps > 24):
        rows = np.isin(horizons, [*_SHOWN_HORIZONS, steps])
    title = f"Forecast by {run.facts['model']}, in percent"
    if brief and (width := run.y.shape[1]) > 2 * _SHOWN_MATURITIES:
        spread = np.unique(np.geomspace(1, width, _SHOWN_MATURITIES).round().astype(int)) - 1
        parts = {name: part.iloc[:, spread] for name, part in parts.items()}
        title += f", at {len(spread)} of {width} maturities"
    run.show(title, parts["mean"][rows], places=2)
    if bounds.notna().to_numpy().any():
        ends = pd.concat({name: parts[name][rows] for name in ("lower", "upper")}, names=["end"])
        ends = ends.droplevel("date").swaplevel().sort_index()
        shown = np.isin(ends.index.get_level_values("horizon"), [*_SHOWN_HORIZONS, horizons[-1]])
        run.show(
            f"{100 * (1 - alpha):g}% intervals", ends[shown] if isinstance(steps, int) else ends, places=2
        )
