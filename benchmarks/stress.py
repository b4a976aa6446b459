"""Default fits of every likelihood model on seeded, awkward panels.

    python -m benchmarks.stress [PANELS] [MODEL ...]

Models and kinds of panel take turns by the panel's number, so `judge(name, n)` reproduces any fault that is listed.
"""

import sys
import warnings
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import optimize
from scipy.signal import lfilter

import sscurve as ss
from benchmarks.panels import convexity_weights, nelson_siegel
from benchmarks.timing import print_table
from sscurve.kalman import Matrices, StateSpace, between, variance
from sscurve.kalman.estimation import LikelihoodResults

# The units go unchecked, or a few panels that drift far above 40% would be taken for basis points and not fitted.
CURVE_MODELS = {
    "AFNS": ss.AFNS(check_units=False),
    "correlated AFNS": ss.AFNS(correlated=True, check_units=False),
    "KalmanDNS": ss.KalmanDNS(),
    "correlated KalmanDNS": ss.KalmanDNS(correlated=True),
    "AFGNS": ss.AFGNS(check_units=False),
    "JSZ": ss.JSZ(check_units=False),
    "ShadowAFNS": ss.ShadowAFNS(None, check_units=False),
}
SERIES_MODELS = {
    "LocalLevel": ss.LocalLevel(),
    "LocalLinearTrend": ss.LocalLinearTrend(),
    "MarkovSwitching": ss.MarkovSwitching(),
    "ARIMA(1, 1, 1)": ss.ARIMA((1, 1, 1)),
    "ARFIMA": ss.ARFIMA(),
}
MODELS = CURVE_MODELS | SERIES_MODELS
# These take the same panels as the model named beside them.
RIDERS = {
    "KalmanDNS, two macro series": (ss.KalmanDNS(), "KalmanDNS"),
    "StateSpace, trend and cycle": (
        StateSpace(
            lambda noise, level, shock, phi: Matrices([1, 1], [1, phi], [level, shock], noise),
            {
                "noise": variance(0.01),
                "level": variance(0.03),
                "shock": variance(0.03),
                "phi": between(-1, 1, 0.5),
            },
            initial=["diffuse", "stationary"],
        ),
        "LocalLevel",
    ),
}
FIRST_PANEL = 100_800  # the searches were tuned on lower numbers
KINDS = ("short", "long", "gappy", "flat", "negative", "unit root", "40%")
MATURITIES = np.array([0.25, 0.5, 1, 2, 3, 5, 7, 10, 15, 20, 30])
OUTCOMES = ("fits", "refused", "not converged", "crashes", "non-finite", "false convergence", "beaten")
# Starts of the wide search: 100, and more where the default itself makes dozens of climbs.
WIDE_STARTS = dict.fromkeys(MODELS | RIDERS, 100) | {"MarkovSwitching": 300, "AFGNS": 200}


def awkward_panel(kind: str, rng: np.random.Generator) -> pd.DataFrame:
    """Three fat-tailed factors, and errors that persist: no model here is exactly right."""
    dates = rng.integers(*{"short": (24, 60), "long": (600, 1200)}.get(kind, (100, 300)))
    maturities = np.sort(rng.choice(MATURITIES, rng.integers(6, 11), replace=False))
    decay, size = rng.uniform(0.3, 1.0), {"flat": 0.3, "negative": 0.4, "40%": 4.0}.get(kind, 1.0)
    kappa = (
        np.array([0.1, 0.4, 1.2]) * np.exp(0.5 * rng.normal(size=3)) * (0.01 if kind == "unit root" else 1)
    )
    theta = {"flat": (4, 0, 0), "negative": (0.2, -0.8, -0.5), "40%": (40, 5, -3)}.get(kind, (6, -2, -1))
    sigma = size * np.array([0.6, 1.1, 2.4]) * np.exp(0.3 * rng.normal(size=3))
    if kind == "flat":
        sigma[1:] *= 0.05
    shocks = rng.standard_t(6, (3, dates)) * sigma[:, None] / np.sqrt(18)
    factors = np.array(
        [lfilter([1], [1, -np.exp(-k / 12)], row) for k, row in zip(kappa, shocks, strict=True)]
    ).T
    errors = lfilter([1], [1, -rng.uniform(0, 0.6)], rng.normal(size=(dates, len(maturities))), axis=0)
    y = (theta + factors) @ nelson_siegel(maturities, decay).T + size * errors * rng.uniform(
        0.01, 0.1, len(maturities)
    )
    y -= convexity_weights(maturities, decay) @ np.minimum(sigma, [0.8, 2, 4]) ** 2
    if kind == "gappy":
        y[rng.random(y.shape) < 0.15] = np.nan
        y[: dates // 3, -1] = y[dates // 2 : dates // 2 + 6] = np.nan
    return pd.DataFrame(y.round(3), pd.date_range("1920-01-01", periods=dates, freq="MS"), maturities)


def case(number: int) -> tuple[str, pd.DataFrame | pd.Series]:
    round_, turn = divmod(number, len(MODELS))
    name, y = list(MODELS)[turn], awkward_panel(KINDS[round_ % len(KINDS)], np.random.default_rng(number))
    return name, y if name in CURVE_MODELS else y.iloc[:, 2]


def macro_series(y: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One that follows the short yield loosely, and one that owes it nothing."""
    series = lfilter([1], [1, -0.9], rng.standard_t(6, (len(y), 2)), axis=0)
    series[:, 0] += 0.5 * y.iloc[:, 0]
    return pd.DataFrame(series, y.index, ["inflation", "output"])


def gain_from_polishing(fit: LikelihoodResults) -> float:
    """What SciPy's bounded optimiser can add, in the parameters themselves."""
    likelihood, params = fit.likelihood, fit.estimates
    scale, (_, low, high) = 0.1 * likelihood.rough_errors(params), likelihood.bounds

    def loss(move: np.ndarray) -> tuple[float, np.ndarray]:
        llf, score = likelihood.loglike_and_score(np.clip(params + scale * move, low, high))
        return (fit.llf - llf, -score * scale) if np.isfinite(llf) else (1e6, np.zeros(len(move)))

    bounds = optimize.Bounds((low - params) / scale, (high - params) / scale)
    options = {"maxiter": 50, "ftol": 0, "gtol": 1e-9}
    return -optimize.minimize(
        loss, 0 * params, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).fun


def judge(name: str, number: int) -> str:
    model, y = RIDERS[name][0] if name in RIDERS else MODELS[name], case(number)[1]
    exog = macro_series(y, np.random.default_rng(number)) if "macro" in name else None
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            fit = model.fit(y, exog)
            outputs = (fit.llf, fit.params, fit.states.smoothed, fit.get_forecast(12).conf_int())
            fit.summary()
        if not all(np.isfinite(np.asarray(output)).all() for output in outputs):
            return "non-finite"
        if not fit.converged:
            return "not converged"
        if gain_from_polishing(fit) > 0.01:
            return "false convergence"
        wide = model.fit(y, exog, starts=WIDE_STARTS[name], seed=1)
    except ss.FitError:
        return "refused"
    except Exception:
        return "crashes"
    return "beaten" if wide.llf > fit.llf + 0.1 else "fine"


def numbers_of(name: str, panels: int) -> range:
    turn = list(MODELS).index(RIDERS[name][1] if name in RIDERS else name)
    return range(FIRST_PANEL + turn, FIRST_PANEL + panels, len(MODELS))


if __name__ == "__main__":
    panels, chosen = int(sys.argv[1]) if len(sys.argv) > 1 else 3000, sys.argv[2:] or [*MODELS, *RIDERS]
    fits = [(name, number) for name in chosen for number in numbers_of(name, panels)]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    faults = defaultdict(list)
    for (name, number), outcome in zip(fits, Parallel(-1)(delayed(judge)(*fit) for fit in fits), strict=True):
        for row in (name, "all"):
            counts[row].update(["fits", outcome])
        if outcome != "fine":
            faults[f"{name}, {outcome}"].append(number)
    print_table(
        ["model", *OUTCOMES], ([row, *(counts[row][key] for key in OUTCOMES)] for row in [*chosen, "all"])
    )
    for fault, listed in faults.items():
        print(f"{fault}: {listed}")
