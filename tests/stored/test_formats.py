"""What an earlier release stored must open, and give the scores that it gave then."""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp, Statevector

from qexp import load_detector
from qexp.evaluation.summary import Summary
from qexp.migration.format_1 import to_format_2


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*.tar.xz")), ids=lambda path: path.name)
def kept(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "kept", filter="data")
    return tmp_path / "kept"


def test_detectors_give_the_same_scores(kept):
    inputs = json.loads((kept / "inputs.json").read_text())
    assert len(inputs) >= 20
    for name, file in inputs.items():
        detector, then = (
            load_detector(kept / name),
            pd.read_csv(kept / f"{name}.scores.csv", keep_default_na=False),
        )
        now = pd.concat(map(detector.predict, detector.reader.stream(kept / file)))
        assert now["score"].tolist() == pytest.approx(then["score"].tolist(), abs=1e-9), name
        for column in "prediction", "out_of_range_input", "gaps":
            assert now[column].tolist() == then[column].tolist(), (name, column)


def test_a_summary_opens(kept):
    assert Summary.read((kept / "summary.json").read_bytes()).rows in (50, 60)


def test_a_format_1_circuit_is_read_without_its_measurements():
    circuit = QuantumCircuit(2, 2)
    circuit.x(0)
    circuit.measure([0, 1], [1, 0])
    assert Statevector(to_format_2(circuit)).probabilities_dict() == {"01": 1}


def test_a_format_1_evolution_keeps_its_product_formula():
    inner, circuit, product = QuantumCircuit(1), QuantumCircuit(1), QuantumCircuit(1)
    inner.append(PauliEvolutionGate(SparsePauliOp(["X", "Z"]), 0.7), [0])
    circuit.append(inner.to_gate(), [0])
    product.rx(1.4, 0)
    product.rz(1.4, 0)
    assert Statevector(to_format_2(circuit)).equiv(Statevector(product))


@pytest.mark.slow
def test_the_guides_still_run(kept, follow, real_data):
    guide = (kept / "guide-engineers.md").read_text("utf-8")
    if "SKAB" in guide:
        shutil.copy(real_data("skab/valve1/0.csv"), "pump.csv")
    if "BATADAL" in guide:
        for path in real_data("batadal").glob("*.csv"):
            shutil.copyfile(path, path.name)
    assert "history.csv" in follow(kept / "guide-engineers.md")
    if "engine.device" in (kept / "guide-researchers.md").read_text("utf-8"):
        pytest.importorskip("qiskit_ibm_runtime", reason="this guide needs the devices extra")
    assert "reuploading" in follow(kept / "guide-researchers.md")
