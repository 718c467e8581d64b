import numpy as np
import pandas as pd
import pytest

from qexp.data.sources.table import Table
from qexp.errors import UserError
from tests.data.fleet_table import (
    BY_CHANCE,
    BY_MACHINE,
    BY_RATE,
    COUNT,
    MACHINE,
    MACHINES,
    NAMES,
    ORDER,
    RNG,
    ROWS,
    SENSORS,
    STAMPS,
    same_groups,
)


@pytest.fixture
def load(tmp_path):
    def load(columns, y=BY_CHANCE, **options):
        pd.DataFrame({**SENSORS, **columns, "fault": y}).to_csv(tmp_path / "a.csv", index=False)
        return Table(path=str(tmp_path / "a.csv"), **{"label": "fault"} | options).load()

    return load


@pytest.mark.parametrize(
    ("columns", "order"),
    [
        ({"when": STAMPS[ORDER]}, ORDER),
        ({"Time (s)": COUNT * 0.5}, COUNT),
        ({"event_time": 1.7e9 + ORDER}, ORDER),
        ({"Day": STAMPS[ORDER].strftime("%d.%m.%Y"), "Clock": STAMPS[ORDER].strftime("%H:%M")}, ORDER),
        ({"installed": STAMPS[MACHINE], "read": STAMPS[ORDER]}, ORDER),
        ({"clock": STAMPS.strftime("%H:%M")}, COUNT),
        ({"time": COUNT % 100 * 0.1}, COUNT),
        ({"date": STAMPS[COUNT // 150 * 24]}, COUNT),
        ({"when": np.where(COUNT % 50 == 7, "", STAMPS.astype(str))}, COUNT),
    ],
    ids=[
        "shuffled",
        "seconds",
        "epoch",
        "date and clock",
        "two",
        "no date",
        "restarts",
        "three days",
        "gaps",
    ],
)
def test_a_timestamp_orders_the_rows_unasked(load, columns, order):
    dataset = load(columns)
    np.testing.assert_array_equal(np.argsort(dataset.time, kind="stable"), np.argsort(order))
    assert list(dataset.X) == list(SENSORS) and len(np.unique(dataset.time)) > 0.9 * ROWS


def test_time_can_be_switched_off_or_taken_from_the_file(load):
    columns = {"when": STAMPS[ORDER]}
    off, by_row = load(columns, time="none"), load(columns, time="row")
    assert (off.time, off.ordered, list(off.X)) == (None, False, list(SENSORS))
    assert by_row.time.tolist() == COUNT.tolist() and by_row.ordered
    assert load(columns, drop="when").time is not None
    assert load({"row": ORDER}, time="row").time.tolist() == ORDER.tolist()
    undecided = load({"repaired": np.where(COUNT % 9, "", STAMPS.astype(str)), "made": "2020-01-01"})
    assert undecided.time is None and undecided.ordered is None


@pytest.mark.parametrize("y", [BY_MACHINE, BY_CHANCE])
@pytest.mark.parametrize(
    ("name", "values"),
    [("machine", NAMES), ("unit", MACHINE), ("Asset ID", MACHINE + 700), ("pump", NAMES),
     ("engine_no", MACHINE),
     ("Serial Number", NAMES), ("turbine", MACHINE), ("order_id", MACHINE), ("machineid", MACHINE)],
)  # fmt: skip
def test_a_column_of_machines_makes_the_groups(load, name, values, y):
    dataset = load({name: values}, y)
    assert same_groups(dataset.groups, MACHINE) and list(dataset.X) == list(SENSORS) and name in dataset.ids


def test_machines_are_grouped_without_labels_and_when_dropped(load):
    assert same_groups(load({"unit": MACHINE}, label=None).groups, MACHINE)
    assert same_groups(load({"unit": MACHINE}, drop="unit").groups, MACHINE)
    both = load({"machine_id": MACHINE, "machine_name": NAMES, "run_id": 2 * MACHINE + COUNT % 2})
    assert same_groups(both.groups, MACHINE) and list(both.X) == list(SENSORS)


@pytest.mark.parametrize(
    ("name", "values", "y"),
    [
        ("Standort", NAMES, BY_MACHINE),
        ("col7", MACHINE, BY_MACHINE),
        ("col7", MACHINE, (MACHINE >= 14) * 1),
        ("col7", MACHINE, BY_MACHINE ^ (COUNT % 15 == 0)),
        ("machine", MACHINE % 3, (MACHINE % 3 == 0) * 1),
        ("machine", MACHINE, (MACHINE == 3) * 1),
        ("station", NAMES, BY_RATE),
        ("station", 100 + 7 * MACHINE, BY_RATE),
        ("product_code", NAMES, BY_MACHINE),
        ("rated_kw", 5.5 + 3.7 * MACHINE, BY_MACHINE),
        ("rated_kw", 5.5 + 3.7 * MACHINE, BY_RATE),
    ],
    ids=[
        "names",
        "numbers",
        "sorted by label",
        "noisy labels",
        "few machines",
        "one faulty machine",
        "fault rates",
        "fault rates of numbers",
        "an ordinary name",
        "a constant of each machine",
        "fault rates of a constant",
    ],
)
def test_an_unclear_column_stops_with_both_choices(load, name, values, y):
    with pytest.raises(UserError, match=f"'{name}' .*dataset.group={name} .*dataset.group=none"):
        load({name: values}, y)
    assert same_groups(load({name: values}, y, group=name).groups, values)
    assert load({name: values}, y, group="none").groups is None


def test_a_quantity_that_is_held_for_a_while_in_a_log_is_a_setting(load):
    stamps = STAMPS[np.argsort(np.argsort(MACHINE, kind="stable"))]
    assert "lab_ph" in load({"when": stamps, "lab_ph": 5.5 + 0.1 * MACHINE}, BY_RATE).X
    with pytest.raises(UserError, match="the labels follow them"):
        load({"when": STAMPS, "lab_ph": 5.5 + 0.1 * MACHINE}, BY_RATE)


def test_machines_that_each_visit_a_bench_several_times_are_no_setting(load):
    visits = np.argsort(np.argsort(MACHINE + MACHINES * (COUNT % 4), kind="stable"))
    with pytest.raises(UserError, match="the labels follow them"):
        load({"when": STAMPS[visits], "rated_kw": 5.5 + 3.7 * MACHINE}, BY_MACHINE)


def test_a_few_dates_are_kept_where_each_machine_has_one_row_on_each(load):
    columns = {"when": STAMPS[COUNT % 10], "machine": np.char.add("P", (COUNT // 10).astype(str))}
    assert load(columns).dated and not load(columns, group="none").dated


def test_the_dates_of_many_equally_long_machines_are_kept(tmp_path):
    table = pd.DataFrame({"when": np.tile(STAMPS[:120], 100), "x": np.sin(np.arange(12_000))})
    table.to_csv(tmp_path / "a.csv", index=False)
    assert Table(path=str(tmp_path / "a.csv")).load().dated


def test_a_gap_does_not_hide_a_column_of_machines(load):
    with pytest.raises(UserError, match=r"'col7' has .* values, and the labels follow them"):
        load({"col7": np.where(COUNT == 50, np.nan, MACHINE)}, BY_MACHINE)


def test_numbered_machines_may_have_very_unequal_numbers_of_rows(load):
    sizes = np.random.default_rng(2).permutation(np.geomspace(1, 60, MACHINES))
    machine = np.random.default_rng(3).choice(MACHINES, ROWS, p=sizes / sizes.sum())
    with pytest.raises(UserError, match=r"'pump' has .* values, and the labels follow them"):
        load({"pump": 100 + machine}, np.isin(machine, [1, 4, 5, 9, 12, 17]) * 1)


def test_two_columns_may_name_a_machine_together(load):
    columns = {"site": np.array(list("ABCD"))[MACHINE // 5], "station": MACHINE % 5}
    with pytest.raises(UserError, match=r"'station' and 'site' together .*dataset.group=station"):
        load(columns, BY_MACHINE)
    assert load(columns, BY_CHANCE).groups is None


def test_machines_that_are_too_few_for_groups_are_still_told_apart(load):
    dataset = load({"machine": np.array(list("ABC"))[MACHINE % 3]}, BY_CHANCE)
    assert dataset.groups is None and same_groups(dataset.machines, MACHINE % 3)


def test_a_clock_of_numbers_orders_rows_that_were_saved_in_another_order(load):
    assert load({"time": 0.5 * ORDER}, BY_CHANCE).time.tolist() == (0.5 * ORDER).tolist()
    assert "time" in load({"time": np.random.default_rng(0).gamma(9, size=ROWS)}, BY_CHANCE).X


LEVEL = RNG.integers(0, 12, ROWS)


@pytest.mark.parametrize(
    ("name", "values", "y"),
    [
        ("mode", np.array(list("abcdef"))[MACHINE % 6], (RNG.random(ROWS) < 0.1 + 0.1 * (MACHINE % 6)) * 1),
        ("colour", NAMES, BY_CHANCE),
        ("machine_type", np.array(list("LMH"))[MACHINE % 3], BY_CHANCE),
        ("machine", np.array(list("ABC"))[MACHINE % 3], BY_CHANCE),
        ("pump", np.array(["on", "off", "auto", "hand", "trip"])[COUNT % 5], BY_CHANCE),
        ("motor", RNG.binomial(40, 0.5, ROWS), BY_CHANCE),
        ("wear", LEVEL, (LEVEL >= 9) * 1),
        ("speed_hz", 12.5 * LEVEL, (LEVEL % 3 == 0) * 1),
        ("wear", LEVEL, ((LEVEL >= 10) | (LEVEL < 2)) * 1),
    ],
)
def test_ordinary_columns_stay_inputs(load, name, values, y):
    dataset = load({name: values}, y)
    assert dataset.groups is None and name in dataset.X


def test_a_setting_that_drives_the_sensors_and_the_faults_stays_an_input(load):
    speed = 1000 + 500 * (COUNT % 7)
    driven = {name: speed**2 / 1e6 + values for name, values in SENSORS.items()}
    assert "speed" in load({**driven, "speed": speed}, ((speed > 3000) & (COUNT % 10 > 1)) * 1).X


@pytest.mark.parametrize("name", ["month", "material"])
def test_an_ordinary_category_may_move_both_the_sensors_and_the_fault_rate(load, name):
    assert name in load({**SENSORS, name: NAMES}, BY_RATE).X


def test_a_category_with_fault_rates_but_no_mark_on_the_sensors_stays_an_input(load):
    rng = np.random.default_rng(2)
    sensors = {name: rng.normal(size=ROWS) + 5 * BY_RATE for name in SENSORS}
    assert "supplier" in load({**sensors, "supplier": NAMES}, BY_RATE).X


def test_the_name_of_a_lone_machine_is_no_input(load):
    dataset = load({"machine": "P1"}, label=None)
    assert dataset.groups is None and "machine" in dataset.ids and "machine" not in dataset.X


def test_a_few_machines_under_any_name_that_fix_the_label_are_a_stop(load):
    line = COUNT % 4
    with pytest.raises(UserError, match=r"dataset\.group=line"):
        load({"line": np.char.add("ST-", line.astype(str))}, y=line % 2)
    assert "line" in load({"line": np.char.add("ST-", line.astype(str))}).X
