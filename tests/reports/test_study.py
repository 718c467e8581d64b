import numpy as np
import pytest
from scipy import stats

from qexp.cli.running.planning import compose_job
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


def test_settings_that_follow_from_others_leave_no_cell_missing(record):
    runs = [record(params={"model.timesteps": n, "model.layers": n}) for n in "12"]
    assert missing([{"model.timesteps": ["1", "2"], "model.layers": ["${model.timesteps}"]}], runs) == []


def test_a_number_is_planned_in_any_spelling_and_the_job_tells_what_parameters_do_not(record):
    job = compose_job("model=logistic", "model.C=1.0")
    runs = [record("logistic", params={"seed": seed, "model.C": "1.0"}) for seed in "01"]
    runs[0].job, runs[1].job = job, job.model_copy(update={"seed": 1})
    (cell,) = cells(*runs)
    assert cell.value("model.C") == 1.0
    assert missing([{"model.C": ["1", "2"]}], runs) == [{"model.C": "2"}]
    runs[1].job = job.model_copy(update={"model": job.model | {"_target_": "mine.Other"}})
    assert len({cell.name() for cell in cells(*runs)}) == 2


@pytest.mark.parametrize("other", [{"code": "edited"}, {"params": {"seed": "1", "model.code": "b"}}])
def test_different_code_is_never_pooled(record, other):
    first = record(f1=0.9, params={"model.code": "a"})
    second = record(f1=0.5, **{"params": {"seed": "1", "model.code": "a"}} | other)
    assert sorted(round(cell.mean("f1"), 2) for cell in cells(first, second)) == [0.5, 0.9]
    assert len({cell.name() for cell in cells(first, second)}) == 2


def test_a_run_that_the_last_command_resumed_counts_before_a_newer_one(record):
    restored, undone = record(f1=0.9, started=1, code="a"), record(f1=0.5, started=2, code="b")
    restored.current = True
    assert [cell.mean("f1") for cell in cells(restored, undone)] == pytest.approx([0.9])
