"""Will it train? On models whose answer is known."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import z_feature_map
from qiskit.quantum_info import random_statevector
from sklearn.linear_model import LogisticRegression

from qexp import QuantumClassifier
from qexp.architectures import Architecture, Blueprint, IqpVariational, OwnCircuit, Qsvm
from qexp.circuits.readouts import Readout, outcomes
from qexp.diagnostics.circuits import at_other_widths, expressibility
from qexp.diagnostics.diagnosis import diagnose
from qexp.diagnostics.findings import will_it_train
from qexp.errors import UserError
from qexp.learning.kernels import KernelSvm
from qexp.learning.qsvc import Qsvc

ROWS, LABELS = np.random.default_rng(0).normal(size=(60, 8)), np.arange(60) % 2


def answer(estimator, rows=ROWS):
    return will_it_train(diagnose(estimator, rows, LABELS, samples=30), [])[0]


@dataclass(frozen=True)
class AllZero(Architecture):
    """RX on each qubit, scored by P(0...0): the simplest barren plateau (Cerezo et al., 2021)."""

    def design(self, components, classes):
        x, w = ParameterVector("x", components), ParameterVector("w", components)
        circuit = QuantumCircuit(components)
        for qubit in range(components):
            circuit.rx(x[qubit] + w[qubit], qubit)
        return Blueprint(circuit, x, w, Readout(outcomes(components, [0]), "binary"))


@dataclass(frozen=True)
class TwoOutcomes(AllZero):
    """The share of 0...0 in the shots that read it or 1...1, both of which grow rare with the width."""

    def design(self, components, classes):
        readout = Readout(outcomes(components, [0, 2**components - 1]), "normalise")
        return replace(super().design(components, classes), readout=readout)


@pytest.mark.slow
def test_gradient_variance_falls_by_three_eighths_a_qubit_for_a_global_cost():
    rng = np.random.default_rng(0)
    probes = list(at_other_widths(QuantumClassifier(AllZero(), components=8), ROWS, 3, rng))
    slopes = {probe.network.qubits: probe.slopes_and_noise(1500, rng)[0] for probe in probes}
    variances = {qubits: own.var() for qubits, own in slopes.items()}
    assert variances == pytest.approx({qubits: (3 / 8) ** (qubits - 1) / 8 for qubits in (1, 2, 3)}, rel=0.2)


def test_shot_noise_is_that_of_two_shifted_coins():
    x, circuit = Parameter("x"), QuantumCircuit(1)
    circuit.rx(x + Parameter("w"), 0)
    found = diagnose(QuantumClassifier(OwnCircuit(circuit, [x])), ROWS[:, :1], LABELS)
    # At any angle, both p(1 - p) and the squared slope are sin² / 4.
    assert found.own.shots == pytest.approx(1 / 2, rel=0.3)


def test_v1_will_train_whatever_the_draws():
    found = [diagnose(QuantumClassifier(), ROWS, LABELS, samples=20, seed=seed) for seed in range(8)]
    assert {will_it_train(each, [])[0] for each in found} == {
        "Yes at 3 qubits, and no wider version was measured."
    }
    assert max(each.own.shots for each in found) < 100


@pytest.mark.slow
def test_a_deep_random_circuit_on_twelve_qubits_is_hard_to_train():
    rng, x, circuit = np.random.default_rng(0), ParameterVector("x", 2), QuantumCircuit(12)
    for qubit, angle in enumerate(x):
        circuit.ry(angle, qubit)
    for layer in range(14):
        for qubit in range(12):
            circuit.u(*rng.uniform(0, 6, 3), qubit)
            if qubit % 4 == 0:
                circuit.ry(Parameter(f"w{layer}_{qubit}"), qubit)
        for pair in rng.permutation(12).reshape(-1, 2).tolist():
            circuit.cx(*pair)
    said = answer(QuantumClassifier(OwnCircuit(circuit, x)), ROWS[:, :2])
    assert said.startswith("No: at 12 qubits it is hard to train")


@pytest.mark.slow
def test_a_plateau_at_larger_widths_is_foreseen_and_without_entanglers_there_is_none():
    deep, narrow = IqpVariational(layers=6), ROWS[:, :3]
    plateau, plain = (
        will_it_train(diagnose(QuantumClassifier(deep, entangle=entangle), narrow, LABELS, samples=30), [])
        for entangle in (True, False)
    )
    assert "but not at" in plateau[0] or "if that goes on they pass 1,024" in plateau[2]
    assert plain[0] == "Yes at 3 qubits, and up to the 10 that were measured."
    assert "if that goes on" not in plain[2]


def test_a_ratio_that_keeps_its_slopes_on_a_plateau_is_still_called_hard_when_wider():
    found = diagnose(QuantumClassifier(TwoOutcomes()), ROWS[:, :1], LABELS, samples=30)
    assert found.by_qubits[10] > 1e-3
    assert "but not at" in will_it_train(found, [])[0]


def test_weights_that_the_measured_qubit_never_meets_are_found():
    x, circuit = Parameter("x"), QuantumCircuit(2)
    circuit.ry(x, 0)
    circuit.ry(Parameter("w"), 1)
    assert answer(QuantumClassifier(OwnCircuit(circuit, [x])), ROWS[:, :1]).startswith("No: none of its")
    assert "no weights" in answer(QuantumClassifier(Qsvm()))


def test_expressibility_is_nil_for_uniformly_random_states():
    states = np.array([random_statevector(8, seed).data for seed in range(150)])
    assert expressibility(states) < 0.01


@pytest.mark.slow
def test_large_angles_concentrate_a_kernel_and_small_ones_do_not():
    assert answer(Qsvc(bandwidth=2)).startswith("No: at 8 qubits a typical row looks unlike all the others")
    assert "but not at" in answer(Qsvc(bandwidth=2), ROWS[:, :2])
    assert answer(Qsvc(bandwidth=0.03)).startswith("Yes")


def test_a_product_kernel_has_the_moments_of_its_cosines():
    rows = np.random.default_rng(0).uniform(0, np.pi, (200, 3))
    found = diagnose(KernelSvm(z_feature_map(3, reps=1)), rows, np.arange(200) % 2)
    mean, square = 1 / 2**3, (3 / 8) ** 3
    assert found.values.mean() == pytest.approx(mean, abs=0.01)
    assert found.by_qubits == {3: pytest.approx(square - mean**2, rel=0.15)}
    assert found.own.shots == pytest.approx((mean - square) / (square - mean**2), rel=0.5)


def test_a_classical_model_is_refused():
    with pytest.raises(UserError, match="has no circuit"):
        diagnose(LogisticRegression(), ROWS, LABELS)
