"""qexp's fidelity kernel in the form that qiskit-machine-learning's algorithms take."""

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit_machine_learning.kernels import BaseKernel

from qexp.arrays import Floats
from qexp.engines import BatchedEngine
from qexp.engines.base import Engine
from qexp.learning.kernels.feature_maps import Embedding
from qexp.learning.kernels.similarity import FidelityKernel


class EngineKernel(BaseKernel):
    """Stands in for `FidelityStatevectorKernel` or `FidelityQuantumKernel`, on any of qexp's engines.

    Args:
        feature_map: A circuit whose parameters, in Qiskit's order, take a row's values.
        engine: None for the batched one.
        enforce_psd: Drop the negative eigenvalues that shots or noise give a matrix of rows with themselves.

    Example:
        >>> from qiskit.circuit.library import zz_feature_map
        >>> from qiskit_machine_learning.algorithms import QSVC
        >>> rows, labels = np.array([[0.0, 0.0], [0.0, 0.1], [1.0, 1.0], [1.0, 1.1]]), [0, 0, 1, 1]
        >>> QSVC(quantum_kernel=EngineKernel(feature_map=zz_feature_map(2))).fit(rows, labels).predict(rows)
        array([0, 0, 1, 1])
    """

    def __init__(
        self, *, feature_map: QuantumCircuit, engine: Engine | None = None, enforce_psd: bool = True
    ) -> None:
        super().__init__(feature_map=feature_map, enforce_psd=enforce_psd)
        self._kernel, self._engine = FidelityKernel(Embedding.of(feature_map)), engine or BatchedEngine()

    def evaluate(self, x_vec: Floats, y_vec: Floats | None = None) -> Floats:
        """(x rows, y rows) fidelities; with no `y_vec`, those of `x_vec` with itself."""
        left = np.atleast_2d(np.asarray(x_vec, dtype=np.float64))
        if y_vec is not None and not np.array_equal(left, y_vec):
            return self._kernel.matrix(left, np.atleast_2d(np.asarray(y_vec, dtype=np.float64)), self._engine)
        matrix = self._kernel.matrix(left, None, self._engine)
        if self._engine.exact or not self.enforce_psd:
            return matrix
        values, vectors = np.linalg.eigh(matrix)
        return (vectors * values.clip(0)) @ vectors.T
