"""Kernels: how alike two rows are. Every kernel model gets its matrices here."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from qiskit.circuit import CircuitError, Parameter, ParameterVector, QuantumCircuit

from qexp import progress
from qexp.arrays import Floats
from qexp.engines.base import Engine, Program
from qexp.engines.observables import Observables
from qexp.errors import UserError, require
from qexp.learning.kernels.feature_maps import Embedding
from qexp.storable import Storable

_NO_WEIGHTS = np.empty(0)
_BLOCK_VALUES = 2**19  # in any one array of a block of rows
_MOST_AMPLITUDES = 2**26  # 1 GB of states that are held for comparison


class Kernel(Storable, ABC):
    """Each row is described once, and descriptions are then compared in pairs."""

    @abstractmethod
    def describe(self, rows: Floats, engine: Engine) -> np.ndarray:
        """(rows, columns) -> (rows, values): all that the kernel needs of each row."""

    @abstractmethod
    def compare(self, left: np.ndarray, right: np.ndarray, engine: Engine) -> Floats:
        """(left rows, right rows) similarities from 0 to 1, given descriptions made on this engine."""

    @abstractmethod
    def circuits_per_row(self, others: int) -> int:
        """The circuits that hardware runs to compare one row with so many others."""

    def circuit(self) -> QuantumCircuit | None:
        """The circuit that hardware runs, with its inputs left as parameters; None if it is classical."""
        return None

    def shot_variance(self, similarities: Floats, shots: int | None) -> Floats:
        """The variance of each similarity, where it is a frequency of its own among so many shots."""
        return np.zeros_like(similarities)

    def against(self, rows: Floats, described: np.ndarray, engine: Engine) -> Floats:
        """(rows, others) similarities with rows that are already described, a block of rows at a time."""
        matrix = np.empty((len(rows), len(described)))
        for block in blocks(len(rows), max(described.shape)):
            matrix[block] = self.compare(self.describe(rows[block], engine), described, engine)
        return matrix

    def matrix(self, left: Floats, right: Floats | None, engine: Engine) -> Floats:
        """(left rows, right rows) similarities; with no `right`, those of `left` with itself."""
        if right is not None:
            return self.against(left, self.describe(right, engine), engine)
        return self.among(self.describe(left, engine), engine)

    def among(self, described: np.ndarray, engine: Engine) -> Floats:
        """The symmetric matrix of some described rows, from its upper triangle."""
        matrix = np.empty((len(described), len(described)))
        # Where each pair costs a circuit, single rows leave no pair to be run twice.
        size = 1 if self.circuits_per_row(2) > self.circuits_per_row(1) and not engine.exact else 128
        for start in range(0, len(described), size):
            block = slice(start, start + size)
            matrix[block, start:] = self.compare(described[block], described[start:], engine)
            matrix[start:, block] = matrix[block, start:].T
        return matrix


@dataclass(frozen=True, eq=False)
class FidelityKernel(Kernel):
    """The squared overlap of two rows' states.

    An exact engine gives each row's state once. Any other runs a circuit for each pair, which prepares one
    row's state and undoes the other's, so that the fidelity is the chance of reading all zeros.

    Example:
        >>> from qiskit.circuit.library import z_feature_map
        >>> from qexp.engines import BatchedEngine
        >>> kernel = FidelityKernel(Embedding.of(z_feature_map(1, reps=1)))
        >>> kernel.matrix(np.array([[0.0], [np.pi / 4]]), None, BatchedEngine()).round(3)
        array([[1. , 0.5],
               [0.5, 1. ]])
    """

    embedding: Embedding

    def describe(self, rows: Floats, engine: Engine) -> np.ndarray:
        angles, circuit = self.embedding.angles(rows, engine), self.embedding.circuit
        if not engine.exact:
            return angles
        require(
            len(rows) * 2**circuit.num_qubits <= _MOST_AMPLITUDES,
            f"The states of {len(rows):,} rows on {circuit.num_qubits} qubits take over 1 GB. Use fewer "
            f"qubits, or set model.landmarks={_MOST_AMPLITUDES >> circuit.num_qubits} or fewer.",
        )
        return self.embedding.program(engine).bind(angles).states(_NO_WEIGHTS)

    def compare(self, left: np.ndarray, right: np.ndarray, engine: Engine) -> Floats:
        if not engine.exact:
            if self._overlap is None:
                raise UserError(
                    "Measuring a fidelity undoes the feature map, and this one has no inverse, as with "
                    "amplitude encoding. Use an exact engine, or model.kernel=projected."
                )
            return _all_zeros(engine.compile(*self._overlap, []), left, right, self.embedding.circuit)
        overlaps = left.conj() @ right.T
        return overlaps.real**2 + overlaps.imag**2

    def circuits_per_row(self, others: int) -> int:
        return others

    def circuit(self) -> QuantumCircuit:
        return self.embedding.circuit if self._overlap is None else self._overlap[0]

    def shot_variance(self, similarities: Floats, shots: int | None) -> Floats:
        if shots is None:
            return np.zeros_like(similarities)
        return similarities * (1 - similarities) / max(shots - 1, 1)

    @cached_property
    def _overlap(self) -> tuple[QuantumCircuit, list[Parameter]] | None:
        """The circuit for a pair, and its inputs; None if the feature map has no inverse."""
        circuit, inputs = self.embedding.circuit, self.embedding.parameters()
        row, other = ParameterVector("row", len(inputs)), ParameterVector("landmark", len(inputs))
        prepare = circuit.assign_parameters(dict(zip(inputs, row, strict=True)), strict=False)
        try:
            undo = circuit.assign_parameters(dict(zip(inputs, other, strict=True)), strict=False).inverse()
        except CircuitError:
            return None
        return prepare.compose(undo), [*row, *other]


@dataclass(frozen=True, eq=False)
class ProjectedKernel(Kernel):
    """`exp(-gamma * squared distance)` between two rows' <X>, <Y> and <Z> of every qubit."""

    embedding: Embedding
    gamma: float = 1.0

    def describe(self, rows: Floats, engine: Engine) -> Floats:
        angles, circuit = self.embedding.angles(rows, engine), self.embedding.circuit
        qubits = circuit.num_qubits
        paulis = _single_paulis(qubits)
        program = self.embedding.program(engine)
        parts = blocks(len(rows), 2**qubits)
        return np.concatenate(
            [program.bind(angles[part]).expectations(_NO_WEIGHTS, paulis) for part in parts]
        )

    def compare(self, left: Floats, right: Floats, engine: Engine) -> Floats:
        return np.exp(-self.gamma * squared_distances(left, right))

    def circuits_per_row(self, others: int) -> int:
        return 3

    def circuit(self) -> QuantumCircuit:
        return self.embedding.circuit


@dataclass(frozen=True, eq=False)
class GaussianKernel(Kernel):
    """`exp(-squared distance)`: the classical kernel that the fidelity of `RandomLayers` imitates."""

    def describe(self, rows: Floats, engine: Engine) -> Floats:
        return rows

    def compare(self, left: Floats, right: Floats, engine: Engine) -> Floats:
        return np.exp(-squared_distances(left, right))

    def circuits_per_row(self, others: int) -> int:
        return 0


@cache
def _single_paulis(qubits: int) -> Observables:
    """X on each qubit, then Y, then Z."""
    labels = ["I" * (qubits - 1 - qubit) + axis + "I" * qubit for axis in "XYZ" for qubit in range(qubits)]
    return Observables.of(labels)


def squared_distances(left: Floats, right: Floats) -> Floats:
    """(left rows, right rows) squared Euclidean distances."""
    distances = left @ (-2 * right.T)
    distances += np.einsum("ij,ij->i", left, left)[:, None]
    distances += np.einsum("ij,ij->i", right, right)
    return np.maximum(distances, 0, out=distances)


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices of so many rows that an array of this width stays at a few megabytes."""
    size = max(1, _BLOCK_VALUES // max(width, 1))
    return (slice(start, start + size) for start in range(0, rows, size))


def _all_zeros(program: Program, left: Floats, right: Floats, circuit: QuantumCircuit) -> Floats:
    """(left rows, right rows) chances of reading all zeros, from one run for each pair of angles."""
    pairs = len(left) * len(right)
    chances = np.empty(pairs)
    with progress.bar("Measuring fidelities", pairs) as advance:
        for block in blocks(pairs, max(2**circuit.num_qubits, 2 * left.shape[1])):
            ours, theirs = np.divmod(np.arange(*block.indices(pairs)), len(right))
            angles = np.hstack([left[ours], right[theirs]])
            chances[block] = program.bind(angles).probabilities(_NO_WEIGHTS)[:, 0]
            advance(len(angles))
    return chances.reshape(len(left), len(right))
