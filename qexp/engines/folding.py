"""Folding: a gate G becomes G (G† G)ⁿ, which does what G does with 2n + 1 times its errors."""

from collections.abc import Iterable, Iterator
from math import pi

from qiskit import circuit as qiskit_circuit
from qiskit.circuit import ControlFlowOp, QuantumCircuit

from qexp.engines.reading.gates import STANDARD, Angle, Gate
from qexp.errors import UserError


def folded_gates(gates: Iterable[Gate], factor: int) -> Iterator[Gate]:
    """Each gate, and after it the pairs that bring its errors to `factor` times their size.

    The pairs have constant angles, so a gradient by parameter shift takes no further circuits.

    Example:
        >>> [gate.name for gate in folded_gates([Gate("s", (0,))], 3)]
        ['s', 'barrier', 'sdg', 'barrier', 's']
    """
    for gate in gates:
        yield gate
        if not isinstance(STANDARD.get(gate.name), qiskit_circuit.Gate):  # a barrier, a reset or the like
            continue
        constants = [angle.offset for angle in gate.angles]
        inverse = STANDARD[gate.name].base_class(*constants).inverse()
        if inverse.name not in STANDARD:
            raise _no_inverse(gate.name)
        undo = gate._replace(name=inverse.name, angles=tuple(Angle(float(value)) for value in inverse.params))
        redo = gate._replace(angles=tuple(map(Angle, constants)))
        barrier = Gate("barrier", gate.qubits)
        yield from [barrier, undo, barrier, redo] * (factor // 2)


def folded_on_device(physical: QuantumCircuit, factor: int) -> QuantumCircuit:
    """A transpiled circuit with each of the device's gates folded, those that routing added among them.

    Folding comes after transpiling so that every factor runs the same gates on the same qubits. RZ is
    left alone, since a device applies it in software, without error.
    """
    if factor == 1:
        return physical
    result = physical.copy_empty_like()
    for step in physical.data:
        operation, qubits = step.operation, step.qubits
        if isinstance(operation, ControlFlowOp):
            operation = operation.replace_blocks(folded_on_device(part, factor) for part in operation.blocks)
        result.append(operation, qubits, step.clbits)
        if not isinstance(operation, qiskit_circuit.Gate) or step.name == "rz":
            continue
        for _ in range(factor // 2):
            result.barrier(qubits)
            _undo(result, operation, qubits)
            result.barrier(qubits)
            result.append(operation, qubits)
    return result


def _undo(circuit: QuantumCircuit, gate: qiskit_circuit.Gate, qubits: tuple) -> None:
    """Append the inverse of a device's gate, in gates that the device has."""
    if gate.name == "sx":
        circuit.rz(pi, qubits)
        circuit.sx(qubits)
        circuit.rz(pi, qubits)
    elif gate.inverse().name == gate.name:
        circuit.append(gate.inverse(), qubits)
    else:
        raise _no_inverse(gate.name)


def _no_inverse(name: str) -> UserError:
    return UserError(
        f"engine.zne cannot fold the gate '{name}', whose inverse is not a gate that runs here: write the "
        "circuit without it, or leave engine.zne out."
    )
