"""`read_yields` beside pandas on the same files: `python -m benchmarks.reading`."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import sscurve as ss
from benchmarks.timing import best_time, duration, print_table


def curve(rows, columns=30):
    rng = np.random.default_rng(0)
    level = 5 + 2 * np.sin(np.arange(rows) / 500)[:, None]
    values = level + np.log1p(np.arange(columns)) / 2 + rng.normal(0, 0.02, (rows, columns))
    dates = pd.bdate_range(end="2025-12-31", periods=rows, name="date")
    return pd.DataFrame(values.round(4), dates, [f"{years}Y" for years in range(1, columns + 1)])


def read_long(path):
    table = pd.read_csv(path, parse_dates=["date"])
    return table.pivot(index="date", columns="tenor", values="value")


def cases():
    """A name, a way to write the file, and the pandas call that reads it when told how."""
    wide = partial(pd.read_csv, index_col=0, parse_dates=True)
    for rows in (8_000, 80_000):
        yield f"clean CSV, {rows:,} × 30", curve(rows).to_csv, wide
    german = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}
    yield (
        "semicolons, decimal commas, 80,000 × 30",
        partial(curve(80_000).to_csv, **german),
        partial(wide, **german),
    )
    for spelling in ("%m/%d/%Y", "%d-%b-%y"):
        yield (
            f"dates as `{spelling}`, 8,000 × 30",
            partial(curve(8_000).to_csv, date_format=spelling),
            partial(wide, date_format=spelling),
        )
    long = curve(20_000).rename_axis(columns="tenor").stack().rename("value")
    yield "long CSV, 600,000 rows", long.to_csv, read_long
    for rows in (800, 8_000):
        yield (
            f"workbook, {rows:,} × 30",
            curve(rows).to_excel,
            partial(pd.read_excel, index_col=0, engine="calamine"),
        )


def measurements(folder):
    for name, write, read in cases():
        path = Path(folder, "yields.xlsx" if "workbook" in name else "yields.csv")
        write(path)
        ours, theirs = best_time(partial(ss.read_yields, path)), best_time(partial(read, path))
        yield name, duration(ours), duration(theirs), f"{ours / theirs:.2f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(["file", "`read_yields`", "pandas", "ratio"], measurements(folder))
