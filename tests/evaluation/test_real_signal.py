"""Careful splits still find the faults in public files, which are in `inputs/` beside QEXP_DATA."""

import pytest

from qexp.evaluation.verdict import is_detected

pytestmark = pytest.mark.slow


@pytest.fixture
def run_on(summary_of, real_data):
    def run(name, *words):
        return summary_of(*words, f"dataset.path={real_data(f'../inputs/{name}')}", "model=logistic")

    return run


def test_boosting_on_blocks_of_a_milling_log_beats_logistic_regression_on_its_shuffled_rows(run_on):
    plan = "dataset.label=Machine failure", "dataset.drop=[TWF,HDF,PWF,OSF]"
    summary = run_on("ai4i2020.csv", "dataset=table", *plan)
    assert "unbroken blocks" in summary.evidence.split and is_detected(summary)
    assert summary.references["boosting"].metrics["roc_auc"].mean > 0.9


def test_seismic_bumps_keep_their_score(run_on):
    summary = run_on("seismic-bumps.arff", "dataset=table", "dataset.label=class", "dataset.time=none")
    assert is_detected(summary)
    assert summary.model.metrics["roc_auc"].mean == pytest.approx(0.76, abs=0.025)


def test_a_pump_leak_is_detected_although_the_rig_changes_between_blocks(run_on, real_data):
    labels = real_data("../inputs/hydraulic_profile.txt")
    assert is_detected(
        run_on("hydraulic_VS1.txt", "dataset=series", f"dataset.label_path={labels}", "dataset.label=2")
    )
