"""Zero-noise extrapolation, on every engine."""

from dataclasses import replace

import numpy as np
import pytest
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.quantum_info import Operator

from qexp.circuits.channels import Noise
from qexp.engines import AerEngine, BatchedEngine, SamplerEngine
from qexp.engines.folding import folded_on_device
from qexp.errors import UserError
from tests.engines.oracle import differences, exact, recurrent, run, values

MODEL, ZNE = recurrent(), (1, 3, 5)
X, W = values(MODEL)
WEAK = Noise.named("depolarizing", 0.002, "gate")


def bias(engine):
    return np.abs(run(engine, MODEL, X, W) - exact(MODEL, X, W)).sum()


@pytest.mark.parametrize("kind", [BatchedEngine, AerEngine])
def test_it_removes_most_of_the_bias_of_gate_noise(kind):
    assert bias(kind(noise=WEAK, zne=ZNE)) < 0.05 * bias(kind(noise=WEAK))


@pytest.mark.parametrize("kind", [BatchedEngine, AerEngine])
def test_it_removes_three_quarters_of_a_devices_bias(kind):
    pytest.importorskip("qiskit_ibm_runtime")
    engine = kind(device="fake_manila", mitigate_readout=True)  # The ring of CX gates needs routing.
    assert bias(replace(engine, zne=ZNE)) < 0.25 * bias(engine)


def test_the_sampler_extrapolates_as_aer_does_and_counts_each_factor():
    pytest.importorskip("qiskit_ibm_runtime")
    settings = {"device": "fake_manila", "mitigate_readout": True, "zne": ZNE}
    engine = SamplerEngine(shots=40_000, seed=0, budget=120_000, **settings)
    assert "3 circuits of 40,000 shots" in engine.announce(1)
    expected = run(AerEngine(**settings), MODEL, X[:1], W)
    np.testing.assert_allclose(run(engine, MODEL, X[:1], W), expected, atol=0.03)
    assert engine.ledger.spent == 120_000


def test_the_gradient_is_that_of_the_extrapolated_probabilities_where_some_are_held_at_zero():
    w, circuit, at = ParameterVector("w", 2), QuantumCircuit(2), np.array([0.2, 0.3])
    _ = circuit.ry(w[0], 0), circuit.ry(w[1], 1)
    engine = BatchedEngine(noise=Noise.named("bit_flip", 0.05, "gate"), zne=(1, 3))
    batch = engine.compile(circuit, [], list(w)).bind(np.empty((1, 0)))
    probabilities, pullback = batch.vjp(at)
    assert probabilities.min() == 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    cotangent = np.random.default_rng(0).normal(size=probabilities.shape)
    expected = differences(lambda w: np.sum(batch.probabilities(w) * cotangent), at)
    np.testing.assert_allclose(pullback(cotangent), expected, atol=1e-6)


def test_expectations_in_other_bases_are_extrapolated_too():
    def expected(engine):
        return engine.compile(*MODEL).bind(X).expectations(W, ["XIY", "ZZI"])

    ideal = expected(BatchedEngine())
    gaps = [np.abs(expected(BatchedEngine(noise=WEAK, zne=zne)) - ideal).sum() for zne in (ZNE, None)]
    assert gaps[0] < 0.05 * gaps[1]


def test_a_folded_circuit_does_the_same_in_the_devices_own_gates():
    circuit = QuantumCircuit(2)
    _ = circuit.sx(0), circuit.rz(0.3, 0), circuit.ecr(0, 1), circuit.x(1), circuit.cz(0, 1)
    folded = folded_on_device(circuit, 5)
    assert Operator(folded).equiv(Operator(circuit))
    counts = folded.count_ops()
    assert counts.keys() == {"barrier", *circuit.count_ops()}
    assert [counts[name] for name in ("sx", "ecr", "x", "cz")] == [5] * 4


@pytest.mark.parametrize(
    "factors", [[1], [1, 2], [3, 3], [-1, 1], [1, 1.5], [1, 10**9 + 1], 3, True, "13", []]
)
def test_factors_that_cannot_be_folded_are_refused(factors):
    with pytest.raises(UserError, match="different odd factors"):
        BatchedEngine(zne=factors)


def test_a_gate_with_no_inverse_is_named():
    circuit = QuantumCircuit(2)
    circuit.iswap(0, 1)
    with pytest.raises(UserError, match="cannot fold the gate 'iswap'"):
        BatchedEngine(noise=WEAK, zne=ZNE).compile(circuit, [], [])
