import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit import qasm3
from qiskit.quantum_info import Statevector

from qexp import load_detector
from qexp.tracking.store import Store

FILE = "pompes (été), v=2 [a].csv"


@pytest.fixture
def train(qexp, pumps):
    def run(*words, table=pumps):
        table.to_csv(FILE, index=False)
        qexp("dataset=table", f"dataset.path={FILE}", "dataset.label=State", "protocol=holdout", *words)
        qexp("export", "latest", "--out", "detector")

    return run


def predict(qexp, table, detector="detector"):
    table.to_csv("new.csv", index=False)
    qexp("predict", detector, "new.csv", "--out", "scores.csv")
    return pd.read_csv("scores.csv", keep_default_na=False)


def test_a_detector_scores_alike_everywhere(qexp, train, pumps, tmp_path):
    from mlflow.pyfunc import load_model

    train()
    scores, run = predict(qexp, pumps), Store().find("latest").info
    assert (scores["prediction"] == (pumps["State"] == "worn")).mean() > 0.9
    assert scores["Serial ID"][1] == "'=P0001"
    shuffled = pumps.drop(columns="State").iloc[:, ::-1].assign(extra=1).rename(columns=str.upper)
    pd.testing.assert_frame_equal(predict(qexp, shuffled, run.run_id[:6]), scores)
    for place in "detector", f"{run.artifact_uri}/detector":
        np.testing.assert_array_equal(load_model(place).predict(pumps)["score"], scores["score"])
    moved = shutil.copytree("detector", tmp_path / "elsewhere" / "copy")
    command = [sys.executable, "-m", "qexp", "predict", "copy", "../new.csv", "--out", "again.csv"]
    subprocess.run(command, cwd=moved.parent, check=True, capture_output=True)
    assert (moved.parent / "again.csv").read_bytes() == Path("scores.csv").read_bytes()


@pytest.mark.parametrize("model", ["logistic", "qae_fidelity", "mahalanobis"])
def test_alarms_name_their_driver_and_strange_rows_are_flagged(qexp, train, pumps, model):
    train(f"model={model}")
    new = pumps.iloc[[1] * 4].reset_index(drop=True)
    new.loc[1, "Température [°C]"], new.loc[2, "Mode"], new.loc[3, "Speed"] = 95, "purge", np.nan
    scores = predict(qexp, new)
    assert scores["prediction"][:2].tolist() == [0, 1]
    assert scores["drivers"][0] == ""
    assert scores["drivers"][1].startswith("Température [°C]")
    assert scores["out_of_range_input"].tolist() == ["", "Température [°C]", "Mode", ""]
    assert (scores["out_of_range"].tolist(), scores["gaps"].tolist()) == ([0, 1, 1, 0], [0, 0, 0, 1])


@pytest.mark.parametrize("leak", [np.zeros(200), np.arange(200) % 35 == 0], ids=["always", "when healthy"])
def test_a_change_in_an_input_that_never_varied_is_flagged(qexp, train, pumps, leak):
    train("model=mahalanobis", "dataset.keep=[Leak]", table=pumps.assign(Leak=leak * pumps["Speed"]))
    scores = load_detector("detector").predict(pumps.iloc[[1, 1]].assign(Leak=[0, 500]))
    assert scores["out_of_range_input"].tolist() == ["", "Leak"]


def test_three_classes_are_predicted_by_name(qexp, train, pumps):
    stalled = np.arange(200) % 5 == 1
    table = pumps.assign(State=pumps["State"].mask(stalled, "stalled"), Speed=pumps["Speed"] - 400 * stalled)
    train("model=qsvm_rqnn_adaptive", table=table)
    assert (predict(qexp, table)["prediction"] == table["State"]).mean() > 0.95


def test_the_exported_qasm_is_the_trained_circuit(qexp, train, pumps):
    train("model=qnn", "dataset.drop=[Mode]")
    circuit, detector = qasm3.load("detector/circuit.qasm"), load_detector("detector")
    angles = np.pad(np.arctan(detector.transform(pumps)[0]), (0, 5))
    fault = Statevector(circuit.assign_parameters(angles)).probabilities([0])[1]
    assert fault == pytest.approx(predict(qexp, pumps)["score"][0], abs=1e-10)


def test_bad_detectors_and_files_are_refused_and_nothing_is_lost(qexp, train, pumps):
    train()

    def refusal(detector="detector", file=FILE, out="out.csv"):
        return qexp("predict", detector, file, "--out", out, status=2).err

    before = Path(FILE).read_bytes()
    qexp("predict", "detector", FILE, "--out", "out.csv")
    earlier = Path("out.csv").read_text()
    pumps.drop(columns="Speed").to_csv("short.csv")
    pumps.assign(Speed=[*pumps["Speed"][:-1], "fast"]).to_csv("bad.csv")
    assert "lacks the column 'Speed'" in refusal(file="short.csv")
    assert "fast" in refusal(file="bad.csv")
    assert all(
        "overwrite an input" in refusal(out=out) for out in (f"./{FILE}", "detector/arrays.npz", "mlflow.db")
    )
    pumps.to_csv("next.csv")
    assert "would overwrite an input" in refusal(file="next.csv", out=FILE)
    assert "written as CSV" in refusal(out="scores.xlsx")
    assert "already exists" in qexp("export", "latest", "--out", "detector", status=2).err
    assert "no detector folder" in refusal("0' OR '1")
    for name in "detector.json", "arrays.npz", "part-0.qpy", "manifest.json":
        damaged = shutil.copytree("detector", f"damaged {name}")
        Path(damaged, name).write_bytes(Path(damaged, name).read_bytes()[:-9])
        assert "is damaged" in refusal(damaged)
    manifest = Path("detector/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    assert "newer than this qexp" in refusal()
    assert (Path(FILE).read_bytes(), Path("out.csv").read_text()) == (before, earlier)
    assert not list(Path().glob(".partial*"))


def test_a_model_that_would_need_code_to_open_saves_no_detector(qexp, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "mine.yaml").write_text("_target_: own_bayes.Bayes")
    (tmp_path / "own_bayes.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\nclass Bayes(GaussianNB): ..."
    )
    shown = qexp("--config-dir", ".", "model=mine", "dataset.rows=100").out
    assert "No detector was saved: opening it would run the code of own_bayes.Bayes" in shown


def test_the_training_labels_are_not_overwritten(qexp):
    np.savetxt("series.csv", np.random.default_rng(0).normal(size=(40, 12)), delimiter=",")
    Path("labels.csv").write_text("state\n" + "ok\nfault\n" * 20)
    qexp("dataset=series", "dataset.path=series.csv", "dataset.label_path=labels.csv", "dataset.label=state")
    assert (
        "overwrite an input" in qexp("predict", "latest", "series.csv", "--out", "labels.csv", status=2).err
    )
