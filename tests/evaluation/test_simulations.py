"""A quick form of scripts/simulate_verdicts.py. Its seeds are fixed, and its models have no randomness."""

import pytest

from scripts.simulate_verdicts import METRICS, SCENARIOS, rates

KINDS = ["independent rows", "a third class of five rows", "a log with no clock", "faulty machines"]


@pytest.mark.parametrize("kind", [*KINDS, "faults on each machine, holdout"])
def test_intervals_cover_and_only_real_faults_are_detected(kind):
    meaningless, real = rates(SCENARIOS[kind], 0, runs=20), rates(SCENARIOS[kind], 2.5, runs=8)
    assert min(found[metric] for found in (meaningless, real) for metric in METRICS) >= 0.9
    assert meaningless["detected"] <= 0.1
    assert real["detected"] >= 0.75


def test_a_fault_rate_that_drifts_beside_noisy_inputs_is_not_detected():
    found = rates(SCENARIOS["lone faults at a drifting rate"], 0, runs=20)
    assert found["roc_auc"] >= 0.9
    assert found["detected"] <= 0.1


def test_machines_that_share_their_episodes_and_happen_to_be_alike_are_not_detected():
    found = rates(SCENARIOS["the same faults on four machines of ten"], 0, runs=12)
    assert found["roc_auc"] >= 0.9
    assert found["detected"] <= 0.1
