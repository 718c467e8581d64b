"""A quick form of scripts/simulate_verdicts.py. Its seeds are fixed, and its models have no randomness."""

import pytest

from scripts.simulate_verdicts import METRICS, rates
from scripts.verdict_scenarios import SCENARIOS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", ["independent rows", "a third class of five rows", "a log with no clock"])
def test_intervals_cover_and_only_real_faults_are_detected(kind):
    meaningless, real = rates(SCENARIOS[kind], 0, runs=10), rates(SCENARIOS[kind], 2.5, runs=5)
    assert min(found[metric] for found in (meaningless, real) for metric in METRICS) >= 0.9
    assert meaningless["detected"] <= 0.1
    assert real["detected"] >= 0.75


@pytest.mark.parametrize(
    "kind", ["lone faults at a drifting rate", "faulty machines", "faulty machines, holdout"]
)
def test_a_fault_rate_that_follows_the_period_or_the_machine_is_not_detected(kind):
    found = rates(SCENARIOS[kind], 0, runs=10)
    assert found["roc_auc"] >= 0.9
    assert found["detected"] <= 0.1


def test_machines_are_not_taken_for_faults_whatever_the_columns_names_order_and_company():
    assert rates(SCENARIOS["machines in no order, beside 40 idle sensors"], 0, runs=20)["detected"] <= 0.1
