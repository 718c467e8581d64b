"""Parts a circuit as it was written into what an engine runs and the formulas that feed it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import fsum, isclose, isfinite
from typing import Any

from qiskit.circuit import Parameter, ParameterExpression, QuantumCircuit

from qexp.circuits.amplitudes import AMPLITUDES
from qexp.circuits.limits import check_qubits
from qexp.engines.reading import preparation
from qexp.engines.reading.formulas import BOTH, INPUTS, WEIGHTS, Formulas, Tape
from qexp.engines.reading.gates import Angle, Gate, GateList, is_dynamic
from qexp.engines.reading.wiring import Wiring, logical_qubits, wired
from qexp.errors import UserError, require


@dataclass(frozen=True, eq=False)
class Parsed:
    """A circuit as a `GateList`, in which every angle is linear in one of that list's inputs or weights.

    Attributes:
        inputs: How many inputs the circuit itself has.
        weights: How many weights.
        gates: What an engine runs.
        wiring: What its wires stand for.
        tape: The circuit's formulas.
        columns: The tape's values that are the list's inputs; None if those are the circuit's own.
        shared: Likewise for its weights.
        phases: The terms of the global phase that have parameters, which only a state shows.
    """

    inputs: int
    weights: int
    gates: GateList
    wiring: Wiring
    tape: Tape
    columns: list[int] | None
    shared: list[int] | None
    phases: list[ParameterExpression]

    @property
    def plain(self) -> bool:
        """Whether the gate list says all that there is to say about the circuit."""
        direct = self.wiring.reads_all and self.wiring.in_place
        return direct and self.columns is None and self.shared is None and not self.phases

    @cached_property
    def trained(self) -> tuple[int, ...]:
        """The list's inputs that depend on weights, so that they change with each call."""
        return tuple(at for at, value in enumerate(self.columns or ()) if self.tape.uses[value] & WEIGHTS)

    @cached_property
    def phase_formulas(self) -> Formulas:
        """The `phases`."""
        return self.tape.formulas([self.tape.formula(phase) for phase in self.phases])


def parse(
    circuit: QuantumCircuit,
    inputs: Sequence[Parameter],
    weights: Sequence[Parameter],
    *,
    check_width: Callable[[int], None] = check_qubits,
    loads: bool = False,
    bound_by_qiskit: bool = False,
) -> Parsed:
    """Read a circuit.

    Args:
        circuit: As it was written.
        inputs: The parameters that differ between rows.
        weights: Those that do not.
        check_width: Refuses too many qubits. It is called before anything large is built.
        loads: Whether the engine can start a pure state from amplitudes, with no gates to prepare them.
        bound_by_qiskit: Take each angle's value from Qiskit. That is slower, and checks our own formulas.

    Raises:
        UserError: Naming the first instruction, angle or parameter that an engine cannot run.
    """
    require(circuit.num_qubits, "The circuit has no qubits: give it at least one.")
    check_width(len(logical_qubits(circuit)))
    wiring, steps = wired(circuit)
    check_width(len(wiring.physical))
    check_qubits(len(wiring.measured))
    index = _numbered([*inputs, *weights])
    tape, gates, phases = Tape(index, len(inputs), bound_by_qiskit=bound_by_qiskit), list[Gate](), []
    loaded, amplitudes = tuple[int, ...](), list[int]()
    loads = loads and not is_dynamic(steps)
    for name, qubits, values, clbits, when in steps:
        if name == "global_phase":
            phases.append(values[0])
        elif name == "measure":
            gates.append(Gate(name, qubits, (), when, bit=clbits[0]))
        elif name == "delay":
            gates.append(Gate(name, qubits, (Angle(values[0]),), when, unit=values[1]))
        elif name != AMPLITUDES:
            gates.append(
                Gate(name, qubits, tuple(_angle(value, name, index, tape) for value in values), when)
            )
        else:
            vector = preparation.normalised(tape, [tape.formula(_real(value, name)) for value in values])
            if loads:
                amplitudes = preparation.product(tape, amplitudes, vector) if loaded else vector
                loaded += qubits
            else:
                gates += preparation.preparing_gates(tape, vector, qubits)

    columns, shared = None, None
    if len(tape.uses) > len(index):
        gates, columns, shared = _renumbered(gates, tape, amplitudes, len(inputs), len(weights))
    widths = len(inputs if columns is None else columns), len(weights if shared is None else shared)
    constant = fsum(float(phase) for phase in phases if not _is_free(phase))
    listed = GateList(len(wiring.physical), *widths, tuple(gates), constant, loaded=loaded)
    return Parsed(
        len(inputs), len(weights), listed, wiring, tape, columns, shared, [*filter(_is_free, phases)]
    )


def _numbered(parameters: Sequence[Parameter]) -> dict[Parameter, int]:
    index: dict[Parameter, int] = {}
    for parameter in parameters:
        if parameter in index:
            raise UserError(f"Parameter '{parameter}' is listed twice: make it one input or one weight.")
        index[parameter] = len(index)
    return index


def _is_free(value: Any) -> bool:
    return isinstance(value, ParameterExpression) and value.num_parameters > 0


def _real(value: Any, gate: str) -> float | ParameterExpression:
    """An expression as it is, and a number as a float."""
    if _is_free(value):
        return value
    number = complex(value)
    if number.imag or not isfinite(number.real):
        raise UserError(f"The value {value} of '{gate}' is not finite and real: give a real number.")
    return number.real


def _angle(value: Any, gate: str, index: Mapping[Parameter, int], tape: Tape) -> Angle:
    """An angle whose `parameter` is a value of the tape."""
    if isinstance(value, Parameter):
        return Angle(0.0, 1.0, index[value] if value in index else tape.formula(value))
    if isinstance(value := _real(value, gate), float):
        return Angle(value)
    if value.num_parameters == 1 and (parameter := next(iter(value.parameters))) in index:
        try:
            offset, slope = float(value.bind({parameter: 0})), float(value.gradient(parameter))
            if isclose(float(value.bind({parameter: -1})), offset - slope, abs_tol=1e-9):
                return Angle(offset, slope, index[parameter])
        except (TypeError, ZeroDivisionError, RuntimeError):
            pass  # It is not linear.
    return Angle(0.0, 1.0, tape.formula(value))


def _renumbered(
    gates: list[Gate], tape: Tape, amplitudes: list[int], inputs: int, weights: int
) -> tuple[list[Gate], list[int] | None, list[int] | None]:
    """Make each value that a gate uses an input of the list if it differs between rows, or else a weight."""
    used = sorted({a.parameter for gate in gates for a in gate.angles if a.parameter is not None})
    columns = [value for value in used if tape.uses[value] in (INPUTS, BOTH)]
    shared = [value for value in used if tape.uses[value] not in (INPUTS, BOTH)]
    own_inputs = not amplitudes and all(value < inputs for value in columns)
    own_weights = all(value < inputs + weights for value in shared)
    if own_inputs:
        columns = list(range(inputs))
    if own_weights:
        shared = list(range(inputs, inputs + weights))
    number: dict[int | None, int | None] = {None: None}
    number |= {value: at for at, value in enumerate(columns)}
    number |= {value: at for at, value in enumerate(shared, len(columns) + len(amplitudes))}
    gates = [
        gate._replace(
            angles=tuple(angle._replace(parameter=number[angle.parameter]) for angle in gate.angles)
        )
        for gate in gates
    ]
    return gates, None if own_inputs else columns + amplitudes, None if own_weights else shared
