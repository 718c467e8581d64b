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

ROWS = 400
RNG = np.random.default_rng(0)
FAULT = RNG.random(ROWS) < 0.2
NOISE = RNG.normal(size=ROWS)
COIN = RNG.random(ROWS)
COUNT = np.arange(ROWS)
STAMPS = pd.date_range("2024-01-25", periods=ROWS, freq="h")


@pytest.fixture
def load(tmp_path):
    def load(columns, **options):
        pd.DataFrame({"x": NOISE, **columns, "Fault": FAULT * 1}).to_csv(tmp_path / "a.csv", index=False)
        return Table(path=str(tmp_path / "a.csv"), **{"label": " fault"} | options).load()

    return load


@pytest.mark.parametrize("source", [Table, Series])
def test_the_config_lists_every_option_at_its_default(source):
    config = yaml.safe_load(
        (Path(__file__).parents[2] / f"conf/dataset/{source.__name__.lower()}.yaml").read_text()
    )
    assert config.pop("_target_") == f"{source.__module__}.{source.__name__}" and config.pop("path") == "???"
    defaults = {field.name: field.default or None for field in fields(source) if field.name != "path"}
    assert {key: value or None for key, value in config.items()} == defaults


def test_inputs_and_labels(load):
    dataset = load(
        {"mode": np.where(COIN < 0.3, " RUN", np.where(COIN < 0.8, "run", "idle")), "on": COIN < 0.5}
    )
    np.testing.assert_array_equal(dataset.X["x"], NOISE)
    np.testing.assert_array_equal(dataset.X["on"], COIN < 0.5)
    np.testing.assert_array_equal(dataset.y, FAULT)
    assert dataset.X["mode"].tolist() == np.where(COIN < 0.8, "run", "idle").tolist()
    assert dataset.X.dtypes.astype(str).tolist() == ["float64", "category", "float64"]
    assert dataset.time is None and dataset.groups is None and not dataset.left_out


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", COUNT + 1, "row counter"),
        ("n", RNG.permutation(ROWS), "row counter"),
        ("", COUNT * 3, "identifier"),
        ("part", [f"P{i * 7}" for i in COUNT], "identifier"),
        ("part", [f"{i * 7:06}" for i in COUNT], "identifier"),
        ("Order No.", COUNT * 7 + 5000, "identifier"),
        ("machineID", COUNT % 9, "names the machines"),
        ("when", STAMPS, "timestamp"),
        ("when", STAMPS.strftime("%d %b %Y"), "timestamp"),
        ("when", STAMPS.strftime("%H:%M"), "timestamp"),
        ("Date", 45000 + COUNT / 24, "timestamp"),
        ("Time (s)", COUNT * 0.25, "timestamp"),
        ("event_time", 1.7e9 + COIN * 1e6, "timestamp"),
        ("t", COUNT * 0.1, "timestamp"),
        ("spare", np.nan, "empty"),
        ("Source file", "march.csv", "constant"),
        ("year", 2024, "constant"),
    ],
)
def test_left_out(load, name, values, reason):
    dataset = load({name: values})
    name = name or "1"
    assert list(dataset.X) == ["x"] and dataset.left_out == {name: reason}
    assert list(dataset.ids) == ([] if reason in ("constant", "empty") else [name])
    assert f"Left out ({reason}): {name}." in describe(dataset)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Tool wear [min]", COUNT),
        ("energy", np.cumsum(RNG.integers(1, 50, ROWS))),
        ("rpm", RNG.choice(np.arange(1000, 9000), ROWS, replace=False)),
        ("T", 20 + np.cumsum(COIN)),
        ("Id", COIN),
        ("valve", "open"),
        ("gain", 2.5),
        ("cycle time", COIN + 3),
        ("number of starts", np.cumsum(RNG.integers(1, 5, ROWS))),
        ("alarm", (np.where(FAULT, 0.8, 0.03) > COIN) * 1),
        ("level", np.where(FAULT, 3, 0) + COUNT % 3),
        ("shift", np.where(FAULT | (COIN < 0.4), "night", "day")),
        ("particles", np.where(FAULT, COUNT % 5 + 1, 0)),
        ("fault count", np.where(FAULT, COUNT % 3 + 1, 0)),
        ("drip (ml)", np.where(FAULT & (COIN < 0.5), 1, 0)),
        ("drip", np.where(FAULT, 0.5, 0)),
        ("probe", np.where(FAULT & (COIN < 0.95), np.nan, NOISE)),
        ("stopped", (~FAULT & (COIN < 0.3)) * 1),
    ],
)
def test_true_inputs_stay(load, name, values):
    assert list(load({name: values}).X) == ["x", name]


@pytest.mark.parametrize(
    "values",
    [
        FAULT * 1,
        np.where(FAULT, "no", "yes"),
        np.where(FAULT, np.where(COIN < 0.5, "leak", "wear"), "fine"),
        np.where(FAULT, "leak", ""),
        (FAULT ^ (COIN < 0.02)) * 1,
        np.where(FAULT ^ (COIN < 0.02), np.where(COUNT % 2, "leak", "wear"), "fine"),
        np.where(FAULT ^ (COIN < 0.02), COIN, np.nan),
        (FAULT & (COIN < 0.3)) * 1,
        np.where(FAULT, COIN, np.nan),
    ],
    ids=[
        "copy",
        "inverse",
        "sub-types",
        "blank if normal",
        "near copy",
        "mistyped sub-types",
        "nearly filled after a fault",
        "one sub-type",
        "filled after a fault",
    ],
)
def test_give_aways_are_left_out_unless_kept(load, values):
    dataset = load({"tell": values})
    assert list(dataset.X) == ["x"] and "gives the label away" in dataset.left_out["tell"]
    kept = load({"tell": values}, keep="TELL")
    assert list(kept.X) == ["x", "tell"] and any("gives the label away: tell" in note for note in kept.notes)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("error_code", np.where(FAULT, COUNT % 3 + 1, 0)),
        ("fault_type", np.where(COIN < 0.02, COUNT % 4, np.where(FAULT, COUNT % 3 + 1, 0))),
        ("changepoint", (COUNT % 100 == 0) * 1),
    ],
)
def test_other_labels_are_known_by_name_too(load, name, values):
    assert "gives the label away" in load({name: values}).left_out[name]


def test_rows_with_no_input_are_named_and_left_out(tmp_path):
    rows = [f"{i % 7}.5,{i % 3}.5,1,{i % 2},," for i in range(20)]
    rows[3] = ",,1,0,,"
    (tmp_path / "a.csv").write_text("\n".join(["a (V),b (V),on,y,a,b", *rows, ",,,0,4.5,1", ",,,0,5.5,2"]))
    dataset = Table(path=str(tmp_path / "a.csv"), label="y").load()
    assert list(dataset.X) == ["a (V)", "b (V)", "on"] and list(dataset.left_out) == ["a", "b"]
    assert dataset.y.tolist() == [i % 2 for i in range(20) if i != 3]
    assert "Rows left out for having no input: 5, 22, 23." in dataset.notes


def test_a_label_that_never_varies_is_no_input(load):
    assert list(load({"anomaly": 0, "trip": 0}, label=None).X) == ["x", "trip"]


def test_a_rare_flag_goes_with_its_siblings(load):
    flags = {name: (FAULT & (index == COUNT % 3)) * 1 for index, name in enumerate("ABC")}
    dataset = load({"day": COUNT % 2, **flags, "D": (COUNT % 100 == 0) * 1})
    assert list(dataset.X) == ["x", "day"] and list(dataset.left_out) == list("ABCD")


def test_the_other_flags_of_a_one_hot_label(load):
    assert list(load({"a": (~FAULT & (COIN < 0.5)) * 1, "b": (~FAULT & (COIN >= 0.5)) * 1}).X) == ["x"]


def test_chance_makes_no_give_away(load):
    rng = np.random.default_rng(1)
    dataset = load({f"flag {i}": (rng.random(ROWS) < 0.01) * 1 for i in range(300)})
    assert not dataset.left_out


def test_a_measurement_that_separates_is_named_and_kept(load):
    dataset = load({"rms": COIN + 2 * FAULT})
    assert "rms" in dataset.X and any("One threshold on rms" in note for note in dataset.notes)


def test_drop_keep_and_categorical(load):
    columns = {"a": COIN, "n": COUNT, "gear": np.where(COUNT % 50 == 0, "R", COUNT % 3)}
    with pytest.raises(UserError, match="row 2, column 'gear': 'R' is not a number"):
        load(columns)
    dataset = load(columns, drop=("A",), keep=("n",), categorical="gear")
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
def test_refusals(load, options, message):
    with pytest.raises(UserError, match=message):
        load({}, **options)


def test_no_label_means_healthy_and_warns(load):
    dataset = load({}, label=None)
    assert dataset.y is None and list(dataset.X) == ["x"]
    assert "set dataset.label=Fault" in "\n".join(describe(dataset))


def test_a_label_is_also_known_by_its_words(load):
    assert (
        load({"Befund": np.where(COIN < 0.9, "OK", "NOK")}, label=None).left_out["Befund"]
        == "looks like a label"
    )


def test_rows_without_a_label_leave_every_array(tmp_path):
    text = "id,unit,day,x,z,y\n001,a,3,0.5,1.5,0\n002,b,1,0.7,2,\n003,B ,2,,3,1\n004,b,7,0.1,1,0\n"
    (tmp_path / "a.csv").write_text(text)
    dataset = Table(path=str(tmp_path / "a.csv"), label="-1", group="unit", time="day").load()
    np.testing.assert_array_equal(dataset.X["x"], [0.5, np.nan, 0.1])
    assert dataset.ids["id"].tolist() == ["001", "003", "004"] and list(dataset.ids) == ["id", "unit", "day"]
    assert (dataset.groups.tolist(), dataset.time.tolist(), dataset.y.tolist()) == (
        [0, 1, 1],
        [3, 2, 7],
        [0, 1, 0],
    )
    assert describe(dataset) == [
        "3 rows, 2 inputs.",
        "Inputs: x, z.",
        "Normal: '0', 2 rows. Fault: '1', 1 row (33.3%).",
        "Gaps: 1 cell (x 1), to be filled from training rows.",
        "Left out (identifier): id.",
        "Left out (dataset.group): unit.",
        "Left out (dataset.time): day.",
        "Rows are in 2 groups that no split divides; ordered in time.",
        "'1' is taken as the fault, as is usual; dataset.positive chooses.",
        "Rows left out for having no label: 1.",
    ]


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%MZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%y %H:%M",
     "%Y/%m/%d %H:%M", "%d %b %Y %H:%M", "%d-%b-%y %H:%M:%S", "%B %d, %Y %H:%M", "%d.%m.%Y %H:%M:%S,000"],
)  # fmt: skip
def test_date_spellings(load, form):
    stamps = STAMPS[np.random.default_rng(2).permutation(ROWS)]
    dataset = load({"when": stamps.strftime(form)}, time="when")
    np.testing.assert_array_equal(dataset.time, stamps.as_unit("s").asi8)


def test_day_or_month_first_is_asked_only_where_it_matters(load):
    dates = {"when": np.resize(["01/02/2024", "02/01/2024"], ROWS)}
    assert load(dates, time="none").time is None
    for options in {}, {"time": "when"}:
        with pytest.raises(UserError, match="row 2, column 'when': '01/02/2024' could be day first"):
            load(dates, **options)
    assert np.diff(load(dates, time="when", dayfirst=True).time)[0] == -30 * 86400
    assert np.diff(load(dates, time="when", dayfirst=False).time)[0] == 30 * 86400
    assert np.diff(load({"when": np.resize(["01/02/2024", "01/03/2024"], ROWS)}, time="when").time)[0] > 0


@pytest.mark.parametrize(("option", "cell"), [("time", "soon"), ("time", ""), ("group", "")])
def test_time_and_group_need_every_row(load, option, cell):
    with pytest.raises(UserError, match=f"row 5, column 'when': '{cell}'"):
        load({"when": np.where(COUNT == 3, cell, STAMPS.astype(str))}, **{option: "when"})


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
