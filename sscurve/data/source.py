"""The bytes of a path, a URL or an open file, within a limit on size."""

import os
from pathlib import Path
from typing import IO, Any

Source = str | os.PathLike[str] | IO[Any]

MAX_BYTES = 256 * 2**20
_TIMEOUT_SECONDS = 60


def check_size(size: int, what: str = "the file") -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{what} is larger than the limit of {MAX_BYTES / 2**20:g} MB")


def load(source: Source) -> bytes | str:
    """Everything that the source holds; text if it is a file opened as text."""
    if isinstance(source, str) and source.lower().startswith(("http://", "https://")):
        return _download(source)
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            return _drain(file)
    if not hasattr(source, "read"):
        raise TypeError(f"expected a path, a URL or an open file, but got {type(source).__name__}")
    return _drain(source)


def _drain(file: IO[Any]) -> Any:
    chunks, size = [], 0
    while chunk := file.read(2**22):
        chunks.append(chunk)
        check_size(size := size + len(chunk))
    return chunk.join(chunks) if chunks else b""


def _download(url: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    try:
        with urlopen(Request(url, headers={"User-Agent": "sscurve"}), timeout=_TIMEOUT_SECONDS) as response:
            check_size(response.length or 0)
            content = _drain(response)
            if response.length:
                raise ValueError(f"the download broke off with {response.length:,} bytes still to come")
            return content
    except (OSError, HTTPException) as error:
        # The URL stays out of the message, since its query may hold a key.
        raise ValueError(f"the download failed: {error}") from error
