"""The verdict on users' files, under default settings."""

import numpy as np
import pandas as pd
import pytest

from qexp.evaluation.summary import Estimate, Evidence, Scorecard, Summary
from qexp.evaluation.verdict import is_detected, verdict


@pytest.fixture
def judged(summary_of, tmp_path):
    def run(values, labels, *words, **columns):
        table = pd.DataFrame(values).round(3).add_prefix("s").assign(**columns, fault=labels)
        table.to_csv(tmp_path / "rows.csv", index=False)
        return summary_of(
            "dataset=table", f"dataset.path={tmp_path / 'rows.csv'}", "dataset.label=fault", *words
        )

    return run


def walks(rows=1200):
    return np.random.default_rng(0).normal(size=(rows, 6)).cumsum(axis=0)


def test_labels_that_are_unrelated_to_drifting_sensors_are_not_detected(judged):
    summary = judged(walks(), (np.arange(1200) % 100 >= 75).astype(int), "model=svm")
    area = summary.model.metrics["roc_auc"]
    assert area.low < 0.5 < area.high
    assert summary.verdict[0].startswith("Nothing is detected")
    assert "dataset.time=none" in summary.evidence.split
    assert summary.verdict[-1].startswith("Shuffling would score better")


def test_one_episode_cannot_be_told_from_drift(judged):
    labels = (np.arange(600) >= 420).astype(int)
    summary = judged(walks(600) + 200 * labels[:, None], labels, "model=logistic")
    assert summary.model.metrics["roc_auc"].mean > 0.99
    assert "one episode cannot be told from drift" in summary.verdict[0]
    assert not is_detected(summary)


@pytest.mark.parametrize("case", ["flickers", "strays", "noisy drift"])
def test_one_period_cannot_be_told_from_drift_however_it_is_labelled(judged, case):
    rng, rows = np.random.default_rng(0), np.arange(600)
    labels = {
        "flickers": (rows >= 420) & (rng.random(600) < 0.8),
        "strays": (rows >= 420) | (rows % 70 == 0),
        "noisy drift": rows >= 420,
    }[case]
    values = rows[:, None] / 150 + rng.normal(size=(600, 6)) * (1 if case == "noisy drift" else 0.3)
    summary = judged(values, labels.astype(int), "model=logistic")
    assert summary.model.metrics["roc_auc"].mean > 0.6
    assert "cannot be told from drift" in summary.verdict[0]
    assert not is_detected(summary)


def test_a_table_that_is_sorted_by_class_gets_a_useful_interval_and_both_readings(judged):
    labels = (np.arange(180) >= 120).astype(int)
    summary = judged(
        np.random.default_rng(0).normal(size=(180, 4)) + 2 * labels[:, None], labels, "model=logistic"
    )
    assert summary.model.metrics["roc_auc"].low > 0.9
    assert "sorted table" in summary.verdict[0] and "cannot be told from drift" in summary.verdict[0]
    assert "dataset.time=none" in summary.verdict[-1]


def test_two_folds_that_cannot_train_on_early_episodes_keep_the_warning(judged):
    rows = np.arange(900)
    labels = ((rows < 420) & (rows % 140 >= 100)).astype(int)
    summary = judged(walks(900), labels, "model=logistic", "dataset.time=row", "protocol.folds=2")
    assert summary.evidence.confined == [1] and not is_detected(summary)


def test_intervals_count_machines_and_the_verdict_says_that_they_are_few(judged):
    rng, machine = np.random.default_rng(0), np.arange(600) % 12
    values = rng.normal(size=(12, 3))[machine] + 0.1 * rng.normal(size=(600, 3)) + 20 * (machine < 6)[:, None]
    summary = judged(values, (machine < 6).astype(int), "model=logistic", "dataset.group=unit", unit=machine)
    recall = summary.model.metrics["recall"]
    assert recall.low < 0.7 < 0.9 < recall.mean
    assert summary.verdict[0].startswith("Faults are detected")
    assert summary.verdict[-1].startswith("Few machines limit the answer")


def card(value, spread=0.003, seed=0, **means):
    influence = (spread * np.random.default_rng(seed).normal(size=30)).tolist()
    metrics = {
        name: Estimate(mean=mean, low=mean - 0.1, high=mean + 0.1, folds=[], influence=influence, units=200)
        for name, mean in ({"f1": value, "roc_auc": value} | means).items()
    }
    return Scorecard(metrics=metrics, confusion=[[800, 200], [0, 200]])


def said(model, rows=200, task="classification", **fields):
    evidence = Evidence(split="", unit="row", units=[1000, rows], rows=[1000, rows])
    known = {"quantum": True, "leaking": False, "classes": ["ok", "worn"], "references": {}}
    known |= {"split_hash": "", "test_train_ratio": 0.25}
    summary = Summary.model_construct(model=model, task=task, evidence=evidence, **(known | fields))
    return " ".join(verdict(summary))


@pytest.mark.parametrize(
    ("own", "words"),
    [
        (card(0.8, seed=1), "falls behind"),
        (card(0.9), "matches"),
        (card(0.88, seed=1), "cannot be told apart from"),
        (card(0.99, seed=1), "beats"),
    ],
)
def test_the_model_is_set_against_the_best_classical_reference(own, words):
    references = {"constant": card(0.5), "logistic": card(0.7), "boosting": card(0.9), "untrained": card(1)}
    assert f"The model {words} the best classical reference, gradient boosting" in said(
        own, references=references
    )


def test_the_reduction_is_blamed_only_for_what_it_costs():
    def with_reduced(own, reduced):
        return said(
            card(own), references={"logistic": card(1), "logistic_reduced": card(reduced)}, directions=8
        )

    assert "The reduction lost the fault" in with_reduced(0.47, 0.48)
    assert "The reduction limits the model" in with_reduced(0.8, 0.85)
    assert "reduction" not in with_reduced(0.47, 1)
    assert "reduction" not in with_reduced(1, 0.6)


@pytest.mark.parametrize(("whole", "reduced"), [(0.5, 0.5), (0.45, 0.3)])
def test_the_reduction_is_not_blamed_for_a_fault_that_the_method_misses_on_all_inputs(whole, reduced):
    references = {"boosting": card(0.9), "logistic": card(whole), "logistic_reduced": card(reduced)}
    assert "reduction" not in said(card(0.5), references=references, directions=8)


def test_a_high_score_whose_interval_holds_chance_is_neither_found_nor_denied():
    unsure = card(0.95, spread=0.05)
    unsure.metrics["roc_auc"].low = 0.4
    assert said(unsure).startswith("There is too little data to confirm detection")


def test_a_fault_that_shows_more_in_some_periods_than_in_others_is_detected_and_called_uneven(judged):
    rng, rows = np.random.default_rng(0), np.arange(3000)
    labels = (rows % 60 >= 45).astype(int)
    values = rng.normal(size=(3000, 3)) + (labels * np.where(rows < 1200, 0.25, 4))[:, None] * [1, 0, 0]
    summary = judged(values, labels, "model=logistic", "dataset.time=row")
    assert summary.model.metrics["roc_auc"].low < 0.5
    assert summary.verdict[0].startswith("Faults are detected")
    assert "Detection is uneven" in summary.verdict[0]


def test_few_faults_a_missed_false_alarm_rate_and_a_leak_are_named():
    assert "Too few faults limit the answer: class 'worn' has 7 tested rows" in said(card(0.9), rows=7)
    assert "20 % against 1 %" in said(card(0.9, false_alarm_rate=0.2), requested_false_alarm_rate=0.01)
    assert "False alarms" not in said(card(0.9, false_alarm_rate=0.2), requested_false_alarm_rate=0.15)
    assert said(card(1), leaking=True).startswith("No verdict")


def test_false_alarms_from_few_shots_are_laid_at_the_threshold(summary_of):
    job = "model=pqae1", "dataset.rows=300", "optimizer.epochs=3", "engine=batched", "engine.shots=2"
    assert "training.noise=threshold" in summary_of(*job).verdict[-1]
    assert not summary_of(*job, "training.noise=threshold").uncalibrated


def test_the_verdict_says_when_the_components_miss_the_one_sensor_that_moves(judged):
    rng, labels = np.random.default_rng(0), (np.arange(400) % 10 == 0).astype(int)
    values = np.repeat(rng.normal(size=(400, 8)), 3, axis=1) + 0.1 * rng.normal(size=(400, 24))
    summary = judged(values, labels, oil=rng.normal(size=400) + 6 * labels)
    assert summary.references["logistic"].metrics["roc_auc"].mean > 0.99
    assert summary.verdict[0].startswith("Faults can be detected, but this model")
    assert "falls behind" in summary.verdict[1]
    assert summary.verdict[2].startswith("The reduction lost the fault")


def test_a_healthy_log_is_tested_on_later_rows_and_its_false_alarms_are_told(judged):
    values = np.random.default_rng(0).normal(size=(600, 3)) + np.exp(np.arange(600) / 60)[:, None] / 20
    summary = judged(values, 0, "model=mahalanobis", "dataset.label=null", "dataset.time=row")
    assert summary.protocol == "forward"
    assert "later normal rows" in summary.verdict[0]
    assert summary.verdict[1].startswith("False alarms are far above the rate that was asked for")


def test_on_real_bearings_a_clear_gap_is_decided_and_the_single_recording_is_named(summary_of, real_data):
    real_data("cwru")
    summary = summary_of("dataset=cwru_severity", "model=qsvm", "protocol.repeats=2")
    assert "one recording cannot be told from" in summary.verdict[0]
    assert "falls behind" in summary.verdict[1]
