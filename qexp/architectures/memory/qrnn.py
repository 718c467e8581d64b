"""A recurrent circuit with memory qubits, in the sense of Li et al., Neural Networks 166 (2023), 148."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit

from qexp import engines
from qexp.architectures.base import Bound, Context
from qexp.architectures.hybrid import Hybrid, ToBoth
from qexp.architectures.memory.base import LinearReadout, SeriesFeed, WithMemory
from qexp.architectures.memory.echo_state import EchoState
from qexp.architectures.pauli_readout import PauliReadout, z_label
from qexp.architectures.programs import is_exact_batched
from qexp.arrays import Floats
from qexp.engines.base import Engine
from qexp.engines.history import History, compile_history
from qexp.errors import require

MOST_MEMORY = 9
# The range of the first exchange angles. At 0 a sample never reaches the memory, and at pi/2 it replaces it.
_EXCHANGE = 0.3, 1.2


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryCircuit(Hybrid):
    """A circuit whose steps are parted by barriers, with a linear map of each qubit's ⟨Z⟩ after each.

    Attributes:
        first: The circuit's weights before training. A reservoir has none.
    """

    feed: SeriesFeed
    linear: LinearReadout
    first: Floats

    @property
    def sizes(self) -> tuple[int, int]:
        return 0, self.linear.size

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        return np.append(self.first, np.zeros(self.linear.size))

    def fitted_to(self, rows: Floats) -> Self:
        """The read-out takes its scale from an exact simulation of the circuit as it starts."""
        feed = self.feed.fitted_to(rows)
        states = self._exact(feed.angles(rows)).vjp(self.first)[0]
        fitted = replace(self, feed=feed, linear=self.linear.fitted_to(states))
        vars(fitted)["_exact"] = self._exact  # The circuit is the same, and need not be compiled again.
        return fitted

    def after(self, values: Floats, weights: Floats) -> tuple[Floats, ToBoth]:
        return self.linear(values, weights)

    def penalty(self, weights: Floats) -> tuple[float, Floats]:
        return self.linear.penalty(weights)

    def traceable(self) -> None:
        return None

    def encode(self, rows: Floats, context: Context) -> Floats:
        """(rows, steps) angles; or the (rows, steps * qubits) states of a reservoir, which are fixed."""
        angles = self.feed.angles(rows)
        return angles if self.weights else self._history(context.engine)(angles).vjp(self.first)[0]

    def circuit_counts(self) -> tuple[int, int]:
        if not self.weights:
            return 0, 0
        steps, shifted = self.feed.steps, super().circuit_counts()[1] - 1
        return steps, steps + shifted * (steps + 1) // 2

    def circuits_to_encode(self) -> int:
        return 0 if self.weights else self.feed.steps

    def _values(self, context: Context) -> Callable[[Floats], Bound]:
        if not self.weights:
            return lambda states: _bound(lambda weights: (states, lambda cotangent: np.empty(0)))
        bind = self._history(context.engine)
        return lambda angles: _bound(bind(angles).vjp)

    def _history(self, engine: Engine) -> Callable[[Floats], History]:
        if is_exact_batched(engine):
            return self._exact
        return compile_history(engine, self.circuit, self.inputs, self.weights)

    @cached_property
    def _exact(self) -> Callable[[Floats], History]:
        return compile_history(engines.BatchedEngine(), self.circuit, self.inputs, self.weights)


def _bound(vjp: Callable) -> Bound:
    def values(weights: Floats) -> Floats:
        return vjp(weights)[0]

    return Bound(values, vjp, values)


@dataclass(frozen=True, kw_only=True)
class Qrnn(WithMemory):
    """Each step resets qubit 0, turns it by one sample, and applies the same block to it and the memory.

    A layer of the block turns each qubit about Y and Z, and then lets neighbours exchange part of their
    states, by RXX and RYY of one angle. That exchange is what carries a sample into the memory.

    Attributes:
        memory: The qubits that are never reset.
        trained: False keeps the block as it was drawn. That is a quantum reservoir, whose read-out alone is
            trained (Fujii and Nakajima, Phys. Rev. Applied 8, 024030).

    Example:
        >>> resources = Qrnn(memory=2).blueprint(100).resources()
        >>> resources["qubits"], resources["weights"], resources["classical_parameters"]
        (3, 8, 98)
    """

    memory: int = 4
    layers: int = 1
    trained: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.memory <= MOST_MEMORY, f"model.memory={self.memory}: give 1 to {MOST_MEMORY}.")
        require(self.layers >= 1, f"model.layers={self.layers}: give 1 or more.")

    def untrained(self) -> Self:
        return replace(self, trained=False)

    def twin(self) -> EchoState:
        """The echo-state network with a unit for each qubit, and so with a read-out of the same size."""
        shared = {field.name: getattr(self, field.name) for field in fields(WithMemory)}
        return EchoState(units=self.memory + 1, **shared)

    def design(self, components: int, classes: int) -> MemoryCircuit:
        qubits, rng = self.memory + 1, np.random.default_rng(self.draw)
        feed, linear = self._ends(components, qubits, classes)
        turns, exchanges = (self.layers, 2 * qubits), (self.layers, self.memory)
        drawn = np.hstack([rng.uniform(-np.pi, np.pi, turns), rng.uniform(*_EXCHANGE, exchanges)]).ravel()
        inputs = ParameterVector("x", feed.steps)
        weights = list(ParameterVector("w", len(drawn))) if self.trained else []
        block, circuit = _block(qubits, weights or drawn.tolist()), QuantumCircuit(qubits)
        for step, sample in enumerate(inputs):
            if step:
                circuit.barrier()
                circuit.reset(0)
            circuit.ry(sample + np.pi / 2, 0)
            circuit.compose(block, inplace=True)
        readout = PauliReadout([z_label(qubits, qubit) for qubit in range(qubits)])
        first = drawn[: len(weights)]
        return MemoryCircuit(circuit, inputs, weights, readout, feed=feed, linear=linear, first=first)


def _block(qubits: int, angles: Sequence[Parameter | float]) -> QuantumCircuit:
    block, left = QuantumCircuit(qubits), iter(angles)
    for _ in range(len(angles) // (3 * qubits - 1)):
        for qubit in range(qubits):
            block.ry(next(left), qubit)
            block.rz(next(left), qubit)
        for qubit in range(qubits - 1):
            exchange = next(left)
            block.rxx(exchange, qubit, qubit + 1)
            block.ryy(exchange, qubit, qubit + 1)
    return block
