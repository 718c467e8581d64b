"""The batched engine's numbers, against qiskit.quantum_info and finite differences."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, ParameterVector
from qiskit.quantum_info import DensityMatrix, Kraus, Statevector, random_quantum_channel

from qexp.circuits.channels import CHANNELS, Noise
from qexp.engines import BatchedEngine
from qexp.engines.batched import batches, plan
from qexp.engines.reading.gates import STANDARD
from tests.engines.oracle import states

GATES = sorted(name for name, gate in STANDARD.items() if isinstance(gate, Gate) and gate.num_qubits)
X, W = ParameterVector("x", 3), ParameterVector("w", 4)
PLACEMENTS = ["readout", "gate"]


def oracle(circuit, row, weights, noise):
    values = dict(zip([*X, *W], [*row, *weights], strict=True))
    bound = circuit.assign_parameters(values, strict=False)
    if noise is None:
        return Statevector(bound).probabilities()
    state, channel = DensityMatrix.from_label("0" * circuit.num_qubits), Kraus(list(noise.kraus))
    for instruction in bound.data:
        qubits = [bound.find_bit(qubit).index for qubit in instruction.qubits]
        state = state.evolve(instruction.operation, qubits)
        for qubit in qubits if noise.placement == "gate" else []:
            state = state.evolve(channel, [qubit])
    for qubit in range(circuit.num_qubits) if noise.placement == "readout" else []:
        state = state.evolve(channel, [qubit])
    return state.probabilities()


def check(circuit, noise=None, seed=0):
    """Probabilities of the first and last row of two tiles, and every gradient."""
    rng = np.random.default_rng(seed)
    rows, weights = rng.uniform(-4, 4, (11, len(X))), rng.uniform(-4, 4, len(W))
    cotangent = rng.normal(size=(len(rows), 2**circuit.num_qubits))
    program = BatchedEngine(noise=noise).compile(circuit, X, W)
    batch = program.bind(rows)
    probabilities, pullback = batch.vjp_with_inputs(weights)
    for row in (0, -1):
        expected = oracle(circuit, rows[row], weights, noise)
        np.testing.assert_allclose(probabilities[row], expected, rtol=0, atol=1e-12)
    assert probabilities.min() >= 0

    def slope(by_row, by_weight):
        ahead = program.bind(rows + 1e-6 * by_row).probabilities(weights + 1e-6 * by_weight)
        behind = program.bind(rows - 1e-6 * by_row).probabilities(weights - 1e-6 * by_weight)
        return ((ahead - behind) * cotangent).sum(axis=1) / 2e-6

    by_weight, by_input = pullback(cotangent)
    np.testing.assert_allclose(by_weight, [slope(0, unit).sum() for unit in np.eye(len(W))], atol=1e-7)
    np.testing.assert_allclose(by_input.T, [slope(unit, 0) for unit in np.eye(len(X))], atol=1e-7)
    np.testing.assert_allclose(batch.vjp(weights)[1](cotangent), by_weight, rtol=0, atol=1e-12)
    return program


def random_circuit(seed, qubits, depth, names=GATES):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(qubits)
    names = [name for name in names if STANDARD[name].num_qubits <= qubits]

    def angle():
        parameter = [*X, *W][rng.integers(len(X) + len(W))]
        return [parameter, rng.normal() * parameter + rng.normal(), rng.normal()][rng.integers(3)]

    for name in rng.choice(names, depth):
        gate = STANDARD[name]
        wires = rng.permutation(qubits)[: gate.num_qubits].tolist()
        circuit.append(gate.base_class(*(angle() for _ in gate.params)), wires)
    return circuit


def random_noise(seed, placement):
    """Not unital, and it turns coherences into populations."""
    return Noise(np.array(Kraus(random_quantum_channel(2, seed=seed)).data), placement).diluted(0.2)


def ring_circuit(qubits, rotation, layers=4):
    circuit = QuantumCircuit(qubits)
    for qubit in range(qubits):
        circuit.ry(X[qubit % 3], qubit)
    for layer in range(layers):
        for qubit in range(qubits):
            getattr(circuit, rotation)(W[(qubit + layer) % 4] + 0.1 * layer, qubit)
        for qubit in range(qubits):
            circuit.cx(qubit, (qubit + 1) % qubits)
    return circuit


@pytest.mark.parametrize("name", GATES)
def test_every_standard_gate_alone_and_with_noise_after_it(name):
    qubits = STANDARD[name].num_qubits
    layer = QuantumCircuit(qubits)
    for qubit in range(qubits):
        layer.u(X[qubit % 3], W[qubit], 0.3 + qubit, qubit)
    circuit = layer.copy()
    gate = STANDARD[name]
    circuit.append(gate.base_class(*[W[0], 2 * X[1] - 1, W[2] / 3, X[0]][: len(gate.params)]), range(qubits))
    circuit.compose(layer, inplace=True)
    check(circuit)
    check(circuit, random_noise(0, "gate"))


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(0, 25), st.sampled_from([None, *PLACEMENTS]))
def test_random_circuits(seed, qubits, depth, placement):
    check(random_circuit(seed, qubits, depth), placement and random_noise(seed, placement), seed)


@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from(["rx", "rz"]), st.booleans())
def test_random_circuits_that_are_mostly_diagonal_in_one_basis(seed, qubits, rotation, noisy):
    circuit = ring_circuit(qubits, rotation)
    circuit.compose(random_circuit(seed, qubits, 12, ["h", "ry", "cz", "cx", "rx", "rz"]), inplace=True)
    circuit.compose(ring_circuit(qubits, rotation), inplace=True)
    circuit.compose(random_circuit(seed, qubits, 3, ["h", "rx"]), inplace=True)
    check(circuit, random_noise(seed, "readout") if noisy else None, seed)


@pytest.mark.parametrize("qubits", [5, 8])
def test_layers_of_rx_and_cx_become_one_diagonal_step(qubits):
    found = check(ring_circuit(qubits, "rx")).plan
    assert found.steps["kind"].tolist() == [plan.GROW] * qubits + [plan.PHASES]
    assert found.transformed


def check_states(circuit):
    rows, weights = np.random.default_rng(0).uniform(-4, 4, (2, 3)), np.array([0.3, -2.0, 1.1, 4.0])
    got = BatchedEngine().compile(circuit, X, W).bind(rows).states(weights)
    np.testing.assert_allclose(got, states((circuit, X, W), rows, weights), rtol=0, atol=1e-12)


@given(st.integers(0, 10**6), st.integers(4, 6), st.booleans())
def test_random_spin_chains(seed, qubits, noisy):
    circuit = random_circuit(seed, qubits, 8, ["u", "cx"])
    for qubit in range(qubits - 1):
        circuit.rxx(X[qubit % 3], qubit, qubit + 1)
        circuit.ryy(2 * W[qubit % 4] + 0.3, qubit, qubit + 1)
    circuit.compose(random_circuit(seed, qubits, 15, ["rxx", "ryy", "ryy", "rzz", "rx", "rz"]), inplace=True)
    check(circuit, random_noise(seed, "readout") if noisy else None, seed)
    check_states(circuit)


def test_an_rxx_and_an_ryy_on_the_same_qubits_share_a_pass():
    circuit = ring_circuit(4, "ry", layers=1)
    for qubit in range(3):
        circuit.rxx(X[qubit], qubit, qubit + 1)
        circuit.ryy(W[qubit], qubit, qubit + 1)
    steps = check(circuit).plan.steps
    assert np.count_nonzero(steps["kind"] == plan.LEADING_X) == np.count_nonzero(steps["twist"]) == 3


@pytest.mark.parametrize("seed", range(8))
def test_layers_become_diagonal_steps_and_pairs_of_real_ones(seed):
    qubits = 5 + seed % 3
    circuit = ring_circuit(qubits, "ry", layers=1)
    for layer in range(6):
        for qubit in range(qubits):
            circuit.rz(W[layer % 4] * (qubit % 3), qubit)
            circuit.ry([*W, *X][(qubit + layer) % 7], qubit)
            circuit.rz(W[qubit % 4] - layer, qubit)
        circuit.cx(range(qubits), np.roll(range(qubits), 1 + seed % 2).tolist())
        circuit.compose(
            random_circuit(seed + layer, qubits, seed // 2, ["h", "rx", "cz", "rzz"]), inplace=True
        )
    assert {plan.PAIRED, plan.PHASES} <= set(check(circuit).plan.steps["kind"])
    check_states(circuit)


@pytest.mark.parametrize("noise", [None, random_noise(1, "readout")])
def test_a_layer_of_cz_joins_the_phases_on_both_sides_of_it(noise):
    circuit = QuantumCircuit(6)
    for layer in range(6):
        for qubit in range(6):
            circuit.u([*W, *X][(qubit + layer) % 7], W[qubit % 4], W[layer % 4] / 2, qubit)
        circuit.cz(range(6), np.roll(range(6), 1 + layer % 2).tolist())
    circuit.ry(W[0], range(6))
    assert check(circuit, noise).plan.steps["kind"].tolist().count(plan.PHASES) == 6
    check_states(circuit)


@pytest.mark.parametrize("qubits", [5, 7])
def test_the_phases_of_a_zz_feature_map_become_one_step_for_each_repeat(qubits):
    circuit = QuantumCircuit(qubits)
    for _ in range(2):
        circuit.h(range(qubits))
        for first, second in combinations(range(qubits), 2):
            circuit.rzz(X[first % 3] * (second - 0.5) + first, first, second)
    circuit.compose(ring_circuit(qubits, "ry", layers=1), inplace=True)
    assert check(circuit).plan.steps["kind"].tolist().count(plan.ROW_PHASES) == 2
    check_states(circuit)


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize("strength", [0.1, 1.0])
def test_named_channels(channel, strength, placement):
    check(random_circuit(3, 3, 10), Noise.named(channel, strength, placement))


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_a_bit_flip_on_state_zero_is_read_at_its_strength(placement):
    circuit = QuantumCircuit(1)
    circuit.id(0)
    program = BatchedEngine(noise=Noise.named("bit_flip", 0.3, placement)).compile(circuit, [], [])
    np.testing.assert_allclose(program.bind(np.empty((1, 0))).probabilities([]), [[0.7, 0.3]])


def test_a_wide_circuit():
    check(ring_circuit(13, "ry", layers=1))


def test_states_and_gates_too_large_to_keep_are_computed_again(monkeypatch):
    monkeypatch.setattr(batches, "KEPT_STATE_BYTES", 0)
    monkeypatch.setattr(batches, "_KEPT_GATE_BYTES", 0)
    assert check(recurrent_circuit(0)).plan.fused
    check(ring_circuit(3, "ry"))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e3, 1e6, 1e9, 1e300])
def test_angles_of_any_size_are_as_exact_as_numpy(scale):
    circuit = QuantumCircuit(1)
    circuit.ry(X[0], 0)
    rows = np.random.default_rng(0).uniform(-4, 4, (500, 1)) * scale
    probabilities = BatchedEngine().compile(circuit, X[:1], []).bind(rows).probabilities([])
    np.testing.assert_allclose(
        probabilities, np.hstack([np.cos(rows / 2), np.sin(rows / 2)]) ** 2, atol=2e-15
    )


def recurrent_circuit(seed, steps=3):
    """Three qubits that take inputs again and again, with long runs of shared gates between."""
    circuit = QuantumCircuit(3)
    for step in range(steps):
        circuit.ry(X[step % 3], step % 3)
        circuit.rz(0.5 * X[0] + 1, 1)
        for layer in range(3):
            for qubit in range(3):
                circuit.u(W[(qubit + layer) % 4], -W[layer], 0.2, qubit)
            circuit.cx([0, 1, 2], [1, 2, 0])
        circuit.compose(random_circuit(seed + step, 3, 2), inplace=True)
    return circuit


@given(st.integers(0, 10**6), st.booleans())
def test_shared_runs_on_three_qubits_become_dense_steps(seed, noisy):
    assert check(recurrent_circuit(seed), random_noise(seed, "readout") if noisy else None).plan.matrices >= 3
