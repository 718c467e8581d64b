"""Detectors of every kind save, open and take any table; an edited one is refused."""

import hashlib
import io
import json
import os
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import polars
import pytest
from pyod.models.cof import COF
from pyod.models.ecod import ECOD
from pyod.models.knn import KNN
from sklearn.decomposition import KernelPCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import GaussianNB

from qexp import load_detector
from qexp.detector.files import to_files
from qexp.errors import UserError
from qexp.evaluation.experiment import Experiment
from qexp.evaluation.splitting.protocols import Holdout
from qexp.evaluation.training.fitting import Candidate, Model
from qexp.evaluation.training.folds import Preparation
from qexp.isolation import IsolatedEstimator, dump_estimator
from qexp.preprocessing.pipeline import Preprocessing

SMALL = "dataset.rows=150", "engine=batched", "protocol=holdout", "search.trials=1"


def save(files, folder):
    """Write the files with a manifest that matches them, as a careful editor would."""
    manifest = json.loads(files.pop("manifest.json"))
    manifest["sha256"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    for name, content in (files | {"manifest.json": json.dumps(manifest).encode()}).items():
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize(
    "model",
    [
        "constant",
        "logistic",
        "svm",
        "random_forest",
        "boosting",
        "isolation_forest",
        "knn",
        "lof",
        "mahalanobis",
    ],
)
def test_our_baselines_are_stored_as_arrays_alone(result_of, tmp_path, model):
    result = result_of(f"model={model}", *SMALL)
    files = to_files(result.detector)
    assert set(files) == {"manifest.json", "detector.json", "arrays.npz"}
    opened = load_detector(save(files, tmp_path))
    pd.testing.assert_frame_equal(opened.predict(result.data.X), result.detector.predict(result.data.X))


@pytest.mark.parametrize(
    ("estimator", "reducer"), [(KNN(), "none"), (HistGradientBoostingClassifier(max_iter=5), KernelPCA(3))]
)
def test_other_libraries_models_and_steps_save_too(make_data, tmp_path, estimator, reducer):
    data, preparation = (
        make_data(np.arange(200) % 4 == 0, shift=8),
        Preparation(Preprocessing(reducer=reducer)),
    )
    detector = (
        Experiment(model=Model([Candidate(estimator, preparation)]), protocol=Holdout()).run(data).detector
    )
    scores = load_detector(save(to_files(detector), tmp_path)).predict(data.X)
    pd.testing.assert_frame_equal(scores, detector.predict(data.X))
    assert scores["score"][data.y == 1].mean() > scores["score"][data.y == 0].mean()


def test_a_pyod_model_that_ranks_within_a_batch_scores_a_row_the_same_in_any_batch(make_data, tmp_path):
    data = make_data(np.arange(100) % 4 == 0, shift=8)
    detector = (
        Experiment(model=Model([Candidate(ECOD(), Preparation(Preprocessing()))]), protocol=Holdout())
        .run(data)
        .detector
    )
    opened, faults = load_detector(save(to_files(detector), tmp_path)), data.X[data.y == 1]
    assert opened.predict(faults)["score"].iloc[0] == detector.predict(faults[:1])["score"].iloc[0]


def test_a_pyod_model_that_cannot_score_a_row_alone_is_refused(make_data):
    experiment = Experiment(
        model=Model([Candidate(COF(n_neighbors=5), Preparation(Preprocessing()))]), protocol=Holdout()
    )
    with pytest.raises(UserError, match="COF scores a row by the others in its batch"):
        experiment.run(make_data(np.arange(100) % 4 == 0, shift=8))


def test_a_table_of_any_library_gives_the_same_scores(result_of):
    result = result_of("model=logistic", *SMALL)
    rows = result.data.X[:4]
    wanted = result.detector.predict(rows)["score"].tolist()
    for table in rows.to_numpy(), polars.from_pandas(rows), rows.to_dict("list"), rows.to_dict("records"):
        assert result.detector.predict(table)["score"].tolist() == wanted
    assert result.detector.predict(rows.iloc[0].to_dict())["score"][0] == pytest.approx(wanted[0])


@pytest.mark.parametrize("model", ["random_forest", "qnn", "knn"])
def test_an_edit_to_any_array_is_refused_or_scores_without_a_crash(result_of, tmp_path, model):
    result = result_of(f"model={model}", *SMALL)
    files, refused = to_files(result.detector), 0
    arrays = dict(np.load(io.BytesIO(files["arrays.npz"])))
    for name, array in arrays.items():
        for edited in (
            np.zeros_like(array),
            np.full_like(array, 10**9),
            -abs(array) - 2,
            array[1:],
            array[None],
        ):
            np.savez(buffer := io.BytesIO(), **arrays | {name: edited})
            try:
                with np.errstate(all="ignore"):
                    scores = load_detector(save(files | {"arrays.npz": buffer.getvalue()}, tmp_path)).predict(
                        result.data.X[:20]
                    )
                assert len(scores) == 20
            except UserError:
                refused += 1
    assert refused > len(arrays)


def test_a_tree_that_loops_or_points_outside_is_refused(result_of):
    trees = result_of("model=random_forest", *SMALL).detector.scorer
    for child in 0, 10**8:
        with pytest.raises(UserError, match="points outside"):
            replace(trees, children=np.vstack([[child, child], trees.children[1:]]))


def test_a_stored_estimator_that_crashes_takes_only_its_own_process_down():
    stored = IsolatedEstimator(dump_estimator(GaussianNB()))
    with pytest.raises(UserError, match="crashed or hung"):
        stored.apply(lambda estimator: os.kill(os.getpid(), signal.SIGKILL))
