"""`qae_density` on many correlated, nearly Gaussian inputs."""

import numpy as np
import pytest
from qiskit.quantum_info import Statevector, state_fidelity
from scipy.linalg import fractional_matrix_power
from scipy.stats import spearmanr
from sklearn.covariance import EmpiricalCovariance

from qexp.engines import AerEngine, BatchedEngine
from qexp.learning.kernels import DensityAutoencoder, RandomLayers
from qexp.learning.kernels.feature_maps import made_isotropic
from qexp.learning.kernels.normality import is_thin_gaussian, whitened_for_new_rows

EXACT = BatchedEngine()
RANDOM = np.random.default_rng(0)
MIXING = np.vstack([RANDOM.normal(size=(5, 30)), 0.3 * np.eye(30)])
ROWS = RANDOM.normal(size=(800, 35)) @ MIXING
TRAIN, NEW = ROWS[:200], ROWS[200:]


@pytest.fixture(scope="module")
def model():
    return DensityAutoencoder(random_state=0).fit(TRAIN)


def test_only_a_wide_gaussian_cloud_counts_as_thin_and_gaussian():
    assert is_thin_gaussian(TRAIN)
    assert is_thin_gaussian(np.column_stack([TRAIN, TRAIN[:, :3], np.ones(200)]))
    flags = np.random.default_rng(1).random((200, 30)) < 0.03
    for rows in TRAIN[:, :4], TRAIN[:40], np.exp(TRAIN), 1.0 * flags, np.ones((200, 30)):
        assert not is_thin_gaussian(rows)


def test_new_rows_have_unit_variance_along_the_narrowest_axes_too():
    view, held_out = whitened_for_new_rows(ROWS[:90], np.arange(90))
    axes = np.linalg.eigh(np.corrcoef(ROWS[:90].T))[1]
    variances = np.square(view(NEW) @ axes).mean(axis=0)
    assert 0.7 < variances[:5].mean() < 1.3  # Plain whitening magnifies these most.
    assert variances.sum() == pytest.approx(np.square(held_out).sum(axis=1).mean(), rel=0.15)
    assert np.corrcoef(held_out.ravel(), view(ROWS[:90]).ravel())[0, 1] > 0.9


def test_a_small_change_in_one_sensor_is_found_more_often_than_by_the_mahalanobis_distance(model):
    moved = NEW + 1.7 * np.eye(30)[np.arange(len(NEW)) % 30]
    ours, theirs = (
        np.mean(score(moved) > np.quantile(score(NEW), 0.99))
        for score in (lambda rows: -model.score_samples(rows), EmpiricalCovariance().fit(TRAIN).mahalanobis)
    )
    assert ours > theirs + 0.1


def test_an_isotropic_embedding_loses_the_same_fidelity_in_every_direction():
    random = np.random.default_rng(2)
    embedding = made_isotropic(RandomLayers(qubits=4).embed(np.zeros((1, 10)), random))
    steps = random.normal(size=(6, 10))
    steps *= 0.01 / np.linalg.norm(steps, axis=1, keepdims=True)
    angles = embedding.angles(np.vstack([np.zeros(10), steps]), EXACT)
    centre, *others = (Statevector(embedding.circuit.assign_parameters(row)) for row in angles)
    np.testing.assert_allclose([1 - state_fidelity(centre, other) for other in others], 1e-4, rtol=0.03)


def test_one_circuit_ranks_rows_by_their_true_distance_better_than_the_samples_covariance(model):
    centre = model.scorer_.members[-1]
    assert len(centre.landmarks) == 1

    def cubes(mean, covariance):
        deviations = np.sqrt(covariance.diagonal())
        whitener = fractional_matrix_power(covariance / np.outer(deviations, deviations), -0.5)
        return (np.abs((NEW - mean) / deviations @ whitener) ** 3).sum(axis=1)

    truth = cubes(0, MIXING.T @ MIXING)
    ours, theirs = centre.oddness(NEW, EXACT), cubes(TRAIN.mean(axis=0), np.cov(TRAIN.T))
    assert spearmanr(ours, truth).statistic > spearmanr(theirs, truth).statistic > 0.8
    assert 0.01 < np.mean(model.predict(NEW) == -1) < 0.12


def test_scores_keep_rising_and_depend_on_neither_batch_nor_engine(model):
    direction = np.random.default_rng(3).normal(size=30)
    far = np.geomspace(0.5, 1e9, 80)[:, None] * direction
    scores = model.scorer_.scores(far, EXACT)
    assert np.all(np.diff(scores[:, 0]) > 0)
    np.testing.assert_allclose(model.scorer_.scores(far[:1], EXACT), scores[:1], atol=1e-8)
    centre = model.scorer_.members[-1]
    np.testing.assert_allclose(
        centre.oddness(NEW[:3], AerEngine()), centre.oddness(NEW[:3], EXACT), atol=1e-6
    )


def test_the_distance_from_the_centre_can_be_measured_with_shots():
    engine = BatchedEngine(shots=1024, seed=0)
    scorer = DensityAutoencoder(views="whitened", random_state=0).sized_for(engine)[0].fit(TRAIN).scorer_
    assert scorer.resources()["circuits_per_row"] == 1
    broken = NEW[:100] + 0.5 * np.random.default_rng(4).normal(size=(100, 30))
    assert np.mean(scorer.scores(broken, engine) > np.quantile(scorer.scores(NEW, engine), 0.95)) > 0.85


@pytest.mark.parametrize("settings", [{"kernel": "projected"}, {"qubits": 4}, {"layers": 1}])
def test_a_circuit_too_small_for_every_direction_keeps_its_landmarks(settings):
    model = DensityAutoencoder(views="whitened", landmarks=8, random_state=0, **settings).fit(TRAIN)
    assert model.scorer_.resources()["landmarks"] == 8
