"""Reads a Qiskit circuit into the flat list of standard gates that every engine starts from."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from math import isclose, isfinite, pi
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import Parameter, ParameterExpression, QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping

from qexp.arrays import Floats
from qexp.errors import UserError, require

STANDARD = get_standard_gate_name_mapping()
ROTATIONS = ("rx", "ry", "rz")


class Angle(NamedTuple):
    """`slope * value + offset`. `parameter` indexes the inputs followed by the weights; None if constant."""

    offset: float
    slope: float = 0.0
    parameter: int | None = None


class Gate(NamedTuple):
    """A standard gate by its Qiskit name. Gate noise follows it once on each of its qubits."""

    name: str
    qubits: tuple[int, ...]
    angles: tuple[Angle, ...] = ()


class GateList(NamedTuple):
    """A circuit's gates in order, with its numbers of qubits, inputs and weights. It is hashable.

    Attributes:
        phase: Angles whose sum is the global phase that the gates leave out.
        basis: The turns that change the basis of the measurement. No gate noise follows them.
        loaded: Qubits that start in the state whose real amplitudes are the last 2**len(loaded) inputs.
    """

    qubits: int
    inputs: int
    weights: int
    gates: tuple[Gate, ...]
    phase: tuple[Angle, ...] = ()
    basis: tuple[Gate, ...] = ()
    loaded: tuple[int, ...] = ()

    def in_basis(self, basis: str) -> "GateList":
        """The same circuit, with qubit i measured along `basis[i]`, which is X, Y or Z."""
        turns = {"X": ("ry", Angle(-pi / 2)), "Y": ("rx", Angle(pi / 2))}
        chosen = ((qubit, *turns[letter]) for qubit, letter in enumerate(basis) if letter != "Z")
        return self._replace(basis=tuple(Gate(name, (qubit,), (angle,)) for qubit, name, angle in chosen))

    def check_inputs(self, X: ArrayLike) -> Floats:
        """X as finite (rows, inputs) doubles."""
        return checked(X, "input angles", (None, self.inputs))

    def check_weights(self, weights: ArrayLike) -> Floats:
        """The weights as finite (weights,) doubles."""
        return checked(weights, "weights", (self.weights,))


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


def parse(circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]) -> GateList:
    """Unroll a circuit to standard gates, leaving out barriers and final measurements.

    Raises:
        UserError: Naming the first instruction, angle or parameter that an engine cannot run.
    """
    require(circuit.num_qubits, "The circuit has no qubits: give it at least one.")
    index: dict[Parameter, int] = {}
    for parameter in (*inputs, *weights):
        if parameter in index:
            raise UserError(f"Parameter '{parameter}' is listed twice: make it one input or one weight.")
        index[parameter] = len(index)
    gates, phase, measured = [], [], set[int]()
    for name, qubits, values in _unroll(circuit, range(circuit.num_qubits)):
        if name == "measure":
            measured.update(qubits)
        elif name == "global_phase":
            phase += _terms(values[0], index)
        elif measured.isdisjoint(qubits):
            gates.append(Gate(name, qubits, tuple(_angle(value, name, index) for value in values)))
        else:
            raise UserError(f"Gate '{name}' follows a 'measure' of its qubit: measure only at the end.")
    return GateList(circuit.num_qubits, len(inputs), len(weights), tuple(gates), tuple(phase))


def decompose(gate: Gate) -> list[Gate]:
    """The gate, but for its `lost_phase`, as rx, ry, rz, cx, cz and one-qubit gates that have no angle."""
    if gate.name in (*ROTATIONS, "cx"):
        return [gate]
    return [
        Gate(name, tuple(gate.qubits[qubit] for qubit in qubits), tuple(_filled(a, gate) for a in angles))
        for name, qubits, angles in _template(gate.name)
        if qubits
    ]


def lost_phase(gate: Gate) -> list[Angle]:
    """Angles whose sum is the global phase that `decompose` leaves out."""
    return [_filled(piece.angles[0], gate) for piece in _template(gate.name) if not piece.qubits]


def _filled(angle: Angle, gate: Gate) -> Angle:
    if angle.parameter is None:
        return angle
    offset, slope, parameter = gate.angles[angle.parameter]
    return Angle(angle.slope * offset, angle.slope * slope, parameter)


def _terms(value: Any, index: Mapping[Parameter, int]) -> list[Angle]:
    """A linear expression as its constant and a term for each parameter."""
    present = getattr(value, "parameters", ())
    offset = float(value.bind(dict.fromkeys(present, 0)) if present else value)
    slopes = [(index[p], value.gradient(p)) for p in present if p in index]
    terms = [Angle(0.0, float(slope), at) for at, slope in sorted(slopes) if isinstance(slope, int | float)]
    return [Angle(offset), *terms] if offset else terms


def _unroll(circuit: QuantumCircuit, wires: Sequence[int]) -> Iterator[tuple[str, tuple[int, ...], list]]:
    wire = dict(zip(circuit.qubits, wires, strict=True))
    if circuit.global_phase != 0:
        yield "global_phase", (), [circuit.global_phase]
    for instruction in circuit.data:
        name, qubits = instruction.name, tuple(wire[qubit] for qubit in instruction.qubits)
        if name == "barrier":
            continue
        if instruction.is_standard_gate() or name == "measure":
            yield name, qubits, instruction.params
        elif (definition := getattr(instruction.operation, "definition", None)) is not None:
            yield from _unroll(definition, qubits)
        else:
            raise UserError(f"An engine cannot run '{name}': build the circuit from standard gates.")


def _angle(value: Any, gate: str, index: Mapping[Parameter, int]) -> Angle:
    def refuse(reason: str) -> UserError:
        return UserError(f"The angle {value} of gate '{gate}' {reason}.")

    if isinstance(value, Parameter) and value in index:
        return Angle(0.0, 1.0, index[value])
    parameters = value.parameters if isinstance(value, ParameterExpression) else set()
    if not parameters:
        if not isfinite(float(value)):
            raise refuse("is not finite: give a finite number")
        return Angle(float(value))
    if len(parameters) > 1:
        raise refuse("has several parameters: use a gate for each, or pass the result as one input")
    (parameter,) = parameters
    if parameter not in index:
        raise refuse(f"has parameter '{parameter}', which is not listed: add it to the inputs or the weights")
    try:
        offset, slope = float(value.bind({parameter: 0})), float(value.gradient(parameter))
        linear = isclose(float(value.bind({parameter: -1})), offset - slope, abs_tol=1e-9)
    except (TypeError, ZeroDivisionError, RuntimeError):
        linear = False
    if not linear:
        raise refuse("is not real and linear in its parameter: pass the result as an input")
    return Angle(offset, slope, index[parameter])


@cache
def _template(name: str) -> tuple[Gate, ...]:
    """A standard gate's pieces, whose `parameter` indexes the gate's own angles."""
    gate = STANDARD[name]
    index = {parameter: position for position, parameter in enumerate(gate.params)}

    def expand(name: str, qubits: tuple[int, ...], values: list) -> Iterator[Gate]:
        if name in ("cx", "cz") or (len(qubits) == 1 and not values):
            yield Gate(name, qubits)
        elif name == "u":
            for axis, value in (("p", values[2]), ("ry", values[0]), ("p", values[1])):
                yield from expand(axis, qubits, [value])
        elif name == "p":
            yield from expand("rz", qubits, values)
            yield from expand("global_phase", (), [values[0] / 2])
        elif name in (*ROTATIONS, "global_phase"):
            # Rotations about one axis add up, so an angle of several terms becomes a rotation for each.
            yield from (Gate(name, qubits, (term,)) for term in _terms(values[0], index))
        else:
            for piece in _unroll(STANDARD[name].base_class(*values).definition, qubits):
                yield from expand(*piece)

    return tuple(expand(name, tuple(range(gate.num_qubits)), gate.params))
