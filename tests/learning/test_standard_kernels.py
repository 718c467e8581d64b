"""The two standard kernel models against scikit-learn's SVM on kernels worked out with matrices."""

from functools import reduce
from itertools import combinations

import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp
from scipy.linalg import expm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from qexp.learning.standard_kernels import IqpKernelSvm, ProjectedKernelSvm

ROWS = np.random.default_rng(0).normal(5, 3, size=(30, 3))
LABELS = ROWS[:, 0] + ROWS[:, 1] > 11
SCALED = MinMaxScaler((-np.pi / 2, np.pi / 2)).fit_transform(ROWS)


def pauli(letters, qubits, width):
    return SparsePauliOp.from_sparse_list([(letters, qubits, 1)], width).to_matrix()


def margins(kernel):
    return SVC(kernel="precomputed", C=10).fit(kernel, LABELS).decision_function(kernel)


@pytest.mark.parametrize("zz", ["every", "first"])
def test_the_iqp_kernel_follows_the_definition(zz):
    hadamards, states = reduce(np.kron, [np.array([[1, 1], [1, -1]]) / np.sqrt(2)] * 3), []
    for x in SCALED:
        singles = sum(x[i] * pauli("Z", [i], 3) for i in range(3))
        first = singles + sum(x[i] * x[j] * pauli("ZZ", [i, j], 3) for i, j in combinations(range(3), 2))
        second = first if zz == "every" else singles
        states.append((expm(-0.5j * second) @ hadamards @ expm(-0.5j * first) @ hadamards)[:, 0])
    kernel = np.abs(np.conj(states) @ np.transpose(states)) ** 2
    model = IqpKernelSvm(repeats=2, zz=zz, C=10, class_weight=None).fit(ROWS, LABELS)
    np.testing.assert_allclose(model.decision_function(ROWS), margins(kernel), atol=5e-3)


def test_the_projected_kernel_follows_the_definition():
    start = np.eye(16)[0]
    for qubit, angles in enumerate(np.random.default_rng(7).uniform(0, 2 * np.pi, (4, 3))):
        for axis, angle in zip("ZYZ", angles, strict=True):
            start = expm(-0.5j * angle * pauli(axis, [qubit], 4)) @ start
    values = []
    for x in SCALED:
        state = start
        for j in [0, 1, 2] * 2:
            exchange = sum(pauli(2 * axis, [j, j + 1], 4) for axis in "XYZ")
            state = expm(-0.5j * x[j] * 0.3 * 3 / 2 * exchange) @ state
        values.append([np.vdot(state, pauli(a, [q], 4) @ state).real for a in "XYZ" for q in range(4)])

    class Seeded(ProjectedKernelSvm):
        def _generator(self):
            return np.random.default_rng(7)

    model = Seeded(time=0.3, trotter_steps=2, gamma_factor=2, C=10, class_weight=None).fit(ROWS, LABELS)
    kernel = rbf_kernel(values, gamma=2 / (3 * np.var(values)))
    np.testing.assert_allclose(model.decision_function(ROWS), margins(kernel), atol=5e-3)
