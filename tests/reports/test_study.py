import numpy as np
import pytest
from scipy import stats

from qexp.reports.plan import missing
from qexp.reports.study import Study


def cells(*records):
    return Study.of(records, {}).cells


def failed(run):
    return run.model_copy(update={"summary": None, "error": "No such file."})


def test_seeds_are_pooled_as_repeats(record):
    folds = np.random.default_rng(0).uniform(0.4, 0.9, (3, 5))
    (cell,) = cells(*(record(f1=row, params={"seed": str(seed)}) for seed, row in enumerate(folds)))
    half = stats.t.ppf(0.975, 14) * np.sqrt(1 / 15 + 0.25) * folds.std(ddof=1)
    score = cell.scores["f1"]
    assert (score.low, score.mean, score.high) == pytest.approx(folds.mean() + np.array([-half, 0, half]))


def test_perfect_seeds_keep_the_interval_that_the_rows_allow(record):
    (cell,) = cells(*(record(f1=[1.0] * 5, params={"seed": seed}) for seed in "012"))
    assert cell.scores["f1"].low == pytest.approx(0.95)


@pytest.mark.parametrize(
    "change",
    [
        {"params": {"protocol": "holdout"}},
        {"params": {"protocol.folds": "10"}},
        {"params": {"dataset.path": "b/pumps.csv"}},
        {"params": {"optimizer.evaluations": "50"}},
        {"params": {"engine.shots": "100"}},
        {"params": {"noise.placement": "gate"}},
        {"data_hash": "hash-edited"},
    ],
)
def test_nothing_else_is_pooled_and_the_names_differ(record, change):
    params = {"dataset": "table", "dataset.path": "a/pumps.csv"}
    other = change | {"params": params | {"seed": "1"} | change.get("params", {})}
    found = cells(record(params=params), record(**other))
    assert len({(cell.data, cell.protocol, cell.name()) for cell in found}) == len(found) == 2


def test_values_that_come_with_a_choice_are_not_named(record):
    found = cells(
        record("qnn", params={"optimizer": "adam", "optimizer.epochs": "100"}),
        record("qnn", params={"optimizer": "cobyla", "optimizer.evaluations": "200"}),
        record("svm", params={"model.C": "1"}),
    )
    assert [cell.name() for cell in found] == ["qnn (optimizer=adam)", "qnn (optimizer=cobyla)", "svm"]


def test_merged_faults_are_another_problem(record):
    found = cells(record("qnn", classes=list("abc")), record("pqae1", task="anomaly"))
    assert len({cell.data for cell in found}) == 2


def test_the_newest_attempt_counts(record):
    study = Study.of([record(f1=0.7, started=3), failed(record(started=2)), record(f1=0.9, started=1)], {})
    assert [cell.mean("f1") for cell in study.cells] == pytest.approx([0.7])
    assert not study.failed
    assert len(Study.of([record(started=1), failed(record(started=2))], {}).failed) == 1


def test_missing_cells_allow_for_settings_that_a_model_lacks(record):
    planned = {"model": ["qnn", "svm"], "encoding": ["raw", "best"], "optimizer.rate": ["0.10"]}
    runs = [record("svm"), record("qnn", params={"encoding": "raw", "optimizer.rate": "0.1"})]
    assert missing([planned], runs) == [{"model": "qnn", "encoding": "best", "optimizer.rate": "0.10"}]
    assert missing([{}], []) == []


def test_separate_grids_are_not_crossed(record):
    runs = [record(), record(params={"control": "untrained"}), record(params={"resampling": "smote"})]
    controls, resamplers = {"control": ["none", "untrained"]}, {"resampling": ["none", "smote"]}
    assert missing([controls, resamplers], runs) == []
    assert missing([controls | resamplers], runs) == [{"control": "untrained", "resampling": "smote"}]
