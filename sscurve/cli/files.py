"""Results as JSON, and as a folder of files that replace earlier ones all together or not at all."""

import json
import math
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sscurve.core.panel import describe_label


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


def write_folder(folder: Path, files: Mapping[str, bytes], inputs: Sequence[str]) -> None:
    """Write everything aside first, and undo the renames if one fails. Other files are left alone."""
    existing = [name for name in files if (folder / name).exists()]
    for name in existing:
        if any(os.path.isfile(source) and (folder / name).samefile(source) for source in inputs):
            raise ValueError(
                f"--out would overwrite {folder / name}, which is an input; choose another folder"
            )
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".sscurve-", dir=folder) as temporary:
        aside = Path(temporary)
        for name, content in files.items():
            with (aside / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for name in existing:
            shutil.copy2(folder / name, aside / f"{name}.earlier")
            shutil.copymode(folder / name, aside / name)
        try:
            for name in files:
                os.replace(aside / name, folder / name)
        except BaseException:
            for name in (name for name in files if not (aside / name).exists()):
                if name in existing:
                    os.replace(aside / f"{name}.earlier", folder / name)
                else:
                    (folder / name).unlink()
            raise
