"""Files that replace earlier ones all together or not at all."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path


def replace_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write everything aside first, and undo the renames if one fails."""
    folder.mkdir(parents=True, exist_ok=True)
    existing = [name for name in files if (folder / name).exists()]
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
