from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from aeon.transformations.collection.convolution_based import MiniRocket

from qexp import load_detector
from qexp.data.dataset import Dataset
from qexp.detector.files import to_files
from qexp.errors import UserError
from qexp.preprocessing.features import Rocket, resolve, row_features
from qexp.preprocessing.rocket import Convolutions

pytestmark = pytest.mark.slow  # aeon compiles its kernels on first use


def bursts(rows, length=60, seed=0):
    """Every third series has a short burst somewhere, which no one sample shows."""
    rng = np.random.default_rng(seed)
    series, labels = rng.normal(size=(rows, length)), (np.arange(rows) % 3 == 0).astype(int)
    for row in np.flatnonzero(labels):
        start = rng.integers(length - 12)
        series[row, start : start + 12] += 2.5 * rng.choice([-1, 1]) * (-1) ** np.arange(12)
    return series, labels


@pytest.mark.parametrize("channels", [1, 3])
def test_the_arrays_give_aeons_features(channels):
    series = np.random.default_rng(0).normal(size=(12, channels, 40))
    series = series / series.std(axis=(0, 2), keepdims=True)
    values = series.reshape(12, -1)
    ours = Convolutions.of(5 * values, length=40, seed=3)(5 * values)
    theirs = MiniRocket(random_state=3).fit(series).transform(series)
    assert np.mean(ours == theirs) > 0.99  # a sample that equals its bias may round either way
    assert np.abs(ours - theirs).max() < 0.15


@pytest.mark.parametrize("field", ["channels", "dilations", "counts", "widths"])
def test_edited_kernels_are_refused(field):
    kernels = Convolutions.of(bursts(5)[0], length=60, seed=0)
    with pytest.raises(UserError, match="do not fit together"):
        replace(kernels, **{field: getattr(kernels, field) + 1000})


def test_series_of_different_lengths_are_brought_to_the_usual_one():
    signals = np.where(np.arange(40) < np.array([10, 20, 40])[:, None], np.arange(40.0), np.nan)[:, None]
    data = Dataset(X=pd.DataFrame(index=range(3)), signals=signals, channels=("x",))
    assert resolve(data, "auto") == Rocket(length=20, stretched=True)
    assert row_features(data, "auto").to_numpy() == pytest.approx(np.linspace(0, [9, 19, 39], 20).T)


@pytest.fixture
def job(tmp_path):
    series, labels = bursts(90)
    pd.DataFrame(series).add_prefix("t").assign(fault=labels).to_csv(tmp_path / "s.csv", index=False)
    return "dataset=series", f"dataset.path={tmp_path / 's.csv'}", "dataset.label=fault", "protocol=holdout"


def test_a_burst_is_found_by_default_and_the_stored_detector_is_arrays(job, result_of, tmp_path):
    detector = result_of(*job, "model=logistic").detector
    files = to_files(detector)
    assert not [name for name in files if "skops" in name]
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    series, labels = bursts(60, seed=1)
    scored = load_detector(tmp_path).predict(series)
    assert scored["score"].tolist() == pytest.approx(detector.predict(series)["score"].tolist())
    assert np.mean(scored["prediction"] == labels) > 0.85


def test_a_papers_model_keeps_the_samples_and_minirocket_stands_beside_it(job, summary_of):
    summary = summary_of(*job, "model=qsvm")
    assert summary.inputs[0] == "sample_0"
    assert summary.references["minirocket"].metrics["roc_auc"].mean > 0.9
    assert summary_of(*job, "model=qsvm", "preprocessing=rocket").inputs[0] == "minirocket_0"


def test_the_kernels_learn_nothing_from_test_rows(job, result_of, tmp_path):
    def tested(seed):
        series, labels = bursts(30, seed=seed)
        series[0] = bursts(1, seed=9)[0]
        pd.DataFrame(series).add_prefix("t").assign(fault=labels).to_csv(tmp_path / "t.csv", index=False)
        return result_of(*job, "model=logistic", f"dataset.test_path={tmp_path / 't.csv'}").scores[0]["score"]

    assert tested(1)[0] == pytest.approx(tested(2)[0], abs=1e-9)
