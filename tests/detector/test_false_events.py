import numpy as np
import pytest
from scipy.signal import lfilter

from qexp.detector.decisions import Decision
from qexp.detector.events import Hysteresis
from qexp.detector.false_events import for_false_events, seconds_between
from qexp.errors import UserError

WEEK = 7 * 144  # rows, ten minutes apart


def scores(weeks, seed):
    return lfilter([1], [1, -0.8], np.random.default_rng(seed).normal(size=weeks * WEEK))


def decided(asked, held):
    usual = Decision(threshold=4.0, persistence=9)
    return for_false_events(usual, asked, held, np.full(len(held), np.nan), np.arange(len(held)), 600)


@pytest.mark.parametrize(("asked", "a_week"), [("1/week", 1), ("1/day", 7)])
def test_later_rows_keep_to_the_number_of_events_without_wasting_it(asked, a_week):
    later, rates = scores(200, 99), []
    for seed in range(20):
        decision, doubt = decided(asked, scores(12, seed))
        assert doubt is None
        rule = Hysteresis.of(9, 0, decision.threshold)
        rates.append(len(rule.spans(later > decision.threshold, scores=later)[0]) / 200)
    assert np.mean(np.array(rates) <= a_week) >= 0.6
    assert np.mean(rates) > a_week / 3


def test_a_short_history_promises_nothing_and_a_high_allowance_is_no_stuck_alarm():
    held = scores(1, 0)
    assert "too short" in decided("1/month", held)[1]
    assert np.mean(held > decided("1000/day", held)[0].threshold) <= 0.05


@pytest.mark.parametrize("text", ["3", "0/week", "1/fortnight", "-1/day"])
def test_what_is_no_rate_is_refused(text):
    with pytest.raises(UserError, match="1/week"):
        seconds_between(text)
