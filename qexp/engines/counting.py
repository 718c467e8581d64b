"""How many circuits a row costs on an engine that can only run circuits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from qiskit.circuit import Parameter, QuantumCircuit

from qexp.engines.observables import Observables
from qexp.engines.reading.parsing import parse
from qexp.engines.shift import slotted


class Counts(NamedTuple):
    """Circuits for one row.

    Attributes:
        forward: To get its probabilities or expectations.
        gradient: To get them with their gradient in the weights.
        gradient_with_inputs: To get them with their gradients in the weights and the inputs.
    """

    forward: int
    gradient: int
    gradient_with_inputs: int


def circuits_per_row(
    circuit: QuantumCircuit,
    inputs: Sequence[Parameter],
    weights: Sequence[Parameter],
    observables: Any = None,
) -> Counts:
    """Count the circuits, for probabilities or else for these observables.

    Example:
        >>> x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(1)
        >>> _ = circuit.rx(x, 0), circuit.ry(w * x, 0)
        >>> circuits_per_row(circuit, [x], [w], ["X", "Z"])
        Counts(forward=2, gradient=6, gradient_with_inputs=10)
    """
    parsed = parse(circuit, inputs, weights)
    slots = slotted(parsed.gates)
    bases = 1 if observables is None else len(parsed.wiring.observables(Observables.of(observables)).settings)
    trained, every = len(slots.moved_by(parsed.trained)), slots.skeleton.slots
    return Counts(bases, bases * (1 + 2 * trained), bases * (1 + 2 * every))
