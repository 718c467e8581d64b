import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, Statevector

OBSERVABLES = [SparsePauliOp("ZIZ"), SparsePauliOp(["XYI", "IZX", "III"], [0.5, -1.5, 0.25])]


def model():
    """Three qubits with formulas, shared weights and controlled rotations, and its inputs and weights."""
    x, w, circuit = ParameterVector("x", 2), ParameterVector("w", 3), QuantumCircuit(3)
    circuit.h(2)
    circuit.ry(w[0] * x[0] + w[1], 0)
    circuit.rx(x[1], 1)
    circuit.crx(w[2], 0, 2)
    circuit.cx(1, 0)
    circuit.rzz(2 * w[1], 1, 2)
    circuit.cry(x[0], 2, 1)
    return circuit, list(x), list(w)


def expectations(rows, weights):
    """(rows, 2) by Qiskit's state vectors."""
    circuit, x, w = model()
    bound = [circuit.assign_parameters(dict(zip(x + w, [*row, *weights], strict=True))) for row in rows]
    return np.array([[Statevector(each).expectation_value(o).real for o in OBSERVABLES] for each in bound])


def differences(function, at, step=1e-6):
    """The derivative of an array in each entry of `at`, whose axes come last."""
    moves = step * np.eye(at.size).reshape(-1, *at.shape)
    slopes = np.stack([(function(at + move) - function(at - move)) / (2 * step) for move in moves], -1)
    return slopes.reshape(*slopes.shape[:-1], *at.shape)
