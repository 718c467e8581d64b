"""Resets, measurements in mid-circuit, conditions and delays, on every engine."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.classical import expr, types
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qexp.circuits.amplitudes import AmplitudeEncoding
from qexp.engines import AerEngine, BatchedEngine, SamplerEngine
from qexp.engines.batched.mixed import packing, program
from qexp.engines.hardware import devices
from qexp.errors import UserError
from tests.engines import branching
from tests.engines.branching import W, X
from tests.engines.oracle import differences, random_noise, run

NOISES = [None, random_noise("gate"), random_noise("readout")]
NO_ROW = np.empty((1, 0))


def case(seed, rows=2):
    rng, steps = np.random.default_rng(seed), branching.random_program(seed)
    return steps, (branching.built(steps), X, W), rng.uniform(-3, 3, (rows, 2)), rng.uniform(-3, 3, 3)


def memory(steps, *, measures=False):
    x, w = ParameterVector("x", steps), ParameterVector("w", 6)
    circuit = QuantumCircuit(3, steps)
    for step in range(steps):
        if measures:
            circuit.measure(0, step)
        circuit.reset(0)
        circuit.ry(x[step], 0)
        for layer, qubit in np.ndindex(2, 3):
            circuit.ry(w[3 * layer + qubit], qubit)
            circuit.cx(qubit, (qubit + 1) % 3)
    return circuit, x, w


def check_gradients(compiled, rows, weights):
    cotangent = np.random.default_rng(0).normal(size=compiled.bind(rows).probabilities(weights).shape)
    by_weight, by_input = compiled.bind(rows).vjp_with_inputs(weights)[1](cotangent)

    def total(rows, weights):
        return np.sum(compiled.bind(rows).probabilities(weights) * cotangent)

    np.testing.assert_allclose(by_weight, differences(lambda w: total(rows, w), weights), atol=1e-7)
    np.testing.assert_allclose(by_input, differences(lambda x: total(x, weights), rows), atol=1e-7)
    np.testing.assert_allclose(compiled.bind(rows).vjp(weights)[1](cotangent), by_weight, atol=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_random_circuits_match_a_plain_density_matrix_and_finite_differences(seed):
    (steps, model, rows, weights), noise = case(seed, rows=9), NOISES[seed % 3]
    compiled = BatchedEngine(noise=noise).compile(*model)
    expected = [branching.probabilities(steps, row, weights, noise) for row in rows[[0, -1]]]
    np.testing.assert_allclose(
        compiled.bind(rows).probabilities(weights)[[0, -1]], expected, rtol=0, atol=1e-10
    )
    check_gradients(compiled, rows, weights)


@pytest.mark.parametrize("seed", range(6))
def test_aer_gives_the_same_values_and_gradients(seed):
    (steps, model, rows, weights), noise = case(seed), NOISES[seed % 3]
    expected = [branching.probabilities(steps, row, weights, noise) for row in rows]
    values, pullback = AerEngine(noise=noise).compile(*model).bind(rows).vjp(weights)
    np.testing.assert_allclose(values, expected, rtol=0, atol=1e-10)
    adjoint = BatchedEngine(noise=noise).compile(*model).bind(rows).vjp(weights)[1]
    np.testing.assert_allclose(pullback(values), adjoint(values), rtol=0, atol=1e-10)


@pytest.mark.parametrize("seed", range(6))
def test_sampling_agrees_both_on_the_sampler_and_on_aer_alone(seed):
    (_, model, rows, weights), noise, shots = case(seed, rows=1), NOISES[seed % 3], 2000
    bound = 5 * np.sqrt(0.25 / shots)
    sampled = run(SamplerEngine(shots=shots, noise=noise, seed=seed), model, rows, weights)
    np.testing.assert_allclose(sampled, run(BatchedEngine(noise=noise), model, rows, weights), atol=bound)

    circuit = model[0].assign_parameters(dict(zip([*X, *W], [*rows[0], *weights], strict=True)), strict=False)
    circuit.measure(range(3), range(3))
    simulator = AerSimulator(seed_simulator=seed)
    counts = (
        simulator.run(transpile(circuit, simulator, optimization_level=0), shots=shots).result().get_counts()
    )
    frequencies = [[counts.get(f"{outcome:03b}", 0) / shots for outcome in range(8)]]
    np.testing.assert_allclose(frequencies, run(BatchedEngine(), model, rows, weights), atol=bound)


@pytest.mark.parametrize("engine", [BatchedEngine(), AerEngine(), SamplerEngine(shots=4000, seed=0)])
def test_a_teleported_state_arrives_and_only_final_measurements_are_outcomes(engine):
    circuit, x = QuantumCircuit(3, 3), Parameter("x")
    circuit.ry(x, 0), circuit.h(1), circuit.cx(1, 2), circuit.cx(0, 1), circuit.h(0)
    circuit.measure([0, 1], [0, 1])
    with circuit.if_test((1, 1)):
        circuit.x(2)
    with circuit.if_test((0, 1)):
        circuit.z(2)
    circuit.measure(2, 2)
    batch, bound = engine.compile(circuit, [x], []).bind([[1.0]]), 1e-12 if engine.exact else 0.08
    np.testing.assert_allclose(batch.probabilities([]), [[np.cos(0.5) ** 2, np.sin(0.5) ** 2]], atol=bound)
    np.testing.assert_allclose(batch.expectations([], ["XII", "ZII"]), [[np.sin(1), np.cos(1)]], atol=bound)
    with pytest.raises(UserError, match="no one state vector"):
        batch.states([])


@pytest.mark.parametrize(
    ("test", "holds"),
    [
        (lambda c: (c, 2), [2]),
        (lambda c: (c, 7), []),
        (lambda c: expr.less(c, 2), [0, 1]),
        (lambda c: expr.cast(c, types.Bool()), [1, 2, 3]),
        (lambda c: expr.equal(expr.bit_not(c), 1), [2]),
        (lambda c: expr.logic_and(expr.index(c, 0), expr.logic_not(c[1])), [1]),
    ],
)
def test_a_condition_on_a_register_inside_a_loop(test, holds):
    for value in range(4):
        circuit = QuantumCircuit(3, 2)
        circuit.rx(np.pi * (value & 1), 0), circuit.rx(np.pi * (value >> 1), 1)
        circuit.measure([0, 1], [0, 1])
        with circuit.for_loop([1, 2]) as turn, circuit.if_test(test(circuit.cregs[0])):
            circuit.ry(turn * np.pi / 3, 2)
        z = BatchedEngine().compile(circuit, [], []).bind(NO_ROW).expectations([], "ZII")
        assert z[0, 0] == pytest.approx(-1 if value in holds else 1)


def half_of_a_pair():
    """Qubit 1 reads 0 and 1 equally often, after qubit 0 is reset."""
    circuit, x = QuantumCircuit(2), Parameter("x")
    circuit.ry(x, 0), circuit.cx(0, 1), circuit.reset(0)
    return circuit, [x], []


@pytest.mark.parametrize("sampler", [None, AerSampler()], ids=["local", "own"])
def test_rows_are_sampled_as_independently_as_in_calls_of_their_own(sampler):
    """In one call of Aer, neighbouring rows would share all but about 2,000 of their shots."""

    def sampled(batch):
        with SamplerEngine(sampler=sampler, shots=100, seed=0, budget=600, batch=batch) as engine:
            return run(engine, half_of_a_pair(), np.full((6, 1), np.pi / 2), [])

    together = sampled(6)
    np.testing.assert_array_equal(together, sampled(1))
    assert len(np.unique(together, axis=0)) > 1


def test_a_sampler_that_would_follow_one_trajectory_is_refused():
    with pytest.raises(UserError, match="StatevectorSampler cannot sample"):
        SamplerEngine(sampler=StatevectorSampler(), budget=10**4).compile(*half_of_a_pair())


@pytest.mark.parametrize("seed", range(3))
def test_routing_for_a_device_without_its_errors_changes_nothing(seed, monkeypatch):
    pytest.importorskip("qiskit_ibm_runtime")
    place, perfect = devices.place, {"errors": {}, "misreading": defaultdict(lambda: np.eye(2))}
    monkeypatch.setattr(devices, "place", lambda *where: replace(place(*where), **perfect))
    steps, model, rows, weights = case(seed, rows=1)
    got = run(BatchedEngine(device="manila"), model, rows, weights)
    np.testing.assert_allclose(got[0], branching.probabilities(steps, rows[0], weights), rtol=0, atol=1e-10)


def test_amplitudes_can_be_encoded_after_a_reset():
    x, circuit = ParameterVector("x", 2), QuantumCircuit(2)
    circuit.h(0), circuit.cx(0, 1), circuit.reset(0)
    circuit.append(AmplitudeEncoding(x), [0])
    expected = np.kron([0.5, 0.5], [0.36, 0.64])
    np.testing.assert_allclose(run(BatchedEngine(), (circuit, x, []), [[3, 4]], []), [expected], atol=1e-12)


def test_work_and_memory_grow_no_faster_than_the_steps_and_unread_measurements_are_free():
    short, long, measuring = (
        BatchedEngine().compile(*model).packed
        for model in (memory(100), memory(400), memory(400, measures=True))
    )
    assert long.cost < 4.1 * short.cost
    assert long.tape + long.checkpoints < 4.1 * (short.tape + short.checkpoints)
    assert (measuring.cost, measuring.room) == (long.cost, long.room)


@pytest.mark.parametrize("kept", [0, 2**20])
def test_short_tapes_give_the_same_gradient(monkeypatch, kept):
    monkeypatch.setattr(packing, "_CACHED_TAPE", 1)
    monkeypatch.setattr(program, "KEPT_STATE_BYTES", kept)
    model = memory(4, measures=True)
    compiled = BatchedEngine(noise=random_noise("gate")).compile(*model)  # A new channel is compiled anew.
    assert len(compiled.packed.plan.segments) > 2
    rng = np.random.default_rng(0)
    check_gradients(compiled, rng.normal(size=(9, 4)), rng.normal(size=6))


@pytest.mark.parametrize("qubits", [3, 4, 5])
def test_an_ising_evolution_for_a_time_that_is_a_formula(qubits):
    terms = [("ZZ", [q, q + 1], 1.0) for q in range(qubits - 1)] + [("X", [q], 0.7) for q in range(qubits)]
    ising, x, w = SparsePauliOp.from_sparse_list(terms, qubits), Parameter("x"), Parameter("w")
    circuit = QuantumCircuit(qubits)
    circuit.append(PauliEvolutionGate(ising, w * x), range(qubits))
    expected = Statevector.from_int(0, 2**qubits).evolve(Operator(PauliEvolutionGate(ising, 0.6).to_matrix()))
    got = BatchedEngine().compile(circuit, [x], [w]).bind([[2.0]]).states([0.3])
    np.testing.assert_allclose(got[0], expected.data, atol=1e-10)


@pytest.mark.parametrize("engine", [BatchedEngine(), AerEngine()])
def test_a_delay_with_no_device_leaves_a_state_as_it_is(engine):
    circuit = QuantumCircuit(1)
    circuit.h(0), circuit.delay(160, 0), circuit.h(0)
    np.testing.assert_allclose(engine.compile(circuit, [], []).bind(NO_ROW).states([]), [[1, 0]], atol=1e-12)


def looping(circuit):
    with circuit.while_loop((0, 0)):
        circuit.h(0), circuit.measure(0, 0)


def overwriting(circuit):
    with circuit.if_test((0, 0)):
        circuit.measure(0, 0)


def wide_test(circuit):
    with circuit.if_test((circuit.cregs[0], 1)):
        circuit.x(0)


def many_bits(circuit):
    for bit in range(10):
        circuit.h(0), circuit.measure(0, bit)
    for bit in range(10):
        with circuit.if_test((bit, 1)):
            circuit.x(0)


@pytest.mark.parametrize(
    ("qubits", "build", "cause"),
    [
        (1, looping, "'while_loop'"),
        (1, overwriting, "bit that is being tested"),
        (1, wide_test, "10 classical bits"),
        (1, many_bits, "10 more to hold the bits"),
        (1, lambda c: c.delay(Parameter("t"), 0), "fixed duration"),
        (11, lambda c: (c.h(0), c.reset(0)), "11 qubits.*resets"),
    ],
)
def test_what_is_past_a_limit_is_refused_with_the_cause(qubits, build, cause):
    circuit = QuantumCircuit(qubits, 10)
    build(circuit)
    with pytest.raises(UserError, match=cause):
        BatchedEngine().compile(circuit, [], circuit.parameters)
