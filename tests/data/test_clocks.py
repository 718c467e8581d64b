import numpy as np
import pandas as pd
import pytest

from qexp.data.tabular.dates import times
from qexp.data.tabular.frames import frame_cells

CHANGES = {
    "Europe/Berlin": "2024-10-27 01:00",
    "Europe/London": "2024-10-27 01:00",
    "America/Chicago": "2024-11-03 07:00",
    "Australia/Sydney": "2024-04-06 16:00",
}


def read(stamps):
    return times(frame_cells(pd.DataFrame({"t": list(stamps)}, dtype="str")), "t")


def around_the_change(zone, seconds):
    moments = pd.Timestamp(CHANGES[zone], tz="UTC") + pd.to_timedelta(seconds, unit="s")
    return moments.tz_convert(zone)


@pytest.mark.parametrize("zone", CHANGES)
@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%d.%m.%Y %H:%M",
        "%H:%M:%S",
        "%Y-%m-%d %H:%M:%S %Z",
        "%Y/%m/%d %I:%M %p (%Z)",
        "%a %b %d %H:%M:%S %Z %Y",
        "%Y-%m-%d %H:%M:%S %z %Z",
        "%Y-%m-%d %H:%M:%S GMT%z",
        "%Y-%m-%d %H:%M:%S Local/Time",
    ],
)
def test_times_run_evenly_through_the_end_of_summer_time(zone, form):
    stamps = around_the_change(zone, np.arange(-30, 30) * 600).strftime(form)
    assert set(np.diff(read(stamps))) == {600}
    assert set(np.diff(read(stamps[::-1]))) == {-600}


@pytest.mark.parametrize("step", [1, 900, 1800, 3600, "irregular"])
def test_any_spacing_and_several_machines(step):
    seconds = np.cumsum(np.random.default_rng(0).integers(1, 240, 200)) - 9000
    if step != "irregular":
        seconds = np.arange(-8 * 3600, 8 * 3600, step)[:: max(1, 20 // step)]
    stamps = around_the_change("Europe/Berlin", seconds).strftime("%Y-%m-%d %H:%M:%S")
    arrangements = [np.asarray, lambda rows: np.tile(rows, 3)]
    if step != 3600:
        arrangements.append(lambda rows: np.repeat(rows, 50))
    for arrange in arrangements:
        found = read(arrange(stamps))
        np.testing.assert_array_equal(found - found[0], arrange(seconds - seconds[0]))


def test_an_offset_after_gmt_is_ahead_of_it():
    assert len(set(read(["2024-07-01 12:00 GMT+2", "2024-07-01 10:00 UTC", "2024-07-01 06:00 EDT"]))) == 1


def test_rows_that_are_merely_out_of_order_keep_their_times():
    stamps = pd.date_range("2024-10-27", periods=240, freq="min")
    seconds = (stamps - pd.Timestamp(0)).total_seconds().to_numpy()
    late_row = np.insert(np.delete(np.arange(240), 125), 165, 125)
    for order in np.random.default_rng(0).permutation(240), late_row, np.tile(np.arange(240), 2):
        np.testing.assert_array_equal(read(stamps[order].astype(str)), seconds[order])
    for start in "2024-10-27 10:00", "2024-10-27 00:00":
        one_hour = pd.date_range(start, periods=60, freq="min").astype(str)
        assert len(set(read([*one_hour] * 3))) == 60
