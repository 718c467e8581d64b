"""Test rows and labels that stand in files of their own."""

import numpy as np
import pandas as pd
import pytest

from qexp.data.sources.table import Table
from qexp.errors import UserError
from tests.data.fleet_table import BY_CHANCE, COUNT, MACHINE, NAMES, ORDER, ROWS, SENSORS, STAMPS, same_groups


@pytest.fixture
def split(tmp_path):
    def split(training, test, **options):
        training.to_csv(tmp_path / "train.csv", index=False)
        test.to_csv(tmp_path / "test.csv", index=False, sep=";", decimal=",")
        paths = {"path": str(tmp_path / "train.csv"), "test_path": str(tmp_path / "test.csv")}
        return Table(**paths, **{"label": "state"} | options).load()

    return split


FLEET = pd.DataFrame(
    {**SENSORS, "when": STAMPS, "unit": NAMES, "mode": "run", "state": np.where(BY_CHANCE, "b", "a")}
)


def test_a_test_file_is_read_like_the_training_file(split):
    test = FLEET[300:].assign(mode=np.resize(["RUN", "idle"], 100), extra=1.5).iloc[:, ::-1]
    dataset = split(FLEET[:300], test)
    assert dataset.test_rows.tolist() == list(range(300, 400)) and list(dataset.X) == [*SENSORS, "mode"]
    np.testing.assert_array_equal(dataset.X[list(SENSORS)], FLEET[list(SENSORS)])
    np.testing.assert_array_equal(dataset.y, BY_CHANCE)
    np.testing.assert_array_equal(np.diff(dataset.time), 3600)
    assert same_groups(dataset.machines, MACHINE) and dataset.X["mode"][300:302].tolist() == ["run", "idle"]
    assert dataset.plan.categories == {"mode": ["run"]} and len(dataset.ids) == ROWS


def test_a_test_file_shapes_neither_inputs_nor_classes(split):
    training = FLEET[:60].assign(tell=BY_CHANCE[:60], flag=COUNT[:60] % 2, spare=np.nan)
    y = (COUNT % 10 > 0) * 1
    test = FLEET.assign(state=np.where(y, "b", "a"), tell=COUNT % 2, flag=y, spare=COUNT / 7)
    dataset = split(training, test)
    assert list(dataset.X) == [*SENSORS, "mode", "tell", "flag"] and dataset.classes == ("a", "b")


@pytest.mark.parametrize("options", [{}, {"positive": "b"}, {"positive": "b", "negative": "a"}])
def test_healthy_training_rows_need_no_faults_and_no_label(split, options):
    healthy = FLEET[:300].assign(state="a")
    for training in healthy, healthy.drop(columns="state"):
        dataset = split(training, FLEET[300:], **options)
        assert dataset.y.tolist() == [0] * 300 + BY_CHANCE[300:].tolist()
        assert not any("No label is set" in note for note in dataset.notes)


def test_a_test_file_needs_its_labels_and_inputs(split):
    with pytest.raises(UserError, match=r"test\.csv lacks the label 'state'"):
        split(FLEET, FLEET.drop(columns="state"))
    with pytest.raises(UserError, match=r"test\.csv lacks the column 's1'"):
        split(FLEET, FLEET.drop(columns="s1"))


def test_labels_and_times_come_from_a_label_file(tmp_path):
    pd.DataFrame(SENSORS).to_csv(tmp_path / "x.data", sep=" ", header=False, index=False)
    lines = (
        f'{2 * y - 1} "{when:%d/%m/%Y %H:%M:%S}"' for y, when in zip(BY_CHANCE, STAMPS[ORDER], strict=True)
    )
    (tmp_path / "y.data").write_text("\n".join(lines))
    paths = {"path": str(tmp_path / "x.data"), "label_path": str(tmp_path / "y.data")}
    dataset = Table(**paths).load()
    assert dataset.y.tolist() == BY_CHANCE.tolist() and dataset.X.shape == (ROWS, 4)
    np.testing.assert_array_equal(np.argsort(dataset.time), np.argsort(ORDER))
    assert dataset.reader.learned_from(tmp_path / "y.data")
    both = Table(**paths, test_path=paths["path"], test_label_path=paths["label_path"]).load()
    assert both.y.tolist() == 2 * BY_CHANCE.tolist()
    with pytest.raises(UserError, match="test_label_path"):
        Table(**paths, test_path=paths["path"]).load()
