"""Whether a win is real. `overlap` is the number of consecutive origins whose forecasts share a period."""

import numpy as np

from sscurve.core.arrays import Floats

MIN_FORECASTS = 8
_SAME = 1e-9  # losses that differ by less than this share are the same losses


def diebold_mariano(losses: Floats, benchmark: Floats, overlap: int) -> tuple[float, float]:
    """The statistic, negative where `losses` are lower, and its two-sided p-value, Harvey-corrected."""
    from statsmodels.tsa.stattools import diebold_mariano_test

    both = ~np.isnan(losses - benchmark)
    losses, benchmark = losses[both], benchmark[both]
    if not _enough(len(losses), overlap) or np.ptp(losses - benchmark) <= _SAME * benchmark.max():
        return np.nan, np.nan
    test = diebold_mariano_test(
        np.zeros(len(losses)),
        losses,
        benchmark,
        criterion=lambda _, loss: loss,
        horizon=overlap,
        harvey_adj=True,
    )
    return test.statistic, test.pvalue


def pesaran_timmermann(actual: Floats, predicted: Floats, overlap: int) -> float:
    """The one-sided p-value that predicted changes have the actual ones' sign no more often than by chance.

    The test assumes independent forecasts. So it runs on each set of origins that do not overlap, and the
    smallest p-value is multiplied by the number of sets (Bonferroni).
    """
    from statsmodels.stats.diagnostic import pesaran_timmermann as test

    pvalues = []
    for start in range(overlap):
        a, p = actual[start::overlap], predicted[start::overlap]
        a, p = a[~np.isnan(a + p)], p[~np.isnan(a + p)]
        if len(a) >= MIN_FORECASTS and 0 < (a > 0).mean() < 1 and 0 < (p > 0).mean() < 1:
            pvalues.append(test(a, p, alternative="larger").pvalue)
    return min(min(pvalues) * overlap, 1.0) if pvalues else np.nan


def confidence_set(losses: Floats, overlap: int) -> Floats:
    """Each row's p-value in the model confidence set (Hansen, Lunde and Nason 2011); origins run across."""
    from arch.bootstrap import MCS

    count = losses.shape[1]
    if not _enough(count, overlap):
        return np.full(len(losses), np.nan)
    # The procedure cannot tell twins apart, so the first of them stands for all.
    same = np.abs(losses[:, None] - losses).max(axis=2) <= _SAME * losses.max(axis=1)
    distinct, twin = np.unique(same.argmax(axis=1), return_inverse=True)
    if len(distinct) == 1:
        return np.ones(len(losses))
    block = max(overlap, round(count ** (1 / 3)))
    test = MCS(losses[distinct].T, size=0.1, reps=2000, block_size=block, method="r", seed=0)
    test.compute()
    return test.pvalues["Pvalue"].sort_index().to_numpy()[twin]


def _enough(count: int, overlap: int) -> bool:
    return count >= max(MIN_FORECASTS, 2 * overlap + 1)
