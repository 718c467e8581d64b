"""Amplitude encoding as formulas: a normalised vector, or the angles of the gates that prepare it."""

from collections.abc import Sequence
from functools import reduce
from math import cos, sin

from qexp.circuits.amplitudes import gray_code, preparation_steps
from qexp.engines.reading.formulas import ADD, ATAN2, HYPOT, MULTIPLY, POWER, SUBTRACT, Tape
from qexp.engines.reading.gates import Angle, Gate


def normalised(tape: Tape, values: Sequence[int]) -> list[int]:
    """The values divided by their norm."""
    tape.subject = "amplitudes"
    squares = [tape.apply(MULTIPLY, value, value) for value in values]
    total = reduce(lambda left, right: tape.apply(ADD, left, right), squares)
    factor = tape.apply(POWER, total, tape.constant(-0.5))
    return [tape.apply(MULTIPLY, factor, value) for value in values]


def product(tape: Tape, low: Sequence[int], high: Sequence[int]) -> list[int]:
    """The amplitudes of two registers together."""
    return [tape.apply(MULTIPLY, a, b) for b in high for a in low]


def preparing_gates(tape: Tape, amplitudes: Sequence[int], qubits: Sequence[int]) -> list[Gate]:
    """RY and CX gates that take |0> to these amplitudes. Each angle's `parameter` is a value of the tape."""
    values, undoing = list(amplitudes), []
    # Two zeros side by side, as padding and dark pixels give, leave an angle and its gradient undefined.
    # So we prepare the vector as it is after an arbitrary turn of each qubit, and turn those back.
    for bit in range(1, len(qubits)):
        half = 0.1 + 0.3 * sin(bit) ** 2
        undoing.append(Gate("ry", (qubits[bit],), (Angle(-2 * half),)))
        for low, high in _pairs(len(values), bit):
            a, b = values[low], values[high]
            values[low] = tape.apply(SUBTRACT, tape.scaled(a, cos(half)), tape.scaled(b, sin(half)))
            values[high] = tape.apply(ADD, tape.scaled(a, sin(half)), tape.scaled(b, cos(half)))

    angles: list[Angle] = []
    for level in reversed(range(len(qubits))):
        pairs = list(zip(values[0::2], values[1::2], strict=True))
        halves = [tape.apply(ATAN2, high, low) for low, high in pairs]
        values = [tape.apply(HYPOT, high, low) for low, high in pairs]
        for bit in range(level):  # a Walsh-Hadamard transform
            for low, high in _pairs(len(halves), bit):
                a, b = halves[low], halves[high]
                halves[low], halves[high] = tape.apply(ADD, a, b), tape.apply(SUBTRACT, a, b)
        angles[:0] = [Angle(0.0, 2 / 2**level, halves[code]) for code in gray_code(level)]

    gates = []
    for angle, (target, control) in zip(angles, preparation_steps(len(qubits)), strict=True):
        gates.append(Gate("ry", (qubits[target],), (angle,)))
        if control is not None:
            gates.append(Gate("cx", (qubits[control], qubits[target])))
    return gates + undoing


def _pairs(count: int, bit: int) -> list[tuple[int, int]]:
    """The pairs of indices that differ in this bit alone."""
    return [(low, low | 1 << bit) for low in range(count) if not low >> bit & 1]
