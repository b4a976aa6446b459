"""Yields from a numerical solution of the pricing equations of a Gaussian affine model."""

import numpy as np
from scipy.integrate import solve_ivp


def solve_pricing_equations(years, short_rate, K, drift, S):
    """Loadings and intercepts for r = short_rate·X and dX = (drift − K X) dt + shocks of covariance S, in percent."""

    def slopes(_, state):
        B = state[1:]
        return [drift @ B - B @ S @ B / 200, *(short_rate - K.T @ B)]

    start = np.zeros(1 + len(K))
    solved = solve_ivp(slopes, (0, years[-1]), start, "DOP853", years, rtol=1e-12, atol=1e-13).y / years
    return solved[1:].T, solved[0]
