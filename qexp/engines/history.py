"""Each qubit's ⟨Z⟩ after every step of a recurrent circuit, whose steps are parted by barriers."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.arrays import Floats
from qexp.engines.base import Batch, Engine
from qexp.engines.reading.parsing import parse


class History(Protocol):
    """A circuit with its rows bound."""

    def vjp(self, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The (rows, steps * qubits) values, and the map from their cotangent to the weights' gradient."""


def compile_history(
    engine: Engine, circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]
) -> Callable[[Floats], History]:
    """The function that binds (rows, inputs) angles.

    An exact simulator reads all the steps in one run. Any other engine runs a circuit for each step, which
    stops there, as a device must.

    Example:
        >>> from qexp.engines import BatchedEngine
        >>> x, circuit = Parameter("x"), QuantumCircuit(1)
        >>> _ = circuit.ry(x, 0), circuit.barrier(), circuit.reset(0), circuit.ry(2 * x, 0)
        >>> compile_history(BatchedEngine(), circuit, [x], [])([[1.0]]).vjp([])[0].round(3)
        array([[ 0.54 , -0.416]])
    """
    if engine.exact:
        parsed = parse(circuit, inputs, weights)
        assert parsed.plain, "The circuit has formulas, a layout or final measurements."
        if (program := engine._history(parsed.gates)) is not None:
            return program.bind

    programs, start = [], circuit.copy_empty_like()
    for instruction in circuit.data:
        if instruction.name == "barrier":
            programs.append(engine.compile(start, inputs, weights))
        start.append(instruction)
    programs.append(engine.compile(start, inputs, weights))
    return lambda X: _StepByStep([program.bind(X) for program in programs])


class _StepByStep:
    def __init__(self, batches: Sequence[Batch]) -> None:
        self._batches = batches

    def vjp(self, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        marginals, pullbacks = zip(*(batch.marginals_vjp(weights) for batch in self._batches), strict=True)

        def pullback(cotangent: Floats) -> Floats:
            parts = zip(pullbacks, np.hsplit(-2 * cotangent, len(pullbacks)), strict=True)
            return np.sum([back(part) for back, part in parts], axis=0)

        return 1 - 2 * np.hstack(marginals), pullback
