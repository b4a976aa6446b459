import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import norm

from sscurve.core.jit import kernel
from sscurve.kalman.normal import standard_normal


@kernel
def both(z):
    out = np.empty((2, len(z)))
    for i in range(len(z)):
        out[0, i], out[1, i] = standard_normal(z[i])
    return out


def test_the_table_is_exact_to_rounding():
    z = np.r_[np.linspace(-10, 10, 20_011), -8.5, 8.5, np.nextafter(8.5, 0), -np.inf, np.inf]
    assert_allclose(both(z), [norm.cdf(z), norm.pdf(z)], rtol=0, atol=1e-14)
