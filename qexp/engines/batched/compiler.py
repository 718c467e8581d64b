"""From a list of gates and a noise channel to the cheapest plan."""

from collections.abc import Iterator
from functools import cache, lru_cache
from math import pi

import numpy as np
from qiskit.quantum_info import PTM, Kraus
from qiskit.synthesis import OneQubitEulerDecomposer

from qexp.circuits.channels import Noise
from qexp.engines.batched.dense import SIZE
from qexp.engines.batched.packing import pack
from qexp.engines.batched.plan import CHANNEL, PHASES, SHRINK, Plan, X, Y, Z
from qexp.engines.batched.schedule import CX, Factor, Local, Schedule
from qexp.engines.gates import ROTATIONS, STANDARD, Angle, Gate, GateList, decompose

# A plan's phases are tabulated for each address, so past this many they would crowd the memory.
_MOST_PHASES = 2**22


@lru_cache(maxsize=64)
def compile_plan(circuit: GateList, noise: Noise | None) -> tuple[Plan, float]:
    """The plan, and an estimate of its time for one row in the units of `Schedule.cost`."""
    qubits, inputs = circuit.qubits, circuit.inputs
    operations: list[Local | CX] = []
    noisy = noise is not None and noise.placement == "gate"
    for gate in circuit.gates:
        operations += _operations(gate)
        if noisy:
            operations += [Local(qubit, Factor(CHANNEL)) for qubit in gate.qubits]
    if noise and noisy:
        return _noisy_plan(Schedule(operations, qubits, inputs), inputs, noise)

    unitary, confusion = noise.measurement() if noise else (None, np.empty((0, 0)))
    basis = [] if unitary is None else _euler(unitary)
    operations += [Local(qubit, factor) for qubit in range(qubits) for factor in basis]
    candidates = [
        Schedule(operations, qubits, inputs),
        Schedule(operations, qubits, inputs, phases=True),
        Schedule(_in_x_basis(operations, qubits), qubits, inputs, phases=True, hadamard=True),
    ]
    if 2**qubits == SIZE:
        candidates.append(Schedule(operations, qubits, inputs, dense=True))
    schedule = min(candidates, key=lambda candidate: (_phases(candidate) > _MOST_PHASES, candidate.cost))
    return pack(schedule, inputs, confusion.T.copy(), scale=0.5), schedule.cost


def _noisy_plan(schedule: Schedule, inputs: int, noise: Noise) -> tuple[Plan, float]:
    bloch = PTM(Kraus(list(noise.kraus))).data.real[1:]
    plan = pack(schedule, inputs, bloch, scale=1)
    if abs(bloch * [[1, 0, 1, 1], [1, 1, 0, 1], [0, 1, 1, 0]]).max() < 1e-15:  # As all named channels are.
        idle = [all(factor.axis == CHANNEL for factor in step.factors) for step in schedule.steps]
        plan.steps["kind"][idle] = SHRINK
    return plan, schedule.cost * len(plan.addresses) / 2


def _operations(gate: Gate) -> Iterator[Local | CX]:
    for name, qubits, angles in decompose(gate):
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
            yield from (Local(qubits[0], factor) for factor in _fixed(name))


@cache
def _fixed(name: str) -> list[Factor]:
    return _euler(STANDARD[name].to_matrix())


def _euler(unitary: np.ndarray) -> list[Factor]:
    theta, phi, lam = OneQubitEulerDecomposer("ZYZ").angles(unitary)
    return [Factor(Z, Angle(lam)), Factor(Y, Angle(theta)), Factor(Z, Angle(phi))]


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


def _phases(schedule: Schedule) -> int:
    return sum(step.size for step in schedule.steps if step.kind == PHASES)
