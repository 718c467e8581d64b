"""A log's detector must keep its sight, whatever its training rows held."""

import numpy as np
import pandas as pd
import pytest

from qexp.data.sources.logs import Log
from qexp.errors import UserError
from qexp.evaluation.splitting.layout import partition_of
from qexp.preprocessing.wild_cells import mend_wild_cells


def log(rows, *, start=0, seed=0):
    """Three steady sensors with a deviation of 1, one row a minute."""
    minutes, rng = start + np.arange(rows), np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal([60, 20, 5], 1, (rows, 3)), columns=["temp", "flow", "vib"])
    return table.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, "min"))


@pytest.fixture
def fit(result_of, tmp_path):
    def run(table, *overrides, model="mahalanobis"):
        table.to_csv(tmp_path / "log.csv", index=False)
        return result_of("dataset=log", f"dataset.path={tmp_path / 'log.csv'}", f"model={model}", *overrides)

    return run


def alarms(result, table):
    return result.detector.predict(table)["prediction"][10:].mean()


def assert_sees(result, later, sensor, rise):
    assert alarms(result, later) < 0.1
    assert alarms(result, later.assign(**{sensor: later[sensor] + rise})) > 0.9


def test_error_codes_are_mended_before_a_mean_can_spread_them(fit):
    table = log(1500)
    table.loc[100::180, "temp"] = -999
    result = fit(table)
    assert_sees(result, log(300, start=1500, seed=1), "temp", 8)
    assert any(
        "8 wild cells did not shape the model: -999 in 'temp', row 101" in note for note in result.notes
    )


def test_a_code_of_the_loggers_own_is_wild_but_a_standstill_is_not():
    table, rows = log(800).drop(columns="time"), np.arange(0, 800, 10)
    table.loc[rows, ["temp", "flow"]] = 6553.5, 0
    wild = mend_wild_cells(table, np.zeros(800, int), normal_only=True)[1]
    assert [(cell.row, cell.column) for cell in wild] == [(row, "temp") for row in rows]


def test_the_rows_just_after_a_labelled_fault_do_not_set_the_threshold(fit):
    table = log(3000).assign(fault=np.arange(3000) % 300 // 30 == 5)
    table["vib"] += 8 * table["fault"]
    assert_sees(fit(table, "dataset.label=fault"), log(300, start=3000, seed=1), "vib", 4)


def fleet(rows, **options):
    pumps = [log(rows, seed=seed + options.get("start", 0), **options) for seed in range(3)]
    pumps = [pump.assign(machine=f"P{at}", temp=pump["temp"] + 5 * at) for at, pump in enumerate(pumps)]
    return pd.concat(pumps, ignore_index=True)


def test_steady_machines_at_different_levels_do_not_count_as_wandering(fit):
    assert_sees(fit(fleet(600), "dataset.keep=[machine]"), fleet(300, start=600), "temp", 40)


def test_each_of_a_few_machines_gets_a_detector_of_its_own(fit):
    assert len(fit(fleet(600), "dataset.keep=[machine]", "protocol=each_log").choices) == 3


def test_a_daily_cycle_does_not_excuse_a_level_far_beyond_it(fit):
    table = log(3500)
    table["temp"] += 5 * np.sin(np.arange(3500) * 2 * np.pi / 1440)
    assert_sees(fit(table[:2000]), table[2000:], "temp", 40)


def test_a_sensor_that_only_rises_is_still_watched(fit):
    table = log(1200)
    table["wear"] = np.random.default_rng(1).uniform(0, 1, 1200).cumsum()
    later = table[1000:].assign(wear=table["wear"][1000:] + np.arange(200) * 5.0)
    result = fit(table[:1000], "dataset.keep=[wear]")
    assert alarms(result, table[1000:]) < 0.1
    assert alarms(result, later) > 0.8


def test_a_log_may_have_several_kinds_of_fault(fit):
    kind = np.array(["normal", "normal", "hot", "normal", "normal", "loose"])[np.arange(1800) // 30 % 6]
    table = log(1800).assign(kind=kind)
    table["temp"], table["vib"] = table["temp"] + 8 * (kind == "hot"), table["vib"] + 8 * (kind == "loose")
    assert len(fit(table, "dataset.label=kind", model="logistic").detector.classes) == 3


def test_faults_that_persistence_would_erase_are_refused_with_the_remedy(fit):
    table = log(900).assign(fault=np.arange(900) % 30 == 5)
    table["vib"] += 10 * table["fault"]
    with pytest.raises(UserError, match=r"dataset\.persistence=1 dataset\.smoothing=1"):
        fit(table, "dataset.label=fault", model="logistic")
    result = fit(
        table, "dataset.label=fault", "dataset.persistence=1", "dataset.smoothing=1", model="logistic"
    )
    assert (result.detector.predict(table)["prediction"] == table["fault"]).mean() > 0.99


def test_faults_on_either_side_of_a_restart_are_two_episodes(tmp_path):
    runs = [log(500, start=day * 1440).assign(fault=np.arange(500) >= 60) for day in range(3)]
    pd.concat(runs).to_csv(tmp_path / "log.csv", index=False)
    data = Log(path=str(tmp_path / "log.csv"), label="fault", positive="True").load()
    by_class = [np.flatnonzero(data.y == label) for label in (0, 1)]
    assert partition_of(data, data.X, data.y).units.counted(by_class) == ("episode", [3, 3])
