"""Scorers of plain arrays give what the libraries' own estimators give."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.covariance import EmpiricalCovariance
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier, IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import SVC

from qexp.engines import BatchedEngine
from qexp.learning.baselines import Mahalanobis, NearestNeighbours
from qexp.learning.conversion import as_arrays
from qexp.learning.scorers import Classical

X = np.random.default_rng(0).normal(size=(120, 5))
NEW = np.vstack([X + 0.3, 1e30 * X[:5]])


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        LogisticRegression(fit_intercept=False),
        DummyClassifier(strategy="constant", constant=1),
        RandomForestClassifier(5, class_weight="balanced", random_state=0),
        ExtraTreesClassifier(5, random_state=0),
        LGBMClassifier(n_estimators=10, min_child_samples=5, n_jobs=1, verbosity=-1),
        SVC(),
        SVC(gamma=0.03, C=10),
        IsolationForest(n_estimators=5, random_state=0),
        IsolationForest(n_estimators=5, max_features=0.6, random_state=0),
        LocalOutlierFactor(novelty=True),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_arrays_keep_the_scores(estimator, classes):
    labels = np.arange(120) % classes
    rows = X + labels[:, None] * [1, -1, 0, 0, 0.5]
    estimator.fit(rows, labels)
    wanted = Classical(estimator).scores(NEW, BatchedEngine())
    np.testing.assert_allclose(as_arrays(estimator, rows).scores(NEW, BatchedEngine()), wanted, 1e-9, 1e-12)


def test_a_subclass_is_not_taken_for_its_parent():
    subclass = type("LogisticRegression", (LogisticRegression,), {"__module__": "mine"})
    assert as_arrays(subclass().fit(X, np.arange(120) % 2)) is None


def test_the_distance_baselines_match_their_definitions():
    wanted = EmpiricalCovariance().fit(X).mahalanobis(X + 1)
    np.testing.assert_allclose(-Mahalanobis().fit(X).score_samples(X + 1), wanted)
    nearest = np.sort(np.linalg.norm((X + 1)[:, None] - X, axis=2), axis=1)[:, :5].mean(axis=1)
    np.testing.assert_allclose(-NearestNeighbours().fit(X).score_samples(X + 1), nearest)


@pytest.mark.parametrize("rows", [120, 8])
def test_mahalanobis_sees_a_direction_in_which_no_row_moved(rows):
    twins = np.column_stack([X, X])[:rows]
    model, parted = Mahalanobis().fit(twins), twins[:1] + np.eye(10)[0] * 4 - np.eye(10)[5] * 4
    assert model.score_samples(parted)[0] < 2 * model.score_samples(twins).min()
