import numpy as np
import pandas as pd
import pytest

from qexp.detector.events import Hysteresis
from qexp.detector.persistence import lasting
from qexp.evaluation.scores.events import alarm_scores
from qexp.evaluation.verdict.alarms import alarm_verdict
from qexp.preprocessing.screen import Screened


def marks(text):
    return np.array([mark == "x" for mark in text])


def judged(faults, alarms):
    begins = np.arange(len(faults)) == 0
    events = Hysteresis(lull=1).spans(alarms, begins)
    return alarm_scores(faults, alarms, begins, events, lull=1, echo=3, interval=3600)


def test_an_alarm_that_is_stuck_on_is_false_but_the_echo_of_a_fault_is_not():
    faults = marks("." * 30 + "xxxxx" + "." * 40)
    stuck, echoing = judged(faults, np.ones(75, bool)), judged(faults, marks("." * 31 + "x" * 6 + "." * 38))
    assert (stuck.false_events, stuck.false_alarm_seconds) == (1, 70 * 3600)
    assert (echoing.false_events, echoing.false_alarm_seconds) == (0, 2 * 3600)
    flood, detection = alarm_verdict(stuck, stuck, 0.01)
    assert "too many false alarms" in flood and "100 %" in flood
    assert "not told from health" in detection
    assert alarm_verdict(echoing, stuck, 0.01)[0].startswith("Faults are detected")
    assert alarm_verdict(judged(faults, np.zeros(75, bool)), stuck, 0.01)[0].startswith(
        "Faults are not detected"
    )


def test_alarms_are_counted_by_row_and_by_event_with_no_point_adjustment():
    faults, alarms = marks("..xxxx....xx........"), marks("....x..........x.x..")
    scores = judged(faults, alarms)
    assert (scores.f1, scores.missed_alarm_rate, scores.false_alarm_rate) == pytest.approx(
        (2 / 9, 5 / 6, 2 / 14)
    )
    assert (scores.faults, scores.faults_caught, scores.delay_seconds) == (2, 1, 7200)
    assert (scores.events, scores.false_events, scores.false_events_a_day) == pytest.approx((2, 1, 24 / 14))


def test_persistence_is_a_trailing_median():
    scores = np.random.default_rng(0).normal(size=200)
    np.testing.assert_array_equal(
        lasting(scores, np.arange(200), 9, 0)[8:], pd.Series(scores).rolling(9).median()[8:]
    )


def test_tennessee_eastmans_faults_are_found_at_the_false_alarm_rate_asked_for(result_of, real_data):
    real_data("tep")
    scores = result_of("dataset=tep", "model=qae_density", "engine=batched").scores[0]
    assert scores["prediction"][:960].mean() <= 0.05
    assert scores["prediction"][scores["label"] == 1].mean() >= 0.78


def test_each_skab_log_is_fitted_on_its_start_and_all_are_scored_as_one(summary_of, real_data):
    real_data("skab")
    summary = summary_of("dataset=skab", "dataset.logs=[valve1/3,valve1/9]", "model=mahalanobis")
    assert np.sum(summary.model.confusion) == summary.rows - 800
    assert summary.alarms["model"].f1 == pytest.approx(summary.model.metrics["f1"].mean)
    assert summary.alarms["model"].f1 > summary.alarms["constant"].f1


def test_a_recurrent_model_gets_the_same_components_of_each_step_in_time(result_of, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc")).assign(
        fault=np.arange(400) // 20 % 4 == 0
    )
    table.to_csv(tmp_path / "log.csv", index=False)
    log = "dataset=log", f"dataset.path={tmp_path / 'log.csv'}", "dataset.label=fault", "dataset.steps=4"
    result = result_of(*log, "engine=batched", "protocol=holdout", "optimizer.evaluations=15")
    components = result.detector.transform.components(
        result.detector.inputs(Screened(result.data), result.detector.memory())[1]
    )
    # Each step's inputs are standardised on their own, over nearly the same rows.
    np.testing.assert_allclose(components[20:, 4:6], components[17:-3, 6:8], atol=0.1)
