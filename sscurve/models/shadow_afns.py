"""The shadow-rate AFNS model of Krippner (2013) and Christensen and Rudebusch (2015).

The short rate is the greater of a lower bound and the shadow rate, level plus slope. The factors are those of AFNS,
`curve/lower_bound.py` prices the yields, and the likelihood is that of the extended Kalman filter.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from sscurve.core.arrays import Bools, Floats, Ints
from sscurve.core.forecast import CalibratedForecast, Forecast, Steps, as_horizons, critical_value
from sscurve.core.model import check_types
from sscurve.core.panel import Data, Labelled, Panel, as_panel
from sscurve.core.summary import Summary
from sscurve.core.units import require_percent
from sscurve.curve.lower_bound import INSTANT, option_forms, option_forms_score, quadrature
from sscurve.curve.nelson_siegel import check_decay
from sscurve.kalman.censored import OFFSET, SPREAD, Censored, censored_mean, censored_sums, new_censored
from sscurve.kalman.constraints import FREE
from sscurve.kalman.estimation import CovType, LikelihoodModel
from sscurve.kalman.likelihood import Chart, Leader
from sscurve.kalman.search import Optimum
from sscurve.kalman.states import States
from sscurve.kalman.system import DRIFT, INTERCEPT, SHOCK, TRANSITION, VARIANCE
from sscurve.models.afns import AFNS, AFNSResults
from sscurve.models.factor_curve.layout import Factors
from sscurve.models.factor_curve.likelihood import CurveLikelihood
from sscurve.models.factor_curve.results import Which

_SHORT_RATE = np.array([1.0, 1.0, 0.0])
_DRAWS = 4096


@dataclass(frozen=True)
class ShadowAFNS(LikelihoodModel):
    """AFNS for a shadow short rate, with yields that price the option to hold cash at a lower bound.

    lower_bound: in percent; None estimates it.
    decay, correlated, check_units: as in AFNS.
    """

    lower_bound: float | None = 0.0
    decay: float | None = None
    correlated: bool = False
    check_units: bool = field(default=True, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        check_types(self)
        if self.decay is not None:
            check_decay(self.decay)
        if self.lower_bound is not None and not math.isfinite(self.lower_bound):
            raise ValueError(
                f"lower_bound must be a rate in percent, or None to estimate it, but got {self.lower_bound!r}"
            )

    def likelihood(self, y: Data, exog: Data = None) -> "ShadowLikelihood":
        panel = as_panel(y)
        if self.check_units:
            require_percent(panel)
        return ShadowLikelihood(panel, self.lower_bound, self.decay, self.correlated)

    def results(self, likelihood: "ShadowLikelihood", optimum: Optimum) -> "ShadowResults":
        return ShadowResults(self, likelihood, optimum)


class ShadowLikelihood(CurveLikelihood):
    """The shape is the decay and the bound. `system` is that of the shadow yields."""

    def __init__(self, panel: Panel, bound: float | None, decay: float | None, correlated: bool) -> None:
        more_shape = {"lower_bound": FREE if bound is None else bound}
        super().__init__(panel, decay, correlated, True, True, more_shape=more_shape)
        self.rule = quadrature(self.maturities)
        self._first_date = int(self.engine.missing.all(axis=0).argmin())

    def censored(self, factors: Factors) -> Censored:
        nodes, weights, counts, scales = self.rule
        decay, bound = factors.shape
        forms = option_forms(nodes, weights, decay, bound, factors.Sigma @ factors.Sigma.T)
        return new_censored(forms, counts, scales, self._first_date, len(self.panel))

    def value(self, params: Floats) -> float:
        return self.engine.loglike(self.system(params), self.censored(self.unpack(params)))

    def value_and_score(self, params: Floats) -> tuple[float, Floats]:
        factors = self.unpack(params)
        censored, Sigma = self.censored(factors), factors.Sigma
        llf, score = self.engine.loglike_and_score(self.system(params), censored)
        *by_shape, by_S = option_forms_score(
            self.rule.nodes,
            self.rule.weights,
            factors.decay,
            Sigma @ Sigma.T,
            censored.forms,
            censored.forms_score,
        )
        by_option = Factors(np.array(by_shape), 0 * Sigma, np.zeros(3), 2 * by_S @ Sigma, 0 * factors.sd)
        return llf, self.chain(params, *score) + self.pack(by_option)

    def value_by_date(self, params: Floats) -> Floats:
        return self.engine.filter(self.system(params), self.censored(self.unpack(params))).loglike_by_date

    def smooth(self, params: Floats) -> tuple[Floats, Floats]:
        return self.engine.smooth(self.system(params), self.censored(self.unpack(params)))

    def shape_at(self, decay: float) -> Floats:
        return np.array([decay, np.nanmin(self.panel.values) - 0.05])

    def shape_errors(self, shape: Floats) -> Floats:
        return np.array([0.3 * shape[0], 0.2])

    def chart(self, estimated: Bools) -> Chart:
        """The plain one, since the bound makes the mean curve no linear function of θ."""
        return Chart(self)

    def basin(self, peak: Floats) -> Floats:
        """Narrow, since the dynamics also move the point at which the filter linearises."""
        return self.rough_errors(peak)

    def proposals(self, leader: Leader, rng: np.random.Generator) -> Iterator[Floats]:
        """The last are at the maximum of AFNS, which an estimated bound can always reach by sinking."""
        yield from super().proposals(leader, rng)
        if "lower_bound" in self.param_names:  # the extended filter's likelihood is bumpy in the bound
            for _ in leader.rounds():
                for shift in (-0.1, -0.03, 0.03, 0.1):
                    best = self.unpack(leader.params)
                    yield self.pack(best._replace(shape=best.shape + np.array([0.0, shift])))
        afns = AFNS(self.held.get("decay"), self.correlated, check_units=False).fit(self.panel)
        shape = self.shape_at(afns.decay)
        for depth in (0.0, 10.0, 1000.0) if "lower_bound" in self.param_names else (0.0,):
            if leader.llf < afns.llf:
                yield self.pack(afns.matrices._replace(shape=shape - [0.0, depth]))


class ShadowResults(AFNSResults):
    """`yield_adjustment` is that of the shadow yields."""

    likelihood: ShadowLikelihood

    @property
    def lower_bound(self) -> float:
        return float(self.matrices.shape[1])

    @cached_property
    def states(self) -> States:
        return States(self.likelihood, self.system, self.likelihood.censored(self.matrices))

    def shadow_rate(self, alpha: float = 0.05, states: Which = "filtered") -> pd.DataFrame:
        """The shadow short rate in percent, with its central 1 − alpha band at the estimated parameters."""
        rate = self._factors(states) @ _SHORT_RATE
        covariances = getattr(self.states, f"{states}_cov").to_numpy().reshape(-1, 3, 3)
        half_width = critical_value(alpha) * np.sqrt(np.maximum(covariances @ _SHORT_RATE @ _SHORT_RATE, 0.0))
        columns = {"shadow_rate": rate, "lower": rate - half_width, "upper": rate + half_width}
        return pd.DataFrame(columns, index=self.panel.index)

    def shadow_yields(self, maturities: object = None, states: Which = "filtered") -> pd.DataFrame:
        """The yields that the same factors would give without the bound."""
        return self._by_date(super().yields_at(self._factors(states), self._years(maturities)), maturities)

    def summary(self, alpha: float = 0.05, cov_type: CovType = "ordinary") -> Summary:
        summary = super().summary(alpha, cov_type)
        if below := np.count_nonzero(self.panel.values < self.lower_bound):
            advice = "" if "lower_bound" in self.params else "; lower_bound=None estimates it"
            summary.notes.append(
                f"{below} yields lie below the bound of {self.lower_bound:g}%, the lowest at "
                f"{np.nanmin(self.panel.values):g}%. The model can only treat that as noise{advice}."
            )
        return summary

    def yields_at(self, factors: Floats, years: Floats) -> Floats:
        return self._expected_yields(factors, np.zeros((3, 3)), years)

    def forward_rates_at(self, factors: Floats, years: Floats) -> Floats:
        forms = self._forms(np.maximum(years, INSTANT), np.ones(len(years)))
        option = censored_mean(factors @ forms[:, :3].T + forms[:, OFFSET], forms[:, SPREAD])
        return np.maximum(super().forward_rates_at(factors, years) + option, self.lower_bound)

    def expected_short_rates(self, factors: Floats, years: Floats) -> Floats:
        order = np.argsort(years)
        nodes, weights, counts, scales = quadrature(years[order])
        steps = self.likelihood.steps_over(self.estimates, nodes)
        mean = factors @ (_SHORT_RATE @ steps[:, TRANSITION]).T + steps[:, DRIFT, 0] @ _SHORT_RATE
        spread = np.sqrt(np.maximum(steps[:, SHOCK] @ _SHORT_RATE @ _SHORT_RATE, 1e-20))
        option = censored_sums(weights * (self.lower_bound - mean), weights * spread, counts, scales)
        return super().expected_short_rates(factors, years) + option[..., np.argsort(order)]

    def observation_mean(self, states: Floats) -> Floats:
        return self.yields_at(states, self.panel.maturities)

    @property
    def standardized_forecasts_error(self) -> Labelled:
        """`resid` over the standard deviation that the extended filter gives it, series by series."""
        censored = self.likelihood.censored(self.matrices)
        self.likelihood.engine.loglike(self.system, censored)
        rows = censored.rows[: len(self.panel), np.argsort(np.argsort(self.panel.maturities))]
        Z, covariances = rows[..., :INTERCEPT], self.states.predicted_moments[1][:-1]
        return self.resid / np.sqrt(np.vecdot(Z @ covariances, Z) + rows[..., VARIANCE])

    def forecast_mean(self, horizons: Ints) -> Floats:
        return self._expected_yields(*self.forecast_states(horizons), self.panel.maturities)

    def forecast_variance(self, horizons: Ints) -> Floats:
        return np.array([bounded.var(axis=0) for _, bounded in self._forecast_draws(horizons)])

    def get_forecast(self, steps: Steps = 1) -> Forecast:
        """The mean is exact. The intervals are quantiles of draws, cut off at the bound."""
        horizons = as_horizons(steps)
        mean, variance = self.forecast_mean(horizons), self.forecast_variance(horizons)
        interval = partial(self._interval, horizons)
        return CalibratedForecast(self.panel, horizons, mean, variance, interval, converged=self.converged)

    def _interval(self, horizons: Ints, alpha: float) -> tuple[Floats, Floats]:
        """The shadow yields' Gaussian interval, plus what the bound adds to the draws of the same rank."""
        means, covariances = self.forecast_states(horizons)
        half_width = critical_value(alpha) * np.sqrt(self.observation_variance(covariances))
        ends = super().observation_mean(means) + np.array([-half_width, half_width])
        for h, draws in enumerate(self._forecast_draws(horizons)):
            for i, (shadow, bounded) in enumerate(np.sort(draws, axis=1).transpose(2, 0, 1)):
                ends[:, h, i] += np.interp(ends[:, h, i], shadow, bounded - shadow)
        lower, upper = np.maximum(ends, self.lower_bound)
        return lower, upper

    def _forecast_draws(self, horizons: Ints) -> Iterator[Floats]:
        """For each horizon, noisy yields as (shadow | bounded, draw, column)."""
        normal = _normal_draws()
        noise = normal[:, 3:] * np.sqrt(self._rows[:, VARIANCE])
        for mean, covariance in zip(*self.forecast_states(horizons), strict=True):
            values, vectors = np.linalg.eigh(covariance)
            states = mean + normal[:, :3] @ (vectors * np.sqrt(np.maximum(values, 0.0))).T[::-1]
            yield np.array([super().observation_mean(states), self.observation_mean(states)]) + noise

    def _expected_yields(self, means: Floats, covariances: Floats, years: Floats) -> Floats:
        """Uncertainty about the factors just widens each option's spread."""
        order = np.argsort(years)
        nodes, weights, counts, scales = quadrature(years[order])
        forms = self._forms(nodes, weights)
        g = forms[:, :3]
        spread = np.sqrt(forms[:, SPREAD] ** 2 + np.maximum(np.vecdot(g @ covariances, g), 0.0))
        option = censored_sums(means @ g.T + forms[:, OFFSET], spread, counts, scales)[..., np.argsort(order)]
        # Only the error of the quadrature could take a yield below the bound.
        return np.maximum(super().yields_at(means, years) + option, self.lower_bound)

    def _forms(self, nodes: Floats, weights: Floats) -> Floats:
        Sigma = self.matrices.Sigma
        return option_forms(nodes, weights, self.decay, self.lower_bound, Sigma @ Sigma.T)


@cache
def _normal_draws() -> Floats:
    """Evenly spread points for three factors and an error, with exactly a standard normal's first two moments."""
    from scipy.stats import qmc

    draws = qmc.MultivariateNormalQMC(np.zeros(4), inv_transform=True, rng=0).random(_DRAWS)
    draws -= draws.mean(axis=0)
    return draws @ np.linalg.inv(np.linalg.cholesky(draws.T @ draws / _DRAWS)).T
