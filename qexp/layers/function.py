"""A circuit as a function of NumPy arrays, which is all that a framework's bridge needs."""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any

from qiskit.circuit import Parameter, QuantumCircuit

from qexp.arrays import Floats
from qexp.engines import BatchedEngine
from qexp.engines.base import Engine, Gradients
from qexp.engines.observables import Observables
from qexp.errors import UserError


class CircuitFunction:
    """Expectation values of (..., inputs) rows, with any leading axes, at (weights,) weights.

    Attributes:
        inputs: How many there are, and likewise `weights` and `outputs`.
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        inputs: Sequence[Parameter],
        weights: Sequence[Parameter],
        observables: Any,
        engine: Engine | None,
    ) -> None:
        self._circuit, self._parameters = circuit.copy(), (list(inputs), list(weights))
        self._observables, self._engine = Observables.of(observables), engine or BatchedEngine()
        self._program = self._engine.compile(self._circuit, *self._parameters)
        self.inputs, self.weights = map(len, self._parameters)
        self.outputs = len(self._observables)

    def __reduce__(self) -> tuple:
        """A copy compiles again, since a program holds caches that cannot be pickled."""
        return CircuitFunction, (self._circuit, *self._parameters, self._observables, self._engine)

    @cached_property
    def row_by_row(self) -> "CircuitFunction":
        """The function with the weights as further inputs, so that each row has its own, and its gradient."""
        inputs, weights = self._parameters
        return CircuitFunction(self._circuit, inputs + weights, [], self._observables, self._engine)

    def check(self, rows: Sequence[int], weights: Sequence[int]) -> None:
        """Refuse arrays of these shapes unless they fit the circuit."""
        if not rows or rows[-1] != self.inputs:
            raise UserError(f"The inputs have shape {tuple(rows)}: give (..., {self.inputs}).")
        if tuple(weights) != (self.weights,):
            raise UserError(f"The weights have shape {tuple(weights)}: give ({self.weights},).")

    def values(self, rows: Floats, weights: Floats) -> Floats:
        """(..., outputs)."""
        values = self._program.bind(_flat(rows)).expectations(weights, self._observables)
        return values.reshape(*rows.shape[:-1], self.outputs)

    def vjp(self, rows: Floats, weights: Floats, *, inputs: bool) -> tuple[Floats, Gradients]:
        """The values, and the map from their cotangent to the gradients in the weights and the rows.

        With `inputs=False` the second gradient is an empty array.
        """
        batch = self._program.bind(_flat(rows))
        values, inner = batch.expectations_vjp(weights, self._observables, inputs=inputs)

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            by_weight, by_input = inner(_flat(cotangent))
            return by_weight, by_input.reshape(rows.shape) if inputs else by_input

        return values.reshape(*rows.shape[:-1], self.outputs), pullback


def _flat(array: Floats) -> Floats:
    return array.reshape(prod(array.shape[:-1]), array.shape[-1])
