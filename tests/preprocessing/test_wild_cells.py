import numpy as np
import pandas as pd
import pytest

from qexp.preprocessing.wild_cells import mend_wild_cells

rng = np.random.default_rng(0)


@pytest.mark.parametrize("rows", [30, 800, 20_000])
@pytest.mark.parametrize("values", [[65535], [-999], [1e30], [4321.5, -7000], [-999] * 4])
def test_a_wild_cell_in_a_normal_row_becomes_a_gap(rows, values):
    table = pd.DataFrame({"temp": rng.normal(60, 3, rows), "flow": rng.normal(size=rows)})
    table.loc[1 : len(values), "temp"] = values
    before = table.copy()
    mended, cells = mend_wild_cells(table, np.zeros(rows, int), normal_only=True)
    assert [cell.value for cell in cells] == values
    assert mended.isna().sum().tolist() == [len(values), 0]
    pd.testing.assert_frame_equal(table, before)


def test_long_tails_rare_flags_and_a_second_mode_are_not_wild():
    table = pd.DataFrame(
        {
            "tail": np.exp(np.sort(rng.normal(size=2000))),
            "flag": np.arange(2000) == 7,
            "speed": np.where(np.arange(2000) % 20, rng.normal(1500, 3, 2000), 0),
            "count": rng.integers(0, 1200, 2000),
        }
    ).astype(float)
    assert mend_wild_cells(table, np.zeros(2000, int), normal_only=False)[1] == []


def test_a_faults_extreme_value_stays_the_most_extreme():
    table, labels = pd.DataFrame({"shock": [*rng.normal(size=500), 1e6]}), np.arange(501) // 500
    shock = mend_wild_cells(table, labels, normal_only=False)[0]["shock"]
    assert shock[:500].max() + 3 < shock[500] < 20
