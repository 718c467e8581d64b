import numpy as np
import pytest
from qiskit.quantum_info import Statevector
from scipy.optimize import approx_fprime
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from qexp.architectures import FidelityAutoencoder
from qexp.architectures.base import Context
from qexp.engines import BatchedEngine
from qexp.errors import UserError
from qexp.learning import losses
from qexp.learning.estimators import QuantumAutoencoder
from qexp.learning.objective import Objective
from qexp.learning.optimizers import Lbfgs, Untrained

TRAINED = Lbfgs(evaluations=20, starts=1)
SIZES = np.array([0.5, 1, 1.5, 2, 3, 5, 8, 15, 30, 100, 1e3, 1e6, 1e12, 1e50, 1e99, 1e100])


def whitened(rows):
    rows = rows - rows.mean(axis=0)
    return np.linalg.svd(rows, full_matrices=False)[0] * np.sqrt(len(rows))


def three_modes(rng, count):
    return np.array([[-1.2, -0.7], [0, 1.4], [1.2, -0.7]])[np.arange(count) % 3] + rng.normal(
        0, 0.2, (count, 2)
    )


def assert_rises_along_every_component(model, base, sizes=SIZES, components=None):
    for component in components or range(len(base)):
        for sign in 1, -1:
            rows = np.tile(base, (len(sizes), 1))
            rows[:, component] = sign * sizes
            assert (np.diff(-model.score_samples(rows)) > 0).all(), (component, sign)


def problem(width, latent):
    rng = np.random.default_rng(width)
    network = FidelityAutoencoder(latent=latent).blueprint(width, 1)
    context = Context(BatchedEngine(), "raw", rng.normal(size=(1, width)))
    return network, context, rng.normal(0, 3, (5, width)), rng.normal(size=len(network.weights))


@pytest.mark.parametrize(("width", "latent"), [(1, 1), (2, 0), (3, 1), (8, 1), (8, 2), (2, 4)])
def test_score_matches_a_state_vector(width, latent):
    network, context, rows, weights = problem(width, latent)
    kept, expected = network.qubits - (width + 1) // 2, []
    for row in rows - context.centroids:
        angles = np.r_[np.sin(np.arctan(np.arcsinh(row / 10))), np.pi * np.tanh(0.7 * row[:kept]), weights]
        bound = network.circuit.assign_parameters(
            dict(zip(network.inputs + network.weights, angles, strict=True))
        )
        expected.append([1 - Statevector(bound).probabilities(list(range(kept, network.qubits)))[0]])
    np.testing.assert_allclose(network.prepare(context)(rows).outputs(weights), expected, atol=1e-12)


@pytest.mark.parametrize(("width", "latent"), [(1, 1), (8, 1), (5, 2)])
def test_gradient_matches_finite_differences(width, latent):
    network, context, rows, weights = problem(width, latent)
    objective = Objective(network, context, rows, losses.total_output, rows)
    expected = approx_fprime(weights, objective.value, 1e-7)
    assert abs(expected).min() > 1e-5
    np.testing.assert_allclose(objective.gradient(weights)[1], expected, atol=1e-7)


def test_counts():
    counts = FidelityAutoencoder().blueprint(8, 1).resources()
    assert (counts["qubits"], counts["weights"], counts["entanglers"]) == (5, 16, 7)


@pytest.mark.parametrize("real", range(1, 9))
@pytest.mark.parametrize(("count", "draw"), [(50, "normal"), (500, "normal"), (500, "exponential")])
def test_after_training_an_extreme_row_outscores_a_mild_one(real, count, draw):
    rows = whitened(getattr(np.random.default_rng(real), draw)(size=(count, real)))
    model = QuantumAutoencoder(optimizer=TRAINED, components=8).fit(rows)
    assert_rises_along_every_component(model, np.zeros(real))
    # One wild component is enough to pass every training row.
    wild = 20 * np.vstack([np.eye(real), -np.eye(real)])
    assert model.score_samples(wild).max() < model.score_samples(rows).min()


@pytest.mark.parametrize("latent", [0, 1, 2, 4])
@pytest.mark.parametrize("scale", [0.02, 0.1, 0.3])
def test_no_setting_wraps_outside_the_range_of_clustered_rows(latent, scale):
    rng = np.random.default_rng(0)
    rows = np.hstack([three_modes(rng, 150), rng.normal(size=(150, 2))])
    model = QuantumAutoencoder(FidelityAutoencoder(latent=latent, scale=scale), optimizer=TRAINED).fit(rows)
    for base in np.zeros(4), *rows[:3]:
        assert_rises_along_every_component(model, base, SIZES[SIZES >= 3])


def test_a_wild_component_does_not_hide_another():
    model = QuantumAutoencoder(optimizer=TRAINED).fit(np.random.default_rng(0).normal(size=(300, 8)))
    for base in np.full(8, 1e6), np.full(8, -1e6):
        assert_rises_along_every_component(model, base, SIZES[SIZES >= 3])


@pytest.mark.parametrize("features", range(1, 13))
def test_the_default_estimator_takes_any_width(features):
    model = QuantumAutoencoder(random_state=0).fit(np.random.default_rng(0).normal(size=(60, features)))
    assert model.losses_[0][-1] <= model.losses_[0][0]
    assert_rises_along_every_component(model, np.zeros(features), SIZES[1:])


def test_untrained_it_ranks_by_distance_from_the_mean():
    rows = np.random.default_rng(0).normal(100, 1, (300, 8))
    scores = -QuantumAutoencoder(optimizer=Untrained()).fit(rows).score_samples(rows)
    assert spearmanr(scores, np.linalg.norm(rows - rows.mean(axis=0), axis=1)).statistic > 0.999


def test_training_finds_rows_that_mix_two_operating_modes():
    rng = np.random.default_rng(0)
    train, normal, mixed = (three_modes(rng, 600) for _ in range(3))
    mixed[:, 1] = 0.7 - mixed[:, 1]  # each value is ordinary, but belongs to another mode
    rows, labels = np.vstack([normal, mixed]), np.repeat([0, 1], 600)
    before, after = (
        roc_auc_score(labels, -QuantumAutoencoder(optimizer=optimizer).fit(train).score_samples(rows))
        for optimizer in (Untrained(), TRAINED)
    )
    assert after > before + 0.15


@pytest.mark.parametrize(
    "settings", [{"latent": -1}, {"latent": 5}, {"scale": 0}, {"scale": 1}, {"scale": np.nan}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(UserError, match=f"model.{next(iter(settings))}="):
        FidelityAutoencoder(**settings)


@pytest.mark.slow
def test_it_keeps_up_with_mahalanobis_on_ball_defects(real_data, summary_of):
    real_data("cwru")
    summary = summary_of("model=qae_fidelity", "dataset=cwru_severity", "engine=batched")
    plain = summary.references["mahalanobis"].metrics["roc_auc"].mean
    assert summary.model.metrics["roc_auc"].mean > plain - 0.02 > 0.95
