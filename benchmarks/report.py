"""The time to draw a report from finished results, and the size of its file."""

import copy

import numpy as np
import pandas as pd

import sscurve as ss
from benchmarks.timing import best_time, duration, print_table
from sscurve.curve import loadings


def simulated(rows: int, maturities: int, freq: str) -> pd.DataFrame:
    from scipy.signal import lfilter

    rng, years = np.random.default_rng(0), np.linspace(0, 30, maturities + 1)[1:]
    step = 1 / 12 if freq == "ME" else 1 / 261
    factors = lfilter([step**0.5], [1, 0.2 * step - 1], rng.standard_normal((rows, 3)), axis=0)
    yields = (factors + np.array([6, -1.5, 0])) @ loadings(years, 0.5).T
    noise = 0.05 * rng.standard_normal(yields.shape)
    return pd.DataFrame(yields + noise, pd.date_range("1990", periods=rows, freq=freq), years)


def row(name: str, result: object) -> tuple[str, str, str]:
    # A copy each time, so that no table is ready from the time before.
    seconds = best_time(lambda: ss.report.render_report(copy.deepcopy(result)))
    return name, duration(seconds), f"{len(ss.report.render_report(result).encode()) / 1000:.0f} kB"


def main() -> None:
    monthly, daily, wide = ss.datasets.us_zero_coupon(), simulated(8000, 30, "B"), simulated(400, 120, "ME")
    two = {"AR(1)": ss.AR1(), "DNS": ss.DNS(0.5)}
    many = {f"DNS {decay:.2f}": ss.DNS(decay) for decay in np.linspace(0.1, 2.3, 45)}
    cases = {
        "AFNS, 531 months × 10": lambda: ss.AFNS().fit(monthly),
        "AFNS, 400 months × 120": lambda: ss.AFNS().fit(wide, starts=1),
        "AFNS, 8,000 days × 30": lambda: ss.AFNS().fit(daily, starts=1),
        "AutoCurve, 531 months × 10": lambda: ss.AutoCurve().fit(monthly),
        "2 models, 531 months × 10": lambda: ss.tournament(two, monthly, progress=False),
        "45 models, 400 months × 120": lambda: ss.tournament(many, wide, n_jobs=1, progress=False),
        "2 models, 8,000 days × 30": lambda: ss.tournament(two, daily, n_jobs=1, progress=False),
    }
    ss.report.render_report(ss.AFNS().fit(monthly))  # compiles, and loads matplotlib
    print_table(["report", "time", "file"], (row(name, make()) for name, make in cases.items()))


if __name__ == "__main__":
    main()
