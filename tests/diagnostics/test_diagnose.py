"""The whole diagnosis, from the command line."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qexp import run
from qexp.diagnostics.engineered import engineered_task
from qexp.evaluation.experiment import Experiment
from qexp.evaluation.training.fitting import Candidate, Model
from qexp.evaluation.training.folds import Preparation
from qexp.learning.kernels import KernelSvm
from qexp.learning.kernels.density import DensityAutoencoder
from qexp.learning.kernels.landmarks import Landmarks
from qexp.learning.kernels.similarity import GaussianKernel
from qexp.learning.kernels.views import View
from qexp.learning.standard_kernels import IqpKernelSvm
from qexp.preprocessing.pipeline import Preprocessing
from tests.cli.conftest import qexp  # noqa: F401

SMALL = "dataset.rows=100", "protocol.folds=2", "--samples", "20"


class GaussianTwin(KernelSvm):
    def _landmarks(self, embedding, points):
        return Landmarks(View(), GaussianKernel(), points)


def lead(estimator, rows):
    experiment = Experiment(model=Model([Candidate(estimator, Preparation(Preprocessing()))]))
    model = engineered_task(experiment, estimator, rows, np.arange(len(rows)) % 2).model
    return model.scores["roc_auc"].mean - model.baseline("roc_auc").scores["roc_auc"].mean


@pytest.mark.slow
def test_the_iqp_kernel_wins_on_its_engineered_labels_and_a_gaussian_twin_does_not():
    rows = np.random.default_rng(0).uniform(-0.5, 0.5, (300, 5))
    assert lead(IqpKernelSvm(), rows) >= 0.2
    assert lead(GaussianTwin(), 1.2 * rows) < 0.1


@pytest.mark.slow
def test_a_models_classical_views_of_the_rows_earn_it_no_win():
    rng = np.random.default_rng(0)
    rows = np.exp(rng.normal(size=(150, 2)) @ rng.normal(size=(2, 5)) + 0.1 * rng.normal(size=(150, 5)))
    assert lead(DensityAutoencoder(kernel="gaussian"), rows) <= 0


@pytest.mark.slow
def test_each_question_is_answered_first_and_a_device_gets_its_shots_and_time(qexp):  # noqa: F811
    pytest.importorskip("qiskit_ibm_runtime")
    shown = qexp("diagnose", "engine.device=fake_manila", *SMALL).out
    assert re.search(r"Will it train\?\nYes", shown)
    assert re.search(r"imitate it\?\n[\w ]+: a Fourier series", shown)
    assert re.search(r"wins\?\nThat is not known", shown)
    assert Path("diagnosis/index.html").read_text().count("<img") == 3

    table = pd.read_csv("diagnosis/tables/scores-and-device-time.csv", thousands=",", dtype={"Shots": str})
    areas = dict(zip(table["Shots"], table["ROC AUC"], strict=True))
    fewest = re.search(r"device\?\nIt takes (?:over )?([\d,]+) shots", shown)[1]
    short = [int(shots.replace(",", "")) for shots, area in areas.items() if area < areas["endless"] - 0.02]
    assert fewest == f"{min(2 * max(short, default=8), 16384):,}"
    seconds = dict(zip(table["Shots"], table["Seconds for 1,000 rows"], strict=True))
    assert seconds["1,024"] == round(2 * 7 + 0.00035 * 2000 * 1024)

    Path("diagnosis/figures/mine.svg").touch()
    qexp("diagnose", *SMALL)
    assert not list(Path("diagnosis").rglob("score*"))
    assert Path("diagnosis/figures/mine.svg").exists()


@pytest.mark.slow
def test_a_kernel_that_is_made_smaller_for_the_device_says_so(qexp):  # noqa: F811
    pytest.importorskip("qiskit_ibm_runtime")
    words = "model=qae_density", "model.landmarks=4", "dataset.rows=80", "engine.device=fake_manila"
    assert "a smaller one: model.qubits=5" in qexp("diagnose", *words, "protocol.folds=2").out
    assert "classical twin" in Path("diagnosis/figures/scores-on-engineered-labels.svg").read_text("utf-8")
    assert "a smaller one" in Path("diagnosis/index.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("control", ["none", "no_entanglement"])
def test_the_table_of_engineered_labels_runs_with_the_score_that_was_stated(qexp, control):  # noqa: F811
    words = "model=iqp_kernel", "preprocessing.components=4", f"control={control}"
    shown = " ".join(qexp("diagnose", *words, *SMALL).out.split())
    assert "They show nothing about your own labels" in shown
    assert "whatever the labels" not in shown
    stated = float(re.search(r"On those labels of 100 rows, its ROC AUC is ([\d.]+)", shown)[1])
    command = re.search(r"if it wins on them: qexp (.*?) What would", shown)[1]
    assert run(*shlex.split(command)).metrics["test_roc_auc"] == pytest.approx(stated, abs=0.001)
    own_data = "dataset=table", "dataset.path=diagnosis/engineered_labels.csv"
    assert "its own data" in qexp("diagnose", "model=iqp_kernel", *own_data, status=2).err


@pytest.mark.slow
def test_without_labelled_faults_no_score_is_compared_and_no_shots_are_called_enough(qexp):  # noqa: F811
    pytest.importorskip("qiskit_ibm_runtime")
    pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=[*"abc"]).to_csv(
        "ok.csv", index=False
    )
    words = "model=qae_fidelity", "dataset=table", "dataset.path=ok.csv", "engine.device=fake_manila"
    shown = qexp("diagnose", *words, *SMALL[1:]).out
    assert shown.startswith("qae_fidelity on ok.csv")
    assert "how many it needs was not measured" in shown
    assert "of which none is a fault" in shown
    assert "paired difference" not in shown


@pytest.mark.parametrize("name", ["index.html", "tables/scores.csv", "engineered_labels.csv"])
def test_nothing_but_a_diagnosis_is_replaced(qexp, name):  # noqa: F811
    file = Path("report", name)
    file.parent.mkdir(parents=True)
    file.write_text("<title>mine · qexp report</title>", "utf-8")
    assert "choose another --out" in qexp("diagnose", "--out", "report", status=2).err
    assert [path for path in Path("report").rglob("*") if path.is_file()] == [file]
    assert "mine" in file.read_text("utf-8")


@pytest.mark.parametrize(
    ("word", "remedy"),
    [
        ("model=logistic", "has no circuit"),
        ("engine.shots=64", "chooses its own simulator and shots"),
        ("engine=sampler", "submits nothing"),
        ("control=shuffled_labels", "needs the real labels"),
        ("noise=all", "no noise channel"),
        ("engine.zne=[1,3]", "needs engine.device"),
    ],
)
def test_a_setting_that_would_not_be_used_is_refused(qexp, word, remedy):  # noqa: F811
    assert remedy in qexp("diagnose", word, *SMALL, status=2).err
