import numpy as np
import pytest

from qexp.errors import UserError
from tests.data.small_table import COUNT, ROWS, STAMPS, load


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%MZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%y %H:%M",
     "%Y/%m/%d %H:%M", "%d %b %Y %H:%M", "%d-%b-%y %H:%M:%S", "%B %d, %Y %H:%M", "%d.%m.%Y %H:%M:%S,000"],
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
