"""Cut a tournament into jobs, and decide where they run."""

import sys
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from sscurve.core.arrays import Floats, Ints
from sscurve.core.foreign import is_foreign
from sscurve.core.model import Model, has_closed_form
from sscurve.core.panel import Panel
from sscurve.core.replay import Attempt, attempt, exog_view, sweep
from sscurve.core.sharing import Memo, key_of, parts, sharing
from sscurve.evaluate.workers import cluster, compiling_alongside, on_cluster, on_cores

# Each worker imports the libraries afresh. With less than this many seconds of work left, that does not pay.
WORTH_WORKERS = 8.0
_MOST_JOBS = 128  # each carries a copy of the data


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
    # A rolling window has a new start at each origin, and irregular dates have a new step.
    sweeps = course.window is None and course.panel.calendar.regular
    swept = {name: model for name, model in entries.items() if sweeps and has_closed_form(model)}
    refitted = {name: model for name, model in entries.items() if name not in swept}
    records: list[Record] = []
    total = len(entries) * len(course.origins)
    with cluster(scheduler) as client, threadpool_limits(1), _progress_bar(total, progress) as advance:
        for record in chain(_sweep(swept, course), _refit(refitted, course, n_jobs, client)):
            records.append(record)
            advance()
    return records


def _sweep(entries: dict[str, Any], course: Course) -> Iterator[Record]:
    counts = course.horizons.searchsorted(len(course.panel) - course.origins, "right").tolist()
    for name, model in entries.items():
        made = sweep(model, course.panel, course.origins, course.horizons, course.alpha)
        failed = np.isnan(made[0]).all(axis=(1, 2))
        for k in np.flatnonzero(~failed).tolist():
            yield Record(name, course.origins[k], Attempt(*made[:, k, : counts[k]]), [])
        yield from _walk(Job({name: model}, course.origins[failed].tolist()), course)  # to learn why


def _refit(entries: dict[str, Any], course: Course, n_jobs: int, client: Any) -> Iterator[Record]:
    if not entries:
        return
    jobs = _jobs(entries, course.origins.tolist())
    cores = joblib.effective_n_jobs(n_jobs) if client is None else 0
    if client is None and (cores == 1 or len(jobs) == 1):
        yield from _walk(Job(entries, course.origins.tolist()), course)
        return
    if client is None and n_jobs < 0:
        with _compiling_from_both_ends(entries, course):
            # The first job pays for imports and compiling, so it takes two slow ones to call in workers.
            took = [0.0, 0.0]
            while jobs and (len(jobs) == 1 or min(took[-2:]) * len(jobs) < WORTH_WORKERS):
                start = time.perf_counter()
                yield from _walk(jobs.pop(0), course)
                took.append(time.perf_counter() - start)
    if jobs:
        jobs.sort(key=lambda job: sum(job.origins), reverse=True)  # the longest first
        tasks = [partial(_work, job, course) for job in jobs]
        yield from chain.from_iterable(
            on_cores(tasks, cores) if client is None else on_cluster(tasks, client)
        )


def _compiling_from_both_ends(entries: dict[str, Any], course: Course) -> AbstractContextManager:
    """Each size of state compiles its own filter on first use. A worker takes the last models' meanwhile."""
    models = [part for part in parts(entries) if hasattr(part, "likelihood") and not is_foreign(part)]
    others = {repr(model): model for model in reversed(models[1:])}
    task = partial(_work, Job(others, course.origins[:1].tolist()), course)
    return compiling_alongside(task) if others else nullcontext()


def _jobs(entries: dict[str, Any], origins: list[int]) -> list[Job]:
    """Jobs that divide the origins, and one for each group that replays its past or has one origin only."""
    whole = [
        Job(group, origins)
        for group in _groups(entries)
        if len(origins) == 1 or any(getattr(part, "replays", False) for part in parts(group))
    ]
    rest = {name: model for name, model in entries.items() if not any(name in job.entries for job in whole)}
    # Each takes early and late origins alike, so that the first few show how long all will take.
    return [Job(rest, origins[k::_MOST_JOBS]) for k in range(min(len(origins), _MOST_JOBS)) if rest] + whole


def _groups(entries: dict[str, Any]) -> list[dict[str, Any]]:
    """The entries, grouped so that no two groups have a model in common."""
    groups: list[set[Hashable]] = []
    for model in entries.values():
        own = {key_of(model), *(key_of(part) for part in parts(model) if _is_model(part))}
        groups = [g for g in groups if not g & own] + [own.union(*(g for g in groups if g & own))]
    return [{name: model for name, model in entries.items() if key_of(model) in group} for group in groups]


def _is_model(part: Any) -> bool:
    """Whether its fits are worth sharing, which those of a closed form are not."""
    return is_foreign(part) or (isinstance(part, Model) and not has_closed_form(part))


def _work(job: Job, course: Course) -> list[Record]:
    return list(_walk(job, course))


def _walk(job: Job, course: Course) -> Iterator[Record]:
    memo, views = Memo(), {name: exog_view(model) for name, model in job.entries.items()}
    for origin in job.origins:
        past = course.panel.window(0 if course.window is None else max(origin - course.window, 0), origin)
        horizons = course.horizons[origin + course.horizons <= len(course.panel)]
        exogs = {view: view(course.exog, past) for view in set(views.values())}
        for name, model in job.entries.items():
            with sharing(memo):
                made = attempt(model, past, horizons, exogs[views[name]], course.alpha)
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
def _progress_bar(total: int, wanted: bool) -> Iterator[Callable[[], None]]:
    if not (wanted and sys.stderr is not None and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Tournament", total=total)
        yield lambda: bar.advance(task)
