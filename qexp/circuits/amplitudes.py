"""Amplitude encoding of real vectors with RY and CX alone, so that every engine can run it."""

import numpy as np
from qiskit.circuit import QuantumCircuit

from qexp.arrays import Floats
from qexp.circuits.blocks import Angles


def qubits_for(length: int) -> int:
    """How many qubits hold this many amplitudes."""
    return max(1, (length - 1).bit_length())


def preparation(angles: Angles) -> QuantumCircuit:
    """The circuit that takes |0> to the vector whose `preparation_angles` are bound to it.

    Each qubit, from the highest down, gets a rotation that depends on the qubits above it, written
    as RY and CX in Gray-code order.
    """
    qubits = len(angles).bit_length()
    circuit, supply = QuantumCircuit(qubits), iter(angles)
    for level in range(qubits):
        target, codes = qubits - 1 - level, _gray(level)
        for flipped in codes ^ np.roll(codes, -1):
            circuit.ry(next(supply), target)
            if flipped:
                circuit.cx(target + int(flipped).bit_length(), target)
    return circuit


def preparation_angles(vectors: Floats) -> Floats:
    """(..., length) vectors of any norm -> (..., 2**qubits - 1) angles. A zero vector gives |0>."""
    qubits, lead = qubits_for(vectors.shape[-1]), vectors.shape[:-1]
    norms = np.zeros((*lead, 2**qubits))
    norms[..., : vectors.shape[-1]] = vectors + 0.0  # -0.0 would turn by a full circle
    levels = []
    for level in reversed(range(qubits)):
        low, high = norms[..., 0::2], norms[..., 1::2]
        signs = (-1.0) ** np.bitwise_count(np.arange(2**level)[:, None] & _gray(level))
        levels.append(2 * np.arctan2(high, low) @ signs / 2**level)
        norms = np.hypot(low, high)
    return np.concatenate(levels[::-1], axis=-1)


def _gray(bits: int) -> np.ndarray:
    counts = np.arange(2**bits)
    return counts ^ (counts >> 1)
