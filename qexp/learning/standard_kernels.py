"""The two kernel models among the standard ones (Bowles, Ahmed and Schuld, arXiv 2403.07059)."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.architectures.feeds import ByRange
from qexp.arrays import Floats
from qexp.circuits.limits import check_qubits
from qexp.circuits.standard_blocks import Repeated, heisenberg_chain, iqp_map, rot
from qexp.engines.base import Engine
from qexp.errors import require
from qexp.learning.kernels.feature_maps import Embedding, FeatureMap
from qexp.learning.kernels.svm import KernelSvm

# They have a qubit for each input, so wider rows are reduced to this many unless the user says otherwise.
_COMPONENTS = 8


@dataclass(frozen=True, kw_only=True)
class Iqp(FeatureMap):
    """The IQP map, `repeats` times, of the rows scaled to [-pi/2, pi/2]."""

    repeats: int = 1
    zz: Repeated = "every"

    def __post_init__(self) -> None:
        require(self.repeats >= 1, f"model.repeats={self.repeats}: give 1 or more.")

    def embed(self, rows: Floats, generator: np.random.Generator) -> Embedding:
        return _iqp_embedding(rows.shape[1], self.repeats, self.zz).with_feed(ByRange().fitted_to(rows))


# Building and compiling a circuit takes longer than a small fit, and a job asks for this one on every fold.
@lru_cache(maxsize=16)
def _iqp_embedding(columns: int, repeats: int, zz: Repeated) -> Embedding:
    check_qubits(columns)
    circuit, inputs = QuantumCircuit(columns), ParameterVector("x", columns)
    iqp_map(circuit, inputs, repeats, zz)
    return Embedding.of(circuit, list(inputs))


@dataclass(frozen=True, kw_only=True)
class Heisenberg(FeatureMap):
    """A random product state, evolved by a chain whose couplings are the row, scaled to [-pi/2, pi/2].

    Attributes:
        time: Of the evolution, for each column of the row.
    """

    time: float = 0.1
    trotter_steps: int = 3

    def __post_init__(self) -> None:
        require(0 < self.time < np.inf, f"model.time={self.time}: give a number above 0.")
        require(self.trotter_steps >= 1, f"model.trotter_steps={self.trotter_steps}: give 1 or more.")

    def embed(self, rows: Floats, generator: np.random.Generator) -> Embedding:
        columns = rows.shape[1]
        check_qubits(columns + 1)
        circuit, inputs = QuantumCircuit(columns + 1), ParameterVector("x", columns)
        for qubit in range(columns + 1):
            rot(circuit, generator.uniform(0, 2 * np.pi, 3).tolist(), qubit)
        heisenberg_chain(circuit, inputs, self.time * columns, self.trotter_steps)
        return Embedding(circuit, [parameter.name for parameter in inputs], ByRange().fitted_to(rows))


class IqpKernelSvm(KernelSvm):
    """A `KernelSvm` on the fidelities of the `Iqp` map.

    Example:
        >>> IqpKernelSvm().fit([[0], [1], [4], [5]], [0, 0, 1, 1]).predict([[0.5], [4.5]])
        array([0, 1])
    """

    kernel, gamma_factor = "fidelity", 1.0

    def __init__(
        self,
        *,
        repeats: int = 1,
        zz: Repeated = "every",
        C: float = 1.0,
        class_weight: str | None = "balanced",
        landmarks: int | None = None,
        entangle: bool = True,
        train: bool = True,
        engine: Engine | None = None,
        random_state: Any = None,
    ) -> None:
        self.repeats, self.zz = repeats, zz
        self.C, self.class_weight, self.landmarks = C, class_weight, landmarks
        self.entangle, self.train, self.engine, self.random_state = entangle, train, engine, random_state

    def components_needed(self) -> int:
        """How many components preprocessing gives it unless told otherwise."""
        return _COMPONENTS

    def _feature_map(self) -> Iqp:
        return Iqp(repeats=self.repeats, zz=self.zz)


class ProjectedKernelSvm(KernelSvm):
    """A `KernelSvm` on the projected kernel of the `Heisenberg` map (Huang et al., arXiv 2011.01938).

    Example:
        >>> ProjectedKernelSvm(random_state=0).fit([[0], [1], [4], [5]], [0, 0, 1, 1]).predict([[0.5], [4.5]])
        array([0, 1])
    """

    kernel = "projected"

    def __init__(
        self,
        *,
        time: float = 0.1,
        trotter_steps: int = 3,
        gamma_factor: float = 1.0,
        C: float = 10.0,
        class_weight: str | None = "balanced",
        landmarks: int | None = None,
        entangle: bool = True,
        train: bool = True,
        engine: Engine | None = None,
        random_state: Any = None,
    ) -> None:
        self.time, self.trotter_steps, self.gamma_factor = time, trotter_steps, gamma_factor
        self.C, self.class_weight, self.landmarks = C, class_weight, landmarks
        self.entangle, self.train, self.engine, self.random_state = entangle, train, engine, random_state

    def components_needed(self) -> int:
        """How many components preprocessing gives it unless told otherwise."""
        return _COMPONENTS

    def _feature_map(self) -> Heisenberg:
        return Heisenberg(time=self.time, trotter_steps=self.trotter_steps)
