"""Circuits for the engines' tests, and their probabilities by `qiskit.quantum_info`."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import DensityMatrix, Kraus, Statevector, random_quantum_channel

from qexp.circuits.channels import Noise

GATES = {
    name: gate
    for name, gate in get_standard_gate_name_mapping().items()
    if isinstance(gate, Gate) and gate.num_qubits
}


def recurrent(qubits=3, steps=2):
    """Steps that share their weights, with slopes, offsets and an input that is used twice."""
    x, w = ParameterVector("x", steps * 2), ParameterVector("w", 2 * qubits)
    circuit = QuantumCircuit(qubits)
    for step in range(steps):
        circuit.ry(x[2 * step], 0)
        circuit.rz(0.3 - 2 * x[2 * step], 0)
        circuit.ry(x[2 * step + 1] / 2, 1)
        for qubit in range(qubits):
            circuit.ry(w[qubit], qubit)
            circuit.rz(1.5 * w[qubits + qubit] + 0.2, qubit)
        for qubit in range(qubits):
            circuit.cx(qubit, (qubit + 1) % qubits)
    return circuit, list(x), list(w)


def values(model, rows=3, seed=0):
    _, inputs, weights = model
    generator = np.random.default_rng(seed)
    return generator.uniform(-3, 3, (rows, len(inputs))), generator.uniform(-3, 3, len(weights))


def random_noise(placement):
    """A channel with no symmetry: neither unital nor diagonal in any Pauli basis."""
    return Noise(np.array(Kraus(random_quantum_channel(2, seed=4)).data), placement)


def exact(model, X, w, noise=None):
    circuit, inputs, weights = model
    rows = []
    for row in X:
        bound = circuit.assign_parameters(
            dict(zip([*inputs, *weights], [*row, *w], strict=True)), strict=False
        )
        state = DensityMatrix.from_int(0, 2**circuit.num_qubits)
        for step in bound.data:
            qubits = [bound.find_bit(qubit).index for qubit in step.qubits]
            state = state.evolve(step.operation, qubits)
            for qubit in qubits if noise and noise.placement == "gate" else ():
                state = state.evolve(Kraus(list(noise.kraus)), [qubit])
        for qubit in range(circuit.num_qubits) if noise and noise.placement == "readout" else ():
            state = state.evolve(Kraus(list(noise.kraus)), [qubit])
        rows.append(state.probabilities())
    return np.array(rows)


def states(model, X, w):
    circuit, inputs, weights = model
    assigned = (dict(zip([*inputs, *weights], [*row, *w], strict=True)) for row in X)
    return np.array([Statevector(circuit.assign_parameters(row, strict=False)).data for row in assigned])


def differences(function, at):
    """The gradient of a scalar function by central differences."""
    steps = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([(function(at + step) - function(at - step)) / 2e-6 for step in steps], at.shape)


def run(engine, model, X, w):
    return engine.compile(*model).bind(X).probabilities(w)
