"""The likelihood of a Markov-switching autoregression, and what keeps its search away from false peaks."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sscurve.core.arrays import Bools, Floats, Ints
from sscurve.core.model import FitError
from sscurve.core.panel import Panel
from sscurve.kalman.constraints import FREE, IS_BETWEEN, IS_VARIANCE, POSITIVE, between
from sscurve.kalman.hamilton import MAX_CELLS, count_paths, filter_regimes, smooth_regimes
from sscurve.kalman.likelihood import Leader, Likelihood
from sscurve.kalman.linear import on_even_grid
from sscurve.models.series.arma import lag_constraints
from sscurve.models.series.switching_kernels import (
    FIRST_LAG,
    MEAN,
    VARIANCE,
    evaluate,
    path_densities,
    path_errors,
    transition,
)
from sscurve.models.series.variation import require_noise

VARIANCE_FLOOR = 1e-4  # as a share of the one-regime variance
# A regime has collapsed if it has fewer dates than this for each of its coefficients and its variance,
# and that variance is under this share of the average over all dates. So has any such quiet minority
# in a fit that BIC would not prefer to a single regime, since chance alone throws those up.
FEW_DATES, SMALL_VARIANCE = 5, 0.25
_LONGEST_STAY = 1 - 1e-6  # two regimes that are never left have no stationary law to start from
_MAX_STARTS = 120


class Regimes(NamedTuple):
    """P[i, j] is the chance of regime j after i; the rest have a row for each regime."""

    P: Floats
    mean: Floats
    variance: Floats
    phi: Floats


class OneRegime(NamedTuple):
    mean: float
    variance: float
    phi: Floats
    spread: float  # roughly the standard deviation of the series, in units of its shocks'
    shocks: Floats
    low: float
    high: float


class Passes(NamedTuple):
    errors: Floats  # (date, path)
    loglike_by_date: Floats
    histories: Floats  # (date + 1, history), filtered
    smoothed: Floats  # (date, regime)


class SwitchingLikelihood(Likelihood):
    """A date counts if it and its `order` lags are all observed; through the others the chain just runs on."""

    ranking_tolerance = 1e-8

    def __init__(
        self, series: Panel, k: int, order: int, switching_ar: bool, switching_variance: bool
    ) -> None:
        self.k, self.order, self.switches = k, order, (switching_ar, switching_variance)
        self.switching_variance = switching_variance
        constraints = {name: between(0, 1) for i in range(k) for name in _choice_names(i, k)}
        kinds = [("const", FREE, True), ("sigma2", POSITIVE, switching_variance)]
        kinds += [(name, kind, switching_ar) for name, kind in lag_constraints("ar", order).items()]
        self.slots = np.empty((k, len(kinds)), dtype=np.int64)
        for column, (name, constraint, switches) in enumerate(kinds):
            self.slots[:, column] = len(constraints) + np.arange(k) * switches
            constraints |= dict.fromkeys(
                [f"{name}[{i}]" for i in range(k)] if switches else [name], constraint
            )
        super().__init__(series, constraints)

        y = series.values.T
        self.dates: slice | Ints = slice(None)
        self.steps_per_horizon = 1
        if not series.calendar.regular:
            y, self.dates, self.steps_per_horizon = on_even_grid(y, series.calendar)
        self.y = y[0].copy()
        paths = count_paths(k, order)
        if paths * len(self.y) > MAX_CELLS:
            raise ValueError(
                f"{len(self.y):,} dates × {paths:,} regime paths is more than the limit of {MAX_CELLS:,}; "
                "use fewer regimes or lags"
            )
        self.regimes = np.arange(paths)[:, None] // k ** np.arange(max(order, 1), -1, -1) % k
        self.usable = np.convolve(self.y == self.y, np.ones(order + 1))[: len(self.y)] > order
        if not self.usable.any():
            raise FitError(f"an order of {order} needs runs of at least {order + 1} consecutive observations")
        self._stays = np.arange(k) * (k - 1)

    @cached_property
    def nobs(self) -> int:
        return int(np.count_nonzero(self.usable))

    def value(self, params: Floats) -> float:
        return evaluate(params, self.slots, self.regimes, self.y, self.usable, False)[0]

    def value_and_score(self, params: Floats) -> tuple[float, Floats]:
        return evaluate(params, self.slots, self.regimes, self.y, self.usable, True)

    def value_by_date(self, params: Floats) -> Floats:
        return self.passes(params).loglike_by_date[self.dates]

    def passes(self, params: Floats) -> Passes:
        P, errors = transition(params, self.k), path_errors(params, self.slots, self.regimes, self.y)
        by_path, peaks = path_densities(params, self.slots, errors, self.usable)
        _, totals, histories = filter_regimes(P, by_path)
        smooth_regimes(P, by_path, totals, histories)
        return Passes(
            errors, np.where(self.usable, peaks + np.log(totals), 0), histories, self.by_regime(by_path)
        )

    def by_regime(self, probabilities: Floats) -> Floats:
        """Probabilities of each date's own regime, from those of its paths or histories."""
        return probabilities.reshape(len(probabilities), self.k, -1).sum(axis=2)

    def why_impossible(self, params: Floats) -> str:
        return (
            "the chain has no single stationary law, or no regime that it can reach explains an observation"
        )

    def unpack(self, params: Floats) -> Regimes:
        mean, variance, phi = (
            params[self.slots[:, part]] for part in (MEAN, VARIANCE, slice(FIRST_LAG, None))
        )
        return Regimes(transition(params, self.k), mean, variance, phi)

    def pack(self, regimes: Regimes) -> Floats:
        k, params = self.k, np.empty(len(self.param_names))
        choices = np.column_stack([regimes.P.diagonal(), regimes.P[~np.eye(k, dtype=bool)].reshape(k, -1)])
        left = choices[:, ::-1].cumsum(axis=1)[:, ::-1]
        params[: k * (k - 1)] = (choices / np.where(left > 0, left, 1.0))[:, :-1].ravel()
        params[self.slots] = np.column_stack(regimes[1:])
        return params

    def preferred_twin(self, params: Floats, estimated: Bools) -> Floats | None:
        """Regimes numbered by rising variance, then by rising mean, unless a fixed value names one."""
        P, mean, variance, phi = self.unpack(params)
        rank, shared = np.lexsort((mean, variance)), self.slots[0, self.slots[0] == self.slots[1]]
        if (rank[1:] > rank[:-1]).all() or not np.delete(estimated, shared).all():
            return None
        return self.pack(Regimes(P[np.ix_(rank, rank)], mean[rank], variance[rank], phi[rank]))

    @cached_property
    def one_regime(self) -> OneRegime:
        """The least-squares autoregression, which sets the scale of the starts and the bounds."""
        windows = self.y[np.flatnonzero(self.usable)[:, None] - np.arange(self.order + 1)]
        centred = windows - windows.mean(axis=0)
        phi = np.linalg.lstsq(centred[:, 1:], centred[:, 0])[0]
        shocks = centred[:, 0] - centred[:, 1:] @ phi
        variance = float(shocks @ shocks) / len(shocks)
        require_noise(variance, windows)
        phi = phi / max(1.0, abs(phi.sum()) / 0.995)
        spread = 1 / math.sqrt(1 - phi.sum() ** 2)
        return OneRegime(windows[:, 0].mean(), variance, phi, spread, shocks, windows.min(), windows.max())

    @cached_property
    def bounds(self) -> Floats:
        """Where the search looks, which is less than what the model allows.

        The likelihood has no maximum as a variance falls to zero; and at a unit root a mean can run to infinity.
        """
        bounds, one = np.array([*self.constraints.values()], dtype=np.float64), self.one_regime
        reach = one.high - one.low
        bounds[self._stays, 2] = _LONGEST_STAY
        bounds[self.slots[:, MEAN]] = IS_BETWEEN, one.low - reach, one.high + reach
        bounds[self.slots[:, VARIANCE]] = IS_VARIANCE, VARIANCE_FLOOR * one.variance, math.inf
        return bounds.T

    def is_spurious(self, params: Floats) -> bool:
        variances = params[self.slots[:, VARIANCE]]
        if variances.min() >= SMALL_VARIANCE * variances.max():
            return False
        dates = self.usable @ self.passes(params).smoothed
        quiet = dates[variances < SMALL_VARIANCE * (dates @ variances) / self.nobs].min(initial=math.inf)
        share = self.nobs / self.k
        if quiet < min(FEW_DATES * self.slots.shape[1], 0.5 * share):
            return True
        return bool(quiet < share) and self.value(params) < self._convincing

    @cached_property
    def _convincing(self) -> float:
        """The log-likelihood above which BIC prefers these regimes to one."""
        extra = len(self.param_names) - self.slots.shape[1]
        one = -0.5 * self.nobs * (math.log(2 * math.pi * self.one_regime.variance) + 1)
        return one + 0.5 * extra * math.log(self.nobs)

    def guess(self) -> Floats:
        """Regimes that differ in variance if the shocks have fat tails, and otherwise in mean."""
        if self.nobs <= len(self.param_names):
            raise FitError(f"{self.nobs} usable dates are too few for {len(self.param_names)} parameters")
        one, spread = self.one_regime, np.linspace(-1, 1, self.k)
        if self.switching_variance and np.mean((one.shocks**2 / one.variance) ** 2) > 3.3:
            return self._start(0.9, 0.1 * spread, 3.0**spread)
        return self._start(0.85, one.spread * spread, 0.7)

    def scatter(self, rng: np.random.Generator) -> Floats:
        k, spread = self.k, rng.choice([0.3, 1.0, self.one_regime.spread])
        variances = 0.7 * np.exp(rng.standard_normal(k)) if self.switching_variance else rng.uniform(0.4, 1)
        damping = 1 - rng.uniform(0, 0.7, (k, 1)) ** 3
        return self._start(
            1 - rng.uniform(0.1, 0.95, k) ** 2, spread * rng.standard_normal(k), variances, damping
        )

    def proposals(self, leader: Leader, rng: np.random.Generator) -> Iterator[Floats]:
        """Regimes of level, of direction and of variance, then random ones: more if the leader is weak or false."""
        spread, one = np.linspace(-1, 1, self.k), self.one_regime
        variances = 3.0**spread if self.switching_variance else 0.7
        levels = (one.high - one.low) / (4 * math.sqrt(one.variance)) * spread
        yield self._start(0.97, levels, 0.7, 0.7)
        yield self._start(0.75, spread, 0.6)
        yield self._start(0.97, 0.5 * spread, variances)
        yield self._start(0.97, -0.5 * spread, variances)
        for sign in (1, -1):  # regimes that take turns
            yield self._start(0.02, 0.1 * sign * spread, 1.3**spread if self.switching_variance else 1.0)
        for count in range(_MAX_STARTS):
            enough = self.k * (8 if leader.llf > self._convincing else 48)
            if count >= enough and not self.is_spurious(leader.params):
                return
            yield self.scatter(rng) if count % 3 == 1 else self._breaks(rng)

    def _breaks(self, rng: np.random.Generator) -> Floats:
        """Long-lived regimes whose means lie one of the largest shocks apart, since a switch is such a jump."""
        one, k = self.one_regime, self.k
        jump = rng.choice(np.sort(np.abs(one.shocks))[-15:]) / math.sqrt(one.variance)
        shifts = 0.6 * one.spread * rng.standard_normal() + jump * (np.arange(k) - (k - 1) / 2)
        variances = 0.8 * np.exp(0.4 * rng.standard_normal(k)) if self.switching_variance else 0.8
        stay, damping = 1 - 10 ** rng.uniform(-2.3, -0.9, k), 1 - rng.random((k, 1)) ** 3
        return self._start(stay, shifts, variances, damping)

    def rough_errors(self, params: Floats) -> Floats:
        errors, own = np.empty(len(params)), params[self.slots]
        chances, variance = (
            params[: self.k * (self.k - 1)],
            own[:, VARIANCE] + 0.02 * self.one_regime.variance,
        )
        errors[: len(chances)] = 2 * np.sqrt(np.abs(chances * (1 - chances)) + 0.005)
        errors[self.slots[:, MEAN]] = 2 * np.sqrt(variance)
        errors[self.slots[:, VARIANCE]] = 2 * variance
        errors[self.slots[:, FIRST_LAG:]] = 1 / self.one_regime.spread if self.order == 1 else 0.7
        return errors * math.sqrt(self.k / self.nobs)

    def _start(self, stay: Any, shifts: Any, variances: Any, damping: Any = 1.0) -> Floats:
        """Regimes set about the one-regime fit, in the units of its shocks."""
        one, params = self.one_regime, np.empty(len(self.param_names))
        choices = params[: self.k * (self.k - 1)].reshape(self.k, -1)
        choices[:], choices[:, 0] = 1 / np.arange(self.k, 1, -1), stay
        params[self.slots[:, MEAN]] = one.mean + math.sqrt(one.variance) * shifts
        params[self.slots[:, VARIANCE]] = one.variance * variances
        params[self.slots[:, FIRST_LAG:]] = one.phi * damping
        return params


def _choice_names(regime: int, k: int) -> list[str]:
    """As in `p[0->1|not 0]`: the chance of moving from 0 to 1, given that the move is not to 0."""
    choices = [str(regime), *(str(other) for other in range(k) if other != regime)]
    return [f"p[{regime}->{choices[c]}{'|not ' + ','.join(choices[:c]) if c else ''}]" for c in range(k - 1)]
