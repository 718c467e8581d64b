"""The standard models against matrices written out from their definitions, with wire 0 the highest bit."""

from functools import reduce
from itertools import combinations

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.preprocessing import minmax_scale, scale

from qexp import QuantumClassifier
from qexp.architectures import CircuitCentric, Dressed, IqpVariational, Reuploading
from qexp.architectures.base import Context
from qexp.cli.running.planning import compose_job
from qexp.engines import AerEngine, BatchedEngine
from qexp.learning import losses
from qexp.learning.objective import Objective
from qexp.learning.optimizers import AdamUntilFlat

X, Y, Z = np.array([[0, 1], [1, 0]]), np.array([[0, -1j], [1j, 0]]), np.diag([1, -1])
H, ONE = (X + Z) / np.sqrt(2), np.diag([0, 1])
ROWS, LABELS = np.random.default_rng(0).normal(1, 2, size=(5, 5)), np.array([0, 1, 1, 0, 1])


class Wires:
    def __init__(self, count, state=None):
        self.count, self.state = count, np.eye(2**count)[0] if state is None else state

    def matrix(self, factors):
        return reduce(np.kron, [factors.get(wire, np.eye(2)) for wire in range(self.count)])

    def turn(self, angle, factors):
        self.state = expm(-0.5j * angle * self.matrix(factors)) @ self.state

    def hadamard(self, wire):
        self.state = self.matrix({wire: H}) @ self.state

    def rot(self, angles, wire):
        for angle, axis in zip(angles, (Z, Y, Z), strict=True):
            self.turn(angle, {wire: axis})

    def controlled(self, gate, control, target):
        self.state = self.state + self.matrix({control: ONE, target: gate - np.eye(2)}) @ self.state

    def layers(self, weights, gate):
        for number, layer in enumerate(weights.reshape(-1, self.count, 3)):
            for wire in range(self.count):
                self.rot(layer[wire], wire)
            for wire in range(self.count):
                self.controlled(gate, wire, (wire + 1 + number % (self.count - 1)) % self.count)

    def mean(self, factors):
        return np.vdot(self.state, self.matrix(factors) @ self.state).real


def reuploading(x, w):
    wires, supply = Wires(2), iter(w)
    for layer in range(3):
        for wire, values in enumerate([x[:3], x[3:]]):
            scaled = np.pad([next(supply) * value for value in values], (0, 3 - len(values)))
            offsets = np.array([next(supply) for _ in range(3)])
            for angles in [scaled, offsets] if layer < 2 else [scaled + offsets]:
                wires.rot(angles, wire)
        if layer == 0:
            wires.controlled(Z, 0, 1)
    z, factors = np.array([wires.mean({wire: Z}) for wire in range(2)]), np.reshape(list(supply), (2, 2))
    outcomes = np.column_stack([1 - z, 1 + z]) / 2
    return (1 + z.mean()) / 2, lambda label: ((factors * outcomes - np.eye(2)[label]) ** 2).sum() / 2


def dressed(x, w):
    wires = Wires(5)
    for wire, angle in enumerate(np.pi / 2 * np.tanh(x @ w[10:35].reshape(5, 5))):
        wires.hadamard(wire)
        wires.turn(angle, {wire: Y})
    for layer in w[:10].reshape(2, 5):
        for wire in range(5):
            wires.turn(layer[wire], {wire: Y})
        for wire in range(5):
            wires.controlled(X, wire, (wire + 1) % 5)
    shares = softmax([wires.mean({wire: Z}) for wire in range(5)] @ w[35:].reshape(5, 2))
    return shares[1], lambda label: -np.log(shares[label])


def iqp_wires(x, repeats):
    wires = Wires(len(x))
    for _ in range(repeats):
        for wire, value in enumerate(x):
            wires.hadamard(wire)
            wires.turn(value, {wire: Z})
        for i, j in combinations(range(len(x)), 2):
            wires.turn(x[i] * x[j], {i: Z, j: Z})
    return wires


def iqp_variational(x, w):
    wires = iqp_wires(x, 2)
    wires.layers(w, Z)
    parity = wires.mean({0: Z, 1: Z})
    return (1 + parity) / 2, lambda label: (1 - (2 * label - 1) * parity) / 2


def circuit_centric(x, w):
    vector = np.r_[x, [1 / 8] * 3]
    wires = Wires(6, np.kron(vector, vector) / (vector @ vector))
    wires.layers(w[:-1], X)
    output = wires.mean({0: Z}) + w[-1]
    return (1 + output / (1 + abs(w[-1]))) / 2, lambda label: (output - (2 * label - 1)) ** 2 / 4


HALF_TURN = minmax_scale(ROWS, (-np.pi / 2, np.pi / 2))
CASES = {
    Reuploading(layers=2): (reuploading, HALF_TURN),
    Dressed(layers=2): (dressed, scale(ROWS)),
    IqpVariational(layers=2, repeats=2): (iqp_variational, HALF_TURN),
    CircuitCentric(layers=2, copies=2): (circuit_centric, ROWS),
}


@pytest.mark.parametrize("model", CASES, ids=repr)
def test_scores_losses_and_gradients_follow_the_definition(model):
    network, rng = model.blueprint(5).fitted_to(ROWS), np.random.default_rng(1)
    weights = rng.uniform(-2, 2, len(model.first_weights(network, ROWS[:2], rng)))
    oracle, scaled = CASES[model]
    scores, row_losses = zip(*(oracle(row, weights) for row in scaled), strict=True)
    for engine in AerEngine(), BatchedEngine():
        context = Context(engine, "none", ROWS[:2])
        np.testing.assert_allclose(network.prepare(context)(ROWS).scores(weights)[:, 1], scores, atol=1e-10)

    targets = losses.class_targets(LABELS, 2, balanced=False)
    objective = Objective(network, context, ROWS, losses.CLASS_LOSSES[model.loss], targets)
    value, gradient = objective.gradient(weights)
    assert value == pytest.approx(np.mean([f(label) for f, label in zip(row_losses, LABELS, strict=True)]))
    np.testing.assert_allclose(gradient, approx_fprime(weights, objective.value, 1e-7), atol=1e-5)


@pytest.mark.parametrize("model", CASES, ids=repr)
def test_it_learns_unscaled_rows_without_padding_them(model):
    rows, labels = make_blobs(60, centers=[[100, 0, 20], [20, 60, 100]], cluster_std=8, random_state=0)
    optimizer = AdamUntilFlat(learning_rate=0.1, steps=150)
    fitted = QuantumClassifier(model, optimizer=optimizer, components=8, random_state=0).fit(rows, labels)
    assert fitted.score(rows, labels) > 0.8
    assert fitted.scorer_.network.qubits <= 4


@pytest.mark.parametrize("model", CASES, ids=repr)
def test_one_feature_and_three_classes_give_probabilities(model):
    rows, labels = make_blobs(30, n_features=1, random_state=0)
    fitted = QuantumClassifier(model, optimizer=AdamUntilFlat(steps=3), random_state=0).fit(rows, labels)
    scores = fitted.predict_proba(np.r_[rows, [[1e9]]])
    assert scores.min() >= 0
    np.testing.assert_allclose(scores.sum(axis=1), 1)


def test_without_entanglers_the_circuit_centric_model_still_sees_its_row():
    network = CircuitCentric(layers=1, copies=1).blueprint(4).without_entanglers()
    row = np.array([[1.0, 2, 3, 4]])
    bound = network.prepare(Context(BatchedEngine(), "none", ROWS[:2]))(row)
    assert network.resources()["entanglers"] == 0
    assert bound.scores(np.zeros(7))[0, 1] == pytest.approx((1 + 4) / 30)


def test_a_users_model_file_wins_over_the_built_in_one_of_its_name(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "reuploading.yaml").write_text("_target_: qexp.architectures.Qnn\nlayers: 3\n")
    job = compose_job("model=reuploading", folders=[tmp_path])
    assert job.model == {"_target_": "qexp.architectures.Qnn", "layers": 3}
    assert job.choices["optimizer"] == "cobyla"
