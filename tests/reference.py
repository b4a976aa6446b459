"""Access to the reference data, which is not part of the project."""

import os
from pathlib import Path

import pandas as pd
import pytest


def reference_path(name):
    folder = os.environ.get("SSCURVE_REFERENCE_DATA")
    if not folder:
        pytest.skip("SSCURVE_REFERENCE_DATA does not name the folder of reference data")
    return Path(folder) / name


def reference_table(name):
    table = pd.read_csv(reference_path(f"{name}.csv"), index_col=0)
    return table.set_axis(pd.to_datetime(table.index)) if table.index.name == "date" else table


def reference_yields(name):
    return reference_table(name).rename(columns=float)


def reference_series(name):
    return reference_table(name).iloc[:, 0]
