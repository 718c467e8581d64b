"""Programs for engines that can only run circuits: gradients come from the parameter-shift rule.

Every gate is decomposed into Pauli rotations, and every rotation that depends on a parameter gets an
angle of its own, a *slot*. The derivative in a slot is then exactly half the difference between two
circuits with that angle moved by ±π/2, with or without noise; the chain rule does the rest.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import ClassicalRegister, Instruction, ParameterVector, QuantumCircuit

from qexp.arrays import Floats, Ints
from qexp.engines.base import NO_MIXED_STATES, NO_STATES, Batch, States
from qexp.engines.observables import Observables
from qexp.engines.reading.gates import (
    NOISE,
    NOT_GATES,
    STANDARD,
    Angle,
    Gate,
    GateList,
    checked,
    decompose,
    is_dynamic,
    lost_phase,
)
from qexp.errors import UserError, require

# Each angle of these turns about one Pauli string, so that the shift rule holds for the gate as it is.
_SHIFTABLE = frozenset(["rx", "ry", "rz", "p", "u", "u1", "u2", "u3", "rxx", "ryy", "rzz", "rzx"])

Where = tuple[str, tuple[int, ...]]
"""The name and the qubits of a gate or a marker."""


class Skeleton(NamedTuple):
    """Decomposed gates and `NOISE` markers, in which an angle is a constant or one whole slot.

    A marker stands on each qubit of a user's gate, after its last piece. `folds` is as in `GateList`.
    """

    qubits: int
    slots: int
    gates: tuple[Gate, ...]
    folds: int = 1

    @property
    def dynamic(self) -> bool:
        """As for a `GateList`."""
        return is_dynamic(self.gates)

    def with_noise_at_measurements(self, measured: Sequence[int]) -> "Skeleton":
        """The markers of read-out noise: before each measurement in mid-circuit, and on these at the end."""
        gates = []
        for gate in self.gates:
            if gate.name == "measure":
                gates.append(Gate(NOISE, gate.qubits, when=gate.when))
            if gate.name != NOISE:
                gates.append(gate)
        return self._replace(gates=(*gates, *(Gate(NOISE, (qubit,)) for qubit in measured)))

    def circuit(
        self, measured: Sequence[int], markers: Mapping[Where, Instruction] | None = None
    ) -> QuantumCircuit:
        """The Qiskit circuit, in which slot i is the parameter whose `index` is i.

        Args:
            measured: Read at the end into the register `meas`. Other classical bits are in `mid`.
            markers: The channels that stand at markers.
        """
        circuit, slots = QuantumCircuit(self.qubits), ParameterVector("slot", self.slots)
        bits = {gate.bit for gate in self.gates if gate.bit is not None}
        bits.update(bit for gate in self.gates if gate.when is not None for bit in gate.when.bits)
        final = ClassicalRegister(len(measured), "meas")
        mid = ClassicalRegister(max(bits, default=0) + 1, "mid")
        for register in [final, mid] if bits else [final]:
            circuit.add_register(register)
        for when, gates in groupby(self.gates, attrgetter("when")):
            with nullcontext() if when is None else circuit.if_test(when.expression(mid)):
                for gate in gates:
                    if gate.bit is not None:
                        circuit.measure(gate.qubits[0], mid[gate.bit])
                    elif markers and (gate.name, gate.qubits) in markers:
                        circuit.append(markers[gate.name, gate.qubits], gate.qubits, copy=False)
                    elif gate.name != NOISE:
                        append_gate(circuit, gate, slots)
        circuit.barrier()
        circuit.measure(measured, final)
        return circuit


def append_gate(circuit: QuantumCircuit, gate: Gate, slots: ParameterVector) -> None:
    """Append a barrier, a reset, a delay, or a gate whose angles are constants or shares of slots."""
    values = [
        offset if slot is None else slots[slot] if slope == 1 else slope * slots[slot]
        for offset, slope, slot in gate.angles
    ]
    if gate.name == "barrier":
        circuit.barrier(gate.qubits)
    elif gate.name == "delay":
        circuit.delay(values[0], gate.qubits, gate.unit)
    else:
        circuit.append(STANDARD[gate.name].base_class(*values), gate.qubits, copy=False)


def at_markers(noise: Instruction, qubits: int) -> dict[Where, Instruction]:
    """What has `Skeleton.circuit` put this channel at every `NOISE` marker."""
    return {(NOISE, (qubit,)): noise for qubit in range(qubits)}


@dataclass(frozen=True, eq=False)
class Slots:
    """A skeleton, and for each of its slots the angle `slope * value[parameter] + offset`.

    The skeleton differs from the source by a global phase, which is the sum of `phases`.
    """

    source: GateList
    skeleton: Skeleton
    offset: Floats
    slope: Floats
    parameter: Ints
    phases: tuple[Angle, ...]

    @property
    def of_inputs(self) -> NDArray[np.bool_]:
        """(slots,) whether each slot depends on an input, and not on a weight."""
        return self.parameter < self.source.inputs

    def moved_by(self, columns: Sequence[int]) -> Ints:
        """The slots that depend on a weight or on one of these inputs."""
        return np.flatnonzero(~self.of_inputs | np.isin(self.parameter, columns))

    def angles(self, X: Floats, weights: Floats) -> Floats:
        """(rows, slots) angles for (rows, inputs) inputs."""
        values = np.hstack([X, np.broadcast_to(weights, (len(X), len(weights)))])
        return values[:, self.parameter] * self.slope + self.offset


@lru_cache(maxsize=64)
def slotted(source: GateList, native: frozenset[str] = frozenset()) -> Slots:
    """Decompose a circuit's gates, but for the `native` ones, and number its slots."""
    gates: list[Gate] = []
    free: list[Angle] = []
    phases: list[Angle] = []

    def slot(angle: Angle) -> Angle:
        if angle.parameter is None:
            return angle
        free.append(angle)
        return Angle(0.0, 1.0, len(free) - 1)

    marked = any(gate.name == NOISE for gate in source.gates)
    for gate in source.gates:
        if gate.name in (*NOT_GATES, NOISE):
            gates += [gate] if gate.qubits else []
            continue
        fixed = all(angle.parameter is None for angle in gate.angles)
        whole = gate.name in native and gate.when is None and (gate.name in _SHIFTABLE or fixed)
        if not whole:
            phases += lost_phase(gate)
        for piece in [gate] if whole else decompose(gate):
            gates.append(piece._replace(angles=tuple(map(slot, piece.angles))))
        if not marked:
            gates += [Gate(NOISE, (qubit,), when=gate.when) for qubit in gate.qubits]
    gates += source.basis
    offset, slope, parameter = np.array(free, dtype=float).reshape(-1, 3).T
    skeleton = Skeleton(source.qubits, len(free), tuple(gates), source.folds)
    return Slots(source, skeleton, offset, slope, parameter.astype(np.int64), tuple(phases))


class Runner(Protocol):
    """Runs one skeleton at many angles."""

    chunk: int
    """The most circuits to run at once."""

    def run(self, chunks: Iterable[Floats], circuits: int) -> Iterator[Floats]:
        """(n, outcomes) probabilities for each (n, slots) chunk of a request for so many circuits."""

    def states(self, angles: Floats) -> States:
        """(n, outcomes) amplitudes for one chunk, which only an exact simulator can give."""
        raise UserError(NO_STATES)


class ShiftProgram:
    """A `Program` on top of the `Runner` that `runner_for` makes, and that runs `native` gates whole."""

    def __init__(
        self, source: GateList, runner_for: Callable[[Slots], Runner], *, native: frozenset[str] = frozenset()
    ) -> None:
        self.slots, self._runner_for, self._native = slotted(source, native), runner_for, native
        self.runner = runner_for(self.slots)
        self.results = 2**source.qubits  # How many values the runner gives for each circuit.
        self._bases = {"Z" * source.qubits: self}

    def bind(self, X: Floats) -> "ShiftBatch":
        """Check and keep the (rows, inputs) angles."""
        return ShiftBatch(self.slots, self.runner, self.slots.source.check_inputs(X).copy(), self)

    def in_basis(self, basis: str) -> "ShiftProgram":
        """The same circuit, with qubit i measured along `basis[i]`."""
        if basis not in self._bases:
            self._bases[basis] = ShiftProgram(
                self.slots.source.in_basis(basis), self._runner_for, native=self._native
            )
        return self._bases[basis]


@dataclass(frozen=True, eq=False)
class ShiftBatch(Batch):
    """A `Batch`. A pullback runs two more circuits a row for each slot that it differentiates."""

    slots: Slots
    runner: Runner
    X: Floats
    program: ShiftProgram
    columns: Sequence[int] | None = None  # The inputs to differentiate, if not all.

    def _own_observables(self, observables: Any) -> Observables:
        return Observables.of(observables).on(self.slots.source.qubits)

    def _in_basis(self, basis: str) -> "ShiftBatch":
        return replace(self.program.in_basis(basis).bind(self.X), columns=self.columns)

    def _differentiating(self, columns: Sequence[int]) -> "ShiftBatch":
        return replace(self, columns=columns)

    def states(self, weights: Floats) -> States:
        source, weights = self.slots.source, self.slots.source.check_weights(weights)
        require(not source.dynamic, NO_MIXED_STATES)
        result = np.empty((len(self.X), 2**source.qubits), dtype=complex)
        for part in self._parts(len(self.X)):
            result[part] = self.runner.states(self.slots.angles(self.X[part], weights))
        constant, slopes = source.total_phase(self.slots.phases)
        phases = constant + self.X @ slopes[: source.inputs] + slopes[source.inputs :] @ weights
        return result * np.exp(1j * phases)[:, None]

    def probabilities(self, weights: Floats) -> Floats:
        """(rows, 2**qubits) outcome probabilities, in Qiskit's bit order."""
        weights, rows = self.slots.source.check_weights(weights), len(self.X)
        result = np.empty((rows, self.program.results))
        chunks = (self.slots.angles(self.X[part], weights) for part in self._parts(rows))
        for part, probabilities in zip(self._parts(rows), self.runner.run(chunks, rows), strict=True):
            result[part] = probabilities
        return result

    def vjp(self, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The probabilities, and the map from their cotangent to the gradient in the weights."""
        probabilities, pullback = self._vjp(weights, self.slots.moved_by(()))
        return probabilities, lambda cotangent: pullback(cotangent)[0]

    def vjp_with_inputs(self, weights: Floats) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats]]]:
        """As `vjp`, but the pullback also returns the (rows, inputs) gradient in the inputs."""
        every = range(self.X.shape[1])
        return self._vjp(weights, self.slots.moved_by(every if self.columns is None else self.columns))

    def _parts(self, circuits: int) -> Iterator[Ints]:
        size = self.runner.chunk
        return (np.arange(start, min(start + size, circuits)) for start in range(0, circuits, size))

    def _vjp(self, weights: Floats, moved: Ints) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats]]]:
        weights = self.slots.source.check_weights(weights).copy()
        probabilities = self.probabilities(weights)
        rows, inputs = self.X.shape
        circuits = 2 * len(moved) * rows

        def shifts() -> Iterator[tuple[Ints, Ints, Ints]]:
            # Slot by slot, so that most weights are the same throughout a chunk and need no binding.
            for part in self._parts(circuits):
                which, down, row = np.unravel_index(part, (len(moved), 2, rows))
                yield moved[which], 1 - 2 * down, row

        def shifted(slot: Ints, sign: Ints, row: Ints) -> Floats:
            angles = self.slots.angles(self.X[row], weights)
            angles[np.arange(len(row)), slot] += sign * np.pi / 2
            return angles

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            cotangent = checked(cotangent, "cotangents", probabilities.shape)
            in_weights, in_inputs = np.zeros_like(weights), np.zeros_like(self.X)
            results = self.runner.run((shifted(*shift) for shift in shifts()), circuits)
            for (slot, sign, row), result in zip(shifts(), results, strict=True):
                terms = np.vecdot(cotangent[row], result) * sign * self.slots.slope[slot] / 2
                parameter, is_input = self.slots.parameter[slot], self.slots.of_inputs[slot]
                np.add.at(in_weights, parameter[~is_input] - inputs, terms[~is_input])
                np.add.at(in_inputs, (row[is_input], parameter[is_input]), terms[is_input])
            return in_weights, in_inputs

        return probabilities, pullback
