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
from qexp.learning.kernels.normality import centre_view, is_thin_gaussian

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


def test_training_rows_are_put_as_far_from_the_centre_as_new_ones():
    view, squares = centre_view(TRAIN)
    assert np.median(squares) == pytest.approx(np.median(np.square(view(NEW)).sum(axis=1)), rel=0.15)


@pytest.mark.parametrize("active", [0, 1, 5, 20])
def test_a_change_in_one_sensor_is_found_sooner_than_by_mahalanobis_even_beside_a_brief_flag(active):
    train, new = np.column_stack([TRAIN, np.arange(200) < active]), np.pad(NEW, ((0, 0), (0, 1)))
    moved = new + 1.7 * np.eye(31)[np.arange(len(new)) % 30]
    model = DensityAutoencoder(random_state=0).fit(train)
    ours, theirs = (
        np.mean(score(moved) > np.quantile(score(new), 0.99))
        for score in (lambda rows: -model.score_samples(rows), EmpiricalCovariance().fit(train).mahalanobis)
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


def test_one_circuit_ranks_rows_by_the_cubes_of_their_whitened_coordinates(model):
    centre = model.scorer_.members[-1]
    assert len(centre.landmarks) == 1
    white = (
        (NEW - TRAIN.mean(axis=0)) / TRAIN.std(axis=0) @ fractional_matrix_power(np.corrcoef(TRAIN.T), -0.5)
    )
    assert spearmanr(centre.oddness(NEW, EXACT), (np.abs(white) ** 3).sum(axis=1)).statistic > 0.995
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
