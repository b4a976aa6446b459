"""What a one-step curve model makes of a peak: whether it is sound, in its usual form, and plain in the data."""

import math
from typing import NamedTuple

import numpy as np

from sscurve.core.arrays import Bools, Floats
from sscurve.models.factor_curve.layout import Factors
from sscurve.models.factor_curve.starts import FactorStarts

_VANISHED = 1e-5  # a standard deviation, as a share of the yields' range
_FAINT, _SHORT = 0.15, 3  # a factor's faintness, and dates for each parameter, that call for a longer search
_FAST, _INSTANT = 0.3, 10.0  # reversion in one step: the least of a restless factor, and that of white noise
_OVERSTATED = 4.0  # the variance of a restless factor's moves, in the model over that in its path


class Smoothed(NamedTuple):
    path: Floats  # (date, factor)
    unknown: Floats  # each factor's mean squared error
    faintness: Floats  # that error's share of all its variance


class FactorPeaks(FactorStarts):
    spurious_fails = False
    _last_smoothed: tuple[bytes, Smoothed] | None = None

    def basin(self, peak: Floats) -> Floats:
        """Where the factors are plain to see, their A and θ have one optimum, however far off it still is."""
        shape, A, theta, Sigma, sd = self.unpack(super().basin(peak))
        if not self.is_vague(peak):
            shape, A, theta, Sigma, sd = 2 * shape, A + math.inf, theta + math.inf, 2 * Sigma, 2 * sd
        # On a smooth curve, peaks that differ in which yields are exact can lie a tenth of a basis point apart.
        errors = self.unpack(peak).sd
        least = np.sort(errors)[min(len(A), len(errors) - 1)]
        return self.pack(Factors(shape, A, theta, Sigma, np.minimum(sd, 0.4 * np.maximum(errors, least))))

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
        path, unknown, faintness = self.factors_at(params)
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

    def factors_at(self, params: Floats) -> Smoothed:
        """A search asks several times about one peak, so the last answer is kept."""
        last, key = self._last_smoothed, params.tobytes()
        if last is None or last[0] != key:
            path, covariances = (moment[self._sample] for moment in self.smooth(params))
            unknown = np.abs(covariances.diagonal(axis1=1, axis2=2).mean(axis=0)) + 1e-12 * self._spread
            last = self._last_smoothed = key, Smoothed(path, unknown, unknown / (unknown + path.var(axis=0)))
        return last[1]

    def is_vague(self, params: Floats) -> bool:
        """Whether the sample is short, a factor faint or a mix of them restless."""
        reversion = self.unpack(params).A.diagonal().mean() * self.span / self.nobs
        restless = self.convexity and self.correlated and reversion > _FAST
        return (
            restless
            or self.nobs < _SHORT * len(params)
            or bool(self.factors_at(params).faintness.max() > _FAINT)
        )
