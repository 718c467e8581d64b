import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from qexp import QSMOTE, QuantumAutoencoder, QuantumClassifier
from qexp.architectures import Bqae, Pqae, Qnn, QsvmRqnnV1
from qexp.engines import AerEngine
from qexp.errors import UserError
from qexp.learning import objective
from qexp.learning.dense import DenseAutoencoder, DenseClassifier
from qexp.learning.optimizers import Adam, Cobyla, Lbfgs, Spsa, Untrained

X, y = make_blobs([60, 20], n_features=4, random_state=0)
X = scale(X)


@parametrize_with_checks([QuantumClassifier(), QuantumAutoencoder()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_grid_search_reaches_into_the_architecture_through_a_pipeline():
    pipeline = make_pipeline(
        StandardScaler(), PCA(4), QSMOTE(random_state=0), QuantumClassifier(random_state=0)
    )
    search = GridSearchCV(
        pipeline, {"quantumclassifier__architecture__layers": [1, 3]}, cv=2, error_score="raise"
    )
    best = search.fit(X, np.array(["ok", "worn"])[y]).best_estimator_[-1]
    assert len(best.scorer_.weights) == 6 * search.best_params_["quantumclassifier__architecture__layers"]
    assert search.best_score_ > 0.9
    with pytest.raises(ValueError, match="architecture__layer"):
        best.set_params(architecture__layer=1)


@pytest.mark.parametrize(
    "optimizer", [Cobyla(), Lbfgs(), Adam(learning_rate=0.05, epochs=30), Spsa()], ids=type
)
def test_each_optimiser_lowers_the_class_weighted_log_loss(optimizer):
    def loss(model):
        return log_loss(y, model.fit(X, y).predict_proba(X), sample_weight=1 / np.bincount(y)[y])

    model = QuantumClassifier(Qnn(), optimizer=optimizer, random_state=0)
    assert loss(model) < 0.7 * loss(QuantumClassifier(Qnn(), optimizer=Untrained(), random_state=0))
    assert min(model.losses_[0]) == pytest.approx(
        loss(model), abs=0.02 if isinstance(optimizer, Adam | Spsa) else 1e-9
    )


@pytest.mark.parametrize("optimizer", [Cobyla(evaluations=7), Lbfgs(evaluations=7)], ids=type)
def test_an_optimiser_keeps_to_its_evaluations(optimizer):
    assert len(QuantumClassifier(optimizer=optimizer, random_state=0).fit(X, y).losses_[0]) == 7


def test_adam_takes_the_steps_of_the_published_rule():
    class Bowl:
        rows = range(1)

        def compiled(self, weights, batch_size):
            return None

        def gradient(self, weights, subset):
            return weights @ weights, 2 * weights

    weights, m, v = np.array([1.0, -3.0]), 0, 0
    found, _ = Adam(learning_rate=0.1, epochs=5).minimise(Bowl(), weights, np.random.default_rng(0))
    for t in range(1, 6):
        m, v = 0.9 * m + 0.1 * 2 * weights, 0.999 * v + 0.001 * (2 * weights) ** 2
        weights = weights - 0.1 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    np.testing.assert_allclose(found, weights)


def test_rows_in_chunks_of_which_some_are_bound_anew_give_the_same_fit(monkeypatch):
    def losses():
        return QuantumClassifier(optimizer=Lbfgs(evaluations=4, starts=1), random_state=0).fit(X, y).losses_

    whole = losses()
    monkeypatch.setattr(objective, "chunks", lambda *sizes: [slice(0, 30), slice(30, 60), slice(60, 90)])
    monkeypatch.setattr(objective, "KEPT_CIRCUITS", 60)
    np.testing.assert_allclose(losses(), whole, rtol=1e-10)


def test_training_on_aer_gives_the_same_model():
    settings = {"optimizer": Lbfgs(evaluations=3, starts=1), "random_state": 0}
    ours, aer = (
        QuantumClassifier(Qnn(), engine=e, **settings).fit(X[:12], y[:12]) for e in (None, AerEngine())
    )
    np.testing.assert_allclose(ours.predict_proba(X), aer.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize(("architecture", "networks"), [(QsvmRqnnV1(), 1), (Qnn(), 3)])
def test_three_classes_natively_or_against_the_rest(architecture, networks):
    rows, labels = make_blobs(90, n_features=4, random_state=1)
    model = QuantumClassifier(architecture, random_state=0).fit(scale(rows), labels)
    assert len(model.scorer_.networks()) == networks
    assert model.score(scale(rows), labels) > 0.9


@pytest.mark.parametrize("architecture", [Pqae(), Pqae(stages=0), Bqae(), DenseAutoencoder()], ids=repr)
def test_a_row_far_outside_the_range_is_odder_than_a_mild_one(architecture):
    width = 4 if isinstance(architecture, Bqae) else 8
    rows = np.random.default_rng(0).uniform(-np.pi, np.pi, (64, width))
    model = QuantumAutoencoder(architecture, optimizer=Adam(epochs=20), random_state=0).fit(rows)
    for direction in np.r_[np.eye(width), -np.eye(width)]:
        assert (
            np.diff(model.score_samples(np.outer([np.pi, 2 * np.pi, 4 * np.pi, 1e3], direction))) < 0
        ).all()


@pytest.mark.parametrize(
    ("architecture", "widths"),
    [
        (DenseAutoencoder(latent=1), [8, 4, 2, 1, 2, 4, 8]),
        (DenseAutoencoder(latent=4), [8, 4, 8]),
        (DenseAutoencoder(latent=8), [8, 8, 8]),
        (DenseClassifier(), [8, 8, 8, 1]),
    ],
)
def test_dense_gradients_match_finite_differences(architecture, widths):
    network, rng = architecture.blueprint(8), np.random.default_rng(3)
    assert network.widths == widths
    bound, weights = network.prepare(None)(rng.normal(size=(9, 8))), network.start(None, rng) + 0.1
    outputs, pullback = bound.vjp(weights)
    cotangent = rng.normal(size=outputs.shape)
    steps = 1e-6 * np.eye(len(weights))
    slopes = [
        np.vdot(cotangent, bound.outputs(weights + h) - bound.outputs(weights - h)) / 2e-6 for h in steps
    ]
    np.testing.assert_allclose(pullback(cotangent), slopes, atol=1e-6)


def test_a_classifier_refuses_an_autoencoder():
    with pytest.raises(UserError, match="cannot fit Pqae"):
        QuantumClassifier(Pqae()).fit(X, y)
