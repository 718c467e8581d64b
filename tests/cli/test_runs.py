import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from qexp.cli.config.composition import Composer
from qexp.cli.parts.building import build_experiment
from qexp.cli.running.execution import load_data
from qexp.cli.running.planning import compose_job
from qexp.detector.files import circuits_as_qasm, load_detector, to_files
from qexp.evaluation.summarise import summarise
from qexp.tracking.store import Store

COMPOSER = Composer()
SMALL = "dataset.rows=120", "protocol=holdout"


def latest():
    store = Store()
    run = store.find("latest")
    return store.client, run, Path(run.info.artifact_uri.removeprefix("file://"))


def test_a_run_logs_its_settings_metrics_and_files(qexp):
    shown = qexp("noise=all", "noise.strengths=[0,0.2]", "dataset.rows=200").out
    client, run, folder = latest()
    metrics, scores = run.data.metrics, pd.read_parquet(folder / "scores.parquet")
    folds = [fold for _, fold in scores.groupby("fold")]
    assert metrics["test_f1"] == pytest.approx(np.mean([f1_score(f.label, f.prediction) for f in folds]))
    assert metrics["test_roc_auc"] == pytest.approx(np.mean([roc_auc_score(f.label, f.score) for f in folds]))
    assert (metrics["rows"], metrics["positives"], sorted(scores.row)) == (200, 40, list(range(200)))
    assert 0 < metrics["engine_disagreement"] < 1e-10
    assert metrics["constant/f1"] == pytest.approx(1 / 3)
    wanted = {
        "model": "qsvm_rqnn_v1",
        "dataset": "bearing_sim",
        "protocol": "cv",
        "resampling": "qsmote",
        "encoding": "arctan",
    }
    assert wanted.items() <= run.data.params.items()
    assert {"data_hash", "version.qiskit"} <= run.data.tags.keys()
    curve = client.get_metric_history(run.info.run_id, "noise/phase_flip/f1")
    assert [(point.step, point.value) for point in curve] == [
        (0, metrics["test_f1"]),
        (1, metrics["test_f1"]),
    ]
    assert len(client.get_metric_history(run.info.run_id, "loss")) > 20
    names = "circuit.txt confusion_matrix.png roc_curve.png pr_curve.png noise.png noise.csv detector/MLmodel"
    assert all((folder / name).stat().st_size for name in names.split())
    for text in (
        f"{metrics['test_f1']:.3f} [",
        "200 rows, 40 positives",
        'always "fault"',
        "logistic",
        "depolarizing",
    ):
        assert text in shown


def test_settings_that_the_model_does_not_use_are_named(qexp):
    shown = qexp(
        "model=logistic", *SMALL, "optimizer=adam", "optimizer.learning_rate=5", "resampling=none"
    ).err
    assert shown.count("uses the optimizer settings") == 1
    assert "uses the resampling settings" not in shown


# These need a file of the user's, a log or series, and have tests of their own.
@pytest.mark.slow
@pytest.mark.parametrize(
    "model", sorted({*COMPOSER.options("model")} - {"circuit", "forecast", "qrnn", "esn"})
)
def test_every_model_runs_with_noise_and_gives_a_detector_that_opens(model, tmp_path):
    epochs = ["optimizer.epochs=2"] if COMPOSER.has([f"model={model}"], "optimizer.epochs") else []
    noise = "noise=amplitude_damping", "noise.strengths=[0,0.1]"
    job = compose_job(f"model={model}", *SMALL, *epochs, *noise, "search.trials=2")
    result = replace(build_experiment(job), baselines={}).run(load_data(job))
    summary = summarise(result)
    assert summary.noise[0].metrics["f1"].mean == pytest.approx(summary.model.metrics["f1"].mean)
    assert (summary.engine_disagreement or 0) < 1e-10
    for name, content in to_files(result.detector).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    circuits_as_qasm(load_detector(tmp_path))


def test_the_logistic_reference_is_the_logistic_model(qexp):
    qexp("model=logistic", *SMALL)
    metrics = latest()[1].data.metrics
    assert metrics["test_pr_auc"] == metrics["logistic/pr_auc"]
    assert latest()[1].data.params["encoding"] == "none"


def test_the_paper_protocol_is_marked_and_saves_no_detector(qexp):
    assert "LEAKS" in qexp("protocol=paper", "protocol.repeats=1", "dataset.rows=120").out
    _, run, folder = latest()
    assert run.data.tags["leaking"] == "true"
    assert "leaks" in run.info.run_name
    assert json.loads((folder / "summary.json").read_text())["leaking"]
    assert "has no detector" in qexp("export", "latest", "--out", "detector", status=2).err


@pytest.mark.slow
def test_a_sampler_run_states_its_cost_and_logs_the_transpiled_circuit(qexp):
    words = "engine=sampler", "engine.device=fake_manila", "engine.shots=64", *SMALL
    assert "48 circuits" in qexp(*words).err
    assert latest()[1].data.metrics["transpiled_two_qubit_gates"] >= 24
    assert "engine.budget is 100" in qexp(*words, "engine.budget=100", status=2).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "mean", "deviation"),  # of F1 over seeds 0 to 19
    [
        ("model=qsvm_rqnn_v1 dataset=cwru", 0.951, 0.027),
        ("model=qsvm_rqnn_v1 dataset=cwru_severity", 0.839, 0.038),
        ("model=qsvm_rqnn_v2 dataset=cwru", 0.980, 0.014),
        ("model=qsvm_rqnn_v2 dataset=cwru encoding=raw", 0.969, 0.028),
        ("model=qsvm_rqnn_v2 dataset=cwru encoding=arcsin", 0.967, 0.030),
    ],
)
def test_f1_on_real_bearings(summary_of, real_data, words, mean, deviation):
    """Another processor's rounding acts as another seed does, so the bound is four standard errors down."""
    real_data("cwru")
    scores = [summary_of(*words.split(), f"seed={seed}").model.metrics["f1"].mean for seed in range(3)]
    assert np.mean(scores) >= mean - 4 * deviation / np.sqrt(len(scores))


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["efdd", "ifdd"])
def test_data_with_no_signal_shows_chance(qexp, real_data, dataset):
    real_data(dataset)
    qexp(f"dataset={dataset}")
    metrics = latest()[1].data.metrics
    assert metrics["interval/roc_auc_low"] < 0.5 < metrics["interval/roc_auc_high"]


def test_data_lists_what_is_missing_and_says_why_it_cannot_fetch(qexp, monkeypatch, tmp_path):
    monkeypatch.setenv("QEXP_DATA", str(tmp_path))
    rows = dict(line.split()[:2] for line in qexp("data").out.splitlines() if "  " in line)
    assert (rows["bearing_sim"], rows["cwru"]) == ("present", "missing")
    assert "QEXP_OFFLINE" in qexp("data", "cwru", status=2).err
    assert "Did you mean 'cwru'" in qexp("data", "cwur", status=2).err
