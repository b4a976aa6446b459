"""Delimited text and workbooks as grids of cells.

The first rows of a sheet are looked at one by one to find its layout. The rest is read in one call.
"""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice, zip_longest
from typing import Any

import pandas as pd
import python_calamine

from sscurve.data.cells import MARKERS, as_text, is_number
from sscurve.data.dates import read_date
from sscurve.data.source import Source, check_size, decode, load

MAX_TEXT_CELLS = 50_000_000
MAX_SHEET_CELLS = 10_000_000
MAX_COLUMNS = 100_000

_HEAD_ROWS = 500
_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class Sheet:
    """Rows of cells that are all in memory."""

    row_word, column_word = "row", "column"

    def __init__(self, name: str, rows: Sequence[Sequence[Any]]) -> None:
        self.name = name
        self.rows = rows

    @cached_property
    def height(self) -> int:
        """The number of rows in the head."""
        return min(len(self.rows), _HEAD_ROWS)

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
        _check_cells(self.width, len(self.rows), MAX_TEXT_CELLS)
        sheet = Sheet(self.name, list(zip_longest(*self.rows)))
        sheet.row_word, sheet.column_word = self.column_word, self.row_word
        return sheet


class TextSheet(Sheet):
    """Delimited text, of which only the head has been split into cells."""

    def __init__(self, content: bytes, delimiter: str) -> None:
        self.content, self.delimiter = content, delimiter
        self.offsets = [0]
        super().__init__("", self._split(_HEAD_ROWS))
        _check_cells(content.count(b"\n"), self.width, MAX_TEXT_CELLS)

    def _split(self, count: int | None) -> list[list[str]]:
        file, rows = io.BytesIO(self.content), []
        for row in islice(
            csv.reader(map(bytes.decode, file), delimiter=self.delimiter, skipinitialspace=True), count
        ):
            rows.append(row)
            self.offsets.append(file.tell())
        return rows

    def body(self, start: int, text_columns: Collection[int], decimal: str) -> pd.DataFrame:
        # One spare column shows the rows that have too many fields, and lets long footnotes through.
        columns = range(self.width + 1)
        header = self.delimiter.join(map(str, columns)).encode() + b"\n"
        padded = self.content.find(b" ", self.offsets[start]) >= 0  # skipping spaces slows the parser
        with _splitting(), warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            body = pd.read_csv(
                io.BytesIO(header + memoryview(self.content)[self.offsets[start] :]),
                delimiter=self.delimiter,
                skipinitialspace=padded,
                usecols=columns,
                index_col=False,
                dtype=dict.fromkeys(text_columns, object),
                decimal=decimal,
                na_values=[*MARKERS, *map(str.upper, MARKERS)],
                skip_blank_lines=False,
            )
        return body.set_axis(columns, axis=1).set_axis(range(start, start + len(body)))

    def transposed(self) -> Sheet:
        with _splitting():
            return Sheet(self.name, self._split(None)).transposed()


def open_sheets(source: Source, sheet: str | None, encoding: str | None) -> list[Sheet]:
    """The visible sheets of a workbook, or the one named; a text file is one sheet."""
    content = load(source)
    if isinstance(content, bytes) and content.startswith((_ZIP, _XLS)):
        return _workbook_sheets(content, sheet)
    if sheet is not None:
        raise ValueError(f'sheet="{sheet}" was given, but the file is not a workbook')
    with _splitting():
        return [_text_sheet(content if isinstance(content, str) else decode(content, encoding))]


@contextmanager
def _splitting() -> Iterator[None]:
    try:
        yield
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(f"the file is not a table, or has a quote that is never closed ({error})") from None


def _text_sheet(text: str) -> Sheet:
    content = text.removeprefix("\ufeff").encode(errors="replace")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not content or content.isspace():
        raise ValueError("the file is empty")
    if re.match(rb'\s*(<([?!]|html|head|body|table|div|\w+[: ])|\{\s*"|\[\s*[{\[]|%PDF)', content, re.I):
        raise ValueError("the file is a web page, XML, JSON or PDF; download the table as CSV or Excel")
    lines = list(islice(io.BytesIO(content), _HEAD_ROWS))
    sample = [line[:400].decode(errors="ignore") for line in lines[:: 1 + len(lines) // 12]]
    scores = {delimiter: _data_cells(sample, delimiter) for delimiter in ",;\t|"}
    delimiter = max(scores, key=scores.__getitem__)
    if not scores[delimiter] and _data_cells(sample, " "):
        return _aligned_sheet(content)
    *_, before, last = [b"", *content[-(2**16) :].rsplit(b"\n", 2)]
    fields = last.decode(errors="ignore").split(delimiter)
    if 1 < len(fields) <= before.count(delimiter.encode()) and read_date(fields[0]) and is_number(fields[1]):
        raise ValueError(
            "the last line stops short, so the file seems cut off; download it again, or end the line"
        )
    return TextSheet(content, delimiter)


def _data_cells(lines: list[str], delimiter: str) -> int:
    """How many dates and numbers the lines fall into, counting those with two or more."""
    rows = (
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        for line in lines
        if delimiter in line
    )
    counts = (
        sum(is_number(cell) or read_date(cell) is not None for cell in islice(filter(None, row), 12))
        for row in rows
    )
    return sum(count for count in counts if count > 1)


def _aligned_sheet(content: bytes) -> Sheet:
    """Columns set apart by spaces, where a field too few or too many would shift the rest."""
    _check_cells(content.count(b"\n") + content.count(b" "), 1, MAX_TEXT_CELLS)
    rows = [line.split() for line in content.decode().split("\n")]
    dated = {number: len(row) for number, row in enumerate(rows, 1) if row and read_date(row[0])}
    width = max(dated.values(), default=0)
    for number, fields in dated.items():
        if fields < width:
            raise ValueError(f"row {number} has {fields} fields, not {width}, and spaces cannot show a gap")
    _check_cells(len(rows), width, MAX_SHEET_CELLS)
    return Sheet("", [row if len(row) == width else [" ".join(row), *[""] * (width - 1)] for row in rows])


def _workbook_sheets(content: bytes, wanted: str | None) -> list[Sheet]:
    try:
        if content.startswith(_ZIP):
            _check_unpacked(content)
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted is None:
            visible = python_calamine.SheetVisibleEnum.Visible
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
        elif not (names := [name for name in book.sheet_names if name.lower() == str(wanted).lower()]):
            raise ValueError(f"the workbook has no sheet {wanted!r}, only {book.sheet_names}")
        grids = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        return [Sheet(grid.name, grid.to_python(skip_empty_area=False, empty_as_none=True)) for grid in grids]
    except (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"the workbook is damaged or protected by a password: {error}") from error


def _check_unpacked(content: bytes) -> None:
    """Refuse a workbook that is large once unpacked, or once its far-flung cells are laid out in a grid."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        check_size(sum(part.file_size for part in parts), "the unpacked workbook")
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError("the file is a zip archive but no .xlsx workbook; unpack it, or save it as one")
        cells = 0
        for part in parts:
            xml = archive.read(part)
            rows = max(map(int, re.findall(rb'row r="(\d{1,9})', xml)), default=0)
            columns = max(map(_column_number, set(re.findall(rb'c r="([A-Z]{1,3})', xml))), default=0)
            _check_cells(cells := cells + rows * columns, 1, MAX_SHEET_CELLS)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _check_cells(rows: int, columns: int, limit: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"the table has {columns:,} columns, over the limit of {MAX_COLUMNS:,}")
    if rows * columns > limit:
        raise ValueError(f"the file spans {rows * columns:,} cells, over the limit of {limit:,}")
