import numpy as np
import pytest

from qexp.data.overview import describe
from tests.data.small_table import COIN, COUNT, FAULT, NOISE, RNG, ROWS, STAMPS, load


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", COUNT + 1, "row counter"),
        ("n", RNG.permutation(ROWS), "row counter"),
        ("muestra", RNG.permutation(ROWS + 4)[:ROWS] + 1000 * FAULT, "row counter"),
        ("picture", [f"{i}_left" for i in COUNT], "identifier"),
        ("", COUNT * 3, "identifier"),
        ("part", [f"P{i * 7}" for i in COUNT], "identifier"),
        ("part", [f"{i * 7:06}" for i in COUNT], "identifier"),
        ("Order No.", COUNT * 7 + 5000, "identifier"),
        ("machineID", COUNT * 4 % 9, "names the machines"),
        ("when", STAMPS, "timestamp"),
        ("when", STAMPS.strftime("%d %b %Y"), "timestamp"),
        ("when", STAMPS.strftime("%H:%M"), "timestamp"),
        ("Date", 45000 + COUNT / 24, "timestamp"),
        ("Time (s)", COUNT * 0.25, "timestamp"),
        ("event_time", 1.7e9 + COIN * 1e6, "timestamp"),
        ("t", COUNT * 0.1, "timestamp"),
        ("spare", np.nan, "empty"),
        ("Source", "march.csv", "constant"),
        ("year", 2024, "constant"),
    ],
)
def test_left_out(tmp_path, name, values, reason):
    dataset = load(tmp_path, {name: values})
    name = name or "1"
    assert list(dataset.X) == ["x"] and dataset.left_out == {name: reason}
    assert list(dataset.ids) == ([] if reason in ("constant", "empty") else [name])
    assert {f"Left out ({reason}): {name}.", f"Clock: {name}.", f"Machine: {name}."} & set(describe(dataset))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Tool wear [min]", COUNT),
        ("energy", np.cumsum(RNG.integers(1, 50, ROWS))),
        ("rpm", RNG.choice(np.arange(1000, 9000), ROWS, replace=False)),
        ("T", 20 + np.cumsum(COIN)),
        ("Id", COIN),
        ("valve", "open"),
        ("warming", np.round(20 + COUNT / 100, 1)),
        ("motion", (FAULT & (COIN < 0.9)) * 1),
        ("source", [f"{100 + i % 16}.mat" for i in COUNT]),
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


def test_a_column_that_restates_the_label_is_left_to_the_audit(tmp_path):
    dataset = load(tmp_path, {"tell": FAULT * 1, "changepoint": (COUNT % 100 == 0) * 1})
    assert list(dataset.X) == ["x", "tell"] and dataset.left_out == {"changepoint": "looks like a label"}
    assert dataset.settled == frozenset() and load(tmp_path, {"tell": COIN}, keep="TELL").settled == {"tell"}


def test_a_label_that_never_varies_is_no_input(tmp_path):
    assert list(load(tmp_path, {"anomaly": 0, "trip": 0}, label=None).X) == ["x", "trip"]


def test_a_label_is_also_known_by_its_words(tmp_path):
    assert (
        load(tmp_path, {"Befund": np.where(COIN < 0.9, "OK", "NOK")}, label=None).left_out["Befund"]
        == "looks like a label"
    )
