"""Flattens a Qiskit circuit into standard gates and the few other instructions that engines know."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import (
    AnnotatedOperation,
    CircuitInstruction,
    Operation,
    ParameterExpression,
    QuantumCircuit,
)
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate, get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import SparseObservable, SparsePauliOp
from qiskit.synthesis import LieTrotter
from qiskit.transpiler.passes import HighLevelSynthesis

from qexp.circuits.amplitudes import AMPLITUDES, is_amplitude_encoding
from qexp.engines.reading.conditions import Condition, branches
from qexp.errors import UserError, require

STANDARD = get_standard_gate_name_mapping()

MOST_EVOLVED_QUBITS = 6
"""The widest exact evolution under terms that do not commute. It takes thousands of gates."""


_ROUNDING = 1e-14
_UNBOUNDED = ("while_loop", "switch_case", "break_loop", "continue_loop", "store")


class Step(NamedTuple):
    """A standard gate, `global_phase`, `barrier`, `reset`, `measure`, `delay` or `AMPLITUDES`.

    Attributes:
        values: Its parameters; for a delay, the duration and its unit.
        when: The condition under which it runs; None if it always does.
    """

    name: str
    qubits: tuple[int, ...]
    values: Sequence[Any] = ()
    clbits: tuple[int, ...] = ()
    when: Condition | None = None


def unroll(
    circuit: QuantumCircuit,
    qubits: Sequence[int] | None = None,
    clbits: Sequence[int] | None = None,
    when: Condition | None = None,
) -> Iterator[Step]:
    """The circuit's steps, on these qubits and classical bits, which are by default its own.

    Raises:
        UserError: Naming the first instruction that is none of those steps and has no definition.
    """
    wire = dict(zip(circuit.qubits, qubits or range(circuit.num_qubits), strict=True))
    bit = dict(zip(circuit.clbits, clbits or range(circuit.num_clbits), strict=True))
    if circuit.global_phase != 0 and when is None:  # No state vector shows the phase of a branch.
        yield Step("global_phase", (), [circuit.global_phase])
    for instruction in circuit.data:
        name, on = instruction.name, tuple(wire[qubit] for qubit in instruction.qubits)
        if instruction.is_standard_gate():
            yield Step(name, on, instruction.params, (), when)
            continue
        operation, into = instruction.operation, tuple(bit[clbit] for clbit in instruction.clbits)
        if name in ("barrier", "reset", "measure"):
            require(
                when is None or set(into).isdisjoint(when.bits),
                "A 'measure' inside an 'if_test' writes a bit that is being tested: give it another bit.",
            )
            yield Step(name, on, (), into, when)
        elif name == "delay":
            yield Step(name, on, _duration(instruction), (), when)
        elif name == "if_else":
            for body, branch in zip(operation.blocks, branches(operation.condition, bit, when), strict=False):
                yield from unroll(body, on, into, branch) if branch.values else ()
        elif name == "for_loop":
            values, counter, body = operation.params
            for value in values:
                turn = body if counter is None else body.assign_parameters({counter: value}, strict=False)
                yield from unroll(turn, on, into, when)
        elif name in _UNBOUNDED:
            raise UserError(f"An engine cannot run '{name}': write it with 'if_test' and 'for_loop'.")
        elif is_amplitude_encoding(operation):
            yield Step(AMPLITUDES, on, instruction.params, (), when)
        else:
            yield from unroll(_definition(operation), on, into, when)


def _duration(delay: CircuitInstruction) -> tuple[float, str]:
    duration, unit = delay.params[0], delay.operation.unit
    require(
        unit != "expr" and not getattr(duration, "parameters", None),
        f"A 'delay' lasts {duration}, and an engine needs a fixed duration: give a number and its unit.",
    )
    return float(duration), unit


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
    for name, qubits, values, *_ in unroll(base):
        plain.append(STANDARD[name].base_class(*values), qubits)
    return _synthesised(AnnotatedOperation(plain.to_gate(), operation.modifiers))


def _synthesised(operation: Operation) -> QuantumCircuit:
    """What has no definition, such as a permutation or a Clifford, as Qiskit writes it out."""
    circuit = QuantumCircuit(operation.num_qubits, operation.num_clbits)
    circuit.append(operation, circuit.qubits, circuit.clbits)
    circuit = HighLevelSynthesis(qubits_initially_zero=False)(circuit)
    if len(circuit) == 1 and circuit.data[0].operation == operation:
        raise UserError(f"An engine cannot run '{operation.name}': build the circuit from standard gates.")
    return circuit


def _pauli_evolution(gate: PauliEvolutionGate) -> QuantumCircuit:
    parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    sums = [SparsePauliOp.from_sparse_observable(p) if isinstance(p, SparseObservable) else p for p in parts]
    return _evolution(SparsePauliOp.sum(sums), gate.params[0])


def _evolution(operator: SparsePauliOp, time: float | ParameterExpression) -> QuantumCircuit:
    """exp(-i time operator) exactly, where Qiskit's own definition takes one Trotter step."""
    # Terms of the size of rounding errors mean nothing, and Qiskit cannot hash an angle that small.
    sizes = np.abs(operator.coeffs)
    operator = operator[np.flatnonzero(sizes >= _ROUNDING * sizes.max())]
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
