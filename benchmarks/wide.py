"""Every model and every method of a fit, at three sizes: `python -m benchmarks.wide [models | methods]`."""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from statsmodels.tsa.statespace.structural import UnobservedComponents

import sscurve as ss
from benchmarks import peers
from benchmarks.panels import simulated_panel
from benchmarks.timing import best_time, duration, print_table
from sscurve.kalman import Matrices, StateSpace, between, variance

YEARS = np.array([0.25, 0.5, 1, 2, 3, 5, 7, 10])
HORIZONS = [1, 3, 6, 12]
MODELS = {
    **{name: getattr(ss, name)() for name in ("AFNS", "KalmanDNS", "AFGNS", "JSZ", "ShadowAFNS")},
    "correlated AFNS": ss.AFNS(correlated=True),
    **{
        name: getattr(ss, name)()
        for name in ("LocalLevel", "LocalLinearTrend", "MarkovSwitching", "ARIMA", "ARFIMA")
    },
    **{
        name: getattr(ss, name)()
        for name in ("RandomWalk", "AR1", "HuberAR1", "VAR", "BVAR", "Theta", "AutoCurve")
    },
    "DNS": ss.DNS(None, adjustment="convexity"),
    "Direct(Ridge)": ss.Direct(Ridge()),
    "Combination, learned": ss.Combination([ss.RandomWalk(), ss.AR1()], ss.MinVariance()),
    "Conformal(AR1)": ss.Conformal(ss.AR1()),
}


def panel(dates: int, holes: bool = False) -> pd.DataFrame:
    """Monthly; or business days with a holiday a month and 2% of cells missing at random."""
    y = simulated_panel(dates, YEARS, "B" if holes else "MS", gaps=0.02 * holes, seed=dates)
    return y.drop(y.index[10::22]) if holes else y


def models() -> Iterator[list[str]]:
    def forecast(model: Any, y: pd.DataFrame) -> None:
        model.fit(y).forecast(HORIZONS)

    panels = [panel(120), panel(400), panel(4000), panel(4000, holes=True)]
    for name, model in MODELS.items():
        forecast(model, panels[0])
        times = [best_time(partial(forecast, model, y), budget=0.1) for y in panels]
        yield [name, *map(duration, times), f"{times[2] / times[1]:.1f}"]


def trend_and_cycle(noise: float, level: float, shock: float, phi: float) -> Matrices:
    return Matrices([1, 1], [1, phi], [level, shock], noise)


def method_pairs(y: pd.DataFrame) -> dict[str, tuple[Callable[[], object], Callable[[], object]]]:
    """Each call starts from fresh results at the optimum, on both sides."""
    model, early, late = ss.AFNS(0.6), y[:-12], y[-12:]
    fit, (build, logged) = model.fit(early, starts=1), peers.afns(YEARS, 1 / 12, 0.6)
    params, peer = fit.estimates, peers.Statsmodels(early, 3, build, logged).model

    def ours() -> Any:
        return model.results(fit.likelihood, fit.optimum)

    def theirs(cov_type: str = "none") -> Any:
        return peer.filter(params, cov_type=cov_type, cov_kwds={"approx_complex_step": False})

    def intervals(results: Any) -> Any:
        return results.get_forecast(60).conf_int()

    def refilter() -> Any:
        return peers.Statsmodels(y, 3, build, logged).model.filter(params, cov_type="none")

    declared = {
        "noise": variance(0.01),
        "level": variance(0.03),
        "shock": variance(0.03),
        "phi": between(-1, 1, 0.5),
    }
    own = StateSpace(trend_and_cycle, declared, initial=["diffuse", "stationary"])
    series, start = y.iloc[:, 4], [parameter.start for parameter in declared.values()]
    return {
        "`bse`": (lambda: ours().bse, lambda: theirs("opg").bse),
        "sandwich errors": (lambda: ours().standard_errors("sandwich"), lambda: theirs("robust_approx").bse),
        "`summary()`": (lambda: str(ours().summary()), lambda: str(theirs("opg").summary())),
        "`resid`": (lambda: ours().resid, lambda: theirs().resid),
        "`get_forecast(60)`": (lambda: intervals(ours()), lambda: intervals(theirs())),
        "`append`": (lambda: fit.append(late), refilter),
        "`simulate`, 100 paths": (
            lambda: ours().simulate(len(y), repetitions=100),
            lambda: theirs().simulate(len(y), anchor="end", repetitions=100),
        ),
        "`StateSpace` climb": (
            lambda: own.fit(series, starts=1),
            lambda: UnobservedComponents(series, "llevel", autoregressive=1).fit(
                start, cov_type="none", disp=False
            ),
        ),
    }


def methods() -> Iterator[list[str]]:
    by_size = [method_pairs(panel(dates)) for dates in (120, 400, 4000)]
    for name in by_size[0]:
        times = [[best_time(side, budget=0.1) for side in pairs[name]] for pairs in by_size]
        yield [name, *(f"{duration(ours)} ({theirs / ours:.1f}×)" for ours, theirs in times)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if "methods" not in sys.argv:
        print_table(
            ["default fit and forecast", "120 × 8", "400 × 8", "4,000 × 8", "daily, gaps", "4,000 / 400"],
            models(),
        )
    if "models" not in sys.argv:
        print_table(["method (against statsmodels)", "120 × 8", "400 × 8", "4,000 × 8"], methods())
