"""Runs a circuit as it was written on any engine: its formulas, its layout and its final measurements."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from qexp.arrays import Floats
from qexp.engines.base import Batch, Gradients, OnePullback, Program, States, probabilities_vjp
from qexp.engines.observables import Observables
from qexp.engines.reading.gates import GateList, checked
from qexp.engines.reading.parsing import Parsed
from qexp.errors import require

_ONE_ROW = np.empty((1, 0))

Run = Callable[[Batch, Floats, bool], tuple[Floats, Gradients]]
"""Differentiates the engine's batch at its weights, in its inputs too if the last argument says so."""


def as_written(parsed: Parsed, prepare: Callable[[GateList], Program]) -> Program:
    """The program for a circuit, given an engine's way to prepare a list of gates."""
    inner = prepare(parsed.gates)
    return inner if parsed.plain else WrittenProgram(parsed, inner)


class WrittenProgram:
    """Wraps an engine's program for the circuit's gate list."""

    def __init__(self, parsed: Parsed, inner: Program) -> None:
        self.parsed, self.inner = parsed, inner
        self.columns = None if parsed.columns is None else parsed.tape.formulas(parsed.columns)
        self.shared = None if parsed.shared is None else parsed.tape.formulas(parsed.shared, inputs=False)
        self._moved: WeakKeyDictionary[Observables, Observables] = WeakKeyDictionary()

    def bind(self, X: Floats) -> "WrittenBatch":
        """Evaluate the formulas of the (rows, inputs) X that no weight enters."""
        return WrittenBatch(self, checked(X, "input angles", (None, self.parsed.inputs)).copy())

    def on_wires(self, observables: Any) -> Observables:
        """The observables as the inner program takes them."""
        given = Observables.of(observables)
        moved = self._moved.get(given) or self.parsed.wiring.observables(given)
        if moved is not given:
            self._moved[given] = moved
        return moved


class WrittenBatch(OnePullback):
    """A `Batch` whose outcomes are those of the measured bits, and whose gradients pass through formulas."""

    def __init__(self, program: WrittenProgram, X: Floats) -> None:
        self._program, self._parsed, self._X = program, program.parsed, X
        self._fixed = None if self._parsed.trained else self._bound(np.zeros(self._parsed.weights))

    def probabilities(self, weights: Floats) -> Floats:
        batch, shared = self._at(self._own(weights))
        return self._parsed.wiring.probabilities(batch.probabilities(shared))

    def marginals(self, weights: Floats) -> Floats:
        batch, shared = self._at(self._own(weights))
        marginals, wiring = batch.marginals(shared), self._parsed.wiring
        return marginals if wiring.reads_all else marginals[:, wiring.measured]

    def _marginals_vjp(self, weights: Floats, *, inputs: bool) -> tuple[Floats, Gradients]:
        if not self._parsed.wiring.reads_all:
            return super()._marginals_vjp(weights, inputs=inputs)
        return self._vjp(weights, lambda batch, w, both: batch._marginals_vjp(w, inputs=both), inputs)

    def states(self, weights: Floats) -> States:
        weights, parsed = self._own(weights), self._parsed
        batch, shared = self._at(weights)
        wide, size = batch.states(shared), 2**parsed.wiring.logical
        states, borrowed = wide[:, :size], wide[:, size:]
        require(
            not borrowed.size or np.abs(borrowed).max() < 1e-6,
            "This transpiled circuit leaves qubits outside its layout excited, so its own have no state "
            "vector: add those gates before transpiling.",
        )
        if parsed.phases:
            states *= np.exp(1j * parsed.phase_formulas(self._X, weights).sum(axis=1, keepdims=True))
        return np.ascontiguousarray(states)

    def expectations(self, weights: Floats, observables: Any) -> Floats:
        batch, shared = self._at(self._own(weights))
        return batch.expectations(shared, self._program.on_wires(observables))

    def expectations_vjp(
        self, weights: Floats, observables: Any, *, inputs: bool = True
    ) -> tuple[Floats, Gradients]:
        read = self._program.on_wires(observables)
        return self._vjp(weights, lambda batch, w, both: batch.expectations_vjp(w, read, inputs=both), inputs)

    def _own(self, weights: Floats) -> Floats:
        return checked(weights, "weights", (self._parsed.weights,)).copy()

    def _bound(self, weights: Floats) -> Batch:
        columns = self._program.columns
        return self._program.inner.bind(self._X if columns is None else columns(self._X, weights))

    def _at(self, weights: Floats) -> tuple[Batch, Floats]:
        """The engine's batch and its weights."""
        batch, shared = self._fixed or self._bound(weights), self._program.shared
        return batch, weights if shared is None else shared(_ONE_ROW, weights)[0]

    def _probabilities_vjp(self, weights: Floats, *, inputs: bool) -> tuple[Floats, Gradients]:
        wiring = self._parsed.wiring
        of_wires, pullback = self._vjp(
            weights, lambda batch, w, both: probabilities_vjp(batch, w, inputs=both), inputs
        )
        if wiring.reads_all:
            return of_wires, pullback
        probabilities = wiring.probabilities(of_wires)
        shape = probabilities.shape
        return probabilities, lambda cotangent: pullback(
            wiring.spread(checked(cotangent, "cotangents", shape))
        )

    def _vjp(self, weights: Floats, run: Run, inputs: bool) -> tuple[Floats, Gradients]:
        program, weights, trained = self._program, self._own(weights), self._parsed.trained
        batch, shared = self._at(weights)
        both = inputs or bool(trained)
        values, inner = run(batch if inputs else batch._differentiating(trained), shared, both)

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            by_weight, by_input = inner(cotangent)
            if program.shared is not None:
                by_weight = program.shared.pull(_ONE_ROW, weights, by_weight[None], inputs=False)[0]
            if program.columns is not None and both:
                through_columns, by_input = program.columns.pull(self._X, weights, by_input, inputs=inputs)
                by_weight = by_weight + through_columns
            return by_weight, by_input

        return values, pullback
