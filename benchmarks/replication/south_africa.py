"""The study of direct against factor models on South African yields."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

import sscurve as ss
from benchmarks.replication.markdown import figures, table, verdict
from benchmarks.timing import reference_panel
from sscurve.evaluate.results import BENCHMARK

LEARNERS = ("Lasso", "Ridge", "Elastic Net", "LightGBM")
DYNAMICS = [f"DNS-{name}" for name in ("RW", "AR(1)", "VAR", "BVAR", *LEARNERS)]

GAP = "the gap"
UNSTATED = "settings not stated"
# The study's mean over 24 cells and its mean at 60 months, with the likely reason for a difference.
PUBLISHED = {
    "Minimum-variance combination": ("0.989", "", GAP),
    "Equal combination": ("0.993", "", GAP),
    "DNS-RW": ("1.030", "0.996", GAP),
    "DNS-learned blend": ("1.037", "0.913", "its rule for the weights is not stated; ours is `MinVariance`"),
    "DNS-local level": ("1.034", "0.990", GAP),
    "DNS-equal blend": ("1.044", "0.915", GAP),
    "DNS-Markov switching": ("1.030", "0.996", "its fits failed and were scored as the random walk"),
    "DNS-Huber": ("1.116", "1.116", f"{GAP}; {UNSTATED}"),
    "DNS-Theta": ("1.146", "1.361", GAP),
    "DNS-ARFIMA": ("1.231", "0.927", UNSTATED),
    "DNS-pooled Ridge": ("1.610", "1.548", f"{UNSTATED}; ours has the horizon as one more feature"),
    "DNS-local linear trend": ("2.547", "5.825", f"{UNSTATED}; ours is at the likelihood's maximum"),
    "AFNS": (
        "about 1.3",
        "",
        "not established; the likelihood has a lower local maximum that a fit can stop at",
    ),
    "DNS-AR(1)": ("", "0.87", "its own figures by cell imply more than 0.9"),
    "DNS-VAR": (
        "",
        "1.56",
        "not established; its slightly different cap on the roots does not account for it",
    ),
    "DNS-BVAR": (
        "",
        "9.26",
        "not established; ours standardises the regressors, which does not account for it",
    ),
    **{f"DNS-{name}": ("", "1.5 to 3.1", "it gives one range for the four") for name in LEARNERS},
    "LightGBM": ("1.05 to 1.30", "", ""),
}


@dataclass(frozen=True)
class CompleteDates:
    """A model that is shown only the dates with every maturity, as if they were consecutive."""

    model: Any

    def fit(self, y: pd.DataFrame) -> Any:
        return self.model.fit(y.dropna().reset_index(drop=True))


def section() -> str:
    y, models = reference_panel("za_sarb_monthly"), ss.lineups.direct_vs_factor()
    race = ss.tournament(models, y)
    cells = race.scores.pivot(index=["maturity", "horizon"], columns="model", values="relative_rmse")
    stale = ss.tournament({"stale": CompleteDates(models["DNS-RW"])}, y).leaderboard()["relative_rmse"].item()
    unclipped = ss.Combination(models["Equal combination"].models, ss.MinVariance(initial=96, negative=True))
    negative = ss.tournament({"negative": unclipped}, y).leaderboard()["relative_rmse"].item()
    return f"""## South Africa: direct against factor models

*Forecasting South African Government Bond Yields* races its models on the South African Reserve Bank's four
maturity buckets, 1998-01 to 2026-02, taken at 1.5, 4, 7.5 and 12.5 years. There are {len(race.origins)} origins, six
horizons and so 24 cells, with λ = 0.25. What it calls AFNS is, outside its Kalman section, DNS plus each
maturity's mean residual: "+ bias" here. What it calls RMSSE is relative RMSE.

{significance(race)}

### Its conclusions

Cells are compared as the study does it: among its direct models, the 16 two-step models and the equal combination,
each on its own dates, and with no test of significance.

{table(["the study concludes", "here", "evidence"], conclusions(race, cells))}

### Scores

In the leaderboard's order, which charges a model for the forecasts that it failed to make.

{scores(race, cells)}

- **The gap.** The 4-year bucket is blank for 23 months. We take factors from the three yields that those dates
  have. Dropping the dates instead leaves stale factors, and moves DNS-RW from {cells["DNS-RW"].mean():.3f} to
  {stale:.3f}. That is part of the distance to the study's figure; the rest is unexplained. No 60-month forecast
  starts in the gap, and there the two agree. Direct learners make no forecast where a feature is missing.
- **The cap.** Where an AR(1) is capped at 0.99, ours reverts to the sample mean. The study's formula keeps the
  fitted intercept, which then implies another mean.
- **Weights.** We set a negative weight to zero, which the study's formula does not mention. With negative
  weights kept, the minimum-variance combination scores {negative:.3f}.

### Other figures

{table(["figure", "the study", "ours", "note"], other_figures(y, race, cells))}

### The Lasso on factors

Mean absolute coefficients over the origins, of the four features that weigh most across horizons.

{lasso(race)}
"""


def significance(race: ss.TournamentResults) -> str:
    kept = race.confidence_set()
    better = kept.drop(BENCHMARK).query("loss < 0.9999")
    inside = kept.loc[BENCHMARK, "included"]
    return (
        f"**{'No model is shown to beat' if inside else 'The best models beat'} the random walk.** The study tests "
        f"none of its wins. Over all cells, {len(better)} of the {len(race.names)} models have a\nlower loss than the "
        f"random walk, and the smallest of their Diebold-Mariano p-values is {better['dm_pvalue'].min():.2f}. The "
        f"random\nwalk is {'inside' if inside else 'outside'} the 90% model confidence set, with a p-value of "
        f"{kept.loc[BENCHMARK, 'pvalue']:.2f}."
    )


def conclusions(race: ss.TournamentResults, cells: pd.DataFrame) -> list[tuple[str, str, str]]:
    # The study compares cells before it adds the state-space models and the wider net.
    directs = [name for name, family in race.families.items() if family == "direct"]
    factors = [name + suffix for name in DYNAMICS for suffix in ("", " + bias")]
    direct, factor = cells[directs].min(axis=1), cells[factors].min(axis=1)
    winner = cells[[*directs, *factors, "Equal combination"]].idxmin(axis=1)
    mean, by_horizon = cells.mean(), cells.groupby("horizon").mean()

    def counted(claim: str, cases: pd.Series, of: str = "cells") -> tuple[str, str, str]:
        return claim, verdict(cases), f"in {cases.sum()} of {len(cases)} {of}"

    def compared(claim: str, holds: bool, *names: str) -> tuple[str, str, str]:
        return claim, verdict([holds]), "; ".join(f"{name} {mean[name]:.3f}" for name in names)

    equal, learned = "Equal combination", "Minimum-variance combination"
    learners = [name for name in cells if name.startswith(tuple(DYNAMICS[4:]))]
    lasso_wins = (cells["Lasso"] < cells["Ridge"]).sum()
    failed = race.failures.query("model == 'DNS-Markov switching'")["origin"].nunique()
    return [
        counted("Direct models win at one month", (direct < factor).loc[:, 1]),
        counted(
            "Factor models win at 4 and 12.5 years, from 3 to 24 months",
            (factor < direct).loc[[4, 12.5], 3:24],
        ),
        counted(
            "A factor model wins at 12.5 years and 60 months", (factor < direct).loc[[12.5], [60]], "cell"
        ),
        counted("Direct models win at 7.5 years", (direct < factor).loc[7.5]),
        counted(
            "Elastic Net wins the three shorter buckets at 60 months", winner.loc[:7.5, 60] == "Elastic Net"
        ),
        counted(
            "Of the eight dynamics, the random walk is best from 3 to 24 months and AR(1) at 60",
            by_horizon.loc[3:, DYNAMICS].idxmin(axis=1) == ["DNS-RW"] * 4 + ["DNS-AR(1)"],
            "horizons",
        ),
        counted(
            "The bias improves DNS at the shorter buckets",
            (cells["DNS-AR(1) + bias"] < cells["DNS-AR(1)"]).loc[:7.5],
        ),
        compared(
            "The equal combination beats both its parents",
            mean[equal] < mean[["AR(1)", "DNS-RW + bias"]].min(),
            *(equal, "AR(1)", "DNS-RW + bias"),
        ),
        compared("Minimum-variance weights gain a little more", mean[learned] < mean[equal], learned, equal),
        compared("One-step AFNS loses to DNS-RW", mean["AFNS"] > mean["DNS-RW"], "AFNS", "DNS-RW"),
        compared("It loses by 30%", mean["AFNS"] > 1.25 * mean["DNS-RW"], "AFNS", "DNS-RW"),
        compared(
            "The convexity term all but cancels in two-step forecasts",
            abs(mean["DNS-RW + convexity"] - mean["DNS-RW"]) < 0.01,
            *("DNS-RW + convexity", "DNS-RW"),
        ),
        compared(
            "Learned weights improve the blend of factor dynamics",
            mean["DNS-learned blend"] < mean["DNS-equal blend"],
            *("DNS-learned blend", "DNS-equal blend"),
        ),
        (
            "A Markov-switching model cannot be estimated",
            verdict([2 * failed > len(race.origins)]),
            f"all three factors converge at {len(race.origins) - failed} of {len(race.origins)} origins",
        ),
        counted("LightGBM and the learners on factors win no cell", ~winner.isin(["LightGBM", *learners])),
        (
            "Lasso against Ridge is a wash",
            verdict([8 <= lasso_wins <= 16]),
            f"Lasso wins {lasso_wins} of 24 cells",
        ),
    ]


def scores(race: ss.TournamentResults, cells: pd.DataFrame) -> str:
    rows = []
    for name, row in race.leaderboard().iterrows():
        mean, far, reason = PUBLISHED.get(name, ("", "", ""))
        ours = f"{row['relative_rmse']:.3f}", f"{cells[name].loc[:, 60].mean():.3f}"
        rows.append((name, row["failed"] or "", ours[0], mean, ours[1], far, reason))
    return table(
        ["model", "failed", "24 cells", "the study", "60 months", "the study", "likely reason"], rows
    )


def other_figures(y: pd.DataFrame, race: ss.TournamentResults, cells: pd.DataFrame) -> list[tuple[str, ...]]:
    facts, level = ss.describe(y), race.importances().query("model == 'DNS-Lasso' and target == 'level'")
    level = level.query("horizon == 60").set_index("feature")["absolute"]
    floor = race.noise_floor().groupby("horizon")["floor"].mean()
    convexity = -ss.DNS(0.25, adjustment="convexity").fit(y).adjustment * 100
    return [
        ("ADF, levels", "−2.57, −2.15, −2.17, −2.16", figures(facts["adf_level"], 2), ""),
        ("ADF, changes", "−13.34, −12.47, −13.21, −9.59", figures(facts["adf_change"], 2), ""),
        ("AR(1) φ", "0.9801, 0.9788, 0.9789, 0.9805", figures(facts["phi"], 4), ""),
        (
            "kurtosis",
            "4 to 11",
            figures(facts["kurtosis"], 1),
            "ours is of the changes; it does not say which",
        ),
        (
            "noise floor at 1, 12, 60 months",
            "0.99, 0.93, 0.78",
            figures(floor[[1, 12, 60]]),
            "its own formula gives ours",
        ),
        (
            "peak of the curvature loading, years",
            "3.3",
            f"{ss.curve.nelson_siegel.CURVATURE_PEAK / 0.25:.2f}",
            "it lies at 1.793/λ",
        ),
        ("convexity term, bp", "about 3 to 200", figures(convexity, 0), ""),
        ("Ridge, 1.5 years, 1 month", "0.90", figures([cells["Ridge"][1.5, 1]]), ""),
        (
            "Elastic Net, 60 months, shorter buckets",
            "0.68, 0.61, 0.93",
            figures(cells["Elastic Net"].loc[:7.5, 60]),
            "",
        ),
        (
            "DNS-AR(1) + bias, 12.5 years, 60 months",
            "0.96",
            figures([cells["DNS-AR(1) + bias"][12.5, 60]]),
            "the cap",
        ),
        ("DNS-BVAR, 1.5 years, 3 months", "0.98", figures([cells["DNS-BVAR"][1.5, 3]]), ""),
        (
            "learned blend, 60 months",
            "0.89 to 0.93",
            figures(cells["DNS-learned blend"].loc[:, 60]),
            "its rule is not stated",
        ),
        (
            "Lasso on the level, 60 months: `lag_1`, `mean_12`",
            "3.7, 1.6",
            figures(level[["lag_1", "mean_12"]], 2),
            "not established; the two are nearly collinear, so their split is fragile",
        ),
    ]


def lasso(race: ss.TournamentResults) -> str:
    weights = race.importances().query("model == 'DNS-Lasso'")
    rows = []
    for factor, own in weights.groupby("target", sort=False):
        sizes = own.pivot(index="feature", columns="horizon", values="absolute")
        for feature in sizes.mean(axis=1).nlargest(4).index:
            rows.append((factor, f"`{feature}`", *(f"{size:.2f}" for size in sizes.loc[feature])))
    return table(["factor", "feature", *(f"h = {h}" for h in race.horizons)], rows)
