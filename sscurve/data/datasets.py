"""Data that comes with the package."""

from importlib.resources import files
from typing import IO

import pandas as pd

from sscurve.core.maturity import as_maturities


def open_us_zero_coupon() -> IO[bytes]:
    """The CSV file behind `us_zero_coupon`."""
    return files("sscurve.data").joinpath("us_zero_coupon.csv").open("rb")


def us_zero_coupon() -> pd.DataFrame:
    """McCulloch and Kwon's (1993) US zero-coupon yields, in percent.

    531 months from 1946-12 to 1991-02, at maturities of 1, 2, 3, 5, 6, 11, 12, 36, 60 and 120 months, which
    the columns give in years. The figures are those of the data set `Irates` in the R package Ecdat.
    """
    with open_us_zero_coupon() as file:
        table = pd.read_csv(file, comment="#", index_col="date", parse_dates=True)
    return pd.DataFrame(
        table.to_numpy(), table.index, pd.Index(as_maturities(table.columns), name="maturity")
    )
