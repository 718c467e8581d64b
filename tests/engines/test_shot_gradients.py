"""Under shots, a gradient has the mean and the variance of the parameter-shift rule."""

import numpy as np
import pytest
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.architectures import QsvmRqnnV1
from qexp.engines import AerEngine, BatchedEngine, SamplerEngine
from qexp.engines.shots import Shots
from qexp.learning.estimators import QuantumClassifier
from qexp.learning.optimizers import Adam
from tests.engines.oracle import differences, exact, random_noise


@pytest.mark.parametrize("kind", [BatchedEngine, AerEngine, SamplerEngine])
def test_mean_and_variance_are_those_of_the_shifted_circuits(kind):
    x, circuit, rows, shots, at = Parameter("x"), QuantumCircuit(1), 1500, 8, 0.4
    circuit.ry(x, 0)
    circuit.ry(2 * x, 0)
    batch = kind(shots=shots, seed=0).compile(circuit, [x], []).bind(np.full((rows, 1), at))
    slopes = batch.vjp_with_inputs([])[1](np.tile([0.0, 1.0], (rows, 1)))[1]

    shifted = np.sin((3 * at + np.array([np.pi, -np.pi]) / 2) / 2) ** 2
    variance = (1**2 + 2**2) / 4 * np.sum(shifted * (1 - shifted)) / shots
    assert slopes.mean() == pytest.approx(1.5 * np.sin(3 * at), abs=5 * np.sqrt(variance / rows))
    assert slopes.var() == pytest.approx(variance, rel=0.25)


def test_extrapolating_keeps_the_mean_where_an_outcome_is_rare():
    x, circuit, rows = Parameter("x"), QuantumCircuit(1), 20_000
    circuit.ry(x, 0)
    batch = BatchedEngine(shots=64, zne=(1, 3, 5), seed=0).compile(circuit, [x], []).bind([[0.3]] * rows)
    slopes = batch.vjp_with_inputs([])[1](np.tile([0.0, 1.0], (rows, 1)))[1]
    assert slopes.mean() == pytest.approx(np.sin(0.3) / 2, abs=5 * slopes.std() / np.sqrt(rows))


@pytest.mark.parametrize("placement", [None, "gate", "readout"])
def test_with_many_shots_it_nears_the_exact_gradient_under_noise(placement):
    x, w, v, circuit = Parameter("x"), Parameter("w"), Parameter("v"), QuantumCircuit(2)
    circuit.ry(w * x, 0)
    circuit.crx(v, 0, 1)
    circuit.u(w, x, v, 1)
    model, noise = (circuit, [x], [w, v]), placement and random_noise(placement)
    X, at, cotangent = np.array([[0.7], [-1.1]]), np.array([0.9, 2.0]), np.arange(8.0).reshape(2, 4) / 8
    batch = BatchedEngine(shots=10**10, seed=0, noise=noise).compile(*model).bind(X)
    expected = differences(lambda weights: np.sum(exact(model, X, weights, noise) * cotangent), at)
    np.testing.assert_allclose(batch.vjp(at)[1](cotangent), expected, atol=1e-4)


def test_a_fit_samples_as_many_circuits_as_it_counts(monkeypatch):
    sampled, sample = [], Shots.sample

    def counting(self, probabilities):
        sampled.append(len(probabilities))
        return sample(self, probabilities)

    rows = np.random.default_rng(0).normal(size=(12, 4))
    model = QuantumClassifier(QsvmRqnnV1(), optimizer=Adam(epochs=2), engine=BatchedEngine(shots=1, seed=0))
    monkeypatch.setattr(Shots, "sample", counting)
    model.fit(rows, rows[:, 0] > 0)
    assert sum(sampled) == model.circuit_counts(12, 4, 2)[0]
