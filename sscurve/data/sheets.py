"""A grid of cells, whatever file it came from, and the limits on its size."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Any

import pandas as pd

from sscurve.data.cells import as_text

MAX_BYTES = 256 * 2**20
MAX_TEXT_CELLS = 50_000_000
MAX_SHEET_CELLS = 10_000_000
MAX_COLUMNS = 100_000
HEAD_ROWS = 500


class Sheet:
    """Rows of cells that are all in memory."""

    row_word, column_word = "row", "column"

    def __init__(self, name: str, rows: Sequence[Sequence[Any]]) -> None:
        self.name = name
        self.rows = rows

    @cached_property
    def height(self) -> int:
        """The number of rows in the head."""
        return min(len(self.rows), HEAD_ROWS)

    @cached_property
    def width(self) -> int:
        return max(map(len, self.rows), default=0)

    def row(self, number: int) -> list[str]:
        """A row of the head, as text of the full width."""
        cells = self.rows[number]
        return [as_text(cell) for cell in cells] + [""] * (self.width - len(cells))

    def body(self, start: int, text_columns: Collection[int], decimal: str) -> pd.DataFrame:
        """The rows from `start` on, labelled by position, with columns of plain numbers already parsed."""
        return pd.DataFrame(self.rows[start:], index=range(start, len(self.rows)))

    def transposed(self) -> "Sheet":
        check_cells(self.width, len(self.rows), MAX_TEXT_CELLS)
        sheet = Sheet(self.name, list(zip_longest(*self.rows)))
        sheet.row_word, sheet.column_word = self.column_word, self.row_word
        return sheet


def check_size(size: int, what: str = "the file") -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{what} is larger than the limit of {MAX_BYTES / 2**20:g} MB")


def check_cells(rows: int, columns: int, limit: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"the table has {columns:,} columns, over the limit of {MAX_COLUMNS:,}")
    if rows * columns > limit:
        raise ValueError(f"the file spans {rows * columns:,} cells, over the limit of {limit:,}")
