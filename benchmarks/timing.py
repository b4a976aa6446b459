"""Timing, tables and data for the benchmarks."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import pandas as pd


def best_time(work: Callable[[], object], budget: float = 0.3) -> float:
    """CPU seconds of one call: the fastest of batches that fill about `budget` seconds, after a warm-up call.

    Work that takes longer than a second is timed once, so warm up its compilation first.
    """

    def batch(calls: int) -> float:
        start = time.process_time()
        for _ in range(calls):
            work()
        return (time.process_time() - start) / calls

    if (first := batch(1)) > 1:
        return first
    once = max(batch(1), 1e-6)
    calls = math.ceil(0.005 / once)
    return min(once, *(batch(calls) for _ in range(max(2, int(budget / (calls * once))))))


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time as each is measured."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def reference_panel(name: str) -> pd.DataFrame:
    """A table from the folder that SSCURVE_REFERENCE_DATA names, with maturities as numbers."""
    folder = os.environ.get("SSCURVE_REFERENCE_DATA") or sys.exit(
        "set SSCURVE_REFERENCE_DATA to the data's folder"
    )
    table = pd.read_csv(Path(folder) / f"{name}.csv", index_col=0)
    if table.index.name == "date":
        table.index = pd.to_datetime(table.index)
    return table.rename(columns=lambda label: float(label) if label[0].isdigit() else label)
