import io
import os
import signal
import sys
import time
from concurrent.futures import BrokenExecutor
from functools import partial

import joblib
import numba
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import sscurve as ss
from sscurve.evaluate import schedule, workers
from tests.panels import Drift, Logged, curve

SHORT = {"initial": 60, "step": 6, "horizons": (1, 6)}
LEARNED = ss.MinVariance(initial=48, step=3)
MODELS = {
    "Ridge": ss.Direct(Ridge()),
    "shaky": Drift(fails_at=[66]),
    "AR": ss.AR1(),
    "learned": ss.DNS(0.4, ss.Combination([ss.RandomWalk(), ss.AR1()], LEARNED)),
}


def assert_same(race, other):
    for table in ("forecasts", "scores", "failures"):
        pd.testing.assert_frame_equal(getattr(race, table), getattr(other, table), check_exact=True)
    pd.testing.assert_frame_equal(race.importances(), other.importances(), check_exact=True)


def test_results_depend_neither_on_workers_nor_on_the_other_entries(monkeypatch):
    y = curve(90)
    alone = ss.tournament(MODELS, y, n_jobs=1, **SHORT)
    assert_same(ss.tournament(MODELS, y, n_jobs=2, **SHORT), alone)
    monkeypatch.setattr(schedule, "WORTH_WORKERS", 1e-9)
    assert_same(ss.tournament(MODELS, y, **SHORT), alone)
    for row in alone.forecasts.query("model == 'learned' and maturity == 3").itertuples():
        unshared = MODELS["learned"].fit(y[: row.origin]).forecast([row.horizon])
        assert row.forecast == pytest.approx(unshared[3.0].iloc[0], rel=1e-12)


@pytest.mark.parametrize("n_jobs", [1, 2, -1])
def test_a_model_is_fitted_once_per_origin_however_many_use_it(tmp_path, n_jobs):
    member, dynamics = Logged(tmp_path / "member"), Logged(tmp_path / "dynamics")
    learned = ss.Combination([member, ss.AR1()], LEARNED)
    models = {
        "alone": member,
        "equal": ss.Combination([member, ss.RandomWalk()]),
        "learned": learned,
        "twice over": ss.Combination([learned, member], LEARNED),
        "DNS": ss.DNS(0.4, dynamics),
        "DNS + bias": ss.DNS(0.4, dynamics, "bias"),
    }
    assert ss.tournament(models, curve(90), n_jobs=n_jobs, **SHORT).failures.empty
    assert member.sizes() == list(range(48, 85, 3))
    assert dynamics.sizes() == list(range(60, 85, 6))


def test_a_small_tournament_starts_no_workers(monkeypatch):
    monkeypatch.setattr(schedule, "WORTH_WORKERS", 600)
    monkeypatch.setattr(workers, "_pool", None)
    assert len(ss.tournament(MODELS, curve(90), **SHORT).leaderboard()) == 4


@pytest.mark.parametrize("terminal", [True, False])
def test_the_progress_bar_shows_on_a_terminal_alone(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    ss.tournament({"AR": ss.AR1()}, curve(90), **SHORT)
    assert ("Tournament" in screen.getvalue()) == terminal


class Fatal(Drift):
    """Kills the process that first fits it at one origin, unless that is the test's own."""

    def __init__(self, marker):
        super().__init__()
        self.marker, self.parent = marker, os.getpid()

    def fit(self, y):
        if len(y) == 72 and os.getpid() != self.parent and not self.marker.exists():
            self.marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(y)


def test_a_dask_cluster_gives_the_same_tables_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    y, models = curve(110), MODELS | {"fatal": Fatal(tmp_path / "killed")}
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        spread = ss.tournament(models, y, scheduler=cluster.scheduler_address, **SHORT)
        assert (tmp_path / "killed").exists()
        with distributed.Client(cluster), joblib.parallel_config(backend="dask"):
            through_joblib = ss.tournament(models, y, **SHORT)
    alone = ss.tournament(models, y, n_jobs=1, **SHORT)
    assert_same(spread, alone)
    assert_same(through_joblib, alone)


class Abroad(Drift):
    """Forecasts the number of the process that fits it."""

    def fit(self, y):
        self.last, self.slope = [os.getpid()] * y.shape[1], 0
        return self


def test_a_dask_cluster_of_one_thread_does_the_work_and_one_of_none_is_an_error(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    y, models = curve(70), {"abroad": Abroad()}
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **settings) as cluster:
        races = [ss.tournament(models, y, scheduler=cluster.scheduler_address, **SHORT)]
        with distributed.Client(cluster), joblib.parallel_config(backend="dask"):
            races.append(ss.tournament(models, y, **SHORT))
        assert all((race.forecasts["forecast"] == cluster.workers[0].pid).all() for race in races)
    monkeypatch.setattr(workers, "PATIENCE", 2.0)
    with (
        distributed.LocalCluster(n_workers=0, **settings) as empty,
        pytest.raises(ValueError, match="no worker"),
    ):
        ss.tournament(models, y, scheduler=empty.scheduler_address, **SHORT)


def die_abroad(home, marker):
    if os.getpid() != home:
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    while not marker.exists():
        time.sleep(0.01)


def test_a_worker_that_dies_is_an_error_and_the_next_run_has_a_new_one(tmp_path):
    with pytest.raises(BrokenExecutor):
        list(workers.on_cores([partial(die_abroad, os.getpid(), tmp_path / "died")] * 2, 2))
    assert workers._pool(1).submit(os.getpid).result() != os.getpid()


def test_a_worker_that_died_between_runs_is_replaced():
    with pytest.raises(BrokenExecutor):
        workers._pool(1).submit(os._exit, 1).result()
    assert workers._pool(1).submit(int).result() == 0


def test_a_worker_compiles_alongside_only_when_something_compiles(tmp_path):
    with workers.compiling_alongside((tmp_path / "idle").touch):
        pass
    with workers.compiling_alongside((tmp_path / "busy").touch):
        numba.njit(lambda: 1)()
    workers._pool(1).submit(int).result()
    assert [file.name for file in tmp_path.iterdir()] == ([] if numba.config.DISABLE_JIT else ["busy"])
