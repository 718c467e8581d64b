"""Reads a Qiskit circuit into the flat list of standard gates that every engine starts from."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from math import isclose, isfinite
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
    """A circuit's gates in order, with its numbers of qubits, inputs and weights. It is hashable."""

    qubits: int
    inputs: int
    weights: int
    gates: tuple[Gate, ...]

    def check_inputs(self, X: ArrayLike) -> Floats:
        """X as finite (rows, inputs) doubles."""
        return checked(X, "input angles", (None, self.inputs))

    def check_weights(self, weights: ArrayLike) -> Floats:
        """The weights as finite (weights,) doubles."""
        return checked(weights, "weights", (self.weights,))


def checked(values: ArrayLike, what: str, shape: tuple[int | None, ...]) -> Floats:
    """Finite, C-contiguous doubles of this shape, in which None stands for any number of rows."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise UserError(f"The {what} have rows of unequal length: give a rectangular array.") from None
    if array.dtype.kind not in "fiub":
        raise UserError(f"The {what} must be real numbers, not {array.dtype}.")
    if (found := array.shape) != shape and (shape[0] is not None or found[1:] != shape[1:]):
        raise UserError(f"The {what} have shape {found}: give {str(shape).replace('None', 'rows')}.")
    if 0 in np.isfinite(array).tobytes():  # Several times faster than `all` on a minibatch.
        where = np.argwhere(~np.isfinite(array))[0]
        raise UserError(f"The {what} hold {array[*where]} at index {where.tolist()}: give finite numbers.")
    return np.ascontiguousarray(array, dtype=np.float64)


def parse(circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]) -> GateList:
    """Unroll a circuit to standard gates, leaving out barriers, global phases and final measurements.

    Raises:
        UserError: Naming the first instruction, angle or parameter that an engine cannot run.
    """
    require(circuit.num_qubits, "The circuit has no qubits: give it at least one.")
    index: dict[Parameter, int] = {}
    for parameter in (*inputs, *weights):
        if parameter in index:
            raise UserError(f"Parameter '{parameter}' is listed twice: make it one input or one weight.")
        index[parameter] = len(index)
    gates, measured = [], set[int]()
    for name, qubits, values in _unroll(circuit, range(circuit.num_qubits)):
        if name == "measure":
            measured.update(qubits)
        elif measured.isdisjoint(qubits):
            gates.append(Gate(name, qubits, tuple(_angle(value, name, index) for value in values)))
        else:
            raise UserError(f"Gate '{name}' follows a 'measure' of its qubit: measure only at the end.")
    return GateList(circuit.num_qubits, len(inputs), len(weights), tuple(gates))


def decompose(gate: Gate) -> list[Gate]:
    """The gate, up to a global phase, as rx, ry, rz, cx, cz and one-qubit gates that have no angle."""
    pieces = []
    for name, qubits, angles in _template(gate.name):
        if angles and angles[0].parameter is not None:
            offset, slope, parameter = gate.angles[angles[0].parameter]
            angles = (Angle(angles[0].slope * offset, angles[0].slope * slope, parameter),)
        pieces.append(Gate(name, tuple(gate.qubits[qubit] for qubit in qubits), angles))
    return pieces


def _unroll(circuit: QuantumCircuit, wires: Sequence[int]) -> Iterator[tuple[str, tuple[int, ...], list]]:
    wire = dict(zip(circuit.qubits, wires, strict=True))
    for instruction in circuit.data:
        name, qubits = instruction.name, tuple(wire[qubit] for qubit in instruction.qubits)
        if name in ("barrier", "global_phase"):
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

    def expand(name: str, qubits: tuple[int, ...], values: list) -> Iterator[Gate]:
        if name in ("cx", "cz") or (len(qubits) == 1 and not values):
            yield Gate(name, qubits)
        elif name == "u":
            for axis, value in (("rz", values[2]), ("ry", values[0]), ("rz", values[1])):
                yield from expand(axis, qubits, [value])
        elif name in (*ROTATIONS, "p"):
            # Rotations about one axis add up, so an angle of several terms becomes a rotation for each.
            axis, (value,) = "rz" if name == "p" else name, values
            present = getattr(value, "parameters", ())
            if offset := float(value.bind(dict.fromkeys(present, 0)) if present else value):
                yield Gate(axis, qubits, (Angle(offset),))
            for position, parameter in enumerate(gate.params):
                if parameter in present:
                    yield Gate(axis, qubits, (Angle(0.0, float(value.gradient(parameter)), position),))
        else:
            for piece in _unroll(STANDARD[name].base_class(*values).definition, qubits):
                yield from expand(*piece)

    return tuple(expand(name, tuple(range(gate.num_qubits)), gate.params))
