"""AutoCurve's scores and coverage in the default tournament, by panel.

Run `python -m benchmarks.autocurve_scores` with SSCURVE_REFERENCE_DATA naming the folder of panels.
"""

from typing import Any

import pandas as pd

import sscurve as ss
from benchmarks.timing import print_table, reference_panel

PANELS = {
    "South Africa": "za_sarb_monthly",
    "United States": "us_cmt_monthly",
    "euro area": "ea_ecb_aaa_monthly",
    "Japan": "jp_mof_monthly",
    "Australia (kept aside)": "au_rba_monthly",
    "Norway (kept aside)": "no_norges_bank_monthly",
}


def reference_panels() -> dict[str, pd.DataFrame]:
    return {name: reference_panel(file) for name, file in PANELS.items()}


def cells(model: object, panels: dict[str, pd.DataFrame], **settings: Any) -> pd.DataFrame:
    """The model's scores by panel and cell, with its interval score over the Gaussian random walk's."""
    tables = {}
    for name, y in panels.items():
        race = ss.tournament(
            {"model": model, "walk": ss.RandomWalk()}, y, n_jobs=1, progress=False, **settings
        )
        scores = race.scores.set_index(["model", "maturity", "horizon"])
        tables[name] = scores.loc["model"].assign(walk_score=scores.loc["walk", "interval_score"])
    return pd.concat(tables, names=["panel"]).dropna(subset="relative_rmse")


def pooled(scores: pd.DataFrame) -> pd.Series:
    """Coverage and relative interval score, with every forecast counting once."""
    totals = scores[["coverage", "interval_score", "walk_score"]].mul(scores["n"], axis=0).sum()
    return pd.Series(
        {
            "coverage": totals["coverage"] / scores["n"].sum(),
            "interval score": totals["interval_score"] / totals["walk_score"],
        }
    )


def print_scores(title: str, table: pd.DataFrame) -> None:
    print_table([title, *map(str, table.columns)], table.map("{:.3f}".format).itertuples())


def main() -> None:
    panels = reference_panels() | {"US zero-coupon, 1946 to 1991": ss.datasets.us_zero_coupon()}
    scores = cells(ss.AutoCurve(), panels)
    rmse = scores["relative_rmse"]
    table = rmse.groupby(["panel", "horizon"]).mean().unstack().assign(all=rmse.groupby("panel").mean())
    print_scores("relative RMSE", table.loc[list(panels)])

    scores = scores.loc[list(PANELS)]
    by_panel = scores.groupby(["panel", "horizon"]).apply(pooled)
    together = scores.groupby("horizon").apply(pooled)
    for measure in together:
        table = by_panel[measure].unstack().loc[list(PANELS)]
        table.loc["pooled"] = together[measure]
        print_scores(measure, table)


if __name__ == "__main__":
    main()
