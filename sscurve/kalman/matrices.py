"""A user's system matrices, checked and put in the engine's layout."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sscurve.kalman.system import DRIFT, INTERCEPT, SHOCK, TRANSITION, VARIANCE

_COVARIANCES = ("obs_cov", "state_cov", "initial_cov")


class Matrices(NamedTuple):
    """A linear Gaussian system, under statsmodels' names:

        y(t) = obs_intercept + design x(t) + ε(t)             ε ~ N(0, obs_cov)
        x(t) = state_intercept + transition x(t−1) + η(t)     η ~ N(0, state_cov)

    A square matrix may be given as its diagonal, or as one number for the whole diagonal. `initial_mean` and
    `initial_cov` are the law of the first date's state, for states with a known start.
    """

    design: ArrayLike
    transition: ArrayLike
    state_cov: ArrayLike
    obs_cov: ArrayLike = 0.0
    obs_intercept: ArrayLike = 0.0
    state_intercept: ArrayLike = 0.0
    initial_mean: ArrayLike = 0.0
    initial_cov: ArrayLike = 0.0


Arrays = dict[str, np.ndarray]


def full_arrays(matrices: Any, series: int) -> Arrays:
    """Every matrix at its full shape, real or complex."""
    if not isinstance(matrices, Matrices):
        raise TypeError(f"the system function must return Matrices, but returned {type(matrices).__name__}")
    design = np.asarray(matrices.design)
    if design.ndim < 2:
        design = design.reshape((1, -1) if series == 1 else (-1, 1))
    if design.ndim > 2 or len(design) != series:
        raise ValueError(f"design needs a row for each of the {series} series, but has shape {design.shape}")
    arrays = {"design": design}
    for name, given in zip(Matrices._fields[1:], matrices[1:], strict=True):
        array, size = np.asarray(given), series if name.startswith("obs") else design.shape[1]
        square = name == "transition" or name in _COVARIANCES
        if array.shape in ((), (size,)):
            array = array * (np.eye(size) if square else np.ones(size))
        elif not square or array.shape != (size, size):
            raise ValueError(
                f"{name} must have shape {(size, size) if square else (size,)}, but has {array.shape}"
            )
        arrays[name] = array
    return arrays


def flaw(arrays: Arrays) -> str | None:
    """Why these real matrices are not a system, if they are not."""
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            return f"{name} is not finite"
    for name in _COVARIANCES:
        covariance = arrays[name]
        if is_diagonal(covariance):
            lowest, rounding = covariance.diagonal().min(), 0.0
        else:
            lowest, rounding = np.linalg.eigvalsh(covariance)[0], 1e-12 * np.abs(covariance).max()
            if np.abs(covariance - covariance.T).max() > rounding:
                return f"{name} is not symmetric"
        if lowest < -rounding:
            return f"{name} is not a covariance: it has the negative eigenvalue {lowest:.3g}"
    return None


def is_diagonal(matrix: np.ndarray) -> bool:
    return bool(np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()))


def lay_out(by_step: list[Arrays], errors_as_states: bool) -> tuple[np.ndarray, np.ndarray]:
    """The engine's two arrays. It takes cells one at a time, so correlated errors become extra states."""
    first = by_step[0]
    series, shown = first["design"].shape
    m = shown + series * errors_as_states
    dtype = np.result_type(np.float64, *(array for arrays in by_step for array in arrays.values()))
    measurement, steps = np.zeros((1, series, m + 2), dtype), np.zeros((1 + len(by_step), 3, m, m), dtype)
    measurement[0, :, :shown], measurement[0, :, INTERCEPT] = first["design"], first["obs_intercept"]
    own = steps[..., :shown, :shown]
    own[0, SHOCK], own[0, DRIFT, 0] = first["initial_cov"], first["initial_mean"]
    for step, arrays in zip(own[1:], by_step, strict=True):
        step[TRANSITION], step[SHOCK], step[DRIFT, 0] = (
            arrays["transition"],
            arrays["state_cov"],
            arrays["state_intercept"],
        )
    if errors_as_states:
        measurement[0, :, shown:m], steps[:, SHOCK, shown:, shown:] = np.eye(series), first["obs_cov"]
    else:
        measurement[0, :, VARIANCE] = first["obs_cov"].diagonal()
    return measurement, steps
