from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from qexp.data.dataset import Dataset
from qexp.data.overview import describe
from qexp.data.sources.series import Series
from qexp.data.sources.table import Table
from qexp.errors import UserError
from tests.data.small_table import COIN, COUNT, FAULT, NOISE, load


@pytest.mark.parametrize("source", [Table, Series])
def test_the_config_lists_every_option_at_its_default(source):
    config = yaml.safe_load(
        (Path(__file__).parents[2] / f"conf/dataset/{source.__name__.lower()}.yaml").read_text()
    )
    assert config.pop("_target_") == f"{source.__module__}.{source.__name__}" and config.pop("path") == "???"
    defaults = {field.name: field.default or None for field in fields(source) if field.name != "path"}
    assert {key: value or None for key, value in config.items()} == defaults


def test_inputs_and_labels(tmp_path):
    dataset = load(
        tmp_path,
        {"mode": np.where(COIN < 0.3, " RUN", np.where(COIN < 0.8, "run", "idle")), "on": COIN < 0.5},
    )
    np.testing.assert_array_equal(dataset.X["x"], NOISE)
    np.testing.assert_array_equal(dataset.X["on"], COIN < 0.5)
    np.testing.assert_array_equal(dataset.y, FAULT)
    assert dataset.X["mode"].tolist() == np.where(COIN < 0.8, "run", "idle").tolist()
    assert dataset.X.dtypes.astype(str).tolist() == ["float64", "category", "float64"]
    assert dataset.time is None and dataset.machines is None and not dataset.left_out


def test_rows_with_no_input_are_named_and_left_out(tmp_path):
    rows = [f"{i % 7}.5,{i % 3}.5,1,{i % 2},," for i in range(20)]
    rows[3] = ",,1,0,,"
    (tmp_path / "a.csv").write_text("\n".join(["a (V),b (V),on,y,a,b", *rows, ",,,0,4.5,1", ",,,0,5.5,2"]))
    dataset = Table(path=str(tmp_path / "a.csv"), label="y").load()
    assert list(dataset.X) == ["a (V)", "b (V)", "on"] and list(dataset.left_out) == ["a", "b"]
    assert dataset.y.tolist() == [i % 2 for i in range(20) if i != 3]
    assert "Rows left out for having no input: 5, 22, 23." in dataset.notes


def test_drop_keep_and_categorical(tmp_path):
    columns = {"a": COIN, "n": COUNT, "gear": np.where(COUNT % 50 == 0, "R", COUNT % 3)}
    with pytest.raises(UserError, match="row 2, column 'gear': 'R' is not a number"):
        load(tmp_path, columns)
    dataset = load(tmp_path, columns, drop=("A",), keep=("n",), categorical="gear")
    assert list(dataset.X) == ["x", "n", "gear"] and list(dataset.X["gear"].cat.categories) == list("012R")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "Fualt"}, "Did you mean 'Fault'"),
        ({"drop": "y"}, "Unknown dataset.drop 'y'"),
        ({"drop": "x"}, "No column of a.csv is left"),
        ({"keep": "Fault"}, "is the label"),
        ({"group": "Fault"}, "is the label"),
        ({"label": "x"}, "looks continuous"),
        ({"label": None, "positive": "1"}, "need dataset.label"),
    ],
)
def test_refusals(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, {}, **options)


def test_no_label_means_healthy_and_warns(tmp_path):
    dataset = load(tmp_path, {}, label=None)
    assert dataset.y is None and list(dataset.X) == ["x"]
    assert "set dataset.label=Fault" in "\n".join(describe(dataset))


def test_rows_without_a_label_leave_every_array(tmp_path):
    text = "id,unit,day,x,z,y\n001,a,3,0.5,1.5,0\n002,b,1,0.7,2,\n003,B ,2,,3,1\n004,b,7,0.1,1,0\n"
    (tmp_path / "a.csv").write_text(text)
    dataset = Table(path=str(tmp_path / "a.csv"), label="-1", group="unit", time="day").load()
    np.testing.assert_array_equal(dataset.X["x"], [0.5, np.nan, 0.1])
    assert dataset.ids["id"].tolist() == ["001", "003", "004"] and list(dataset.ids) == ["id", "unit", "day"]
    assert (dataset.machines.tolist(), dataset.time.tolist(), dataset.y.tolist()) == (
        [0, 1, 1],
        [3, 2, 7],
        [0, 1, 0],
    )
    assert describe(dataset) == [
        "3 rows, 2 inputs.",
        "Inputs: x, z.",
        "Normal: '0', 2 rows. Fault: '1', 1 row (33.3%).",
        "Gaps: 1 cell (x 1), to be filled from training rows.",
        "Clock: day. Machine: unit.",
        "Left out (identifier): id.",
        "Rows are in 2 groups by 'unit' that no split divides; ordered in time.",
        "'1' is taken as the fault, as is usual; dataset.positive chooses.",
        "Rows left out for having no label: 1.",
    ]


def test_a_long_file_is_exact_and_its_bad_cell_is_found(tmp_path):
    frame = pd.DataFrame(
        {"id": [f"{i:05}" for i in range(3000)], "x": np.random.default_rng(3).normal(size=3000)}
    )
    frame.to_csv(path := tmp_path / "a.csv", index=False)
    dataset = Table(path=str(path)).load()
    assert (
        dataset.X["x"].tolist() == frame["x"].tolist() and dataset.ids["id"].tolist() == frame["id"].tolist()
    )
    path.write_text(path.read_text() + "03000,1.2.3\n")
    with pytest.raises(UserError, match=r"row 3002, column 'x': '1\.2\.3'"):
        Table(path=str(path)).load()


@pytest.mark.parametrize("above", ["", "Crew,Jo,Al,Ed\n", "State\n"])
def test_the_label_shows_which_row_is_the_header(tmp_path, above):
    (tmp_path / "a.csv").write_text(above + "state,101,205,103\n" + "ok,2.5,3,4\nleak,6,7,1\nok,1,2,9\n")
    dataset = Table(path=str(tmp_path / "a.csv"), label="state").load()
    assert list(dataset.X) == ["101", "205", "103"] and dataset.y.tolist() == [0, 1, 0]


def test_a_row_that_ends_early_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1.5,2.5\n3.5,0.5\n4.5")
    assert Table(path=str(tmp_path / "a.csv")).load().notes == ("Rows that end early, and so have gaps: 4.",)


def test_the_summary_of_a_wide_table_is_short():
    X = pd.DataFrame(np.full((40, 3000), np.nan))
    left_out = {f"c{i}": "constant" for i in range(3000)}
    lines = describe(Dataset(X=X, y=np.arange(40), classes=tuple(map(str, range(40))), left_out=left_out))
    assert len(lines) == 5 and max(map(len, lines)) < 160 and "120,000 cells" in lines[3]
    assert lines[1] == "Inputs: 0 to 2999 (3,000)."
