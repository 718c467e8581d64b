"""Flattens a Qiskit circuit into standard gates and the few other instructions that engines know."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import AnnotatedOperation, Operation, ParameterExpression, QuantumCircuit
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate, get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import SparseObservable, SparsePauliOp
from qiskit.synthesis import LieTrotter
from qiskit.transpiler.passes import HighLevelSynthesis, UnrollForLoops

from qexp.circuits.amplitudes import AMPLITUDES, is_amplitude_encoding
from qexp.errors import UserError, require

STANDARD = get_standard_gate_name_mapping()

MOST_EVOLVED_QUBITS = 6
"""The widest exact evolution under terms that do not commute. It takes thousands of gates."""


class Step(NamedTuple):
    """A standard gate, `global_phase`, `barrier`, `reset`, `measure` or `AMPLITUDES`, with its parameters."""

    name: str
    qubits: tuple[int, ...]
    values: Sequence[Any] = ()
    clbits: tuple[int, ...] = ()


def unroll(
    circuit: QuantumCircuit, qubits: Sequence[int] | None = None, clbits: Sequence[int] | None = None
) -> Iterator[Step]:
    """The circuit's steps, on these qubits and classical bits, which are by default its own.

    Raises:
        UserError: Naming the first instruction that is none of those steps and has no definition.
    """
    wire = dict(zip(circuit.qubits, qubits or range(circuit.num_qubits), strict=True))
    bit = dict(zip(circuit.clbits, clbits or range(circuit.num_clbits), strict=True))
    if circuit.global_phase != 0:
        yield Step("global_phase", (), [circuit.global_phase])
    for instruction in circuit.data:
        name, on = instruction.name, tuple(wire[qubit] for qubit in instruction.qubits)
        if instruction.is_standard_gate():
            yield Step(name, on, instruction.params)
            continue
        into = tuple(bit[clbit] for clbit in instruction.clbits)
        if name in ("barrier", "reset", "measure"):
            yield Step(name, on, (), into)
        elif is_amplitude_encoding(instruction.operation):
            yield Step(AMPLITUDES, on, instruction.params)
        else:
            yield from unroll(_definition(instruction.operation), on, into)


def _definition(operation: Operation) -> QuantumCircuit:
    try:
        if isinstance(operation, PauliEvolutionGate):
            definition = _pauli_evolution(operation)
        elif isinstance(operation, HamiltonianGate):
            definition = _evolution(
                SparsePauliOp.from_operator(operation.params[0], 0, 0), operation.params[1]
            )
        elif isinstance(operation, AnnotatedOperation):
            definition = _annotated(operation)
        elif operation.name == "box":
            definition = operation.body
        elif (definition := getattr(operation, "definition", None)) is None:
            definition = _synthesised(operation)
    except (QiskitError, TypeError) as error:
        raise UserError(
            f"Qiskit cannot write '{operation.name}' as standard gates while it has free parameters: build "
            f"it from rotations. ({error})"
        ) from error
    return definition


def _annotated(operation: AnnotatedOperation) -> QuantumCircuit:
    """A control, inverse or power. What it modifies is unrolled first, so that an evolution stays exact."""
    base, plain = (QuantumCircuit(operation.base_op.num_qubits) for _ in range(2))
    base.append(operation.base_op, base.qubits)
    for name, qubits, values, _ in unroll(base):
        plain.append(STANDARD[name].base_class(*values), qubits)
    return _synthesised(AnnotatedOperation(plain.to_gate(), operation.modifiers))


def _synthesised(operation: Operation) -> QuantumCircuit:
    """What has no definition, such as a permutation, a Clifford or a `for` loop, as Qiskit writes it out."""
    circuit = QuantumCircuit(operation.num_qubits, operation.num_clbits)
    circuit.append(operation, circuit.qubits, circuit.clbits)
    written = (
        UnrollForLoops() if operation.name == "for_loop" else HighLevelSynthesis(qubits_initially_zero=False)
    )
    circuit = written(circuit)
    if len(circuit) == 1 and circuit.data[0].operation == operation:
        raise UserError(f"An engine cannot run '{operation.name}': build the circuit from standard gates.")
    return circuit


def _pauli_evolution(gate: PauliEvolutionGate) -> QuantumCircuit:
    parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    sums = [SparsePauliOp.from_sparse_observable(p) if isinstance(p, SparseObservable) else p for p in parts]
    return _evolution(SparsePauliOp.sum(sums), gate.params[0])


def _evolution(operator: SparsePauliOp, time: float | ParameterExpression) -> QuantumCircuit:
    """exp(-i time operator) exactly, where Qiskit's own definition takes one Trotter step."""
    x, z = operator.paulis.x.astype(int), operator.paulis.z.astype(int)
    if not np.any((x @ z.T + z @ x.T) % 2):  # One step is exact if the terms commute.
        return PauliEvolutionGate(operator, time, synthesis=LieTrotter()).definition
    support = np.flatnonzero((x | z).any(axis=0)).tolist()
    require(
        len(support) <= MOST_EVOLVED_QUBITS,
        f"'PauliEvolution' has terms that do not commute on {len(support)} qubits, and is exact on up to "
        f"{MOST_EVOLVED_QUBITS}: call circuit.decompose('PauliEvolution') to run its Trotter steps instead.",
    )
    labels = ["".join(label[::-1][qubit] for qubit in support)[::-1] for label in operator.paulis.to_labels()]
    energies, vectors = np.linalg.eigh(SparsePauliOp(labels, operator.coeffs).to_matrix())
    diagonal = SparsePauliOp.from_operator(np.diag(energies), 0, 0)
    circuit = QuantumCircuit(operator.num_qubits)
    circuit.unitary(vectors.conj().T, support)
    circuit.compose(_evolution(diagonal, time), support, inplace=True)
    circuit.unitary(vectors, support)
    return circuit
