import numpy as np
import pandas as pd
import pytest
from imblearn.utils.estimator_checks import estimator_checks_generator
from qiskit import QuantumCircuit, transpile
from qiskit_aer import AerSimulator
from sklearn.utils.estimator_checks import check_estimator

from qexp.errors import UserError
from qexp.preprocessing.resampling import QSMOTE, Smote, rotated, swap_test_angles


def on_aer(circuit):
    circuit = transpile(circuit, basis_gates=["u", "cx"], optimization_level=0)
    circuit.save_statevector()
    return AerSimulator().run(circuit).result().get_statevector()


def test_angles_are_those_of_the_compact_swap_test_on_aer():
    row, centroid = np.random.default_rng(0).normal(size=(2, 8)) * [[2], [1]]
    m, c = np.linalg.norm(row), np.linalg.norm(centroid)
    circuit = QuantumCircuit(6)  # the ancilla, the norms, three data qubits and their index
    circuit.prepare_state([c, -m], 1, normalize=True)
    circuit.prepare_state(np.r_[centroid / c, row / m], [2, 3, 4, 5], normalize=True)
    circuit.h(0)
    circuit.cswap(0, 1, 5)
    circuit.h(0)
    zero = on_aer(circuit).probabilities([0])[0]
    cosine = (c**2 + m**2) * (3 - 4 * zero) / (2 * c * m)
    assert swap_test_angles(row[None], centroid[None])[0] == pytest.approx(np.arccos(cosine), abs=1e-9)


@pytest.mark.parametrize(("length", "qubits"), [(2, 2), (5, 3), (8, 3)])
def test_rotation_is_that_of_the_circuit_on_aer(length, qubits):
    row = np.random.default_rng(length).normal(size=length)
    circuit = QuantumCircuit(qubits)
    circuit.prepare_state(np.pad(row, (0, 2**qubits - length)), normalize=True)
    circuit.rx(0.4, range(qubits))
    real = on_aer(circuit).data.real[:length]
    wanted = real * np.linalg.norm(row) / np.linalg.norm(real)
    np.testing.assert_allclose(rotated(row[None], np.array([0.4]))[0], wanted, atol=1e-9)


OTHERS = np.random.default_rng(0).normal(size=(8, 3))


@pytest.mark.parametrize(
    "minority",
    [np.ones((4, 3)), np.ones((1, 3)), np.zeros((2, 3)), np.full((3, 3), 50.0)],
    ids=["same", "one", "zero", "far"],
)
@pytest.mark.parametrize("clusters", [1, 3, 40])
def test_awkward_minorities_give_exact_balance_at_their_own_length(minority, clusters):
    X, y = np.r_[OTHERS, minority], np.r_[[0] * 8, [1] * len(minority)]
    rows, labels = QSMOTE(clusters=clusters, random_state=0).fit_resample(X, y)
    assert np.bincount(labels).tolist() == [8, 8]
    np.testing.assert_array_equal(rows[: len(X)], X)
    np.testing.assert_allclose(np.linalg.norm(rows[len(X) :], axis=1), np.linalg.norm(minority[0]))


def test_a_rare_class_does_not_drift_away():
    X = np.random.default_rng(0).normal(size=(1001, 8))
    new = QSMOTE(random_state=0).fit_resample(X, np.arange(1001) == 0)[0][1001:]
    assert (new @ X[0] / (X[0] @ X[0])).min() > 0.95
    assert len(np.unique(new, axis=0)) > 9


def test_smote_takes_a_small_class_and_names_one_that_is_too_small():
    assert np.bincount(Smote(random_state=0).fit_resample(OTHERS, np.arange(8) < 2)[1]).tolist() == [6, 6]
    with pytest.raises(UserError, match="two training rows"):
        Smote().fit_resample(OTHERS, np.arange(8) < 1)


def test_imbalanced_learn_checks():
    for estimator, check in estimator_checks_generator(QSMOTE(random_state=0)):
        check(estimator)


def test_scikit_learn_checks():
    results = check_estimator(QSMOTE(random_state=0), on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("kind", ["int64", "Int64", "bool"])
def test_whole_numbers_are_not_truncated(kind):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3))).add_prefix("c").assign(on=1.0)
    labels = np.arange(100) < 10
    wanted = QSMOTE(random_state=0).fit_resample(rows, labels)[0]
    pd.testing.assert_frame_equal(
        QSMOTE(random_state=0).fit_resample(rows.astype({"on": kind}), labels)[0], wanted
    )
