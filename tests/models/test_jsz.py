import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

import sscurve as ss
from tests.models.pricing import solve_pricing_equations

Y = ss.datasets.us_zero_coupon().iloc[-200:]
YEARS = Y.columns.to_numpy(float)
NESTED = {"split": 0.0, "root": 0.0, "drift": 0.0}


@given(
    decay=st.floats(0.5, 3),
    spread=st.floats(0.05, 0.7),
    is_complex=st.booleans(),
    root=st.floats(-0.03, 0.1),
    drift=st.floats(-0.5, 0.5),
)
@example(decay=1.0, spread=0.5, is_complex=False, root=0.0, drift=0.3)
def test_yields_solve_the_pricing_equations_in_the_papers_jordan_form(decay, spread, is_complex, root, drift):
    gap = spread * decay
    shape = {"decay": decay, "split": -(gap**2) if is_complex else gap**2, "root": root, "drift": drift}
    likelihood = ss.JSZ().likelihood(Y)
    fit = ss.JSZ().fit(
        Y, fixed=dict(zip(likelihood.param_names, likelihood.start_params, strict=True)) | shape
    )

    pair = [[decay, -gap], [gap, decay]] if is_complex else np.diag([decay - gap, decay + gap])
    K, W, Sigma = block_diag(root, pair), fit.portfolios.to_numpy(), fit.matrices.Sigma
    years = np.append(YEARS, 30.0)
    B = solve_pricing_equations(years, np.ones(3), K, np.zeros(3), np.zeros((3, 3)))[0]
    V = np.linalg.inv(W @ B[:-1])
    a = solve_pricing_equations(years, np.ones(3), K, np.array([drift, 0, 0]), V @ Sigma @ Sigma.T @ V.T)[1]

    portfolios = fit.states.filtered.to_numpy()
    assert_allclose(fit.yields(years), (portfolios - W @ a[:-1]) @ (B @ V).T + a, rtol=1e-7, atol=1e-7)
    assert_allclose(fit.yields().to_numpy() @ W.T, portfolios, atol=1e-8)
    assert_allclose(fit.roots, np.sort(np.linalg.eigvals(K)), atol=1e-12)


def test_it_nests_afns():
    afns = ss.AFNS(correlated=True).fit(Y)
    likelihood = ss.JSZ().likelihood(Y)
    same = ss.JSZ().fit(
        Y, fixed=dict(zip(likelihood.param_names, likelihood.from_afns(afns.matrices), strict=True))
    )
    assert same.llf == pytest.approx(afns.llf, rel=1e-10)
    for table in ("yields", "forward_rates", "term_premium", "yield_adjustment"):
        assert_allclose(getattr(same, table)([0, 1, 30]), getattr(afns, table)([0, 1, 30]), atol=1e-7)
    assert_allclose(same.get_forecast(12).conf_int(), afns.get_forecast(12).conf_int(), atol=1e-7)


def test_three_restrictions_give_the_maximum_of_afns_and_lifting_them_gains():
    afns, restricted = ss.AFNS(correlated=True).fit(Y), ss.JSZ().fit(Y, fixed=NESTED)
    assert restricted.llf == pytest.approx(afns.llf, abs=1e-4)
    assert restricted.df_model == afns.df_model
    assert ss.JSZ().fit(Y).llf > afns.llf


def test_root_is_the_one_nearest_zero_wherever_the_climb_starts():
    fit = ss.JSZ().fit(Y, starts=1)
    slow, middle, fast = fit.roots
    swapped = fit.params.copy()
    swapped.iloc[:4] = (slow + fast) / 2, (fast - slow) ** 2 / 4, middle, swapped["drift"] * middle / slow
    assert fit.likelihood.loglike(swapped) == pytest.approx(fit.llf, abs=1e-6)
    again = ss.JSZ().fit(Y, starts=1, start_params=swapped)
    assert_allclose(again.params[:4], fit.params[:4], rtol=1e-3)


def test_three_maturities_say_nothing_of_the_roots():
    with pytest.raises(ss.FitError, match="needs a fourth"):
        ss.JSZ().fit(Y.iloc[:, [0, 5, 9]])
