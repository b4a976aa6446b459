import numpy as np
import pandas as pd
import pytest

from sscurve.core.forecast import as_horizons
from sscurve.core.panel import as_panel


def series_on(index):
    return pd.Series(np.arange(len(index), dtype=float), index=index)


@pytest.mark.parametrize(
    ("freq", "per_year"),
    [
        ("ME", 12),
        ("MS", 12),
        ("BME", 12),
        ("BMS", 12),
        ("QE", 4),
        ("YE", 1),
        ("W-FRI", 365.25 / 7),
        ("2W-WED", 365.25 / 14),
        ("B", 365.25 * 5 / 7),
        ("D", 365.25),
    ],
)
def test_a_calendar_is_found_without_freq_and_despite_absent_rows(freq, per_year):
    dates = pd.date_range("2001-01-01", periods=60, freq=freq)
    panel = as_panel(series_on(pd.DatetimeIndex(dates[:50].delete([7, 8, 30]).to_numpy())))
    assert panel.calendar.step == pytest.approx(1 / per_year)
    assert panel.index.tolist() == dates[:50].tolist()
    assert np.flatnonzero(np.isnan(panel.values)).tolist() == [7, 8, 30]
    assert panel.calendar.future(as_horizons(10)).tolist() == dates[50:].tolist()


@pytest.mark.parametrize(
    "index",
    [
        pd.period_range("2001-01", periods=30, freq="M"),
        pd.date_range("2001-03-01", periods=30, freq="B", tz="Europe/Oslo"),
        pd.Index(range(1871, 1901)),
    ],
)
def test_future_labels_keep_the_kind_of_index(index):
    assert as_panel(series_on(index[:20])).calendar.future(as_horizons(10)).equals(index[20:])


def test_irregular_dates_count_elapsed_days_in_any_order():
    days = [0, 1, 2, 5, 35, 39, 80, 83, 140]
    y = series_on(pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))
    panel = as_panel(y.sample(frac=1, random_state=0))
    assert not panel.calendar.regular
    assert (panel.calendar.ticks - panel.calendar.ticks[0]).tolist() == days
    assert panel.values[:, 0].tolist() == y.tolist()


def test_a_repeated_date_is_merged_unless_it_clashes():
    dates = pd.to_datetime(["2020-01-31", "2020-02-29", "2020-02-29", "2020-03-31"])
    assert as_panel(pd.Series([1, 2, 2, 3], dates)).values[:, 0].tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="2020-02-29 appears twice"):
        as_panel(pd.Series([1, 2, 5, 3], dates))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (pd.Series([np.nan] * 3), "every cell is blank"),
        (pd.Series([1, np.inf]), "infinite at 1"),
        (pd.DataFrame({"a": [1, "n/a"]}), "'a' holds 'n/a' at 1"),
        (pd.Series([1.0] * 4, [199811, 199812, 199901, 199902]), "does not count periods"),
        (pd.Series([1.0, 2.0], ["01/02/2020", "01/03/2020"]), "must hold dates"),
        (pd.DataFrame(), "empty"),
        ("yields.csv", "expected a DataFrame"),
    ],
)
def test_bad_data_is_named(y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        as_panel(y)


def test_maturity_labels():
    assert as_panel(pd.DataFrame([[1, 2, 3]], columns=["3M", "0-3Y", 10])).maturities.tolist() == [
        0.25,
        1.5,
        10,
    ]


def test_later_edits_do_not_reach_the_panel():
    values = np.ones((3, 2))
    panel = as_panel(values)
    values[:] = 0
    assert panel.values.all()


def test_new_rows_must_be_later_and_on_the_calendar():
    y = series_on(pd.date_range("2001-01-31", periods=12, freq="ME"))
    panel = as_panel(y[:10])
    assert panel.extended(y[10:]).to_frame().equals(panel.extended([10, 11]).to_frame())
    with pytest.raises(ValueError, match="must come after 2001-10-31"):
        panel.extended(y[9:])
    with pytest.raises(ValueError, match="calendar"):
        panel.extended(series_on(pd.date_range("2001-11-01", periods=3)))


@pytest.mark.parametrize("steps", [0, -1, 10**30, [], [1, 0], 1.5, True])
def test_bad_horizons_are_refused(steps):
    with pytest.raises((ValueError, TypeError)):
        as_horizons(steps)


@pytest.mark.parametrize(
    ("freq", "last"),
    [("QE", "2011-02-28"), ("QE", "2011-01-12"), ("BQE", "2011-02-11"), ("YE", "2041-06-30")],
)
def test_an_unfinished_last_period_keeps_the_calendar(freq, last):
    dates = pd.date_range("2001-01-01", periods=43, freq=freq)
    y = series_on(dates[:40].append(pd.DatetimeIndex([last])))
    for panel in as_panel(y), as_panel(y[:40]).extended(y[40:]):
        assert panel.index.equals(y.index)
        assert panel.calendar.future(as_horizons(2)).tolist() == dates[41:].tolist()


@pytest.mark.parametrize(("freq", "shift"), [("W-FRI", 3), ("W-FRI", -1), ("W-MON", -3), ("W-MON", 1)])
def test_a_holiday_may_move_a_weekly_row_across_the_weekend(freq, shift):
    dates = pd.date_range("2001-01-01", periods=41, freq=freq)
    calendar = as_panel(
        series_on(dates[:40] + pd.to_timedelta(shift * (np.arange(40) % 13 == 0), "D"))
    ).calendar
    assert (calendar.unit, len(calendar)) == ("week", 40)
    assert calendar.future(as_horizons(1))[0] == dates[40]


def test_business_days_keep_their_grid_when_most_are_absent():
    dates = pd.bdate_range("2001-01-01", periods=400)
    kept = np.r_[True, np.random.default_rng(0).random(398) < 0.4, True]
    assert as_panel(series_on(dates[kept])).index.tolist() == dates.tolist()


@pytest.mark.parametrize("jitter", [0, 20])
def test_later_dates_do_not_set_the_step_of_an_irregular_window(jitter):
    early = pd.date_range("2001-01-01", periods=30, freq="ME")
    early += pd.to_timedelta(np.random.default_rng(0).integers(0, jitter + 1, 30), "D")
    y = series_on(early.append(pd.bdate_range("2004-01-01", periods=60)))
    assert as_panel(y).window(0, 30).fingerprint == as_panel(y[:30]).fingerprint


@pytest.mark.parametrize("written", [lambda dates: dates.strftime("%Y-%m-%d"), lambda dates: dates.date])
def test_new_rows_may_write_their_dates_as_the_first_did(written):
    y = series_on(written(pd.date_range("2001-01-31", periods=12, freq="ME")))
    assert as_panel(y.iloc[:10]).extended(y.iloc[10:]).fingerprint == as_panel(y).fingerprint


def test_a_gap_stored_as_zeros_is_refused_unless_they_are_declared_data():
    y = series_on(pd.date_range("2001-01-31", periods=40, freq="ME")) / 10 + 8
    y.iloc[10:14] = 0
    with pytest.raises(ValueError, match="4 zeros from 2001-11-30 to 2002-02-28"):
        as_panel(y)
    y.attrs["zeros"] = "data"
    assert (as_panel(y[5:]).values == 0).sum() == 4


@pytest.mark.parametrize("values", [[0.5] * 50 + [0.25, 0, 0, 0, 0.25], [1, 0, 0, 1, 1], [8, 8.1, 8, 0, 0]])
def test_zeros_that_a_series_could_reach_are_data(values):
    assert as_panel(values).values[:, 0].tolist() == values


@pytest.mark.parametrize("zone", ["Europe/Oslo", "America/New_York", "Europe/Dublin", "America/Sao_Paulo"])
@pytest.mark.parametrize(("freq", "seconds"), [("h", 3600), ("30min", 1800)])
def test_hours_count_as_they_elapse_when_the_clocks_change(zone, freq, seconds):
    hours = pd.date_range("2017-01-01", "2018-01-01", freq=freq, tz=zone)
    calendar = as_panel(series_on(hours)).calendar
    assert (calendar.regular, calendar.stride, len(calendar)) == (True, seconds, len(hours))
    assert calendar.window(0, 9).future(as_horizons(len(hours) - 9)).equals(hours[9:])
    # Macro series are matched by these, so a later row must never compare as an earlier one.
    assert (np.diff(calendar.stamps) > 0).all()
    assert calendar.period_ends(calendar.ticks).tolist() == calendar.stamps.tolist()


def test_a_repeated_hour_without_a_zone_is_explained():
    hours = pd.date_range("2023-10-29", periods=6, freq="h", tz="Europe/Oslo").tz_localize(None)
    with pytest.raises(ValueError, match=r"02:00:00 appears twice .* clocks went back"):
        as_panel(series_on(hours))


def test_future_dates_follow_the_recent_habit():
    starts, ends = (
        pd.date_range("1950", periods=600, freq="MS"),
        pd.date_range("2000", periods=240, freq="ME"),
    )
    future = as_panel(pd.Series(1.0, starts.append(ends))).calendar.future(np.array([2]))
    assert future.tolist() == [pd.Timestamp("2020-02-29")]
