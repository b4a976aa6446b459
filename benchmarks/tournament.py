"""What sharing work and a second worker save on `direct_vs_factor()`, on the South African panel.

Run `python -m benchmarks.tournament [step]` on an idle machine. Times are wall-clock, and include starting
the workers. A step above 6 makes a shorter run.
"""

import contextlib
import sys
import time
from collections.abc import Callable

import pandas as pd

import sscurve as ss
from benchmarks.timing import duration, print_table, reference_panel

HORIZONS = [1, 3, 6, 12, 24, 60]


def plain_loop(models: dict, y: pd.DataFrame, step: int) -> None:
    """Each entry on its own at each origin, which shares nothing between entries or between origins."""
    for model in models.values():
        for rows in range(96, len(y), step):
            with contextlib.suppress(ss.FitError):
                model.fit(y.iloc[:rows]).forecast(HORIZONS)


def elapsed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(step: int = 6) -> None:
    y, models = reference_panel("za_sarb_monthly"), ss.lineups.direct_vs_factor()
    small = {"AR(1)": ss.AR1(), "DNS": ss.DNS(0.25), "AFNS": ss.AFNS(0.25)}

    def race(entries: dict, n_jobs: int, step: int = step) -> float:
        return elapsed(lambda: ss.tournament(entries, y, step=step, n_jobs=n_jobs, progress=False))

    race(models, 1, step=len(y))  # imports and compiling
    small_alone, small_default = (min(race(small, n_jobs) for _ in range(3)) for n_jobs in (1, -1))
    loop, one, two = elapsed(lambda: plain_loop(models, y, step)), race(models, 1), race(models, 2)
    pairs = [
        ("`direct_vs_factor()`, one worker", one, "a plain loop", loop),
        ("`direct_vs_factor()`, two workers", two, "one worker", one),
        ("`direct_vs_factor()`, two workers", two, "a plain loop", loop),
        ("three quick models, `n_jobs=-1`", small_default, "one worker", small_alone),
    ]
    print_table(
        ["tournament", "time", "against", "its time", "speed-up"],
        ((name, duration(a), other, duration(b), f"{b / a:.2f}×") for name, a, other, b in pairs),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
