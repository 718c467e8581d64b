"""Public data sets as their authors and users saved them, from `inputs/` beside QEXP_DATA."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qexp.data.sources.series import Series
from qexp.data.sources.table import Table
from qexp.errors import UserError
from qexp.evaluation.audit import open_questions


@pytest.fixture
def saved(real_data):
    return lambda name: str(real_data(f"../inputs/{name}"))


def auc(dataset):
    model = make_pipeline(StandardScaler(), PCA(8), LogisticRegression())
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return cross_val_score(model, pd.get_dummies(dataset.X), dataset.y, cv=folds, scoring="roc_auc").mean()


def test_ai4i(saved):
    dataset = Table(path=saved("ai4i2020.csv"), label="Machine failure").load()
    assert (len(dataset), dataset.y.sum(), list(dataset.ids)) == (10_000, 339, ["UDI", "Product ID"])
    asked = " ".join(map(str, open_questions(dataset, anomaly=False)))
    assert all(name in asked for name in ("TWF", "HDF", "PWF", "OSF"))
    flags = "TWF", "HDF", "PWF", "OSF", "RNF"
    dataset = Table(path=saved("ai4i2020.csv"), label="Machine failure", drop=flags).load()
    assert dataset.X.shape[1] == 6 and dataset.X["Type"].dtype == "category"
    assert auc(dataset) == pytest.approx(0.90, abs=0.01)


def test_engine_failures_after_excel(saved, real_data):
    paths = saved("engine_failure_excel_cp1252.csv"), str(real_data("efdd/engine_failure_dataset.csv"))
    excel, original = (Table(path=path, label="Fault_Condition", time="Time_Stamp").load() for path in paths)
    pd.testing.assert_frame_equal(excel.X, original.X, rtol=1e-5)
    assert "Temperature (°C)" in excel.X
    np.testing.assert_array_equal(excel.y, original.y)
    np.testing.assert_array_equal(excel.time, original.time)


def test_seismic_bumps(saved):
    dataset = Table(path=saved("seismic-bumps.arff"), label="class").load()
    assert (len(dataset), dataset.y.sum()) == (2584, 170)
    assert auc(dataset) == pytest.approx(0.76, abs=0.015)


@pytest.mark.parametrize("format", [None, "csv"])
def test_ecg5000(saved, format):
    dataset = Series(path=saved("ECG5000_TRAIN.arff"), label="-1", format=format).load()
    assert dataset.signals.shape == (500, 1, 140) and np.bincount(dataset.y).tolist() == [292, 177, 10, 19, 2]


def test_hydraulic_rig(saved):
    dataset = Series(
        path=saved("hydraulic_VS1.txt"), label_path=saved("hydraulic_profile.txt"), label="2"
    ).load()
    np.testing.assert_array_equal(dataset.signals[:, 0], np.loadtxt(saved("hydraulic_VS1.txt")))
    assert np.bincount(dataset.y).tolist() == [1221, 492, 492]


@pytest.mark.parametrize("name", ["Faults.NNA", "Faults.NNA.xlsx"])
def test_steel_plates(saved, name):
    with pytest.raises(UserError, match=r"Only one column was found .* first cell is '42 50 270900"):
        Table(path=saved(name), label="-1").load()
