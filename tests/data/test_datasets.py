import numpy as np

import sscurve as ss


def test_us_zero_coupon():
    y = ss.datasets.us_zero_coupon()
    assert y.shape == (531, 10)
    assert np.allclose(y.columns * 12, [1, 2, 3, 5, 6, 11, 12, 36, 60, 120])
    assert (y.loc["1946-12-31", 1 / 12], y.loc["1991-02-28", 10]) == (0.325, 8.069)
