"""Where tasks run: on this machine's cores, or on a Dask cluster. A task is a function of no arguments."""

import io
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, redirect_stderr
from functools import cache
from typing import Any, TypeVar

import joblib
from joblib.externals.loky import ProcessPoolExecutor

Value = TypeVar("Value")

PATIENCE = 10.0  # seconds to wait for a Dask scheduler, and for its first worker
_IDLE = 300  # seconds for which a worker waits for the next tournament
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def on_cores(tasks: Sequence[Callable[[], Value]], cores: int) -> Iterator[Value]:
    """This process is one of the cores: it has its imports done, and works while the others start."""
    pool = _pool(cores - 1)
    # A thread hands each worker one task at a time, so that any other can still be taken back.
    with ThreadPoolExecutor(cores - 1) as threads:
        futures = [threads.submit(lambda task: pool.submit(task).result(), task) for task in tasks]
        away = set()
        try:
            for task, future in zip(tasks, futures, strict=True):
                if future.cancel():
                    yield task()
                else:
                    away.add(future)
                back = {future for future in away if future.done()}
                away -= back
                yield from (future.result() for future in back)
            yield from (future.result() for future in as_completed(away))
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            pool.shutdown(kill_workers=True)
            _started.cache_clear()
            raise


@contextmanager
def compiling_alongside(task: Callable[[], object]) -> Iterator[None]:
    """If this block compiles anything, a worker runs the task, for the sake of the kernels that it saves."""
    from numba.core import event

    start = cache(lambda: _pool(1).submit(_silently, task))

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            start()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def _silently(task: Callable[[], object]) -> None:
    with redirect_stderr(io.StringIO()):
        task()


def _pool(workers: int) -> ProcessPoolExecutor:
    """The last run's workers, unless one has died since, as an interrupt at the prompt can make it."""
    try:
        _started(workers).submit(int)
    except BrokenExecutor:
        _started.cache_clear()
    return _started(workers)


@cache
def _started(workers: int) -> ProcessPoolExecutor:
    """joblib's own kind of pool, which can send classes that a script or a notebook defines."""
    return ProcessPoolExecutor(workers, timeout=_IDLE, env=_ONE_THREAD)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[Any]:
    """A Dask client for that address, or else the one that joblib was set to use, or None."""
    if scheduler is None:
        yield getattr(joblib.parallel.get_active_backend()[0], "client", None)
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = Client(scheduler, timeout=PATIENCE)
    except OSError:
        raise ValueError(f"no Dask scheduler answers at {scheduler}") from None
    with client:
        yield client


def on_cluster(tasks: Sequence[Callable[[], Value]], client: Any) -> Iterator[Value]:
    """Not through joblib, which keeps the work at home when the cluster has one thread."""
    import distributed

    futures = [client.submit(task, pure=False, priority=-place) for place, task in enumerate(tasks)]
    try:
        client.wait_for_workers(1, timeout=PATIENCE)  # only now, since a cluster may grow with its queue
    except TimeoutError:
        client.cancel(futures)
        raise ValueError(f"the Dask cluster has no worker after {PATIENCE:g} seconds") from None
    return (future.result() for future in distributed.as_completed(futures))
