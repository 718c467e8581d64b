import numpy as np
import pytest

from qexp.data.overview import describe
from tests.data.small_table import COIN, COUNT, FAULT, NOISE, RNG, ROWS, STAMPS, load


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
def test_left_out(tmp_path, name, values, reason):
    dataset = load(tmp_path, {name: values})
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
        ("fan speed", np.where(FAULT, 0, 1500)),
        ("probe", np.where(FAULT & (COIN < 0.95), np.nan, NOISE)),
        ("stopped", (~FAULT & (COIN < 0.3)) * 1),
    ],
)
def test_true_inputs_stay(tmp_path, name, values):
    assert list(load(tmp_path, {name: values}).X) == ["x", name]


@pytest.mark.parametrize(
    "values",
    [
        FAULT * 1,
        np.where(FAULT, "no", "yes"),
        np.where(FAULT, np.where(COIN < 0.5, "leak", "wear"), "fine"),
        np.where(FAULT, "leak", ""),
        (FAULT ^ (COIN < 0.02)) * 1,
        np.where(FAULT ^ (COIN < 0.02), 4, 2),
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
        "near copy in other numbers",
        "mistyped sub-types",
        "nearly filled after a fault",
        "one sub-type",
        "filled after a fault",
    ],
)
def test_give_aways_are_left_out_unless_kept(tmp_path, values):
    dataset = load(tmp_path, {"tell": values})
    assert list(dataset.X) == ["x"] and "gives the label away" in dataset.left_out["tell"]
    kept = load(tmp_path, {"tell": values}, keep="TELL")
    assert list(kept.X) == ["x", "tell"] and any("gives the label away: tell" in note for note in kept.notes)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("error_code", np.where(FAULT, COUNT % 3 + 1, 0)),
        ("fault_type", np.where(COIN < 0.02, COUNT % 4, np.where(FAULT, COUNT % 3 + 1, 0))),
        ("changepoint", (COUNT % 100 == 0) * 1),
    ],
)
def test_other_labels_are_known_by_name_too(tmp_path, name, values):
    assert "gives the label away" in load(tmp_path, {name: values}).left_out[name]


def test_a_label_that_never_varies_is_no_input(tmp_path):
    assert list(load(tmp_path, {"anomaly": 0, "trip": 0}, label=None).X) == ["x", "trip"]


def test_a_rare_flag_goes_with_its_siblings(tmp_path):
    flags = {name: (FAULT & (index == COUNT % 3)) * 1 for index, name in enumerate("ABC")}
    dataset = load(tmp_path, {"day": COUNT % 2, **flags, "D": (COUNT % 100 == 0) * 1})
    assert list(dataset.X) == ["x", "day"] and list(dataset.left_out) == list("ABCD")


def test_the_other_flags_of_a_one_hot_label(tmp_path):
    assert list(load(tmp_path, {"a": (~FAULT & (COIN < 0.5)) * 1, "b": (~FAULT & (COIN >= 0.5)) * 1}).X) == [
        "x"
    ]


def test_chance_makes_no_give_away(tmp_path):
    rng = np.random.default_rng(1)
    dataset = load(tmp_path, {f"flag {i}": (rng.random(ROWS) < 0.01) * 1 for i in range(300)})
    assert not dataset.left_out


def test_a_measurement_that_separates_is_named_and_kept(tmp_path):
    dataset = load(tmp_path, {"rms": COIN + 2 * FAULT})
    assert "rms" in dataset.X and any("One threshold on rms" in note for note in dataset.notes)


def test_a_label_is_also_known_by_its_words(tmp_path):
    assert (
        load(tmp_path, {"Befund": np.where(COIN < 0.9, "OK", "NOK")}, label=None).left_out["Befund"]
        == "looks like a label"
    )
