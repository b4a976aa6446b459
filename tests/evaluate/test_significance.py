import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.diagnostic import pesaran_timmermann
from statsmodels.tsa.stattools import diebold_mariano_test

import sscurve as ss
from sscurve.evaluate import significance
from sscurve.evaluate.results import BENCHMARK
from tests.panels import Drift


@pytest.fixture(scope="module")
def race():
    """White noise, where the mean beats no change by a wide margin."""
    y = pd.DataFrame(np.random.default_rng(0).standard_normal((300, 2)), columns=[1.0, 2.0])
    models = {"AR": ss.AR1(), "twin": ss.AR1(), "RW": ss.RandomWalk(), "bad": Drift(1.0)}
    return ss.tournament(models, y, initial=50, step=2, horizons=(1, 5), n_jobs=1)


def test_tests_are_statsmodels_with_the_overlap_counted_in_origins(race):
    table = race.significance().set_index(["model", "maturity", "horizon"])
    for horizon, overlap in ((5, 3), (1, 1)):
        rows = race.forecasts.query("model == 'AR' and maturity == 2 and horizon == @horizon")
        a, f, w = rows["actual"], rows["forecast"], rows["random_walk"]
        dm = diebold_mariano_test(a, f, w, horizon=overlap, harvey_adj=True)
        np.testing.assert_allclose(table.loc["AR", 2, horizon][["dm_statistic", "dm_pvalue"]], [dm[0], dm[1]])
    pt = pesaran_timmermann(a - w, f - w, alternative="larger")
    np.testing.assert_allclose(table.loc["AR", 2, 1]["pt_pvalue"], pt.pvalue)
    assert table.loc["RW", ["dm_pvalue", "pt_pvalue"]].isna().all(axis=None)


def test_a_failure_costs_the_same_in_both_tests():
    y = pd.DataFrame(np.random.default_rng(0).standard_normal((200, 1)).cumsum(axis=0))
    falls = [n for n in range(50, 200) if y[0][n] < y[0][n - 1]]
    race = ss.tournament({"cheat": Drift(0.3, falls), "honest": Drift(0.3)}, y, None, 50, 1, [1], n_jobs=1)
    cells, whole = race.significance().set_index("model"), race.confidence_set()
    assert cells.loc["cheat", "relative_rmse"] < 1 < cells.loc["cheat", "charged_rmse"]
    columns = ["dm_statistic", "dm_pvalue"]
    np.testing.assert_allclose(cells[columns], whole.loc[cells.index, columns])


def test_the_confidence_set_keeps_the_best_and_its_twin(race):
    for table in (race.confidence_set(), race.confidence_set(0.05, horizon=1, maturity=2)):
        assert table.index[table["included"]].tolist() == ["AR", "twin"]
        assert table.loc[BENCHMARK, "loss"] == 1 and table.loc["AR", "dm_pvalue"] < 0.01
    with pytest.raises(ValueError, match="horizon must be one of"):
        race.confidence_set(horizon=2)


def test_overlap_does_not_pass_for_skill_in_direction():
    rng = np.random.default_rng(0)

    def overlapping():
        return np.convolve(rng.standard_normal(130), np.ones(8), "valid")

    pairs = [(overlapping(), overlapping()) for _ in range(200)]
    naive, allowed = (np.array([significance.pesaran_timmermann(*p, k) for p in pairs]) for k in (1, 8))
    assert (allowed < 0.05).mean() <= 0.06 < 0.12 < (naive < 0.05).mean()
