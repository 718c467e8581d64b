"""From a list of gates and read-out noise to the cheapest plan for a pure state."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import chain, pairwise
from math import pi

import numpy as np
from qiskit.synthesis import OneQubitEulerDecomposer

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines.batched.dense import SIZE
from qexp.engines.batched.packing import pack
from qexp.engines.batched.plan import PHASES, ROW_PHASES, Plan, X, Y, Z
from qexp.engines.batched.schedule import CX, Factor, Local, Operation, Schedule, Twisted
from qexp.engines.reading.gates import (
    ROTATIONS,
    STANDARD,
    Angle,
    Gate,
    GateList,
    decompose,
    lost_phase,
)

# A plan's phases are tabulated for each address, so past this many they would crowd the memory.
_MOST_PHASES = 2**22


@lru_cache(maxsize=64)
def compile_plan(circuit: GateList, noise: Noise | None, *, whole: bool) -> tuple[Plan, float]:
    """The plan, and an estimate of its time for one row in the units of `Schedule.cost`.

    A `whole` plan gives the state, up to `global_phase`. Any other gives only its outcome probabilities.
    """
    qubits, inputs = circuit.qubits, circuit.inputs
    operations = [*chain.from_iterable(map(_operations, (*circuit.gates, *circuit.basis)))]
    unitary, confusion = noise.measurement() if noise else (None, np.empty((0, 0)))
    basis = [] if unitary is None else _euler(unitary)[0]
    turns = [Local(qubit, factor) for qubit in range(qubits) for factor in basis]
    operations += turns
    scheduled = partial(Schedule, qubits=qubits, inputs=inputs, whole=whole, loaded=circuit.loaded)
    candidates = [scheduled(operations), scheduled(operations, phases=True)]
    if not circuit.loaded:
        candidates.append(scheduled(_in_x_basis(operations, qubits), phases=True, hadamard=True))
    if 2**qubits > SIZE:
        candidates.append(scheduled(operations, layers=True))
        by_row = _has_row_phases(operations, inputs)
        diagonal = operations
        if not whole and any(gate.name == "cz" for gate in circuit.gates):
            gates = (piece for gate in circuit.gates for piece in _with_cz_as_phases(gate))
            diagonal = [*chain.from_iterable(map(_operations, (*gates, *circuit.basis))), *turns]
        if by_row or diagonal is not operations:
            candidates.append(scheduled(diagonal, phases=True, layers=True, row_phases=by_row))
        if any(gate.name == "ryy" for gate in circuit.gates):
            candidates.append(scheduled([*_with_twists((*circuit.gates, *circuit.basis)), *turns]))
    if 2**qubits == SIZE:
        candidates.append(scheduled(operations, dense=True))
    schedule = min(candidates, key=lambda candidate: (_phases(candidate) > _MOST_PHASES, candidate.cost))
    return pack(schedule, inputs, confusion.T.copy()), schedule.cost


@lru_cache(maxsize=64)
def global_phase(circuit: GateList) -> tuple[float, Floats]:
    """The phase that a whole plan leaves out: a constant, and a slope for each input and each weight."""
    angles = []
    for gate in circuit.gates:
        angles += lost_phase(gate)
        fixed = [piece.name for piece in decompose(gate) if len(piece.qubits) == 1 and not piece.angles]
        angles += [Angle(_fixed(name)[1]) for name in fixed]
    return circuit.total_phase(angles)


def _operations(gate: Gate) -> Iterator[Local | CX]:
    for name, qubits, angles, *_ in decompose(gate):
        if name == "cx":
            yield CX(*qubits)
        elif name == "cz":
            # On the first qubit, so that the turns cancel between CZ gates that fan out from it.
            yield Local(qubits[0], Factor(Y, Angle(pi / 2)))
            yield CX(qubits[1], qubits[0])
            yield Local(qubits[0], Factor(Y, Angle(-pi / 2)))
        elif name in ROTATIONS:
            yield Local(qubits[0], Factor(ROTATIONS.index(name), angles[0]))
        else:
            yield from (Local(qubits[0], factor) for factor in _fixed(name)[0])


def _with_twists(gates: Iterable[Gate]) -> Iterator[Operation]:
    """The gates' operations, with each RYY as one twisted rotation."""
    for gate in gates:
        if gate.name == "ryy":
            (first, second), (offset, slope, parameter) = gate.qubits, gate.angles[0]
            yield CX(second, first)
            yield Twisted(second, first, Angle(-offset, -slope, parameter))
            yield CX(second, first)
        else:
            yield from _operations(gate)


def _with_cz_as_phases(gate: Gate) -> list[Gate]:
    """A CZ as gates that a diagonal step absorbs, up to a global phase; any other gate as it is."""
    if gate.name != "cz":
        return [gate]
    quarters = [Gate("rz", (qubit,), (Angle(pi / 2),)) for qubit in gate.qubits]
    return [*quarters, Gate("rzz", gate.qubits, (Angle(-pi / 2),))]


@cache
def _fixed(name: str) -> tuple[list[Factor], float]:
    return _euler(STANDARD[name].to_matrix())


def _euler(unitary: np.ndarray) -> tuple[list[Factor], float]:
    """A one-qubit gate as three rotations and a global phase."""
    theta, phi, lam, phase = OneQubitEulerDecomposer("ZYZ").angles_and_phase(unitary)
    return [Factor(Z, Angle(lam)), Factor(Y, Angle(theta)), Factor(Z, Angle(phi))], phase


def _in_x_basis(operations: list[Local | CX], qubits: int) -> Iterator[Local | CX]:
    """The same circuit but for a last Hadamard gate on each qubit. RX is diagonal here; CX is reversed."""
    yield from (Local(qubit, Factor(Y, Angle(pi / 2))) for qubit in range(qubits))
    for operation in operations:
        if isinstance(operation, CX):
            yield CX(operation.target, operation.control)
        else:
            qubit, (axis, angle, _) = operation
            negated = Angle(-angle.offset, -angle.slope, angle.parameter)
            yield Local(qubit, Factor(Y, negated) if axis == Y else Factor(X + Z - axis, angle))


def _has_row_phases(operations: list[Local | CX], inputs: int) -> bool:
    """Whether an input turns a qubit about Z just after a CX on it, as in a ZZ feature map."""
    for first, second in pairwise(operations):
        if isinstance(first, CX) and isinstance(second, Local) and second.qubit == first.target:
            axis, angle, _ = second.factor
            if axis == Z and angle.parameter is not None and angle.parameter < inputs:
                return True
    return False


def _phases(schedule: Schedule) -> int:
    room = {PHASES: 1, ROW_PHASES: 2}
    return sum(room.get(step.kind, 0) * step.size for step in schedule.steps)
