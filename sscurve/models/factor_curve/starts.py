"""Where the climbs of a one-step curve model start, and its rough errors, for any number of factors."""

import math
from functools import cached_property

import numpy as np

from sscurve.core.arrays import Floats
from sscurve.core.model import FitError
from sscurve.curve.nelson_siegel import CURVATURE_PEAK
from sscurve.kalman.system import DRIFT, INTERCEPT, SHOCK, TRANSITION, VARIANCE
from sscurve.models.factor_curve.layout import DECAY, FactorLayout, Factors

_ENOUGH_DATES = 400


class FactorLikelihood(FactorLayout):
    """A model whose loadings depend on more than a decay overrides `shape_at` and `shape_errors`."""

    convexity: bool  # whether the volatilities enter the yields
    scattered_starts = 8

    def shape_at(self, decay: float) -> Floats:
        """A shape to start from, given its decay."""
        return np.array([decay])

    def shape_errors(self, shape: Floats) -> Floats:
        """Rough errors of the shape from a single date."""
        return 0.3 * shape

    def guess(self) -> Floats:
        if self.nobs < 4:
            raise FitError(
                f"the factors' dynamics need at least four dates with data, but there are {self.nobs}"
            )
        y = self.engine.y[: len(self.maturities)]
        if not (np.fmax.reduce(y, axis=1) > np.fmin.reduce(y, axis=1)).any():
            raise FitError("the yields never move, so their likelihood has no maximum")
        typical = np.exp(np.log(self.maturities[self.counts > 0].clip(0.1, 50)).mean())
        return self.two_step(self.shape_at(CURVATURE_PEAK / typical), np.ones(len(y)))

    def scatter(self, rng: np.random.Generator) -> Floats:
        decay = np.clip(self.unpack(self.start_params).decay * np.exp(rng.normal()), DECAY.low, DECAY.high)
        return self.two_step(self.shape_at(decay), np.exp(1.5 * rng.standard_normal(len(self.maturities))))

    def two_step(self, shape: Floats, noise: Floats) -> Floats:
        """Estimates from factors fitted date by date, with errors weighted as if their sds were `noise`.

        What the model holds of the shape stays as it is.
        """
        m, n = len(self.state_names), len(noise)
        identity = np.eye(m)
        factors = Factors(shape, identity, np.zeros(m), np.zeros((m, m)), noise)
        for _ in range(1 + self.convexity):  # the convexity term needs volatilities from a first round
            measurement, steps = self.system(self.pack(factors))
            rows = measurement[0, :n]
            # Under dynamics this loose, smoothing is weighted least squares that also bridges gaps.
            rows[:, VARIANCE] = 1e-5 * (noise / noise.max()) ** 2
            steps[1:, TRANSITION], steps[1:, SHOCK], steps[1:, DRIFT] = 0.999 * identity, identity, 0.0
            path = self.engine.smooth((measurement, steps))[0]
            factors = Factors(shape, *self.autoregress(path), noise)
        errors = self.engine.y[:n] - rows[:, :m] @ path.T - rows[:, INTERCEPT, None]
        errors[self.engine.missing[:n]] = 0.0
        variances = np.vecdot(errors, errors) / np.maximum(self.counts, 1)
        pooled = variances.mean() + 1e-4 * factors.Sigma[0, 0] ** 2 * self.span / len(path)
        return self.pack(
            factors._replace(sd=np.sqrt(np.where(self.counts, variances + 0.01 * pooled, pooled)))
        )

    def autoregress(self, path: Floats) -> tuple[Floats, Floats, Floats]:
        """A, θ and Σ of a path (date, factor)."""
        # From one day to the next the factors' noise swamps their moves, so a long sample is thinned.
        stride = 1 + len(path) // _ENOUGH_DATES
        interval, path = self.span / len(path), path[::stride]
        theta = path.mean(axis=0)
        centred = (path - theta).T
        earlier, later = centred[:, :-1], centred[:, 1:]
        phi = np.vecdot(earlier, later) / (np.vecdot(earlier, earlier) + 1e-300)
        phi = np.minimum(np.maximum(phi, 0.05), 1 - 0.5 / len(path))
        shocks = later - phi[:, None] * earlier
        S, phi = shocks @ shocks.T / self.span, phi ** (1 / stride)
        # An observed factor has units of its own, so it neither lends nor borrows a scale.
        floor, latent = S.diagonal().copy(), len(S) - (len(self.engine.y) - len(self.maturities))
        floor[:latent] = floor[:latent].sum()
        S += np.diag(1e-6 * floor)
        Sigma = np.linalg.cholesky(S) if self.correlated else np.sqrt(np.diag(S.diagonal()))
        return np.diag(-np.log(phi) / interval if self.continuous else phi), theta, Sigma

    def rough_errors(self, params: Floats) -> Floats:
        """Those of the same model with the factors observed."""
        shape, A, _, Sigma, sd = self.unpack(params)
        guess = self._guess
        rate = np.abs(A.diagonal() if self.continuous else 1 - A.diagonal()) + 1 / self.span
        volatility = np.sqrt(np.vecdot(Sigma, Sigma)) + 0.1 * guess.Sigma.diagonal()
        root_n = math.sqrt(self.nobs)
        return self.pack(
            Factors(
                self.shape_errors(shape) / root_n,
                volatility[:, None] * (np.sqrt(2 * rate / self.span) / volatility),
                volatility / (rate * math.sqrt(self.span)),
                np.repeat(volatility[:, None] / root_n, len(A), axis=1),
                np.hypot(sd, 0.5 * guess.sd) / np.sqrt(2 * self.counts + 1),
            )
        )

    @cached_property
    def span(self) -> float:
        """The sample's length, in the time unit of A."""
        if not self.continuous:
            return float(self.engine.y.shape[1])
        calendar = self.panel.calendar
        return float(calendar.ticks[-1] - calendar.ticks[0] + calendar.stride) * calendar.years_per_tick

    @cached_property
    def _guess(self) -> Factors:
        return self.unpack(self.start_params)
