"""A table of features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sscurve.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Table:
    """One row per row of the panel, holding what a forecast made on that date would have had."""

    names: list[str]
    values: Floats


def side_by_side(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    return Table([name for table in tables for name in table.names], np.hstack([t.values for t in tables]))
