"""Finds the entangling gates of a circuit, inside composite gates too."""

from collections.abc import Iterator, Sequence

from qiskit.circuit import CircuitInstruction, QuantumCircuit, Qubit

from qexp.circuits.amplitudes import AMPLITUDES
from qexp.errors import require

# These act on several qubits and entangle none.
_HARMLESS = frozenset({"barrier", "swap", "permutation"})
# Amplitude encoding is the row itself. A model without it would see no data, and the control would
# credit entanglement with everything that the model learns.
_STATE_PREPARATIONS = frozenset(
    {AMPLITUDES, "amplitudes", "initialize", "state_preparation", "ParameterizedInitialize"}
)


def count_entanglers(circuit: QuantumCircuit) -> int:
    """How many gates `without_entanglers` removes.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> circuit = QuantumCircuit(3)
        >>> _ = circuit.append(real_amplitudes(3, reps=2).to_gate(), range(3))
        >>> count_entanglers(circuit)
        4
    """
    return sum(
        sum(map(count_entanglers, piece.operation.blocks)) if piece.is_control_flow() else _entangles(piece)
        for piece in _opened(circuit, circuit.qubits)
    )


def without_entanglers(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit with every gate that can entangle removed, and all else as it was.

    A composite gate is opened, so that its one-qubit gates and their weights stay. Swaps, barriers,
    measurements, conditions and amplitude encoding stay too.

    Raises:
        UserError: If a transpiler has routed the circuit, whose CX gates then also move qubits.

    Example:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> dict(without_entanglers(real_amplitudes(3, reps=2)).count_ops())
        {'ry': 9}
    """
    routing = circuit.layout.routing_permutation() if circuit.layout else []
    require(
        routing == sorted(routing),
        "This circuit was routed for a device, so some of its entangling gates only move qubits. "
        "To remove entanglement, give the circuit as it was before transpiling.",
    )
    separable = circuit.copy_empty_like()
    for piece in _opened(circuit, circuit.qubits):
        if piece.is_control_flow():
            blocks = map(without_entanglers, piece.operation.blocks)
            separable.append(piece.replace(operation=piece.operation.replace_blocks(list(blocks))))
        elif not _entangles(piece):
            separable.append(piece)
    return separable


def _entangles(piece: CircuitInstruction) -> bool:
    return len(piece.qubits) > 1 and piece.name not in _HARMLESS and piece.name not in _STATE_PREPARATIONS


def _opened(circuit: QuantumCircuit, qubits: Sequence[Qubit]) -> Iterator[CircuitInstruction]:
    """The instructions on these qubits, with each composite one on several qubits replaced by its parts."""
    place = dict(zip(circuit.qubits, qubits, strict=True))
    for piece in circuit.data:
        placed = piece if qubits is circuit.qubits else piece.replace(qubits=[place[q] for q in piece.qubits])
        if _entangles(piece) and not piece.is_standard_gate() and not piece.clbits:
            definition = getattr(piece.operation, "definition", None)
            if definition is not None:
                yield from _opened(definition, placed.qubits)
                continue
        yield placed
