"""Wall-clock time of new processes, with and without compiled code on disk: `python -m benchmarks.startup`."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.timing import duration, print_table

IMPORTS = ["import pandas, numba", "import sscurve", "from sscurve import AFNS"]
COMMANDS = [
    "--help",
    "describe",
    "fit",
    "fit --out {out}",
    "fit --model shadow-afns",
    "fit --model markov-switching",
    "forecast",
    "convexity",
    "tournament",
]


def run(arguments: list[str], cache: str) -> tuple[float, bool]:
    """Seconds, and whether the process compiled anything."""
    start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, check=True
    )
    return time.perf_counter() - start, "compiling" in done.stderr


def row(label: str, arguments: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        arguments = [argument.format(out=f"{folder}/out") for argument in arguments]
        first, *later = (run(arguments, folder) for _ in range(4))
    if any(compiled for _, compiled in later):
        sys.exit(f"{label} compiled again in a later process")
    return [f"`{label}`", duration(first[0]), duration(min(seconds for seconds, _ in later))]


if __name__ == "__main__":
    cases = [(code, ["-c", code]) for code in IMPORTS]
    cases += [
        (f"sscurve {command.format(out='DIR')}", ["-m", "sscurve", *command.split()]) for command in COMMANDS
    ]
    print_table(["process", "first after installing", "later"], (row(*case) for case in cases))
