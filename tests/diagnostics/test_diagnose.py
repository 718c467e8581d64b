"""What `qexp diagnose` concludes, on models whose trouble is known."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import z_feature_map
from sklearn.linear_model import LogisticRegression

from qexp import QuantumClassifier
from qexp.architectures import IqpVariational, OwnCircuit, Qsvm
from qexp.cli.commands import run_command
from qexp.diagnostics.diagnosis import diagnose
from qexp.diagnostics.page import sections
from qexp.errors import UserError
from qexp.learning.kernels import KernelSvm
from qexp.learning.qsvc import Qsvc

ROWS, LABELS = np.random.default_rng(0).normal(size=(60, 8)), np.arange(60) % 2


def said(estimator, rows=ROWS):
    parts = sections(diagnose(estimator, rows, LABELS, samples=30))
    return " ".join(sentence for part in parts for finding in part.findings for sentence in finding.sentences)


def test_a_deep_circuit_has_a_barren_plateau_and_without_entanglers_it_has_none():
    deep = said(QuantumClassifier(IqpVariational(layers=6)), ROWS[:, :3])
    separable = said(QuantumClassifier(IqpVariational(layers=6), entangle=False), ROWS[:, :3])
    assert "That is a barren plateau" in deep
    assert "no sign of a barren plateau" in separable
    assert "never entangles" in separable


def test_weights_that_the_measured_qubit_never_meets_are_found():
    x, circuit = Parameter("x"), QuantumCircuit(2)
    circuit.ry(x, 0)
    circuit.ry(Parameter("w"), 1)
    assert "No weight can move the output" in said(QuantumClassifier(OwnCircuit(circuit, [x])), ROWS[:, :1])
    assert "no weights" in said(QuantumClassifier(Qsvm()))


def test_large_angles_concentrate_a_kernel_and_small_ones_do_not():
    assert "It has concentrated" in said(Qsvc(bandwidth=2))
    assert "has not concentrated" in said(Qsvc(bandwidth=0.03))


def test_a_product_kernel_has_the_mean_and_deviation_of_its_cosines():
    rows = np.random.default_rng(0).uniform(0, np.pi, (200, 3))
    found = diagnose(KernelSvm(z_feature_map(3, reps=1)), rows, np.arange(200) % 2)
    assert found.values.mean() == pytest.approx(1 / 2**3, abs=0.01)
    assert found.by_qubits == {3: pytest.approx(np.sqrt((3 / 8) ** 3 - 1 / 4**3), abs=0.015)}


def test_a_kernel_of_small_separate_turns_is_found_to_be_gaussian():
    assert "should learn about as well" in said(KernelSvm(z_feature_map(3, reps=1)), 0.2 * ROWS[:, :3])


def test_a_classical_model_is_refused():
    with pytest.raises(UserError, match="has no circuit"):
        diagnose(LogisticRegression(), ROWS, LABELS)


@pytest.mark.parametrize(
    ("model", "subject"), [("qnn", "Will it train?"), ("iqp_kernel", "Gaussian kernel?")]
)
def test_the_command_prints_its_findings_and_writes_them_with_figures(model, subject, tmp_path, capsys):
    words = [f"model={model}", "dataset.rows=100", "preprocessing.components=3"]
    assert run_command("diagnose", [*words, "--samples", "20", "--out", str(tmp_path)]) == 0
    page = (tmp_path / "index.html").read_text()
    assert subject in capsys.readouterr().out
    assert subject in page
    assert page.count("<img") == 2
