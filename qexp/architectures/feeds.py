"""Feeds: maps from rows of components to the angles of a circuit's inputs."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.architectures.base import Context
from qexp.architectures.programs import Parametrised
from qexp.arrays import Floats
from qexp.circuits import blocks
from qexp.circuits.amplitudes import preparation, preparation_angles
from qexp.circuits.encodings import ENCODINGS
from qexp.circuits.readouts import normalise
from qexp.storable import Storable


@dataclass(frozen=True)
class Feed(Storable):
    """One circuit a row, whose inputs are the row's encoded components."""

    def angles(self, rows: Floats, context: Context) -> Floats:
        """(rows, components) -> (rows * copies, inputs)."""
        return context.angles(rows)

    def fitted_to(self, rows: Floats) -> Self:
        """The feed with what it takes from the (rows, components) that the model is trained on."""
        return self

    def copies(self, classes: int) -> int:
        """How many times the model's circuit runs for each row."""
        return 1

    def own_circuits(self) -> int:
        """How many circuits the feed itself runs for each row."""
        return 0


@dataclass(frozen=True, eq=False)
class ByRange(Feed):
    """Maps each component's training range onto [-pi/2, pi/2], and clips new rows at twice that."""

    centre: Floats | float = 0.0
    factor: Floats | float = 1.0

    def fitted_to(self, rows: Floats) -> Self:
        low, spread = rows.min(axis=0), np.ptp(rows, axis=0)
        return replace(self, centre=low + spread / 2, factor=np.pi / np.where(spread > 0, spread, 1))

    def angles(self, rows: Floats, context: Context | None = None) -> Floats:
        return ((rows - self.centre) * self.factor).clip(-np.pi, np.pi)


@dataclass(frozen=True, eq=False)
class Standardised(Feed):
    """Each component's distance from its training mean, in training deviations."""

    mean: Floats | float = 0.0
    deviation: Floats | float = 1.0

    def fitted_to(self, rows: Floats) -> Self:
        varies = np.ptp(rows, axis=0) > 0
        return replace(self, mean=rows.mean(axis=0), deviation=np.where(varies, rows.std(axis=0), 1))

    def angles(self, rows: Floats, context: Context) -> Floats:
        return (rows - self.mean) / self.deviation


@dataclass(frozen=True)
class AgainstCentroids(Feed):
    """One circuit for each class, whose inputs are the row's angles and then that class's centroid's."""

    def angles(self, rows: Floats, context: Context) -> Floats:
        return pairs(context.angles(rows), context.angles(context.centroids))

    def copies(self, classes: int) -> int:
        return classes


@dataclass(frozen=True)
class KernelScores(Feed):
    """The row's normalised fidelities with the two centroids, as `similarity_angles`."""

    def angles(self, rows: Floats, context: Context) -> Floats:
        inputs = AgainstCentroids().angles(rows, context)
        fidelities = _all_zero(fidelity_circuit(rows.shape[1]), inputs, context)
        return blocks.similarity_angles(normalise(fidelities.reshape(-1, 2))[0])

    def own_circuits(self) -> int:
        return 2


@dataclass(frozen=True)
class SegmentOverlaps(Feed):
    """For each timestep, the overlaps of the amplitude-encoded segment with both centroids' segments."""

    timesteps: int

    def angles(self, rows: Floats, context: Context) -> Floats:
        ours, theirs = np.broadcast_arrays(
            self._states(rows, context)[:, :, None], self._states(context.centroids, context).swapaxes(0, 1)
        )
        inputs = np.concatenate([ours, theirs], axis=-1).reshape(-1, 2 * ours.shape[-1])
        overlaps = _all_zero(_overlap_circuit(ours.shape[-1]), inputs, context)
        return blocks.similarity_angles(overlaps.reshape(-1, 2)).reshape(-1, 3 * self.timesteps)

    def own_circuits(self) -> int:
        return 2 * self.timesteps

    def _states(self, rows: Floats, context: Context) -> Floats:
        # Centred centroids are antiparallel and an overlap ignores sign, so angles are made positive.
        angles = context.angles(rows) + ENCODINGS[context.encoding].shift
        parts = angles.reshape(len(rows), self.timesteps, rows.shape[1] // self.timesteps)
        if parts.shape[-1] == 1:  # one amplitude alone would make every overlap 1
            parts = np.concatenate([parts, np.ones_like(parts)], axis=-1)
        return preparation_angles(parts)


def pairs(rows: Floats, centroids: Floats) -> Floats:
    """Each row beside each centroid: (rows * classes, 2 * components)."""
    both = np.concatenate(np.broadcast_arrays(rows[:, None], centroids), axis=-1)
    return both.reshape(-1, both.shape[-1])


@cache
def fidelity_circuit(components: int) -> Parametrised:
    """Encodes a row and undoes a centroid, so that P(000) is their fidelity."""
    row, centroid = ParameterVector("z", components), ParameterVector("c", components)
    circuit = QuantumCircuit(3)
    blocks.encode(circuit, row)
    blocks.unencode(circuit, centroid)
    return Parametrised(circuit, [*row, *centroid], [])


@cache
def _overlap_circuit(angles: int) -> Parametrised:
    row, centroid = ParameterVector("z", angles), ParameterVector("c", angles)
    return Parametrised(preparation(row).compose(preparation(centroid).inverse()), [*row, *centroid], [])


def _all_zero(source: Parametrised, angles: Floats, context: Context) -> Floats:
    return source.program(context.engine).bind(angles).probabilities(np.empty(0))[:, 0]
