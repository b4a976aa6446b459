"""From a path, a URL or an open file to its sheets."""

import os
import re
from pathlib import Path
from typing import IO, Any

import chardet

from sscurve.data.delimited import text_sheet
from sscurve.data.sheets import MAX_BYTES, Sheet, check_size
from sscurve.data.workbooks import SIGNATURES, workbook_sheets

Source = str | os.PathLike[str] | IO[Any]

_TIMEOUT_SECONDS = 60
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932"]
_FIGURES = re.compile(rb"[\d.,;\t\r\n/-]{12,}")  # would drown the few words that chardet has to go by


def open_sheets(source: Source, sheet: str | None, encoding: str | None) -> list[Sheet]:
    """The visible sheets of a workbook, or the one named; a text file is one sheet."""
    content = _load(source)
    if isinstance(content, bytes) and content.startswith(SIGNATURES):
        return workbook_sheets(content, sheet)
    if sheet is not None:
        raise ValueError(f'sheet="{sheet}" was given, but the file is not a workbook')
    return [text_sheet(content if isinstance(content, str) else _decode(content, encoding))]


def _load(source: Source) -> bytes | str:
    """Text if the source is a file opened as text."""
    if isinstance(source, str) and source.lower().startswith(("http://", "https://")):
        content = _download(source)
    elif isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        check_size(path.stat().st_size)
        content = path.read_bytes()
    elif hasattr(source, "read"):
        content = source.read()
    else:
        raise TypeError(f"expected a path, a URL or an open file, but got {type(source).__name__}")
    check_size(len(content))
    return content


def _decode(content: bytes, encoding: str | None) -> str:
    words = content if content.isascii() else _FIGURES.sub(b"\n", content)
    found = encoding or chardet.detect(words, include_encodings=_ENCODINGS, max_bytes=MAX_BYTES)["encoding"]
    try:
        return content.decode(str(found))
    except (UnicodeError, LookupError):
        raise ValueError(
            f"the file is not a workbook, or text in {encoding or 'a usual encoding'}; "
            'if it is text, name its encoding, as in encoding="cp1251"'
        ) from None


def _download(url: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    try:
        with urlopen(Request(url, headers={"User-Agent": "sscurve"}), timeout=_TIMEOUT_SECONDS) as response:
            check_size(response.length or 0)
            return response.read(None if response.length else MAX_BYTES + 1)
    except (OSError, HTTPException) as error:
        # The URL stays out of the message, since its query may hold a key.
        raise ValueError(f"the download failed: {error}") from error
