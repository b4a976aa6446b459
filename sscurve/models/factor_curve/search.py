"""The starts that a one-step curve model's search tries.

Optima differ in the decay, in which maturities they fit most closely, and in the dynamics of a factor that is faint
or restless. A restless one reverts within a step, which frees its volatility to bend the mean curve through the
convexity term.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from sscurve.core.arrays import Floats
from sscurve.kalman.likelihood import SAME_OPTIMUM, Leader
from sscurve.models.factor_curve.layout import DECAY, Factors
from sscurve.models.factor_curve.moves import hastened, with_covariance
from sscurve.models.factor_curve.peaks import FactorPeaks

_GOLDEN = 0.618  # its multiples, less their whole parts, spread evenly


class FactorLikelihood(FactorPeaks):
    decay_multiples: tuple[float, ...] = (0.4, 2.5)  # of the first guess, for further starts
    # Squared mean errors as a share of mean squared errors, summed over maturities, that call for restless starts.
    least_bias = 0.05
    patience = 30  # hops in a row that gain nothing, after which a search ends

    def proposals(self, leader: Leader, rng: np.random.Generator) -> Iterator[Floats]:
        if math.isnan(self.held_shape[0]):
            yield from self._other_decays(leader)
        for turn in self.turns(leader):
            yield self.focused(leader.params, (0.6 + turn * _GOLDEN) % 1, rng)
        if self.convexity and self.correlated:
            yield from self._restless_starts(leader.params)
        if len(leader.heights) > 1 or (self.unpack(leader.params).sd < 0.1 * self._guess.sd).any():
            yield from self._neighbours(leader)
        if self.is_vague(leader.params):
            yield from self._hops(leader, rng)

    def scatter(self, rng: np.random.Generator) -> Floats:
        return self._scatter_about(math.exp(rng.normal()), rng)

    def focused(self, best: Floats, place: float, rng: np.random.Generator) -> Floats:
        """A start that fits the curve most closely around this place, from 0 at its short end to 1 at its long."""
        distance = np.abs(np.linspace(0, 1, len(self.maturities)) - place)
        noise = np.exp(8 * distance + 0.4 * rng.standard_normal(len(distance)))
        return self.two_step(self._shape_near(self.unpack(best).decay * math.exp(0.5 * rng.normal())), noise)

    def hop(self, best: Floats, turn: int, place: float, rng: np.random.Generator) -> Floats:
        """In turn: new dynamics, a far decay, and both. `place` lies between 0 and 1."""
        start = self._scatter_about(0.06 * 300.0**place, rng) if turn % 3 else best
        return start if turn % 3 == 1 else self._redrawn(start, place if turn % 3 == 0 else rng.random(), rng)

    def _scatter_about(self, multiple: float, rng: np.random.Generator) -> Floats:
        noise = np.ones(len(self.maturities))
        noise[self.counts > 0] = np.exp(1.5 * rng.standard_normal(np.count_nonzero(self.counts)))
        return self.two_step(self._shape_near(multiple * self._guess.decay), noise)

    def _shape_near(self, decay: float) -> Floats:
        return self.shape_at(min(max(decay, DECAY.low), DECAY.high))

    def _other_decays(self, leader: Leader) -> Iterator[Floats]:
        """Walk out from the guess both ways, for as long as that helps."""
        for multiple in self.decay_multiples:
            for steps in leader.rounds():
                shape = self._shape_near(self._guess.decay * multiple**steps)
                yield self.two_step(shape, np.ones(len(self.maturities)))

    def _restless_starts(self, params: Floats) -> Iterator[Floats]:
        """With correlated factors a restless mix of them is often the maximum, as in the published estimates."""
        best, path = self.unpack(params), self.factors_at(params).path
        errors = self._errors(self.system(params)[0], path)
        bias = (errors.sum(axis=1) ** 2 / (np.vecdot(errors, errors) + 1e-300)).sum() / self.nobs
        if bias >= self.least_bias:
            shape, noise = self._shape_near(1.25 * best.decay), np.hypot(best.sd, 0.5 * self._guess.sd)
            for mix in ([0, 1, 0], [0, 0, 1], [0, 1, -0.5], [0, 0.2, 1], *self.autoregress(path)[2].T[:2]):
                yield self.two_step(shape, noise, partial(hastened, np.array(mix)))

    def _neighbours(self, leader: Leader) -> Iterator[Floats]:
        """Shift the most closely fitted maturities along the curve, for as long as that helps."""
        seen = np.flatnonzero(self.counts)
        for _ in leader.rounds():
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

    def _hops(self, leader: Leader, rng: np.random.Generator) -> Iterator[Floats]:
        """Where the data say little, optima are many and close: keep trying until nothing helps."""
        turn, limit = 0, self.patience
        while turn < limit:
            before = leader.llf
            yield self.hop(leader.params, turn, turn * _GOLDEN % 1, rng)
            turn += 1
            if leader.llf > before + SAME_OPTIMUM:
                limit = min(turn + self.patience, 2 * self.patience)

    def _redrawn(self, params: Floats, place: float, rng: np.random.Generator) -> Floats:
        """New dynamics, and perhaps another decay. One shock, most likely a faint factor's, is resized."""
        shape, _, theta, Sigma, sd = self.unpack(params)
        path, unknown, faintness = self.factors_at(params)
        root = np.linalg.cholesky(np.cov(path.T) * self._in_A + np.diag(unknown + np.mean(sd**2)))
        shocks, spin = np.linalg.solve(root, self.autoregress(path)[2]), np.zeros(root.shape)
        if self.correlated:
            sizes = np.linalg.norm(shocks, axis=1)
            spin = 0.6 * rng.standard_normal(root.shape) * np.outer(sizes, sizes)
            shocks = shocks @ np.linalg.qr(rng.standard_normal(root.shape)).Q
        j = rng.choice(len(root), p=faintness / faintness.sum())
        reversion = 5 * (2e-5 if self.correlated else 1e-3) ** place  # in one step
        shocks[:, j] *= math.sqrt(2 * reversion * self.nobs / self.span) / np.linalg.norm(shocks[:, j])
        if self.correlated and self.convexity and rng.random() < 0.7:  # keep the one that may be restless
            ways, sizes, _ = np.linalg.svd(np.linalg.solve(root, Sigma))
            shocks = np.column_stack([shocks, sizes[0] * ways[:, 0]])
        A, Sigma = with_covariance(root, shocks.astype(np.float64), spin, self.continuous)
        shape[0] = self._shape_near(shape[0] * math.exp(rng.choice([0.0, 0.5]) * rng.normal()))[0]
        return self.pack(Factors(shape, A, theta, Sigma, np.hypot(sd, 0.3 * self._guess.sd)))
