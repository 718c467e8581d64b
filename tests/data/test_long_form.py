import numpy as np
import pandas as pd
import pytest

from qexp.data.sources.table import Table
from qexp.errors import UserError

RNG = np.random.default_rng(0)
WIDE = pd.DataFrame(
    {
        "time": pd.date_range("2024-03-14", periods=60, freq="min").astype(str),
        "oil_temp": RNG.normal(60, 1, 60).round(2),
        "pressure": RNG.normal(4, 0.1, 60).round(2),
        "flow": RNG.normal(120, 2, 60).round(2),
    }
)
TAGS = ["oil_temp", "pressure", "flow"]
LONG = WIDE.melt("time", var_name="tag")


@pytest.fixture
def load(tmp_path):
    def load(table, **options):
        table.to_csv(tmp_path / "a.csv", index=False)
        return Table(path=str(tmp_path / "a.csv"), **options).load()

    return load


@pytest.mark.parametrize(
    "table",
    [
        LONG,
        LONG.sample(frac=1, random_state=0),
        LONG.set_axis(["Timestamp", "TagName", "Value"], axis="columns").assign(
            unit=LONG["tag"].map({"oil_temp": "C", "pressure": "bar", "flow": "l/s"}), id=range(180)
        ),
    ],
    ids=["by tag", "shuffled", "with units"],
)
def test_the_long_form_reads_as_the_wide_one(load, table):
    dataset = load(table)
    pd.testing.assert_frame_equal(dataset.X, WIDE[TAGS], check_like=True)
    np.testing.assert_array_equal(np.diff(dataset.time), 60)


def test_new_rows_may_be_long_or_wide(load, tmp_path):
    reader = load(LONG).reader
    for table in LONG[LONG["time"] == WIDE["time"][5]], WIDE[5:6]:
        table.to_csv(tmp_path / "new.csv", index=False)
        for rows in next(reader.stream(tmp_path / "new.csv")), reader.from_frame(table):
            np.testing.assert_array_equal(rows.X, WIDE[TAGS][5:6])
            assert rows.ids["time"].tolist() == [WIDE["time"][5]]


def test_a_lost_reading_is_a_gap(load):
    assert load(LONG.drop(index=7)).X.isna().sum().tolist() == [1, 0, 0]


def test_readings_at_different_times_are_held_and_never_taken_from_later(load):
    dataset = load(LONG[LONG.index % 3 == LONG.index // 60])
    expected = WIDE[TAGS].where(np.arange(60)[:, None] % 3 == np.arange(3)).ffill()
    pd.testing.assert_frame_equal(dataset.X, expected)


def test_machines_labels_and_states_survive(load):
    fleet = pd.concat(
        WIDE.assign(machine=f"P{k}", flow=WIDE["flow"] + k, valve=np.resize(["open", "shut"], 60))
        for k in range(6)
    ).assign(fault=(RNG.random(360) < 0.2) * 1)
    dataset = load(fleet.melt(["time", "machine", "fault"], var_name="sensor"), label="fault")
    fleet = fleet.sort_values(["time", "machine"])
    np.testing.assert_allclose(dataset.X[TAGS], fleet[TAGS])
    assert (
        dataset.y.tolist() == fleet["fault"].tolist()
        and dataset.X["valve"].tolist() == fleet["valve"].tolist()
    )
    assert dataset.machines.tolist() == list(range(6)) * 60


def test_other_names_stop_with_the_options_that_work(load):
    table = LONG.set_axis(["Zeit", "Kanal", "Anzeige"], axis="columns")
    with pytest.raises(
        UserError, match=r"dataset\.tag=Kanal dataset\.value=Anzeige\s+If not: +dataset\.tag=none"
    ):
        load(table)
    assert list(load(table, tag="Kanal", value="Anzeige").X) == TAGS
    assert list(load(table, tag="none").X) == ["Kanal", "Anzeige"]


def test_a_wide_table_with_a_column_called_value_stays_wide(load):
    table = WIDE.assign(name=np.resize(["a", "b"], 60), value=RNG.normal(size=60))
    assert list(load(table).X) == [*TAGS, "name", "value"]
