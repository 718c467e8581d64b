"""The benchmark section, on records whose scores are known."""

import numpy as np
import pytest
from scipy.stats import wilcoxon

from qexp.reports.sections import benchmark
from qexp.reports.study import Study

TABLES = ["Pima", "thyroid", "Waveform", "cardio", "letter", "musk", "vowels", "Wilt"]
BASE = np.linspace(0.6, 0.88, 8)
SCORES = {
    "qae_density": BASE + np.linspace(0.01, 0.08, 8),
    "gaussian_density": BASE + np.linspace(0.01, 0.08, 8) + 0.001 * np.array([1, -2, 3, -4, 5, -6, 7, -12]),
    "mahalanobis": BASE,
}


@pytest.fixture
def records(record):
    def run(model, table, score, task):
        params = {"dataset": "adbench", "dataset.name": table}
        return record(model, score, params=params, task=task, data_hash=table, quantum=model[0] == "q")

    runs = [
        run(model, *pair, "anomaly") for model in SCORES for pair in zip(TABLES, SCORES[model], strict=True)
    ]
    runs += [run(model, table, 0.95, "classification") for model in ("svm", "logistic") for table in TABLES]
    return [*runs, run("lof", "Pima", 0.97, "anomaly")]


def test_each_task_has_its_means_halves_and_tests(records):
    section = benchmark.section(Study.of(records, []))
    tables = {block.title: block for block in section.blocks if hasattr(block, "rows")}
    means = tables["Normal rows only: ROC AUC over 8 tables"]
    assert means.columns[2:5] == ["Mean", "Design (3)", "Held back (5)"]
    ours = SCORES["qae_density"]
    assert means.rows[0][:2] == ["qae_density", "quantum"]
    assert means.rows[0][2:5] == pytest.approx([ours.mean(), ours[:3].mean(), ours[3:].mean()])
    assert [row[1] for row in means.rows] == ["quantum", "twin", "classical"]
    assert "Left out for missing cells: lof" in means.note
    assert {row[0] for row in tables["Labelled rows: PR AUC over 8 tables"].rows} == {"svm", "logistic"}

    twin, rival = tables["qae_density against each other model"].rows
    assert (twin[2:4], twin[-1]) == ([4, 4], "undecided")
    assert (rival[2:4], rival[-1]) == ([8, 0], "higher")
    assert rival[4] == pytest.approx(2 * wilcoxon(ours, BASE).pvalue)
    findings = " ".join(sentence for finding in section.findings for sentence in finding.sentences)
    assert "baseline, mahalanobis, by +0.045, which is beyond chance" in findings
    assert "its twin, gaussian_density, by +0.001, which could be chance" in findings


def test_other_data_has_no_such_section(record):
    runs = [record(model, params={"dataset": data}) for model in ("svm", "qnn") for data in ("cwru", "spid")]
    assert not benchmark.section(Study.of(runs, [])).blocks
