import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from scipy.optimize import approx_fprime
from scipy.special import softmax

from qexp.architectures import QsvmRqnnAdaptive
from qexp.architectures.base import Context
from qexp.circuits.channels import Noise
from qexp.engines import BatchedEngine
from qexp.errors import UserError
from qexp.learning import losses
from qexp.learning.estimators import QuantumClassifier
from qexp.learning.objective import Objective
from qexp.learning.optimizers import Lbfgs

ENGINE = BatchedEngine()


def problem(classes, **settings):
    rng = np.random.default_rng(classes)
    network = QsvmRqnnAdaptive(**settings).blueprint(8, classes)
    centroids, rows = rng.normal(size=(classes, 8)), rng.normal(size=(3 * classes, 8))
    return network, centroids, rows, rng.normal(0, 0.5, len(network.start(centroids, rng)))


def fitted(rows, labels):
    return QuantumClassifier(QsvmRqnnAdaptive(), optimizer=Lbfgs(evaluations=40, starts=1)).fit(rows, labels)


def two_clouds(seed, *, gap=0.0, spread=1.0):
    """Standardised; faults lie `gap` along the first component, and are `spread` times as wide."""
    rng, labels = np.random.default_rng(seed), np.arange(400) % 2
    rows = rng.normal(size=(400, 8)) * np.where(labels, spread, 1)[:, None]
    rows[:, 0] += gap * labels
    return (rows - rows.mean(axis=0)) / rows.std(axis=0), labels


def similarity(row, prototype, gates):
    circuit = QuantumCircuit(3)
    for step in range(4):
        for qubit in 0, 1:
            ours, theirs = row[2 * step + qubit], prototype[2 * step + qubit]
            circuit.ry(ours, qubit)
            circuit.rz(ours - theirs, qubit)
            circuit.ry(-theirs, qubit)
        for layer in gates.reshape(2, 2, 3):
            for qubit in range(3):
                circuit.ry(layer[0, qubit], qubit)
                circuit.rz(layer[1, qubit], qubit)
            circuit.cx([0, 1, 2], [1, 2, 0])
    return Statevector(circuit).probabilities()[0]


@pytest.mark.parametrize("classes", [2, 3])
def test_scores_follow_the_documented_formula(classes):
    network, centroids, rows, weights = problem(classes)
    gates, mixing, shifts, widths, biases, beta = np.split(
        weights, np.cumsum([12, 64, 8 * classes, classes, classes])
    )
    gates = 0.02 * gates + np.pi / 2 * (np.arange(12) == 3)
    squashed, means = (2.5 * np.arctan(values / 2.5) for values in (rows, centroids))
    between = np.cov(means.T)
    stretch = np.eye(8) + (classes > 2) * 2 * between / np.linalg.eigvalsh(between).max()
    mapping = 0.15 * stretch @ (np.eye(8) + 0.3 * mixing.reshape(8, 8))
    prototypes = means @ mapping + 0.15 * shifts.reshape(classes, 8)
    pairs = list(zip(np.exp(0.1 * widths), prototypes, strict=True))
    found = np.array([[similarity(g * row @ mapping, g * p, gates) for g, p in pairs] for row in squashed])
    expected = softmax(2 / 0.15**2 * np.exp(beta / 2) * np.log(found + 1e-3) + biases, axis=1)

    bound = network.prepare(Context(ENGINE, "raw", centroids))(rows)
    np.testing.assert_allclose(bound.outputs(weights), expected, rtol=1e-8)
    np.testing.assert_allclose(bound.vjp(weights)[0], expected, rtol=1e-8)
    counts = network.resources()
    assert (counts["qubits"], counts["weights"], counts["entanglers"]) == (3, 12, 24)
    assert counts["classical_parameters"] == len(weights) - 12 == 65 + 10 * classes


@pytest.mark.parametrize(
    ("classes", "noise"), [(2, None), (3, None), (2, Noise.named("depolarizing", 0.01, "gate"))]
)
def test_gradient_with_its_penalty_matches_finite_differences(classes, noise):
    network, centroids, rows, weights = problem(classes, penalty=0.05)
    targets = losses.class_targets(np.arange(len(rows)) % classes, classes)
    context = Context(BatchedEngine(noise=noise), "raw", centroids)
    objective = Objective(network, context, rows, losses.negative_log_likelihood, targets)
    value, gradient = objective.gradient(weights)
    assert value == pytest.approx(objective.value(weights))
    assert network.penalty(weights)[0] == pytest.approx(0.05 * (weights**2).sum())
    np.testing.assert_allclose(gradient, approx_fprime(weights, objective.value, 1e-7), atol=2e-5)


def test_the_start_measures_every_direction_alike():
    network = problem(2)[0]
    directions = np.random.default_rng(0).normal(size=(50, 8))
    steps = 1e-3 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    batch = ENGINE.compile(network.circuit, network.inputs, network.weights).bind(
        np.hstack([steps, 0 * steps])
    )
    np.testing.assert_allclose(1 - batch.probabilities(np.zeros(12))[:, 0], 1e-6 / 4, rtol=0.01)


def test_it_parts_classes_that_differ_only_in_spread():
    assert fitted(*two_clouds(0, spread=3)).score(*two_clouds(1, spread=3)) > 0.9


def test_a_fault_far_outside_the_training_range_is_still_a_fault():
    rows = np.outer([2, 5, 20, 100, 1e4, 1e100], np.eye(8)[0])
    model = fitted(*two_clouds(0, gap=4))
    assert model.predict(rows).all()
    assert not model.predict(-rows).any()


@pytest.mark.parametrize(
    "engine",
    [BatchedEngine(shots=1024, seed=0), BatchedEngine(noise=Noise.named("depolarizing", 0.01, "gate"))],
)
def test_it_bears_shots_and_gate_noise(engine):
    model, held = fitted(*two_clouds(0, gap=4, spread=1.5)), two_clouds(1, gap=4, spread=1.5)
    exact = model.score(*held)
    assert model.set_params(engine=engine).score(*held) > exact - 0.05 > 0.88


def test_classes_with_one_mean_give_finite_scores():
    rows = np.tile(np.eye(8), (3, 1))
    np.testing.assert_allclose(fitted(rows, np.repeat([0, 1, 2], 8)).predict_proba(rows), 1 / 3, atol=0.01)


@pytest.mark.parametrize("settings", [{"penalty": -1}, {"penalty": np.inf}, {"scale": 0}, {"scale": 2}])
def test_bad_settings_are_named(settings):
    with pytest.raises(UserError, match=f"model.{next(iter(settings))}="):
        QsvmRqnnAdaptive(**settings)


@pytest.mark.slow
def test_it_tells_two_sizes_of_ball_defect_apart(real_data, summary_of):
    real_data("cwru")
    choices = ["model=qsvm_rqnn_adaptive", "dataset=cwru_severity", "engine=batched"]
    runs = [summary_of(*choices, f"seed={seed}") for seed in range(3)]
    assert np.mean([run.model.metrics["f1"].mean for run in runs]) >= 0.95
