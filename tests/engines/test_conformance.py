"""What every engine must do, checked against `qiskit.quantum_info`."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.quantum_info import Pauli, SparsePauliOp

from qexp import engines
from qexp.circuits.channels import CHANNELS, Noise
from qexp.errors import UserError
from tests.engines.oracle import GATES, differences, exact, random_noise, recurrent, run, states, values

SHOTS = 2000
PLACEMENTS = ["readout", "gate"]
MODEL = recurrent()


@pytest.fixture(params=["BatchedEngine", "AerEngine", "SamplerEngine"])
def kind(request):
    return getattr(engines, request.param)


@pytest.fixture
def engine(kind):
    """Exact, except for the sampler, which cannot be."""
    return kind(shots=SHOTS, seed=0) if kind.__name__ == "SamplerEngine" else kind()


def assert_agrees(engine, got, expected):
    """To 1e-10, or within five standard deviations and three counts."""
    assert got.shape == expected.shape
    bound = 1e-10
    if engine.shots:
        bound = 5 * np.sqrt(np.abs(expected * (1 - expected)) / engine.shots) + 3 / engine.shots
    np.testing.assert_array_less(np.abs(got - expected), bound)


@pytest.mark.parametrize("noise", [None, random_noise("gate").diluted(0.1)], ids=["clean", "noisy"])
def test_every_standard_gate_with_free_angles(engine, noise):
    for name, gate in GATES.items():
        x, w = ParameterVector("x", 4), ParameterVector("w", 4)
        circuit = QuantumCircuit(max(2, gate.num_qubits))
        for qubit in circuit.qubits:
            circuit.u(0.7 + circuit.find_bit(qubit).index, 0.4, 0, qubit)
        angles = [x[0], 0.5 - 2 * w[1], x[2] / 3, w[3]][: len(gate.params)]
        circuit.append(gate.base_class(*angles), circuit.qubits[::-1][: gate.num_qubits])
        circuit.rx(w[0], circuit.qubits)
        model = circuit, list(x), list(w)
        X, weights = values(model, rows=2, seed=len(name))
        got = run(replace(engine, noise=noise), model, X, weights)
        assert_agrees(engine, got, exact(model, X, weights, noise))


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("channel", [*CHANNELS, "own"])
def test_noise(engine, channel, placement):
    noise = random_noise(placement) if channel == "own" else Noise.named(channel, 0.07, placement)
    X, w = values(MODEL, rows=2)
    assert_agrees(engine, run(replace(engine, noise=noise), MODEL, X, w), exact(MODEL, X, w, noise))


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_a_bit_flip_of_three_tenths_flips_three_tenths(engine, placement):
    circuit = QuantumCircuit(1)
    circuit.id(0)
    noisy = replace(engine, noise=Noise.named("bit_flip", 0.3, placement))
    assert_agrees(engine, run(noisy, (circuit, [], []), np.empty((1, 0)), []), np.array([[0.7, 0.3]]))


def test_readout_identities(engine):
    X, w = values(MODEL)

    def under(channel):
        return run(replace(engine, noise=Noise.named(channel, 0.3)), MODEL, X, w)

    clean, flipped = exact(MODEL, X, w), exact(MODEL, X, w, Noise.named("bit_flip", 0.3))
    assert np.abs(clean - flipped).max() > 0.1
    assert_agrees(engine, under("phase_flip"), clean)
    assert_agrees(engine, under("phase_damping"), clean)
    assert_agrees(engine, under("bit_phase_flip"), flipped)


def test_parameters_bind_in_the_order_given_and_qubit_0_is_the_lowest_bit(engine):
    inputs, weight = [Parameter("x2"), Parameter("x10")], Parameter("a")
    circuit = QuantumCircuit(4)
    for qubit, parameter in enumerate([*inputs, weight]):
        circuit.rx(parameter, qubit)
    got = run(engine, (circuit, inputs, [weight]), np.pi * np.eye(2), [np.pi])
    assert_agrees(engine, got, np.eye(16)[[0b0101, 0b0110]])


@pytest.mark.parametrize(("rows", "inputs"), [(0, 1), (0, 0), (3, 0), (3, 2)])
def test_no_rows_inputs_or_weights(engine, rows, inputs):
    parameters = list(ParameterVector("p", 2))
    circuit = QuantumCircuit(2)
    circuit.ry(parameters[0], 0)
    circuit.crx(parameters[1], 0, 1)
    model = circuit, parameters[:inputs], parameters[inputs:]
    X, w = values(model, rows)
    probabilities, pullback = engine.compile(*model).bind(X).vjp_with_inputs(w)
    assert_agrees(engine, probabilities, exact(model, X, w).reshape(rows, 4))
    in_weights, in_inputs = pullback(np.ones((rows, 4)))
    np.testing.assert_allclose(in_weights, np.zeros(2 - inputs), atol=1e-10, strict=True)
    np.testing.assert_allclose(in_inputs, np.zeros((rows, inputs)), atol=1e-10, strict=True)


def test_no_gates(engine):
    assert_agrees(engine, run(engine, (QuantumCircuit(2), [], []), np.empty((2, 0)), []), np.eye(4)[[0, 0]])


@pytest.mark.parametrize("placement", [None, *PLACEMENTS])
def test_gradients_match_finite_differences(engine, placement):
    x, w = ParameterVector("x", 2), ParameterVector("w", 3)  # The last weight is unused.
    circuit = QuantumCircuit(2)
    circuit.ry(x[0], 0)
    circuit.u(w[0], x[1], 0.3, 1)
    circuit.cry(0.2 - 2 * w[1], 0, 1)
    circuit.rzz(1.5 * x[0], 1, 0)
    circuit.rx(w[0], 0)
    model, noise = (circuit, list(x), list(w)), placement and random_noise(placement).diluted(0.1)
    X, weights = np.array([[1.9, 0.4], [-2.2, 1.0]]), np.array([0.5, -0.6, 1.0])
    cotangent = np.random.default_rng(1).uniform(-1, 1, (2, 4))
    in_weights = differences(lambda at: (exact(model, X, at, noise) * cotangent).sum(), weights)
    in_inputs = differences(lambda at: (exact(model, at, weights, noise) * cotangent).sum(), X)

    batch = replace(engine, noise=noise).compile(*model).bind(X)
    tolerance = 0.05 if engine.shots else 1e-8
    assert min(np.abs(in_weights).max(), np.abs(in_inputs).max()) > 0.1
    np.testing.assert_allclose(batch.vjp(weights)[1](cotangent), in_weights, atol=tolerance, rtol=0)
    for got, expected in zip(
        batch.vjp_with_inputs(weights)[1](cotangent), (in_weights, in_inputs), strict=True
    ):
        np.testing.assert_allclose(got, expected, atol=tolerance, rtol=0)


def test_a_circuit_changed_in_place_is_compiled_anew(engine):
    model = recurrent()
    X, w = values(model)
    run(engine, model, X, w)
    model[0].x(1)
    assert_agrees(engine, run(engine, model, X, w), exact(model, X, w))


def test_a_batch_keeps_its_rows_and_shares_no_result(engine):
    noise = Noise.named("phase_flip", 0)
    X, w = values(MODEL)
    expected = exact(MODEL, X, w)
    batch = replace(engine, noise=noise).compile(*MODEL).bind(X)
    X[:] = 0
    batch.probabilities(w)[:] = 0
    assert_agrees(engine, batch.probabilities(w), expected)


def test_bad_circuits_and_values_are_refused(engine):
    a = Parameter("a")
    inverse = QuantumCircuit(1)
    inverse.rx(1 / a, 0)
    X, w = values(MODEL)
    for model, rows, weights, message in [
        ((inverse, [a], []), [[1.0], [0.0]], [], "no finite real value in row 1"),
        ((QuantumCircuit(40), [], []), [[]], [], "40"),
        (MODEL, X[:, 1:], w, "shape"),
        (MODEL, X, w[1:], "shape"),
        (MODEL, X * np.nan, w, "nan"),
    ]:
        with pytest.raises(UserError, match=message):
            run(engine, model, rows, weights)


def test_engines_pickle_and_copy_after_use(engine):
    X, w = values(MODEL)
    run(engine, MODEL, X, w)
    for other in (pickle.loads(pickle.dumps(engine)), copy.deepcopy(engine)):
        assert other == engine
        assert_agrees(engine, run(other, MODEL, X, w), exact(MODEL, X, w))


def coins(engine, rows):
    """How often each of `rows` equal circuits, with P(1) = 0.3, gives 1."""
    angle, circuit = Parameter("angle"), QuantumCircuit(1)
    circuit.ry(angle, 0)
    return run(engine, (circuit, [angle], []), np.full((rows, 1), 2 * np.arcsin(0.3**0.5)), [])[:, 1]


@pytest.mark.parametrize("noise", [None, Noise.named("phase_flip", 0.2, "gate")], ids=["clean", "noisy"])
def test_the_spread_of_counts_is_binomial(kind, noise):
    counts = 50 * coins(kind(shots=50, seed=0, noise=noise), 600)
    np.testing.assert_allclose(counts, counts.round(), atol=1e-9)
    assert counts.mean() == pytest.approx(15, abs=0.55)
    assert counts.var() == pytest.approx(50 * 0.3 * 0.7, rel=0.25)
    assert abs(np.corrcoef(counts[1:], counts[:-1])[0, 1]) < 0.17


def test_a_seed_repeats_a_run_and_nothing_else_repeats(kind):
    engine = kind(shots=50, seed=7)
    first, second_program = coins(engine, 200), coins(engine, 200)
    np.testing.assert_array_equal(coins(kind(shots=50, seed=7), 200), first)
    next_seed = coins(replace(engine, seed=8), 200)
    for other in (second_program, next_seed, np.roll(next_seed, 1), coins(kind(shots=50), 200)):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.4

    X, w = values(MODEL)
    batch = engine.compile(*MODEL).bind(X)
    assert not np.array_equal(batch.probabilities(w), batch.probabilities(w))


OBSERVABLES = ["ZIZ", SparsePauliOp(["XYI", "IZX", "YYY", "III"], [0.5, -0.3, 0.4, 0.2]), {"IXI": 1.0}]
MATRICES = [Pauli("ZIZ").to_matrix(), OBSERVABLES[1].to_matrix(), Pauli("IXI").to_matrix()]


def test_expectations_and_their_gradients(engine):
    def expected(X, w):
        vectors = states(MODEL, X, w)
        return np.einsum("ri,oij,rj->ro", vectors.conj(), MATRICES, vectors).real

    X, w = values(MODEL, rows=2)
    batch, cotangent = engine.compile(*MODEL).bind(X), np.array([[1.0, -0.5, 0.3], [0.2, 0.7, -1.0]])
    tolerance = 0.25 if engine.shots else 1e-8
    np.testing.assert_allclose(batch.expectations(w, OBSERVABLES), expected(X, w), atol=tolerance / 2)
    got, pullback = batch.expectations_vjp(w, OBSERVABLES)
    np.testing.assert_allclose(got, expected(X, w), atol=tolerance / 2)
    by_weight, by_input = pullback(cotangent)
    wanted = differences(lambda at: (expected(X, at) * cotangent).sum(), w)
    np.testing.assert_allclose(by_weight, wanted, atol=tolerance)
    np.testing.assert_allclose(
        by_input, differences(lambda at: (expected(at, w) * cotangent).sum(), X), atol=tolerance
    )


@pytest.mark.parametrize(("placement", "expected"), [("gate", 1.0), ("readout", 0.4)])
def test_a_change_of_basis_is_free_of_gate_noise_and_comes_before_readout_noise(engine, placement, expected):
    circuit = QuantumCircuit(1)
    circuit.h(0)
    noisy = replace(engine, noise=Noise.named("bit_flip", 0.3, placement))
    got = noisy.compile(circuit, [], []).bind([[]]).expectations([], "X")
    assert got[0, 0] == pytest.approx(expected, abs=0.11 if engine.shots else 1e-12)


@pytest.mark.parametrize("simulator", ["BatchedEngine", "AerEngine"])
def test_the_state_after_every_standard_gate_has_its_global_phase(simulator):
    for name, gate in GATES.items():
        x, w = ParameterVector("x", 3), ParameterVector("w", 4)
        circuit = QuantumCircuit(max(3, gate.num_qubits), global_phase=0.3 + x[1])
        circuit.u(0.7, w[2], 0.2, circuit.qubits)
        angles = [x[0], 0.5 - 2 * w[1], x[2] / 3, w[3]][: len(gate.params)]
        circuit.append(gate.base_class(*angles), circuit.qubits[::-1][: gate.num_qubits])
        model = circuit, list(x), list(w)
        X, weights = values(model, rows=9, seed=len(name))
        got = getattr(engines, simulator)().compile(*model).bind(X).states(weights)
        np.testing.assert_allclose(got, states(model, X, weights), atol=1e-10, err_msg=name)
