"""What reading proposes about a table's clock and machines, and what it asks."""

import numpy as np
import pandas as pd
import pytest

from qexp.data.sources.table import Table
from qexp.errors import UserError
from tests.data.fleet_table import (
    BY_CHANCE,
    COUNT,
    MACHINE,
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
    def load(columns, **options):
        pd.DataFrame({**SENSORS, **columns, "fault": BY_CHANCE}).to_csv(tmp_path / "a.csv", index=False)
        return Table(path=str(tmp_path / "a.csv"), **{"label": "fault"} | options).load()

    return load


def test_the_plan_gives_each_column_one_role(load):
    plan = load({"when": STAMPS, "unit": NAMES, "mode": ["a", "b"] * 200, "n": COUNT, "x": 1}, drop="x").plan
    others = {"when": "clock", "unit": "machine", "mode": "category", "n": "identifier", "x": "unused"}
    assert plan.roles() == dict.fromkeys(SENSORS, "number") | others | {"fault": "label"}
    assert plan.classes == ("0", "1")


@pytest.mark.parametrize(
    ("columns", "order"),
    [
        ({"when": STAMPS[ORDER]}, ORDER),
        ({"Time (s)": COUNT * 0.5}, COUNT),
        ({"time": ORDER * 0.5}, ORDER),
        ({"event_time": 1.7e9 + ORDER}, ORDER),
        ({"Day": STAMPS[ORDER].strftime("%d.%m.%Y"), "Clock": STAMPS[ORDER].strftime("%H:%M")}, ORDER),
        ({"installed": STAMPS[MACHINE], "read": STAMPS[ORDER]}, ORDER),
        ({"clock": STAMPS.strftime("%H:%M")}, COUNT),
        ({"when": np.where(COUNT % 50 == 7, "", STAMPS.astype(str))}, COUNT),
    ],
)
def test_a_timestamp_is_the_clock(load, columns, order):
    dataset = load(columns)
    np.testing.assert_array_equal(np.argsort(dataset.time, kind="stable"), np.argsort(order))
    assert list(dataset.X) == list(SENSORS)


def test_a_date_never_rearranges_a_table(load):
    dataset = load({"made": STAMPS[RNG.integers(3, size=ROWS) * 24]})
    np.testing.assert_array_equal(dataset.X, pd.DataFrame(SENSORS))
    assert dataset.ordered is None


def test_time_can_be_switched_off_or_taken_from_the_file(load):
    columns = {"when": STAMPS[ORDER]}
    off, by_row = load(columns, time="none"), load(columns, time="row")
    assert (off.time, off.ordered, list(off.X)) == (None, False, list(SENSORS))
    assert by_row.time is None and by_row.ordered
    assert load(columns, drop="when").time is not None
    assert load({"row": ORDER}, time="row").time.tolist() == ORDER.tolist()
    assert "time" in load({"time": RNG.gamma(9, size=ROWS)}).X


@pytest.mark.parametrize(
    ("name", "values"),
    [("machine", NAMES), ("Asset ID", MACHINE + 700), ("engine_no", MACHINE), ("machineid", MACHINE)],
)
def test_a_name_proposes_the_machines_and_the_summary_says_so(load, name, values):
    for dataset in load({name: values}), load({name: values}, drop=name), load({name: values}, label=None):
        assert same_groups(dataset.keys[name], MACHINE) and list(dataset.X) == list(SENSORS)
        assert name in dataset.ids and any("dataset.group=none" in note for note in dataset.notes)
    ungrouped = load({name: values}, group="none")
    assert ungrouped.ungrouped and not ungrouped.keys


def test_several_columns_may_be_declared(load):
    dataset = load({"a": NAMES, "b": COUNT // 50}, group=("a", "b"))
    assert same_groups(dataset.keys["a"], MACHINE) and same_groups(dataset.keys["b"], COUNT // 50)
    assert dataset.settled == {"a", "b"} and list(dataset.X) == list(SENSORS)


def test_a_counter_that_restarts_names_no_machines(load):
    dataset = load({"Serial Number": COUNT % 100})
    assert not dataset.keys and dataset.machines is None and list(dataset.X) == list(SENSORS)


def test_what_may_name_machines_stays_in_sight_of_the_audit(load):
    dataset = load(
        {"machine": np.char.add("P", (MACHINE % 3).astype(str)), "order_id": MACHINE, "line": NAMES}
    )
    assert not dataset.keys and same_groups(dataset.machines, MACHINE % 3)
    assert list(dataset.aside) == ["machine", "order_id"] and "line" in dataset.X and not dataset.settled


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("machine_type", np.array(list("LMH"))[MACHINE % 3]),
        ("pump", np.array(["on", "off", "auto"])[COUNT % 3]),
        ("motor", RNG.binomial(40, 0.5, ROWS)),
    ],
)
def test_a_name_alone_takes_no_input(load, name, values):
    assert name in load({name: values}).X


def test_the_name_of_a_lone_machine_is_no_input(load):
    dataset = load({"machine": "P1"}, label=None)
    assert not dataset.keys and "machine" in dataset.ids and "machine" not in dataset.X


@pytest.mark.parametrize("machines", [NAMES, 4 * COUNT // ROWS], ids=["named", "numbered"])
def test_healthy_rows_ask_about_a_column_whose_new_values_would_all_alarm(load, machines):
    columns = {"máquina": machines, "modo": np.array(["a", "b"])[COUNT % 2], "marcha": COUNT // 7 % 6}
    (question,) = load(columns, label=None).questions
    assert question.answers[0].settings == ("dataset.group=máquina",)
    assert not load(columns, label=None, group="máquina").questions
    assert not load(columns, label=None, keep="máquina").questions


@pytest.mark.parametrize("form", ["{}.mat", "{}DE.mat", "{}_left"])
def test_names_that_start_with_a_number_are_text(load, form):
    assert "origen" in load({"origen": [form.format(100 + n % 16) for n in COUNT]}).plan.categories


def test_text_that_may_be_a_name_or_a_quantity_is_offered_as_a_group(load):
    columns = {"origen": [f"{100 + n % 16}a" for n in COUNT]}
    with pytest.raises(UserError, match=r"is text.*dataset.group=origen.*take the unit out"):
        load(columns)
    assert len(set(load(columns, group="origen").keys["origen"])) == 16


def test_a_label_file_may_hold_the_clock_in_a_format_of_its_own(tmp_path):
    stamps = pd.date_range("2024-02-01", periods=ROWS, freq="h").strftime(form := "%Hh%M %d/%m/%Y")
    pd.DataFrame(SENSORS).to_csv(data := tmp_path / "a.csv", index=False)
    pd.DataFrame({"quand": stamps, "y": BY_CHANCE}).to_csv(labels := tmp_path / "y.csv", index=False)
    source = Table(path=str(data), label_path=str(labels), label="y", time="quand", date_format=form)
    assert set(np.diff(source.load().time)) == {3600}
