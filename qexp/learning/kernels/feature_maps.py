"""Feature maps: the circuits that turn a row into a quantum state."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit

from qexp.architectures.base import Context
from qexp.architectures.feeds import Feed
from qexp.architectures.programs import Parametrised
from qexp.arrays import Floats
from qexp.circuits.amplitudes import storable
from qexp.circuits.entanglers import without_entanglers
from qexp.circuits.limits import check_qubits
from qexp.engines.base import Engine, Program
from qexp.errors import require
from qexp.storable import Storable
from qexp.wording import counted

# An angle this large has lost its meaning, and a larger one could overflow in a feature map's formula.
_LARGEST_ANGLE = 1e6


@dataclass(frozen=True, eq=False)
class Linear(Feed):
    """Angles that are `rows @ factors + offsets`, or `rows * factors + offsets` for a single factor."""

    factors: Floats | float = 1.0
    offsets: Floats | float = 0.0

    def angles(self, rows: Floats, context: Context | None = None) -> Floats:
        return (np.dot(rows, self.factors) + self.offsets).clip(-_LARGEST_ANGLE, _LARGEST_ANGLE)


@dataclass(frozen=True, eq=False)
class Embedding(Storable):
    """A circuit without weights, and the way from a row to its angles.

    Attributes:
        inputs: The names of the circuit's parameters, in the order of the feed's angles.

    Example:
        >>> from qiskit.circuit.library import z_feature_map
        >>> Embedding.of(z_feature_map(2)).inputs
        ['x[0]', 'x[1]']
    """

    circuit: QuantumCircuit
    inputs: Sequence[str]
    feed: Feed

    def __post_init__(self) -> None:
        check_qubits(self.circuit.num_qubits)
        free = sorted({parameter.name for parameter in self.circuit.parameters} - set(self.inputs))
        require(
            not free,
            f"The feature map's parameters {', '.join(free[:5])} are not inputs, and a kernel trains no "
            "weights: give them values with assign_parameters.",
        )

    @classmethod
    def of(
        cls, circuit: QuantumCircuit, inputs: Sequence[Parameter] | None = None, feed: Feed | None = None
    ) -> Self:
        """By default the inputs are all parameters in Qiskit's order, and a row is their values."""
        names = [parameter.name for parameter in (circuit.parameters if inputs is None else inputs)]
        return cls(storable(circuit).remove_final_measurements(inplace=False), names, feed or Linear())

    def parameters(self) -> list[Parameter]:
        """The inputs. One that the circuit lost with its entangling gates is made anew, and does nothing."""
        present = {parameter.name: parameter for parameter in self.circuit.parameters}
        return [present[name] if name in present else Parameter(name) for name in self.inputs]

    def program(self, engine: Engine) -> Program:
        """The circuit, compiled."""
        return self._parametrised.program(engine)

    def with_feed(self, feed: Feed) -> Self:
        """The same circuit, and what was compiled for it, behind another feed."""
        other = replace(self, feed=feed)
        object.__setattr__(other, "_parametrised", self._parametrised)
        return other

    @cached_property
    def _parametrised(self) -> Parametrised:
        return Parametrised(self.circuit, self.parameters(), [])

    def angles(self, rows: Floats, engine: Engine) -> Floats:
        """(rows, columns) -> (rows, inputs)."""
        angles = self.feed.angles(rows, Context(engine, "none", rows[:0]))
        require(
            angles.shape[1] == len(self.inputs),
            f"The feature map has {counted(len(self.inputs), 'input')}, but a row has "
            f"{counted(angles.shape[1], 'value')}. Give it one input for each, or set "
            f"preprocessing.components={len(self.inputs)}.",
        )
        return angles

    def without_entanglers(self) -> Self:
        """The same embedding with every entangling gate removed."""
        return replace(self, circuit=without_entanglers(self.circuit))


class FeatureMap(ABC):
    """The settings of a family of circuits. A subclass is a frozen dataclass with one method."""

    @abstractmethod
    def embed(self, rows: Floats, generator: np.random.Generator) -> Embedding:
        """The embedding for these (rows, columns) training rows; `generator` draws any fixed angles."""


@dataclass(frozen=True, kw_only=True)
class ZZ(FeatureMap):
    """Qiskit's `zz_feature_map` on a line, twice over, with a qubit for each column times `bandwidth`."""

    bandwidth: float = 0.05

    def __post_init__(self) -> None:
        require(0 < self.bandwidth < np.inf, f"bandwidth={self.bandwidth}: give a number above 0.")

    def embed(self, rows: Floats, generator: np.random.Generator) -> Embedding:
        from qiskit.circuit.library import z_feature_map, zz_feature_map

        width = rows.shape[1]
        check_qubits(width)
        circuit = z_feature_map(1) if width == 1 else zz_feature_map(width, entanglement="linear")
        return Embedding.of(circuit, feed=Linear(float(self.bandwidth)))


@dataclass(frozen=True, kw_only=True)
class RandomLayers(FeatureMap):
    """Spreads any number of columns over the angles of a few qubits.

    A layer is RY and RZ on each qubit, and a ring of CX gates joins one layer to the next. The angles are
    a random orthogonal map of the row, plus fixed random offsets. The fidelity of two rows is then near
    `exp(-squared distance)`, until it sinks to about `2**-qubits`.

    Attributes:
        layers: None gives each column an angle, with at least 4 layers. It stops where the angles are as
            many as the real numbers in a state, and further columns share them.

    Example:
        >>> rows = np.zeros((1, 100))
        >>> len(RandomLayers(qubits=8).embed(rows, np.random.default_rng(0)).inputs)
        112
    """

    qubits: int = 8
    layers: int | None = None

    def __post_init__(self) -> None:
        require(
            isinstance(self.qubits, int | np.integer) and self.qubits >= 2,
            f"qubits={self.qubits}: give a whole number, 2 or more.",
        )
        check_qubits(self.qubits)
        require(
            self.layers is None or (isinstance(self.layers, int | np.integer) and self.layers >= 1),
            f"layers={self.layers}: give a whole number, 1 or more, or null.",
        )

    def embed(self, rows: Floats, generator: np.random.Generator) -> Embedding:
        columns, qubits = rows.shape[1], self.qubits
        layers = self.layers or max(4, ceil(min(columns, 2 ** (qubits + 1)) / (2 * qubits)))
        inputs, circuit = ParameterVector("x", 2 * qubits * layers), QuantumCircuit(qubits)
        for layer in range(layers):
            # A ring after the last layer would cancel in every fidelity.
            for qubit in range(qubits if layer else 0):
                circuit.cx(qubit, (qubit + 1) % qubits)
            for qubit in range(qubits):
                circuit.ry(inputs[2 * (layer * qubits + qubit)], qubit)
                circuit.rz(inputs[2 * (layer * qubits + qubit) + 1], qubit)
        long, short = max(columns, len(inputs)), min(columns, len(inputs))
        basis = np.linalg.qr(generator.normal(size=(long, short)))[0]
        # Fewer angles than columns keep only their share of a squared distance.
        factors = basis.T if columns <= len(inputs) else basis * np.sqrt(long / short)
        offsets = generator.uniform(0, 2 * np.pi, len(inputs))
        # A small turn by t lowers the fidelity by t**2 / 4.
        return Embedding.of(circuit, list(inputs), Linear(2 * np.ascontiguousarray(factors), offsets))


def made_isotropic(embedding: Embedding) -> Embedding:
    """The embedding with its linear map corrected, so that round the origin no direction counts for more.

    Some gates of a random circuit partly undo or repeat others. So a step of length d lowers the fidelity
    by d**2 only on average over directions. The circuit's metric says by how much it does in each, and the
    map is divided by its square root.
    """
    from qexp.engines import BatchedEngine

    feed, step = embedding.feed, 1e-6
    assert isinstance(feed, Linear)
    angles = feed.offsets + np.vstack([np.zeros(len(embedding.inputs)), step * feed.factors])
    states = embedding.program(BatchedEngine()).bind(angles).states(np.empty(0))
    slopes = (states[1:] - states[0]) / step
    slopes -= np.outer(slopes @ states[0].conj(), states[0])  # A change of phase is no change.
    values, vectors = np.linalg.eigh((slopes.conj() @ slopes.T).real)
    # A direction that barely moves the state would need turns too large for the metric to hold.
    correction = vectors / np.sqrt(values.clip(0.05)) @ vectors.T
    return embedding.with_feed(replace(feed, factors=correction @ feed.factors))
