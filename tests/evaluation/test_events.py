import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qexp.detector.persistence import lasting
from qexp.evaluation.scores.events import EventFinder, alarm_scores, spans


def marks(text):
    return np.array([mark == "x" for mark in text])


def test_alarms_are_counted_by_row_and_by_event_with_no_point_adjustment():
    faults, alarms = marks("..xxxx....xx........"), marks("....x..........x.x..")
    scores = alarm_scores(faults, alarms, np.arange(20) == 0, lull=1, interval=3600)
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


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(0, 4))
def test_events_do_not_depend_on_the_chunks(seed, size, lull):
    rng = np.random.default_rng(seed)
    alarms, begins = rng.random(60) < 0.3, rng.random(60) < 0.1
    table, finder, events = pd.DataFrame({"score": rng.random(60), "drivers": "a"}), EventFinder(lull, {}), []
    for part in (slice(start, start + size) for start in range(0, 60, size)):
        events += finder.add(table[part], alarms[part], begins[part], {0: slice(None)})
    found = [(event.first, event.last) for event in events + finder.close()]
    assert found == list(zip(*spans(alarms, begins, lull), strict=True))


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
    components = result.detector.transform(result.data.X)
    # Each step's inputs are standardised on their own, over nearly the same rows.
    np.testing.assert_allclose(components[20:, 4:6], components[17:-3, 6:8], atol=0.1)
