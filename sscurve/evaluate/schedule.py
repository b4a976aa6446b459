"""Cut a tournament into jobs, and run them here, on local workers or on a Dask cluster."""

import sys
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from sscurve.core.arrays import Floats, Ints
from sscurve.core.model import Model
from sscurve.core.panel import Panel
from sscurve.core.replay import Attempt, attempt, known_exog, sees_future
from sscurve.core.sharing import Memo, key_of, parts, sharing

# Each worker imports the libraries afresh. With less than this many seconds of work left, that does not pay.
WORTH_WORKERS = 8.0


@dataclass(frozen=True, eq=False)
class Course:
    """What every model runs over. An origin is a count of rows."""

    panel: Panel
    exog: Panel | None
    origins: Ints
    horizons: Ints
    window: int | None
    alpha: float


@dataclass(frozen=True, eq=False)
class Record:
    """One entry at one origin, for the horizons that end within the data, without the fit itself."""

    name: str
    origin: int
    made: Attempt
    weights: list[
        tuple[int, Hashable, list[str], Floats, Any]
    ]  # horizon, target, features, weights, selected


@dataclass(frozen=True, eq=False)
class Job:
    entries: dict[str, Any]
    origins: list[int]


def run(
    entries: dict[str, Any], course: Course, n_jobs: int, scheduler: str | None, progress: bool
) -> list[Record]:
    """Every entry at every origin, in no particular order."""
    records: list[Record] = []
    with _cluster(scheduler), _progress_bar(len(entries) * len(course.origins), progress) as advance:
        for record in _records(entries, course, n_jobs if scheduler is None else -1):
            records.append(record)
            advance()
    return records


def _records(entries: dict[str, Any], course: Course, n_jobs: int) -> Iterator[Record]:
    local = isinstance(joblib.parallel.get_active_backend()[0], joblib.parallel.LokyBackend)
    jobs = _jobs(entries, course.origins.tolist())
    if local and (joblib.effective_n_jobs(n_jobs) == 1 or len(jobs) == 1):
        with threadpool_limits(1):
            yield from _walk(Job(entries, course.origins.tolist()), course)
        return
    if local and n_jobs < 0:
        with threadpool_limits(1):
            # The first job pays for imports and compiling, so it takes two slow ones to call in workers.
            took = [0.0, 0.0]
            while jobs and (len(jobs) == 1 or min(took[-2:]) * len(jobs) < WORTH_WORKERS):
                start = time.perf_counter()
                yield from _walk(jobs.pop(0), course)
                took.append(time.perf_counter() - start)
    if jobs:
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        longest_first = sorted(jobs, key=lambda job: (len(job.origins), job.origins[0]), reverse=True)
        yield from chain.from_iterable(parallel(joblib.delayed(_work)(job, course) for job in longest_first))


def _jobs(entries: dict[str, Any], origins: list[int]) -> list[Job]:
    """One job for each origin, and one for each group that replays its past, or that has one origin only."""
    whole = [
        Job(group, origins)
        for group in _groups(entries)
        if len(origins) == 1 or any(getattr(part, "replays", False) for part in parts(group))
    ]
    rest = {name: model for name, model in entries.items() if not any(name in job.entries for job in whole)}
    return [Job(rest, [origin]) for origin in origins if rest] + whole


def _groups(entries: dict[str, Any]) -> list[dict[str, Any]]:
    """The entries, grouped so that no two groups have a model in common."""
    groups: list[set[Hashable]] = []
    for model in entries.values():
        own = {key_of(model), *(key_of(part) for part in parts(model) if _is_model(part))}
        groups = [g for g in groups if not g & own] + [own.union(*(g for g in groups if g & own))]
    return [{name: model for name, model in entries.items() if key_of(model) in group} for group in groups]


def _is_model(part: Any) -> bool:
    return isinstance(part, Model) or (hasattr(part, "fit") and not hasattr(part, "get_params"))


def _work(job: Job, course: Course) -> list[Record]:
    with threadpool_limits(1):
        return list(_walk(job, course))


def _walk(job: Job, course: Course) -> Iterator[Record]:
    memo, clairvoyant = Memo(), {name for name, model in job.entries.items() if sees_future(model)}
    for origin in job.origins:
        past = course.panel.window(0 if course.window is None else max(origin - course.window, 0), origin)
        known = known_exog(course.exog, past)
        horizons = course.horizons[origin + course.horizons <= len(course.panel)]
        for name, model in job.entries.items():
            exog = course.exog if name in clairvoyant else known
            with sharing(memo):
                made = attempt(model, past, horizons, exog, course.alpha)
            yield Record(name, origin, replace(made, results=None), _weights(made, horizons))
        memo.next_origin()


def _weights(made: Attempt, horizons: Ints) -> list[Any]:
    """Feature weights of a direct model, which may be the dynamics of a factor model."""
    direct: Any = getattr(made.results, "dynamics", made.results)
    if not hasattr(direct, "feature_weights"):
        return []
    forecast = horizons[np.isfinite(made.mean).any(axis=1)].tolist()
    return [(horizon, *found) for horizon in forecast for found in direct.feature_weights(horizon)]


@contextmanager
def _cluster(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = Client(scheduler, timeout=10)
    except OSError:
        raise ValueError(f"no Dask scheduler answers at {scheduler}") from None
    with client, joblib.parallel_config(backend="dask"):
        yield


@contextmanager
def _progress_bar(total: int, wanted: bool) -> Iterator[Callable[[], None]]:
    if not (wanted and sys.stderr is not None and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Tournament", total=total)
        yield lambda: bar.advance(task)
