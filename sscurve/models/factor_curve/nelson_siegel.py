"""The system of a three-factor Nelson-Siegel model and its chain rule, compiled.

The parameters are the decay (where `decay` is NaN), those of the dynamics, and one measurement sd per maturity.
"""

import math

import numpy as np

from sscurve.core.algebra import add, dot
from sscurve.core.arrays import Floats
from sscurve.core.jit import kernel, matrix, vector
from sscurve.curve.adjustment import THREE, adjustment_weight, loading_moments
from sscurve.curve.nelson_siegel import loading, loading_elasticity
from sscurve.curve.ornstein_uhlenbeck import STAGES
from sscurve.kalman.system import INTERCEPT, VARIANCE, System
from sscurve.models.factor_curve.dynamics import chain_steps, fill_steps, pack_score, unpack


@kernel
def build_system(
    params: Floats, maturities: Floats, intervals: Floats, decay: float, correlated: bool, convexity: bool
) -> System:
    A, theta, Sigma, S, M = matrix(THREE), vector(THREE), matrix(THREE), matrix(THREE), matrix(THREE)
    first = 0
    if math.isnan(decay):
        decay, first = params[0] if params[0] > 0.0 else math.nan, 1
    first_sd = unpack(THREE, params, first, correlated, A, theta, Sigma, S)

    steps = np.zeros((2 if len(intervals) == 0 else 1 + len(intervals), 3, 3, 3))
    fill_steps(THREE, A, theta, S, intervals, correlated, np.empty((STAGES * correlated, 2, 3, 3)), steps)

    measurement = np.zeros((1, len(maturities), 5))
    for i in range(len(maturities)):
        row, x = measurement[0, i], decay * maturities[i]
        row[0], row[1], row[2] = loading(x)
        row[VARIANCE] = params[first_sd + i] * params[first_sd + i]
        if convexity:
            loading_moments(x, row[1], row[2], M)
            for j in range(3):
                row[INTERCEPT] += adjustment_weight(maturities[i]) * dot(THREE, S[j], M[j])
    return measurement, steps


@kernel
def chain_score(
    params: Floats,
    maturities: Floats,
    intervals: Floats,
    decay: float,
    correlated: bool,
    convexity: bool,
    measurement_score: Floats,
    steps_score: Floats,
) -> Floats:
    A, theta, Sigma, S, M = matrix(THREE), vector(THREE), matrix(THREE), matrix(THREE), matrix(THREE)
    A_score, theta_score, S_score, B = matrix(THREE), vector(THREE), matrix(THREE), vector(THREE)
    first = 0
    if math.isnan(decay):
        decay, first = params[0], 1
    first_sd = unpack(THREE, params, first, correlated, A, theta, Sigma, S)

    score, by_log_decay = np.empty(len(params)), 0.0
    for i in range(len(maturities)):
        row, x = measurement_score[0, i], decay * maturities[i]
        B[0], B[1], B[2] = loading(x)
        _, slope, curvature = loading_elasticity(x, B[1], B[2])
        by_log_decay += row[1] * slope + row[2] * curvature
        score[first_sd + i] = 2.0 * params[first_sd + i] * row[VARIANCE]
        if convexity:
            loading_moments(x, B[1], B[2], M)
            weight = adjustment_weight(maturities[i]) * row[INTERCEPT]
            add(THREE, weight, M, S_score)
            for j in range(3):  # x ∂M/∂x = B B' − 3M
                by_log_decay += weight * (B[j] * dot(THREE, S[j], B) - 3.0 * dot(THREE, S[j], M[j]))
    if first:
        score[0] = by_log_decay / decay

    stages = np.empty((STAGES * correlated, 2, 3, 3))
    chain_steps(THREE, A, theta, S, intervals, correlated, stages, steps_score, A_score, theta_score, S_score)
    pack_score(THREE, score, first, correlated, A_score, theta_score, Sigma, S_score)
    return score
