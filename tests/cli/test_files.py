import os

import pandas as pd
import pytest

from sscurve.cli.files import as_csv, write_folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_text_stays_text_and_numbers_stay_numbers():
    table = pd.DataFrame({"@x": [-1.5, 2], "why": ["-2+3", "år"]}, pd.Index(["=A1", " +1"], name="model"))
    assert as_csv(table).decode() == "\ufeffmodel,'@x,why\n'=A1,-1.5,'-2+3\n' +1,2.0,år\n"


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
def test_a_write_that_breaks_off_leaves_earlier_output_whole(tmp_path, monkeypatch, call, fault):
    write_folder(tmp_path, {"a.csv": b"old", "stale.csv": b"old"}, "</head>old", [])
    (tmp_path / "mine.txt").write_bytes(b"mine")
    earlier = contents(tmp_path)
    real, calls = getattr(os, call), []

    def fail_the_third_time(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise fault
        return real(*arguments)

    monkeypatch.setattr(os, call, fail_the_third_time)
    new = dict.fromkeys(["a.csv", "b.csv"], b"new")
    with pytest.raises(fault):
        write_folder(tmp_path, new, "new", [])
    assert contents(tmp_path) == earlier
    write_folder(tmp_path, new, "new", [])
    assert contents(tmp_path) == new | {"report.html": b"new", "mine.txt": b"mine"}


def test_only_the_last_runs_own_untouched_tables_make_way(tmp_path):
    first = dict.fromkeys(["stale.csv", "edited.csv", "input.csv", "both.csv"], b"1")
    write_folder(tmp_path, first, "</head>", [])
    for name in ("edited.csv", "theirs.csv", "theirs.kept-1.csv"):
        (tmp_path / name).write_text(name)
    write_folder(tmp_path, {"both.csv": b"2", "theirs.csv": b"2"}, "2", [str(tmp_path / "input.csv")])
    assert contents(tmp_path) == {
        **dict.fromkeys(["both.csv", "theirs.csv", "report.html"], b"2"),
        "input.csv": b"1",
        "edited.csv": b"edited.csv",
        "theirs.kept-1.csv": b"theirs.kept-1.csv",
        "theirs.kept-2.csv": b"theirs.csv",
    }


def test_an_input_is_never_overwritten(tmp_path):
    (tmp_path / "yields.csv").write_bytes(b"download")
    with pytest.raises(ValueError, match="which is an input"):
        write_folder(tmp_path, {"facts.csv": b"", "yields.csv": b"new"}, "", [str(tmp_path / "yields.csv")])
    assert contents(tmp_path) == {"yields.csv": b"download"}
