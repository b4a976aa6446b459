import pandas as pd
import pytest

import sscurve as ss
from tests.reference import reference_path, reference_table, reference_yields

pytestmark = pytest.mark.filterwarnings("ignore::sscurve.LeftOutWarning")


def test_publishers_files_are_read_as_they_are(subtests):
    folder = reference_path("publishers")
    for file in pd.read_csv(folder / "expected.csv").itertuples():
        with subtests.test(file.file):
            y = ss.read_yields(folder / file.file)
            assert y.shape == (file.rows, file.maturities)
            assert y.index[[0, -1]].strftime("%Y-%m-%d").tolist() == [file.first_date, file.last_date]
            assert y.loc[file.probe_date, file.probe_maturity_years] == pytest.approx(file.probe_percent)


def test_clean_panels_come_back_unchanged(subtests):
    for path in sorted(reference_path("").glob("*ly.csv")):
        with subtests.test(path.stem):
            read, expected = (
                (ss.read_macro, reference_table)
                if "macro" in path.stem
                else (ss.read_yields, reference_yields)
            )
            pd.testing.assert_frame_equal(
                read(path), expected(path.stem).dropna(how="all").astype(float), check_names=False
            )
