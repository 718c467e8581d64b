import numpy as np
import pandas as pd
import pytest

from qexp.data.reader import StoredOptions
from qexp.data.tabular.dates import check_date_format, holds_dates, times
from qexp.data.tabular.frames import frame_cells
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError
from tests.data.small_table import COUNT, ROWS, STAMPS, load


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%MZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%y %H:%M",
     "%Y/%m/%d %H:%M", "%d %b %Y %H:%M", "%d-%b-%y %H:%M:%S", "%B %d, %Y %H:%M", "%d.%m.%Y %H:%M:%S,000",
     "%d %m %Y %H:%M", "%m %d %Y %H:%M", "%Y %m %d %H:%M"],
)  # fmt: skip
def test_date_spellings(tmp_path, form):
    stamps = STAMPS[np.random.default_rng(2).permutation(ROWS)]
    dataset = load(tmp_path, {"when": stamps.strftime(form)}, time="when")
    np.testing.assert_array_equal(dataset.time, stamps.as_unit("s").asi8)


def test_day_or_month_first_is_asked_only_where_it_matters(tmp_path):
    dates = {"when": np.resize(["01/02/2024", "02/01/2024"], ROWS)}
    assert load(tmp_path, dates, time="none").time is None
    for options in {}, {"time": "when"}:
        with pytest.raises(UserError, match="row 2, column 'when': '01/02/2024' could be day first"):
            load(tmp_path, dates, **options)
    assert np.diff(load(tmp_path, dates, time="when", dayfirst=True).time)[0] == -30 * 86400
    assert np.diff(load(tmp_path, dates, time="when", dayfirst=False).time)[0] == 30 * 86400
    assert (
        np.diff(load(tmp_path, {"when": np.resize(["01/02/2024", "01/03/2024"], ROWS)}, time="when").time)[0]
        > 0
    )


@pytest.mark.parametrize(("option", "cell"), [("time", "soon"), ("time", ""), ("group", "")])
def test_time_and_group_need_every_row(tmp_path, option, cell):
    with pytest.raises(UserError, match=f"row 5, column 'when': '{cell}'"):
        load(tmp_path, {"when": np.where(COUNT == 3, cell, STAMPS.astype(str))}, **{option: "when"})


@pytest.mark.parametrize("form", ["%Y%m%d%H%M", "%Hh%M %d|%m|%y", "day %j of %Y, %H.%M", "%Y-%d-%m %H:%M"])
def test_a_date_format_makes_any_spelling_a_clock_and_carries_over(form):
    options = StoredOptions.of(FileOptions(date_format=form)).adding(None)
    for written in STAMPS.strftime(form), STAMPS.astype(str):
        cells = frame_cells({"when": written, "x": COUNT + 0.5}, options)
        assert holds_dates(cells, "when") and not holds_dates(cells, "x")
        np.testing.assert_array_equal(times(cells, "when"), STAMPS.as_unit("s").asi8)


def test_a_date_format_that_does_not_fit_is_refused():
    dates = {"when": pd.date_range("2024-01-01", periods=400, freq="h").strftime("%d %m %Y %H:%M")}
    with pytest.raises(UserError, match=r"'13 01 2024 00:00' is not a time in dataset\.date_format"):
        times(frame_cells(dates, FileOptions(date_format="%m %d %Y %H:%M")), "when")
    with pytest.raises(UserError, match="No column of the table is written as"):
        check_date_format(frame_cells(dates, FileOptions(date_format="%d %m %Y")))
    for form in "dd/MM/yyyy", "%Q", "%d %d":
        with pytest.raises(UserError, match="is no format"):
            FileOptions(date_format=form)


@pytest.mark.parametrize("zone", ["Asia/Jerusalem", "Europe/Dublin", "America/St_Johns", "America/Denver"])
def test_a_clock_with_zone_names_runs_evenly_through_the_year(zone):
    stamps = pd.date_range("2024-01-01", "2024-12-31", freq="2h", tz="UTC").tz_convert(zone)
    cells = frame_cells({"when": stamps.strftime("%Y-%m-%d %H:%M %Z")})
    assert set(np.diff(times(cells, "when"))) == {7200}


def test_a_mix_of_unknown_zones_is_refused():
    with pytest.raises(UserError, match="mixes the time zones CLT, CLST"):
        times(frame_cells({"when": ["2024-09-07 23:00 CLT", "2024-09-08 01:00 CLST"]}), "when")
