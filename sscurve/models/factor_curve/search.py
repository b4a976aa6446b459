"""The starts that a one-step curve model's search tries, and which of its optima it passes over.

Optima differ in the decay, in which maturities they fit most closely, and in whether some factor is restless:
it reverts within a step, which leaves its volatility free to bend the mean curve through the convexity term.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from sscurve.core.arrays import Bools, Floats
from sscurve.kalman.likelihood import SAME_OPTIMUM, Leader
from sscurve.models.factor_curve.layout import DECAY, Factors
from sscurve.models.factor_curve.starts import FactorStarts

_RESTLESS_RATE = 50.0  # per year
_BIASED = 0.05  # squared mean errors as a share of mean squared errors, summed over maturities
_FAST = 0.3  # reversion in one step, below which a factor is never restless
_OVERSTATED = 4.0  # the variance of a restless factor's moves, in the model over that in its path


class FactorLikelihood(FactorStarts):
    decay_multiples: tuple[float, ...] = (0.4, 2.5)  # of the first guess, for further starts
    spurious_fails = False

    def scatter(self, rng: np.random.Generator) -> Floats:
        multiple, noise = math.exp(rng.normal()), np.ones(len(self.maturities))
        noise[self.counts > 0] = np.exp(1.5 * rng.standard_normal(np.count_nonzero(self.counts)))
        return self.two_step(self._shape_near(multiple * self._guess.decay), noise)

    def proposals(self, leader: Leader, rng: np.random.Generator) -> Iterator[Floats]:
        for multiple in self.decay_multiples if math.isnan(self.held_shape[0]) else ():
            yield self.two_step(self._shape_near(multiple * self._guess.decay), np.ones(len(self.maturities)))
        yield from super().proposals(leader, rng)
        if self.convexity and self.correlated:
            yield from self._restless_starts(leader.params)
        if len(leader.heights) > 1 or (self.unpack(leader.params).sd < 0.1 * self._guess.sd).any():
            yield from self._neighbours(leader)

    def is_spurious(self, params: Floats) -> bool:
        """An independent factor that is restless in the model, though its own path plainly persists."""
        if self.correlated or not self.convexity:
            return False
        _, K, _, Sigma, _ = self.unpack(params)
        reversion = K.diagonal() * self.span / self.nobs
        if reversion.max() < _FAST:
            return False
        path, covariances = (moment[self._sample] for moment in self.engine.smooth(self.system(params)))
        seen = (np.diff(path, axis=0) ** 2).mean(axis=0) + 2 * covariances.mean(axis=0).diagonal()
        implied = -np.expm1(-reversion) * Sigma.diagonal() ** 2 / K.diagonal()
        return bool(((reversion > _FAST) & (implied > _OVERSTATED * seen)).any())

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
        errors = self._errors(system[0][0], self.engine.smooth(system)[0])
        if (errors.sum(axis=1) ** 2 / (np.vecdot(errors, errors) + 1e-300)).sum() < _BIASED * self.nobs:
            return
        shape, noise = self._shape_near(1.25 * best.decay), np.hypot(best.sd, 0.5 * self._guess.sd)
        for mix in ([0, 1, 0], [0, 0, 1], [0, 1, -0.5], [0, 0.2, 1]):
            yield self.two_step(shape, noise, partial(_hastened, np.array(mix)))


def _hastened(mix: Floats, factors: Factors, path: Floats) -> Factors:
    """Faster reversion along a mix of the factors, with more volatility to keep their covariance."""
    precision = np.linalg.pinv(np.cov(path.T))
    jolt = _RESTLESS_RATE * np.outer(mix, mix) / (mix @ precision @ mix + 1e-300)
    Sigma = np.linalg.cholesky(factors.Sigma @ factors.Sigma.T + 2 * jolt).astype(np.float64)
    return factors._replace(A=factors.A + jolt @ precision, Sigma=Sigma)
