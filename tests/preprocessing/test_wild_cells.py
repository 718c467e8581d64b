import numpy as np
import pandas as pd
import pytest

from qexp.preprocessing.wild_cells import mend_wild_cells, mend_wild_samples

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


@pytest.mark.parametrize("values", [[0], [100], np.linspace(2000, 6000, 8), -np.geomspace(200, 9000, 20)])
def test_a_dropout_and_scattered_values_are_wild_in_normal_rows_only(values):
    table = pd.DataFrame({"temp": [*np.random.default_rng(0).normal(60, 2, 500), *values]})
    rows = np.arange(len(table))
    cells = mend_wild_cells(table, 0 * rows, normal_only=True)[1]
    assert [cell.row for cell in cells] == rows[500:].tolist()
    if len(values) == 1:
        assert mend_wild_cells(table, rows // 500, normal_only=False)[1] == []


def test_a_state_that_comes_in_dozens_of_bursts_is_not_wild():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"purge": [*rng.normal(2, 0.2, 1920), *rng.uniform(20, 40, 80)]})
    assert mend_wild_cells(table, np.zeros(2000, int), normal_only=True)[1] == []


def test_a_rare_second_level_with_noise_of_its_own_is_not_wild():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"current": [*rng.normal(2, 0.05, 485), *rng.normal(50, 3, 15)]})
    assert mend_wild_cells(table, np.zeros(500, int), normal_only=True)[1] == []


@pytest.mark.parametrize("rows", [300, 800, 5000])
def test_a_few_rows_of_a_second_state_stay_whole_but_for_a_code(rows):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"flow": rng.normal(2, 0.1, rows), "set": rng.normal(1, 0.05, rows).round(2)})
    table.loc[20:27, "flow"], table.loc[20:27, "set"] = rng.normal(40, 1, 8), 30.0
    assert mend_wild_cells(table, np.zeros(rows, int), normal_only=True)[1] == []
    table.loc[5, "flow"] = 65535
    assert mend_wild_cells(table, np.zeros(rows, int), normal_only=True)[1] == [(5, "flow", 65535)]


def test_a_series_keeps_a_peak_in_an_unusual_place_and_loses_a_code():
    series, labels = rng.normal(0, 0.05, (40, 2, 30)), np.zeros(40, int)
    series[1:, 1, 10] += 3
    series[0, 1, 20] += 3
    series[5, 1, 4] = 65535
    table = pd.DataFrame(series.reshape(40, -1)).add_prefix("s")
    assert len(mend_wild_cells(table, labels, normal_only=False)[1]) > 1
    mended, cells = mend_wild_samples(table, labels, channels=2, normal_only=False)
    assert cells == [(5, "s34", 65535)]
    pd.testing.assert_frame_equal(mended, table.mask(table == 65535))
