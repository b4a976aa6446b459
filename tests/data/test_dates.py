from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from sscurve.data.date_column import _one_by_one, parse_dates
from sscurve.data.dates import DAY_ZERO, read_date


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
@example(date(2001, 1, 1), "YS", 13, "%y-%m-%d")
@example(date(2013, 1, 1), "MS", 12, "%y-%m-%d")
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


@settings(max_examples=60)
@given(
    st.dates(date(1941, 1, 1), date(2010, 1, 1)),
    st.sampled_from(["B", "W-FRI", "MS", "ME", "QS", "7h"]),
    st.sampled_from([*FORMATS, "%d%b%Y", "%m/%d/%Y %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m", "%b-%y"]),
    st.sampled_from(["", "Total", "2011-02-03", "31/31/99"]),
)
def test_a_long_column_is_read_as_its_cells_would_be_one_by_one(start, freq, spelling, last):
    def outcome(read):
        try:
            return read(cells, None).tolist()
        except ValueError as error:
            return str(error)

    cells = np.array(
        [*pd.date_range(start, periods=100, freq=freq).strftime(spelling).unique(), last], object
    )
    assert outcome(parse_dates) == outcome(_one_by_one)


def day_numbers(days, program):
    return (days - pd.Timestamp(DAY_ZERO[program])).days.astype(str)


@pytest.mark.parametrize(("program", "cell"), [("excel", "43606"), ("stata", "21690"), ("r", "18037")])
def test_each_program_has_its_day_zero(program, cell):
    assert parsed(cell, date_format=program) == ["2019-05-21"]


@pytest.mark.parametrize("program", ["excel", "stata", "r"])
@pytest.mark.parametrize("freq", ["ME", "QE"])
@pytest.mark.parametrize("end", ["1999-12-31", "2024-12-31"])
def test_a_calendar_shows_whose_day_numbers_they_are(program, freq, end):
    days = pd.date_range(end=end, periods=200, freq=freq)
    assert parsed(*day_numbers(days, program)) == days.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize("program", ["stata", "r"])
@pytest.mark.parametrize("week", ["Mon Tue Wed Thu Fri", "Sun Mon Tue Wed Thu", "Sat Sun Mon Tue Wed"])
def test_a_working_week_does_not_show_whose_day_numbers_they_are(program, week):
    days = pd.bdate_range("2019-05-21", periods=200, freq="C", weekmask=week)
    with pytest.raises(ValueError, match=f'date_format="{program}" for 2019-05-21'):
        parsed(*day_numbers(days, program))
    assert parsed(*day_numbers(days, "excel")) == days.strftime("%Y-%m-%d").tolist()


def test_day_numbers_that_fit_several_programs_are_asked_about():
    fridays = pd.date_range("2019-05-24", periods=50, freq="W-FRI")
    with pytest.raises(ValueError, match='"excel" for 1959-05-23 or date_format="stata" for 2019-05-24'):
        parsed(*day_numbers(fridays, "stata"))
    with pytest.raises(ValueError, match='"excel1904" for 2019-05-21'):
        parsed(*day_numbers(pd.bdate_range("2019-05-21", periods=50), "excel1904"))
    with pytest.raises(ValueError, match="counts days"):
        parsed("43606", "43607", "2019")


@settings(max_examples=300)
@given(
    st.dates(date(1930, 1, 1), date(2025, 1, 1)),
    st.sampled_from(["D", "B", "W-FRI", "W-SAT", "MS", "ME", "BME", "BMS", "QS", "YE"]),
    st.integers(1, 14) | st.just(50),
    st.sampled_from(["excel", "stata", "r"]),
)
def test_day_numbers_are_read_rightly_or_asked_about(start, freq, count, program):
    days = pd.date_range(start, periods=count, freq=freq)
    cells, expected = day_numbers(days, program), days.strftime("%Y-%m-%d").tolist()
    assert parsed(*cells, date_format=program) == expected
    assume(days[-1].year < 2040 and cells.astype(int).max() >= 10_000)
    try:
        assert parsed(*cells) == expected
    except ValueError as error:
        assert f'date_format="{program}" for {expected[0]}' in str(error)


@pytest.mark.parametrize("date_format", [None, "%Y-%m-%d %H:%M:%S%z"])
def test_times_with_offsets_keep_their_spacing_and_days_their_dates(date_format):
    hours = pd.date_range("2023-10-29", periods=6, freq="h", tz="Europe/Oslo")
    stamps = parse_dates(hours.astype(str), date_format=date_format)
    assert stamps.tolist() == pd.date_range("2023-10-28 23:00", periods=6, freq="h").tolist()
    days = pd.date_range("2023-10-27", periods=6, tz="Europe/Oslo")
    assert parsed(*days.astype(str), date_format=date_format) == days.strftime("%Y-%m-%d").tolist()
