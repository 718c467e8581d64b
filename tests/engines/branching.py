"""Random dynamic circuits, and their probabilities from a NumPy density matrix for each state of the bits."""

from collections import defaultdict

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.classical import expr
from qiskit.circuit.library import get_standard_gate_name_mapping

X, W = ParameterVector("x", 2), ParameterVector("w", 3)
QUBITS, BITS = 3, 3
STANDARD = get_standard_gate_name_mapping()
NAMES = ["h", "x", "sx", "rx", "ry", "ry", "rz", "u", "cx", "cx", "cz", "cry", "ryy", "swap"]
# Each angle as a function of numbers or of parameters. The last three simplify.
ANGLES = [
    lambda x, w: 0.7,
    lambda x, w: x[0],
    lambda x, w: w[0],
    lambda x, w: 0.3 - 2 * w[1],
    lambda x, w: w[2] * x[1] + w[0],
    lambda x, w: w[1] + x[0] - x[0],
    lambda x, w: 0 * w[0] * x[0] + x[1],
    lambda x, w: w[2] * x[0] - x[0] * w[2] + w[1],
]
# Each test as `if_test` takes it, and as a function of the bits.
TESTS = [
    (lambda c: (c[0], 1), lambda b: b[0]),
    (lambda c: (c[1], 0), lambda b: not b[1]),
    (lambda c: (c[0], True), lambda b: b[0]),
    (lambda c: expr.bit_xor(c[0], c[1]), lambda b: b[0] ^ b[1]),
]
PROJECTORS = np.diag([1.0, 0.0]), np.diag([0.0, 1.0])


def random_steps(rng, count, *, inside=False):
    """Steps as tuples. Inside a condition, only the last bit is measured, which only outer tests read."""
    steps = []
    for kind in rng.choice(
        ["gate", "reset", "measure", "if", "delay"], count, p=[0.55, 0.1, 0.15, 0.15, 0.05]
    ):
        qubits = rng.permutation(QUBITS).tolist()
        if kind == "gate":
            gate = STANDARD[rng.choice(NAMES)]
            steps.append((gate, qubits[: gate.num_qubits], rng.choice(ANGLES, len(gate.params)).tolist()))
        elif kind == "if":
            bodies = [random_steps(rng, size, inside=True) for size in (3, rng.integers(2))]
            steps.append((kind, TESTS[rng.integers(len(TESTS))], bodies))
        else:
            steps.append((kind, qubits[0], BITS - 1 if inside else int(rng.integers(BITS - 1))))
    return steps


def random_program(seed):
    """It ends in a gate that the last bit decides, and in one on each qubit, so no measurement is final."""
    rng = np.random.default_rng(seed)
    turns = [(STANDARD["ry"], [qubit], [ANGLES[qubit + 1]]) for qubit in range(QUBITS)]
    last = ("if", (lambda c: (c[BITS - 1], 1), lambda b: b[-1]), [[(STANDARD["h"], [0], [])], []])
    return [*turns, *random_steps(rng, 14), last, *turns]


def built(steps, circuit=None):
    circuit = QuantumCircuit(QUBITS, BITS) if circuit is None else circuit
    for kind, where, what in steps:
        if kind == "if":
            with circuit.if_test(where[0](circuit.clbits)) as otherwise:
                built(what[0], circuit)
            if what[1]:
                with otherwise:
                    built(what[1], circuit)
        elif kind == "measure":
            circuit.measure(where, what)
        elif kind == "reset":
            circuit.reset(where)
        elif kind == "delay":
            circuit.delay(8, where, "us")
        else:
            circuit.append(kind.base_class(*(angle(X, W) for angle in what)), where)
    return circuit


def _embedded(matrix, qubits):
    """A matrix on some qubits, the first of them least significant, as one on all."""
    own = sum((np.arange(2**QUBITS) >> qubit & 1) << place for place, qubit in enumerate(qubits))
    rest = np.arange(2**QUBITS) & ~sum(1 << qubit for qubit in qubits)
    return np.asarray(matrix)[own[:, None], own] * (rest[:, None] == rest)


def _through(state, operators, qubits):
    return sum(k @ state @ k.conj().T for k in (_embedded(operator, qubits) for operator in operators))


def _evolved(steps, states, x, w, gate_noise, readout_noise):
    for kind, where, what in steps:
        after = defaultdict(float)
        for bits, state in states.items():
            if kind == "if":
                body = what[0] if where[1](bits) else what[1]
                parts = _evolved(body, {bits: state}, x, w, gate_noise, readout_noise)
            elif kind == "measure":
                noisy = _through(state, readout_noise, [where])
                keys = [(*bits[:what], value, *bits[what + 1 :]) for value in (0, 1)]
                parts = {key: _through(noisy, [p], [where]) for key, p in zip(keys, PROJECTORS, strict=True)}
            elif kind == "reset":
                parts = {bits: _through(state, [[[1, 0], [0, 0]], [[0, 1], [0, 0]]], [where])}
            elif kind == "delay":
                parts = {bits: state}
            else:
                turned = _through(state, [kind.base_class(*(a(x, w) for a in what)).to_matrix()], where)
                for qubit in where:
                    turned = _through(turned, gate_noise, [qubit])
                parts = {bits: turned}
            for key, part in parts.items():
                after[key] += part
        states = after
    return states


def probabilities(steps, x, w, noise=None):
    placed = {"gate": [np.eye(2)], "readout": [np.eye(2)]} | ({noise.placement: noise.kraus} if noise else {})
    start = {(0,) * BITS: np.diag(np.eye(2**QUBITS)[0])}
    state = sum(_evolved(steps, start, x, w, placed["gate"], placed["readout"]).values())
    for qubit in range(QUBITS):
        state = _through(state, placed["readout"], [qubit])
    return state.diagonal().real
