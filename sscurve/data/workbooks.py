"""The sheets of an Excel workbook."""

import io
import re
import zipfile
import zlib

import python_calamine

from sscurve.data.sheets import MAX_SHEET_CELLS, Sheet, check_cells, check_size

_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
SIGNATURES = _ZIP, _XLS


def workbook_sheets(content: bytes, wanted: str | None) -> list[Sheet]:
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
            check_cells(cells := cells + rows * columns, 1, MAX_SHEET_CELLS)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
