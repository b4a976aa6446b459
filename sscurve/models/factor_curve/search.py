"""The starts that a one-step curve model's search tries, and which of its optima it passes over.

Optima differ in the decay, in which maturities they fit most closely, and in whether some factor is restless:
it reverts within a step, which leaves its volatility free to bend the mean curve through the convexity term.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from sscurve.core.arrays import Bools, Floats
from sscurve.kalman.likelihood import SAME_OPTIMUM, Leader
from sscurve.models.factor_curve.layout import DECAY, Factors
from sscurve.models.factor_curve.starts import FactorStarts

_RESTLESS_RATE = 50.0  # per year
_VANISHED = 1e-5  # a standard deviation, as a share of the yields' range
_FAINT, _SHORT = 0.15, 3  # a factor's faintness, and dates for each parameter, that call for a longer search
_GOLDEN = 0.618  # its multiples, less their whole parts, spread evenly
_FAST, _INSTANT = 0.3, 10.0  # reversion in one step: the least of a restless factor, and that of white noise
_OVERSTATED = 4.0  # the variance of a restless factor's moves, in the model over that in its path


class FactorLikelihood(FactorStarts):
    decay_multiples: tuple[float, ...] = (0.4, 2.5)  # of the first guess, for further starts
    # Squared mean errors as a share of mean squared errors, summed over maturities, that call for restless starts.
    least_bias = 0.05
    patience = 28  # hops in a row that gain nothing, after which a search ends
    spurious_fails = False
    _smoothed: tuple[bytes, Any] = (b"", None)  # the last answer of `_factors_at`

    def scatter(self, rng: np.random.Generator) -> Floats:
        return self._scatter_about(math.exp(rng.normal()), rng)

    def afar(self, place: float, rng: np.random.Generator) -> Floats:
        """A random start, at this place between 0 and 1 in the range of shapes."""
        return self._scatter_about(0.06 * 300.0**place, rng)

    def _scatter_about(self, multiple: float, rng: np.random.Generator) -> Floats:
        noise = np.ones(len(self.maturities))
        noise[self.counts > 0] = np.exp(1.5 * rng.standard_normal(np.count_nonzero(self.counts)))
        return self.two_step(self._shape_near(multiple * self._guess.decay), noise)

    def proposals(self, leader: Leader, rng: np.random.Generator) -> Iterator[Floats]:
        yield from self._recentred(leader.params)
        for multiple in self.decay_multiples if math.isnan(self.held_shape[0]) else ():
            yield self.two_step(self._shape_near(multiple * self._guess.decay), np.ones(len(self.maturities)))
        yield from super().proposals(leader, rng)
        if self.convexity and self.correlated:
            yield from self._restless_starts(leader.params)
        if len(leader.heights) > 1 or (self.unpack(leader.params).sd < 0.1 * self._guess.sd).any():
            yield from self._neighbours(leader)
        if self._is_vague(leader.params):
            yield from self._hops(leader, rng)
        drift = self.unpack(leader.params).decay / self._guess.decay
        if self.decay_multiples and not 0.7 < drift < 1.4:  # the guess was off, so look further that way
            further = drift * (min if drift < 1 else max)(self.decay_multiples)
            yield self.two_step(self._shape_near(further * self._guess.decay), np.ones(len(self.maturities)))
        yield from self._recentred(leader.params)

    def basin(self, peak: Floats) -> Floats:
        """Where the factors are plain to see, their A and θ have one optimum, however far off it still is."""
        reach = super().basin(peak)
        if self._is_vague(peak):
            return reach
        shape, A, theta, Sigma, sd = self.unpack(2 * reach)
        return self.pack(Factors(shape, A + math.inf, theta + math.inf, Sigma, sd))

    def is_spurious(self, params: Floats) -> bool:
        if not self.convexity:
            return False
        return self._is_aliased(params) if self.correlated else self._is_restless(params)

    def _is_aliased(self, params: Floats) -> bool:
        """A cycle of under two steps, which the dates cannot tell from a slower one (Phillips 1973)."""
        turn = np.linalg.eigvals(self.unpack(params).A).imag.max() * self.span / self.nobs
        return bool(turn > math.pi)

    def _is_restless(self, params: Floats) -> bool:
        """An independent factor that is restless in the model, though its path persists or cannot be seen."""
        _, K, _, Sigma, _ = self.unpack(params)
        reversion = K.diagonal() * self.span / self.nobs
        if reversion.max() < _FAST:
            return False
        path, unknown, faintness = self._factors_at(params)
        seen = (np.diff(path, axis=0) ** 2).mean(axis=0) + 2 * unknown
        implied = -np.expm1(-reversion) * Sigma.diagonal() ** 2 / K.diagonal()
        unseen = (reversion > _INSTANT) & (faintness > 0.5) & (Sigma > 0.1 * self._guess.Sigma).diagonal()
        return bool((unseen | (reversion > _FAST) & (implied > _OVERSTATED * seen)).any())

    def is_exact(self, params: Floats) -> bool:
        """More yields without error than there are shocks to move them."""
        *_, Sigma, sd = self.unpack(params)
        zero = _VANISHED * math.sqrt(self._spread)
        latent = Sigma.diagonal()[: len(Sigma) - len(self.engine.y) + len(sd)]
        return bool(np.count_nonzero(sd < zero) > np.count_nonzero(np.abs(latent) >= zero))

    def preferred_twin(self, params: Floats, estimated: Bools) -> Floats | None:
        """Σ with a positive diagonal, unless that would move a fixed value."""
        if not self.correlated:
            return None
        factors = self.unpack(params)
        twin = self.pack(
            factors._replace(Sigma=factors.Sigma * np.where(factors.Sigma.diagonal() < 0, -1, 1))
        )
        moved = twin != params
        return twin if moved.any() and estimated[moved].all() else None

    def _factors_at(self, params: Floats) -> tuple[Floats, Floats, Floats]:
        """The smoothed path, its mean squared error, and its faintness: that error's share of all its variance."""
        if self._smoothed[0] != (key := params.tobytes()):
            path, covariances = (moment[self._sample] for moment in self.engine.smooth(self.system(params)))
            unknown = np.abs(covariances.diagonal(axis1=1, axis2=2).mean(axis=0)) + 1e-12 * self._spread
            self._smoothed = key, (path, unknown, unknown / (unknown + path.var(axis=0)))
        return self._smoothed[1]

    def _is_vague(self, params: Floats) -> bool:
        """Whether the sample is short, a factor faint or a mix of them restless."""
        reversion = self.unpack(params).A.diagonal().mean() * self.span / self.nobs
        restless = self.convexity and self.correlated and reversion > _FAST
        return (
            restless or self.nobs < _SHORT * len(params) or bool(self._factors_at(params)[2].max() > _FAINT)
        )

    def _recentred(self, params: Floats) -> Iterator[Floats]:
        """A climb can stall where a rate is near zero and its mean far from the path. This starts it afresh."""
        factors, path = self.unpack(params), self._factors_at(params)[0]
        ranges = np.ptp(path, axis=0)
        if ranges.all() and (np.abs(factors.theta - path.mean(axis=0)) > ranges).any():
            A, theta, _ = self.autoregress(path)
            yield self.pack(factors._replace(A=A, theta=theta))

    def _hops(self, leader: Leader, rng: np.random.Generator) -> Iterator[Floats]:
        """Where the data say little, optima are many and close: try afar and nearby in turn, until neither helps."""
        tried, limit = 0, self.patience
        if self.correlated:
            yield self._singular(leader.params)
        while tried < limit:
            before, tried = leader.llf, tried + 1
            if tried % 2:
                start = self.afar(tried // 2 * _GOLDEN % 1, rng)
                yield self._singular(start) if self.correlated and tried % 4 == 3 else start
            elif tried % 4 == 0 and self.convexity and self.correlated:
                best = self.unpack(leader.params)
                yield self._restless(best, self._shocks(best) @ rng.standard_normal(3))
            else:
                yield self._redrawn(leader.params, rng)
            if leader.llf > before + SAME_OPTIMUM:
                limit = min(tried + self.patience, 2 * self.patience)

    def _singular(self, params: Floats) -> Floats:
        """With next to no shock of the last factor's own, where a vague sample often has a second peak."""
        factors = self.unpack(params)
        factors.Sigma[-1, -1] *= 0.01
        return self.pack(factors)

    def _redrawn(self, params: Floats, rng: np.random.Generator) -> Floats:
        """These parameters with new dynamics for one factor, most likely a faint one, and perhaps another decay."""
        shape, A, theta, Sigma, sd = self.unpack(params)
        weights, guess = self._factors_at(params)[2], self._guess
        j, reversion = rng.choice(len(A), p=weights / weights.sum()), 10 ** rng.uniform(-2, 1)
        A[j], A[:, j], Sigma[j], Sigma[:, j] = 0.0, 0.0, 0.0, 0.0
        A[j, j] = reversion * self.nobs / self.span if self.continuous else 1.5 * math.exp(-reversion) - 0.5
        Sigma[j, j] = guess.Sigma[j, j] * math.exp(rng.normal())
        shape[0] = self._shape_near(shape[0] * math.exp(rng.choice([0.0, 0.5]) * rng.normal()))[0]
        return self.pack(Factors(shape, A, theta, Sigma, np.hypot(sd, 0.3 * guess.sd)))

    def _shape_near(self, decay: float) -> Floats:
        return self.shape_at(min(max(decay, DECAY.low), DECAY.high))

    def _neighbours(self, leader: Leader) -> Iterator[Floats]:
        """Shift the most closely fitted maturities along the curve, for as long as that helps."""
        seen, before = np.flatnonzero(self.counts), -math.inf
        while leader.llf > before + SAME_OPTIMUM:
            before, best = leader.llf, self.unpack(leader.params)
            sd = np.concatenate([[np.inf], best.sd[seen], [np.inf]])
            dips = np.flatnonzero((sd[1:-1] < sd[:-2]) & (sd[1:-1] < sd[2:]))
            dips = dips[np.argsort(sd[1 + dips])[: len(best.A)]]
            for moved, shift in product([*dips[:, None], *[dips] * (len(dips) > 1)], (1, -1)):
                if moved.min() + shift >= 0 and moved.max() + shift < len(seen):
                    noise = np.hypot(best.sd, 0.01 * self._guess.sd)
                    old, new = seen[moved], seen[moved + shift]
                    noise[old], noise[new] = noise[new], noise[old]
                    yield self.pack(best._replace(sd=noise))
                    if leader.llf > before + SAME_OPTIMUM:
                        break

    def _restless_starts(self, params: Floats) -> Iterator[Floats]:
        """With correlated factors a restless mix of them is often the maximum, as in the published estimates."""
        best, system = self.unpack(params), self.system(params)
        errors = self._errors(system[0], self.engine.smooth(system)[0])
        bias = (errors.sum(axis=1) ** 2 / (np.vecdot(errors, errors) + 1e-300)).sum() / self.nobs
        if bias >= self.least_bias:
            for mix in ([0, 1, 0], [0, 0, 1], [0, 1, -0.5], [0, 0.2, 1], *self._shocks(best).T[:2]):
                yield self._restless(best, np.array(mix))

    def _shocks(self, best: Factors) -> Floats:
        """Σ of the factors' own path, which a restless factor does not inflate."""
        return self.autoregress(self._factors_at(self.pack(best))[0])[2]

    def _restless(self, best: Factors, mix: Floats) -> Floats:
        shape, noise = self._shape_near(1.25 * best.decay), np.hypot(best.sd, 0.5 * self._guess.sd)
        return self.two_step(shape, noise, partial(_hastened, mix))


def _hastened(mix: Floats, factors: Factors, path: Floats) -> Factors:
    """Faster reversion along a mix of the factors, with more volatility to keep their covariance."""
    precision = np.linalg.pinv(np.cov(path.T))
    jolt = _RESTLESS_RATE * np.outer(mix, mix) / (mix @ precision @ mix + 1e-300)
    Sigma = np.linalg.cholesky(factors.Sigma @ factors.Sigma.T + 2 * jolt).astype(np.float64)
    return factors._replace(A=factors.A + jolt @ precision, Sigma=Sigma)
