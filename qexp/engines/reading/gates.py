"""The flat list of standard gates that every engine runs, and each gate's decomposition."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from math import fsum, pi
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import Parameter

from qexp.arrays import Floats
from qexp.engines.reading.conditions import Condition
from qexp.engines.reading.unrolling import STANDARD, unroll
from qexp.errors import UserError

ROTATIONS = ("rx", "ry", "rz")

NOT_GATES = ("barrier", "reset", "measure", "delay")
"""What a list holds beside standard gates. No gate noise follows these."""

NOISE = "noise"
"""The name of a marker, not a gate. In a list that has any, gate noise acts at them, and nowhere else."""


class Angle(NamedTuple):
    """`slope * value + offset`. `parameter` indexes the inputs followed by the weights; None if constant."""

    offset: float
    slope: float = 0.0
    parameter: int | None = None

    def scaled(self, factor: float) -> "Angle":
        """The angle times a constant."""
        return Angle(factor * self.offset, factor * self.slope, self.parameter)


class Gate(NamedTuple):
    """One of `NOT_GATES`, or a standard gate by its Qiskit name, which gate noise follows on each qubit.

    Attributes:
        when: The condition under which it runs; None if it always does.
        bit: The classical bit that a measurement in mid-circuit writes. A list has no final ones.
        unit: That of a delay's duration, which stands in place of an angle.
    """

    name: str
    qubits: tuple[int, ...]
    angles: tuple[Angle, ...] = ()
    when: Condition | None = None
    bit: int | None = None
    unit: str | None = None


class GateList(NamedTuple):
    """A circuit's gates in order, with its numbers of qubits, inputs and weights. It is hashable.

    Attributes:
        phase: The global phase that the gates leave out.
        basis: The turns that change the basis of the measurement. No gate noise follows them.
        loaded: Qubits that start in the state whose real amplitudes are the last 2**len(loaded) inputs.
        folds: The factor by which a device's gates are folded, once the list is transpiled.
    """

    qubits: int
    inputs: int
    weights: int
    gates: tuple[Gate, ...]
    phase: float = 0.0
    basis: tuple[Gate, ...] = ()
    loaded: tuple[int, ...] = ()
    folds: int = 1

    @property
    def dynamic(self) -> bool:
        """Whether it resets, measures or tests on the way, and so has no one state vector."""
        return is_dynamic(self.gates)

    def in_basis(self, basis: str) -> "GateList":
        """The same circuit, with qubit i measured along `basis[i]`, which is X, Y or Z."""
        turns = {"X": ("ry", Angle(-pi / 2)), "Y": ("rx", Angle(pi / 2))}
        chosen = ((qubit, *turns[letter]) for qubit, letter in enumerate(basis) if letter != "Z")
        return self._replace(basis=tuple(Gate(name, (qubit,), (angle,)) for qubit, name, angle in chosen))

    def total_phase(self, angles: Iterable[Angle]) -> tuple[float, Floats]:
        """The list's `phase` plus these angles: a constant, and a slope for each input and each weight."""
        offsets, slopes = [self.phase], np.zeros(self.inputs + self.weights)
        for offset, slope, parameter in angles:
            offsets.append(offset)
            if parameter is not None:
                slopes[parameter] += slope
        return fsum(offsets), slopes

    def check_inputs(self, X: ArrayLike) -> Floats:
        """X as finite (rows, inputs) doubles."""
        return checked(X, "input angles", (None, self.inputs))

    def check_weights(self, weights: ArrayLike) -> Floats:
        """The weights as finite (weights,) doubles."""
        return checked(weights, "weights", (self.weights,))


def is_dynamic(gates: Iterable[Any]) -> bool:
    """Whether one of these gates or steps is a reset, a measurement, or under a condition."""
    return any(gate.name in ("reset", "measure") or gate.when is not None for gate in gates)


def shaped(values: ArrayLike, what: str, shape: tuple[int | None, ...]) -> Floats:
    """C-contiguous doubles of this shape, in which None stands for any number of rows."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise UserError(f"The {what} have rows of unequal length: give a rectangular array.") from None
    if array.dtype.kind not in "fiub":
        raise UserError(f"The {what} must be real numbers, not {array.dtype}.")
    if (found := array.shape) != shape and (shape[0] is not None or found[1:] != shape[1:]):
        raise UserError(f"The {what} have shape {found}: give {str(shape).replace('None', 'rows')}.")
    return np.ascontiguousarray(array, dtype=np.float64)


def checked(values: ArrayLike, what: str, shape: tuple[int | None, ...]) -> Floats:
    """As `shaped`, and all of them finite."""
    array = shaped(values, what, shape)
    if 0 in np.isfinite(array).tobytes():  # Several times faster than `all` on a minibatch.
        where = np.argwhere(~np.isfinite(array))[0]
        raise UserError(f"The {what} hold {array[*where]} at index {where.tolist()}: give finite numbers.")
    return array


def decompose(gate: Gate) -> list[Gate]:
    """The gate, but for its `lost_phase`, as rx, ry, rz, cx, cz and one-qubit gates that have no angle."""
    if gate.name in (*ROTATIONS, "cx"):
        return [gate]
    return [
        Gate(
            piece.name,
            tuple(gate.qubits[qubit] for qubit in piece.qubits),
            tuple(_filled(angle, gate) for angle in piece.angles),
            gate.when,
        )
        for piece in _template(gate.name)
        if piece.qubits
    ]


def lost_phase(gate: Gate) -> list[Angle]:
    """Angles whose sum is the global phase that `decompose` leaves out."""
    return [_filled(piece.angles[0], gate) for piece in _template(gate.name) if not piece.qubits]


def _filled(angle: Angle, gate: Gate) -> Angle:
    if angle.parameter is None:
        return angle
    return gate.angles[angle.parameter].scaled(angle.slope)


def _terms(value: Any, index: Mapping[Parameter, int]) -> list[Angle]:
    """A linear expression as its constant and a term for each parameter."""
    present = getattr(value, "parameters", ())
    offset = float(value.bind(dict.fromkeys(present, 0)) if present else value)
    terms = [Angle(0.0, float(value.gradient(p)), at) for p, at in index.items() if p in present]
    return [Angle(offset), *terms] if offset else terms


@cache
def _template(name: str) -> tuple[Gate, ...]:
    """A standard gate's pieces, whose `parameter` indexes the gate's own angles."""
    if name in ("barrier", "delay"):
        return ()
    gate = STANDARD[name]
    index = {parameter: position for position, parameter in enumerate(gate.params)}

    def expand(name: str, qubits: tuple[int, ...], values: Sequence) -> Iterator[Gate]:
        if name in ("cx", "cz") or (len(qubits) == 1 and not values):
            yield Gate(name, qubits)
        elif name == "u":
            for axis, value in (("p", values[2]), ("ry", values[0]), ("p", values[1])):
                yield from expand(axis, qubits, [value])
        elif name == "p":
            yield from expand("rz", qubits, values)
            yield from expand("global_phase", (), [values[0] / 2])
        elif name in ("rxx", "ryy"):
            # One rotation between two CX gates, where Qiskit's definitions turn both qubits twice more.
            link = Gate("cx", qubits[::-1])
            turn = [link, *expand(name[:2], qubits[1:], values), link]
            before, after = (Gate("rz", qubits[:1], (Angle(quarter),)) for quarter in (-pi / 2, pi / 2))
            yield from turn if name == "rxx" else [before, *turn, after]
        elif name in (*ROTATIONS, "global_phase"):
            # Rotations about one axis add up, so an angle of several terms becomes a rotation for each.
            yield from (Gate(name, qubits, (term,)) for term in _terms(values[0], index))
        else:
            for piece in unroll(STANDARD[name].base_class(*values).definition, qubits):
                yield from expand(*piece[:3])

    return tuple(expand(name, tuple(range(gate.num_qubits)), gate.params))
