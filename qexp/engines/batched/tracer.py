"""Traces a row's loss through the engine seam, into the tables that `training.py` reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.engines.base import Engine
from qexp.engines.batched.batches import BatchedProgram
from qexp.engines.batched.lanes import LANES
from qexp.engines.batched.marginals import correlates
from qexp.engines.batched.plan import EXPECTATIONS, MARGINALS, PROBABILITIES, TERM, Table
from qexp.engines.batched.training import Circuit
from qexp.engines.reading.formulas import WEIGHTS
from qexp.engines.reading.parsing import parse
from qexp.engines.reading.tracing import Graph, Recording, TooLongError, Traced
from qexp.engines.reading.written import WrittenProgram
from qexp.engines.shots import Shots

# Longer minibatches are no slower in NumPy, whose calls they spread over many rows.
_MOST_ROWS = 1024
# A longer table of outcomes is slow to trace, and its circuit outweighs Python.
_MOST_OUTCOMES = 256


class Trace(NamedTuple):
    """A loss as tables, and the most rows in a minibatch that they are the quicker way for."""

    graph: Graph
    circuit: Circuit | None
    most_rows: int


def traced(
    row_loss: Callable[[Engine, Any, Any, Any], Any],
    row: tuple[int, ...],
    target: tuple[int, ...],
    weights: int,
) -> Trace | None:
    """Trace a loss; None if it has too many operations to gain by that.

    Args:
        row_loss: Takes an engine, one row, its target and the weights. It may read one circuit, once.
        row: The shape of a row.
        target: That of a target.
        weights: How many there are.
    """
    inputs, engine = prod(row) + prod(target), _TracingEngine()
    try:
        tape = Recording(inputs, weights)
        rows, targets, given = (
            Traced(tape, numbers) for numbers in np.split(np.arange(inputs + weights), [prod(row), inputs])
        )
        loss = row_loss(engine, rows.reshape(1, *row), targets.reshape(1, *target), given)
    except TooLongError:
        return None
    graph, numbers = tape.graph(int(loss.numbers))
    if not engine.reads:
        return Trace(graph, None, _MOST_ROWS)
    ((program, circuit),) = engine.reads
    circuit = circuit._replace(columns=numbers[circuit.columns], weights=numbers[circuit.weights])
    if correlates(circuit.plan, circuit.reading):
        unread = np.reshape(tape.unread(int(loss.numbers)), (-1, circuit.width)).all(axis=0)
        circuit = circuit._replace(plan=circuit.plan._replace(flips=np.where(unread, 0, circuit.plan.flips)))
    # A minibatch that takes longer than a chunk gains more from threads.
    return Trace(graph, circuit, min(_MOST_ROWS, program.quick_tiles // len(circuit.columns) * LANES))


@dataclass(frozen=True)
class _TracingEngine(Engine):
    """Stands in for the exact batched engine, and notes what is read from its circuits."""

    reads: list[tuple[BatchedProgram, Circuit]] = field(default_factory=list)

    def compile(
        self, circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]
    ) -> Any:
        parsed = parse(circuit, inputs, weights, loads=True)
        if parsed.gates.dynamic:  # The training kernel runs pure states.
            raise TooLongError
        inner = BatchedProgram(parsed.gates, None, Shots(None, None))
        return _TracingProgram(self, WrittenProgram(parsed, inner))


@dataclass(frozen=True)
class _TracingProgram:
    engine: _TracingEngine
    written: WrittenProgram

    def bind(self, X: Traced) -> "_TracingBatch":
        return _TracingBatch(self.engine, self.written, X)


class _TracingBatch:
    """As `WrittenBatch` on a `BatchedBatch`, for the traced (copies, inputs) angles of one row."""

    def __init__(self, engine: _TracingEngine, written: WrittenProgram, X: Traced) -> None:
        assert isinstance(written.inner, BatchedProgram)
        self._engine, self._written, self._program, self._X = engine, written, written.inner, X
        self._wiring = written.parsed.wiring

    def probabilities(self, weights: Traced) -> Traced:
        if self._program.outcomes > _MOST_OUTCOMES:
            raise TooLongError
        of_wires = self._read(self._program, weights, PROBABILITIES, self._program.outcomes)
        if self._wiring.reads_all:
            return of_wires
        return of_wires.dot(self._wiring.spread(np.eye(2 ** len(self._wiring.measured))).T)

    def marginals(self, weights: Traced) -> Traced:
        return self._of_wires(weights)[:, self._wiring.measured]

    def expectations(self, weights: Traced, observables: Any) -> Traced:
        read = self._written.on_wires(observables)
        if (sums := read.of_marginals) is not None:
            return self._of_wires(weights).dot(sums[0]) + sums[1]
        program = self._program if read.diagonal else self._program.whole
        return self._read(program, weights, EXPECTATIONS, read.count, program.terms(read))

    def _of_wires(self, weights: Traced) -> Traced:
        return self._read(self._program, weights, MARGINALS, self._program.circuit.qubits)

    def _read(
        self, program: BatchedProgram, weights: Traced, reading: int, width: int, terms: Table = None
    ) -> Traced:
        tape, written = self._X.tape, self._written
        columns, shared = self._X.numbers.tolist(), weights.numbers.tolist()
        if written.columns is not None:
            columns = [tape.replay(written.columns, row + shared) for row in columns]
        if written.shared is not None:
            shared = tape.replay(written.shared, shared)
        trained = any(tape.uses[value] & WEIGHTS for row in columns for value in row)
        terms = np.empty(0, TERM) if terms is None else terms
        tables = np.array(columns, int), np.array(shared, int)
        self._engine.reads.append((program, Circuit(program.plan, reading, terms, width, *tables, trained)))
        return Traced(tape, [tape.measure(width) for _ in columns])
