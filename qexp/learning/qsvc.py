"""`qsvc`: qiskit-machine-learning's kernel SVM on a ZZ feature map."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from qexp.errors import require
from qexp.learning.kernel import KernelExpansion, zz_kernel

MAX_ROWS, MAX_QUBITS = 15_000, 10


class Qsvc(ClassifierMixin, BaseEstimator):
    """A class-weighted SVM on exact fidelities, with a qubit for each component times `bandwidth`."""

    def __init__(self, *, C: float = 1.0, bandwidth: float = 0.05) -> None:
        self.C, self.bandwidth = C, bandwidth

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit one margin for two classes, and one for each class against the rest for more."""
        from qiskit_machine_learning.algorithms import QSVC

        rows, given = validate_data(self, X, y, dtype=np.float64)
        require(
            len(rows) <= MAX_ROWS and rows.shape[1] <= MAX_QUBITS,
            f"qsvc compares all pairs of rows, and takes up to {MAX_ROWS:,} rows of {MAX_QUBITS} "
            f"components; it was given {len(rows):,} of {rows.shape[1]}. Choose another model.",
        )
        self.classes_ = np.unique(given)
        kernel = zz_kernel(self.bandwidth * rows, self.bandwidth * rows)
        targets = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        coefficients, intercepts = np.zeros((len(rows), len(targets))), np.zeros(len(targets))
        for column, target in enumerate(targets):
            machine = QSVC(quantum_kernel="precomputed", C=self.C, class_weight="balanced")  # type: ignore[arg-type]
            machine.fit(kernel, given == target)
            coefficients[machine.support_, column] = machine.dual_coef_[0]
            intercepts[column] = machine.intercept_[0]
        used = coefficients.any(axis=1)
        self.scorer_ = KernelExpansion(rows[used], coefficients[used], intercepts, self.bandwidth)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the largest margin."""
        check_is_fitted(self)
        return self.classes_[self.scorer_.scores(validate_data(self, X, reset=False)).argmax(axis=1)]
