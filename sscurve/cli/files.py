"""Results as JSON, and as a folder of CSV tables with their report."""

import hashlib
import itertools
import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sscurve.cli.messages import say
from sscurve.core.panel import describe_label
from sscurve.report.saving import replace_files

REPORT = "report.html"


def as_json(facts: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> str:
    """One object, in which each table is a list of rows and a blank is null."""
    records = {name: _flat(table).to_dict("records") for name, table in tables.items()}
    return json.dumps(_plain({**facts, **records}), allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return describe_label(value) if isinstance(value, pd.Timestamp) else value


def as_csv(table: pd.DataFrame) -> bytes:
    flat = _flat(table).rename(columns=_as_text)
    for name in flat.columns[[dtype.kind == "O" for dtype in flat.dtypes]]:
        flat[name] = flat[name].map(_as_text)
    text = flat.to_csv(index=False, lineterminator="\n")
    # Without the mark, Excel takes the file for the local code page.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="replace")


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(drop=not any(table.index.names))


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; after an apostrophe it does not."""
    risky = isinstance(cell, str) and (
        cell.lstrip().startswith(("=", "+", "-", "@")) or cell[:1] in ("\t", "\r")
    )
    return f"'{cell}" if risky else cell


def check_folder(folder: Path) -> None:
    """Fail before the work, not after it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise ValueError(f"--out needs a folder that can be written to, and {nearest} is not one")


def write_folder(folder: Path, tables: Mapping[str, bytes], page: str, inputs: Sequence[str]) -> None:
    """Put this run's files in place of the last one's, which its report lists. No other file is lost."""
    listed = " ".join(f"{name}:{_digest(content)}" for name, content in tables.items())
    page = page.replace("</head>", f'<meta name="sscurve-tables" content="{listed}">\n</head>', 1)
    files = {**tables, REPORT: page.encode(errors="replace")}
    earlier = _written_earlier(folder)
    for path in [folder / name for name in {*files, *earlier} if (folder / name).exists()]:
        if any(os.path.isfile(source) and path.samefile(source) for source in inputs):
            if path.name in files:
                raise ValueError(f"--out would overwrite {path}, which is an input; choose another folder")
            earlier.remove(path.name)
    kept = {
        _free_name(folder / name): theirs
        for name, content in files.items()
        if name not in earlier
        and (folder / name).exists()
        and (theirs := (folder / name).read_bytes()) != content
    }
    replace_files(folder, kept | files)
    for name in earlier - set(files):
        (folder / name).unlink()
    if kept:
        say(f"note: files in the way that the last run did not write are kept as {', '.join(kept)}")


def _written_earlier(folder: Path) -> set[str]:
    """The last run's report, and those of its tables that nobody has changed since."""
    report = folder / REPORT
    listed = report.is_file() and re.search(
        rb'<meta name="sscurve-tables" content="([ -~]*)">', report.read_bytes()
    )
    if not listed:
        return set()
    tables = re.findall(r"(\w+\.csv):(\w+)", listed[1].decode())
    return {REPORT} | {
        name
        for name, digest in tables
        if (folder / name).is_file() and _digest((folder / name).read_bytes()) == digest
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _free_name(path: Path) -> str:
    paths = (path.with_stem(f"{path.stem}.kept-{number}") for number in itertools.count(1))
    return next(free.name for free in paths if not free.exists())
