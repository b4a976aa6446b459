from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sscurve.data.dates import _as_days, _read_at_once, parse_dates, read_date


def parsed(*cells, **options):
    return np.datetime_as_string(parse_dates(cells, **options), "D").tolist()


@pytest.mark.parametrize(
    ("day", "spellings"),
    [
        (
            "2019-05-21",
            "2019-05-21|2019/5/21|20190521|21.05.2019|21.05.19|5/21/2019|21 May 19|21-MAY-2019|21may2019",
        ),
        (
            "2019-05-21",
            "May 21, 2019|Tuesday, 21st May 2019|21. Mai 2019|21 de mayo de 2019|43606|43606.0|2019-May-21",
        ),
        (
            "2019-05-21",
            "R1.5.21|令和1年5月21日|2019年5月21日|2019-05-21T23:00:00+02:00|5/21/2019 12:00:00 AM",
        ),
        (
            "2019-06-30",
            "2019-06|201906|2019M06|2019m6|Jun 2019|Jun-19|06/2019|2019 juin|2019.06|2019:06|06.2019",
        ),
        ("2019-06-30", "2019Q2|2019-Q2|Q2 2019|2Q2019|2Q19|2019 T2"),
        ("2019-12-31", "2019"),
        ("2019-05-24", "2019-W21"),
        ("1946-12-31", "31/12/46|Dec-46|S21.12.31"),
    ],
)
def test_spellings(day, spellings):
    for cell in spellings.split("|"):
        assert parsed(cell) == [day], cell


@pytest.mark.parametrize(
    "cell",
    [
        "4.35",
        "2019.1",
        "2019.25",
        "10Y",
        "3 Mo",
        "1-3",
        "May",
        "2019-13",
        "Q5 2019",
        "0-3 years",
        "1.2019",
        "-2019",
    ],
)
def test_what_is_no_date(cell):
    assert read_date(cell) is None


def test_day_or_month_first():
    with pytest.raises(ValueError, match=r"'01/02/2020' may be .*dayfirst=True or dayfirst=False"):
        parsed("01/02/2020", "01/03/2020")
    assert parsed("01/02/2020", dayfirst=True) == ["2020-02-01"]
    assert parsed("01/02/2020", dayfirst=False) == ["2020-01-02"]
    assert parsed("01/02/2020", "13/02/2020") == ["2020-02-01", "2020-02-13"]
    with pytest.raises(ValueError, match="day first in '13/02/2020' but the month first in '02/14/2020'"):
        parsed("13/02/2020", "02/14/2020")
    with pytest.raises(ValueError, match="'13/02/2020' is not a date under dayfirst=False"):
        parsed("13/02/2020", dayfirst=False)
    with pytest.raises(ValueError, match="'29/02/01' is not a date like the others"):
        parsed("13/01/99", "29/02/01")


@pytest.mark.parametrize("spelling", ["%m/%d/%Y", "%d-%b-%y", "%d %b %Y", "%d.%m.%Y", "%Y%m%d"])
def test_a_long_column_with_a_bad_date_and_a_note(spelling):
    days = pd.date_range("1999-01-01", "2001-03-31")
    cells = [*days.strftime(spelling), "Source: the bank"]
    cells[-33] = cells[-33].replace("28", "29")
    expected = [*days.strftime("%Y-%m-%d"), "NaT"]
    expected[-33] = "NaT"
    assert parsed(*cells) == expected


def test_dates_that_a_spreadsheet_half_converted():
    with pytest.raises(ValueError, match="swapped"):
        parsed("2020-11-03", "2020-12-03", "13/03/2020")


FORMATS = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%y-%m-%d",
    "%d.%m.%y",
    "%d %b %y",
    "%B %d, %Y",
    "%Y%m%d",
]


@settings(max_examples=300)
@given(
    st.dates(date(1945, 1, 1), date(2010, 1, 1)),
    st.sampled_from(["B", "W-FRI", "MS", "ME", "BMS", "QS", "YS"]),
    st.integers(4, 29),
    st.sampled_from(FORMATS),
)
def test_a_calendar_is_read_rightly_or_asked_about(start, freq, count, spelling):
    days = pd.date_range(start, periods=count, freq=freq)
    try:
        result = parsed(*days.strftime(spelling))
    except ValueError as error:
        assert "dayfirst=" in str(error)
        result = parsed(*days.strftime(spelling), date_format=spelling)
        assert [day[2:] for day in result] == days.strftime("%y-%m-%d").tolist()
    else:
        assert result == days.strftime("%Y-%m-%d").tolist()


@settings(max_examples=300)
@given(
    st.lists(
        st.text() | st.from_regex(r"([0-9]{1,4}[-/. :QMWT]){0,3}\d{1,8}|[HRS]\d\d?\.\d\.\d", fullmatch=True),
        unique=True,
    )
)
def test_any_text_gives_dates_or_a_named_error(cells):
    try:
        assert len(parse_dates(cells)) == len(cells)
    except ValueError as error:
        assert any(repr(cell) in str(error) for cell in cells)


@given(
    st.lists(st.from_regex(r"[0-3]?[0-9]-([01]?[0-9]|Feb|DEC)-(19|20)?[0-9]{2}", fullmatch=True), min_size=1)
)
def test_reading_at_once_agrees_with_reading_each(cells):
    at_once = _read_at_once(cells)
    np.testing.assert_array_equal(at_once, _as_days(map(read_date, cells[: at_once.shape[1]])))
    assert at_once.size
