"""The likelihood of a one-step Nelson-Siegel model, and where its climbs start."""

import math
from typing import NamedTuple

import numpy as np

from sscurve.core.arrays import Floats
from sscurve.core.model import FitError
from sscurve.core.panel import Panel
from sscurve.curve.nelson_siegel import CURVATURE_PEAK, FACTORS
from sscurve.kalman.constraints import FREE, POSITIVE, SD, Constraint, between, log_between
from sscurve.kalman.linear import LinearLikelihood
from sscurve.kalman.system import DRIFT, INTERCEPT, SHOCK, STATIONARY, TRANSITION, VARIANCE, System
from sscurve.models.factor_curve.nelson_siegel import build_system, chain_score

DECAY = log_between(0.01, 20.0)  # the curvature peaks between 180 years and one month


class Factors(NamedTuple):
    """The parameters as matrices; `dynamics.py` defines them."""

    decay: float
    A: Floats
    theta: Floats
    Sigma: Floats
    sd: Floats


class CurveLikelihood(LinearLikelihood):
    def __init__(
        self, panel: Panel, decay: float | None, correlated: bool, continuous: bool, convexity: bool
    ) -> None:
        order = np.argsort(panel.maturities)
        self.maturities = panel.maturities[order]
        self.decay, self.correlated, self.continuous, self.convexity = (
            decay,
            correlated,
            continuous,
            convexity,
        )
        sd_names = [f"sd.{maturity:g}" for maturity in self.maturities.tolist()]
        constraints = {"decay": DECAY} if decay is None else {}
        constraints |= dynamics_constraints(FACTORS, correlated, continuous) | dict.fromkeys(sd_names, SD)
        if len(set(sd_names)) < len(sd_names):
            raise ValueError("two columns have maturities too close to tell apart")
        super().__init__(panel, constraints, [STATIONARY] * 3, FACTORS, continuous, order)

        self._counts = self.engine.missing.shape[1] - np.count_nonzero(self.engine.missing, axis=1)
        if (seen := np.count_nonzero(self._counts)) < 3:
            raise FitError(f"three factors need at least three maturities with data, but there are {seen}")
        self.unidentified = tuple(
            name for name, count in zip(sd_names, self._counts, strict=True) if not count
        )
        dates = self.engine.missing.shape[1]
        calendar = panel.calendar
        self._span = float(dates)  # in the time unit of A
        if continuous:
            self._span = (
                float(calendar.ticks[-1] - calendar.ticks[0] + calendar.stride) * calendar.years_per_tick
            )
        self._interval = self._span / dates
        self._in_A = np.ones((3, 3), dtype=bool) if correlated else np.eye(3, dtype=bool)
        self._in_Sigma = self._in_A & np.tri(3, dtype=bool)
        intervals = self.intervals if continuous else np.empty(0)
        self._settings = (
            self.maturities,
            intervals,
            math.nan if decay is None else float(decay),
            correlated,
            convexity,
        )

    def system(self, params: Floats) -> System:
        return build_system(params, *self._settings)

    def chain(self, params: Floats, measurement_score: Floats, steps_score: Floats) -> Floats:
        return chain_score(params, *self._settings, measurement_score, steps_score)

    def unpack(self, params: Floats) -> Factors:
        A, Sigma = np.zeros((2, 3, 3))
        first = int(self.decay is None)
        first_theta, first_sd = first + (9 if self.correlated else 3), len(params) - len(self.maturities)
        A[self._in_A], Sigma[self._in_Sigma] = params[first:first_theta], params[first_theta + 3 : first_sd]
        return Factors(
            self.decay or params[0], A, params[first_theta : first_theta + 3], Sigma, params[first_sd:]
        )

    def pack(self, factors: Factors) -> Floats:
        decay, A, theta, Sigma, sd = factors
        return np.concatenate(
            [[decay] * (self.decay is None), A[self._in_A], theta, Sigma[self._in_Sigma], sd]
        )

    def guess(self) -> Floats:
        if self.nobs < 4:
            raise FitError(
                f"the factors' dynamics need at least four dates with data, but there are {self.nobs}"
            )
        if not (np.fmax.reduce(self.engine.y, axis=1) > np.fmin.reduce(self.engine.y, axis=1)).any():
            raise FitError("the yields never move, so their likelihood has no maximum")
        typical = np.exp(np.log(self.maturities[self._counts > 0].clip(0.1, 50)).mean())
        return self.two_step(self.decay or CURVATURE_PEAK / typical, np.ones(len(self.maturities)))

    def two_step(self, decay: float, noise: Floats) -> Floats:
        """Estimates from factors fitted date by date, with errors weighted as if their sds were `noise`."""
        factors = Factors(decay, np.eye(3), np.zeros(3), np.zeros((3, 3)), noise)
        for _ in range(1 + self.convexity):  # the convexity term needs volatilities from a first round
            measurement, steps = self.system(self.pack(factors))
            # Under dynamics this loose, smoothing is weighted least squares that also bridges gaps.
            measurement[0, :, VARIANCE] = 1e-5 * (noise / noise.max()) ** 2
            steps[1:, TRANSITION], steps[1:, SHOCK], steps[1:, DRIFT] = 0.999 * np.eye(3), np.eye(3), 0.0
            path = self.engine.smooth((measurement, steps))[0]
            factors = Factors(decay, *self._autoregress(path), noise)
        errors = self.engine.y - measurement[0, :, :3] @ path.T - measurement[0, :, INTERCEPT, None]
        errors[self.engine.missing] = 0.0
        variances = np.vecdot(errors, errors) / np.maximum(self._counts, 1)
        pooled = variances.mean() + 1e-4 * factors.Sigma[0, 0] ** 2 * self._interval
        return self.pack(
            factors._replace(sd=np.sqrt(np.where(self._counts, variances + 0.01 * pooled, pooled)))
        )

    def _autoregress(self, path: Floats) -> tuple[Floats, Floats, Floats]:
        theta = path.mean(axis=0)
        centred = (path - theta).T
        earlier, later = centred[:, :-1], centred[:, 1:]
        phi = np.vecdot(earlier, later) / (np.vecdot(earlier, earlier) + 1e-300)
        phi = np.minimum(np.maximum(phi, 0.05), 1 - 0.5 / len(path))
        shocks = later - phi[:, None] * earlier
        S = shocks @ shocks.T / (self._interval * len(path))
        S += 1e-6 * S.trace() * np.eye(3)
        Sigma = np.linalg.cholesky(S) if self.correlated else np.sqrt(np.diag(S.diagonal()))
        return np.diag(-np.log(phi) / self._interval if self.continuous else phi), theta, Sigma

    def rough_errors(self, params: Floats) -> Floats:
        """Those of the same model with the factors observed."""
        decay, A, _, Sigma, sd = self.unpack(params)
        guess = self.unpack(self.start_params)
        rate = np.abs(A.diagonal() if self.continuous else 1 - A.diagonal()) + 1 / self._span
        volatility = np.sqrt(np.vecdot(Sigma, Sigma)) + 0.1 * guess.Sigma.diagonal()
        root_n = math.sqrt(self.nobs)
        return self.pack(
            Factors(
                0.3 * decay / root_n,
                volatility[:, None] * (np.sqrt(2 * rate / self._span) / volatility),
                volatility / (rate * math.sqrt(self._span)),
                np.repeat(volatility[:, None] / root_n, 3, axis=1),
                np.hypot(sd, 0.5 * guess.sd) / np.sqrt(2 * self._counts + 1),
            )
        )

    def scatter(self, rng: np.random.Generator) -> Floats:
        decay = self.decay or np.clip(self.start_params[0] * np.exp(rng.normal()), DECAY.low, DECAY.high)
        return self.two_step(decay, np.exp(1.5 * rng.standard_normal(len(self.maturities))))

    scattered_starts = 8


def dynamics_constraints(names: tuple[str, ...], correlated: bool, continuous: bool) -> dict[str, Constraint]:
    """A full A needs no constraint: its stationary law has no density once a root is explosive."""
    rate = "kappa" if continuous else "phi"
    means = {f"theta.{name}": FREE for name in names}
    if not correlated:
        rates = {f"{rate}.{name}": POSITIVE if continuous else between(-1, 1) for name in names}
        return rates | means | {f"sigma.{name}": SD for name in names}
    rates = {f"{rate}.{row}.{column}": FREE for row in names for column in names}
    triangle = [(row, column) for j, row in enumerate(names) for column in names[: j + 1]]
    return (
        rates | means | {f"sigma.{row}.{column}": SD if row == column else FREE for row, column in triangle}
    )
