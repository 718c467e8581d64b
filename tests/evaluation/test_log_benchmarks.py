"""The default detector of a log on public data, with one set of settings."""

from dataclasses import replace

import pandas as pd
import pytest

from qexp.cli.parts.building import build_experiment
from qexp.cli.running.execution import load_data
from qexp.cli.running.planning import compose_job
from scripts import tsb_ad

pytestmark = pytest.mark.slow


def figures(*settings):
    """F1, the share detected and the false-alarm rate."""
    job = compose_job("model=qae_density", "engine=batched", *settings)
    (tested,) = replace(build_experiment(job), baselines={}).run(load_data(job)).scores
    faulty, alarms = tested["label"] > 0, tested["prediction"] > 0
    f1 = 2 * (faulty & alarms).sum() / (faulty.sum() + alarms.sum())
    return f1, alarms[faulty].mean(), alarms[~faulty].mean()


def test_skab(real_data):
    real_data("skab")
    f1, _, false_alarms = figures("dataset=skab")
    assert round(f1, 2) >= 0.81 and false_alarms <= 0.2


def test_batadal(real_data, tmp_path):
    for name in "dataset03.csv", "test_dataset.csv":
        pd.read_csv(real_data("batadal") / name).round(2).drop(columns="DATETIME").to_csv(
            tmp_path / name, index=False
        )
    files = f"dataset.path={tmp_path / 'dataset03.csv'}", f"dataset.test_path={tmp_path / 'test_dataset.csv'}"
    assert figures("dataset=log", *files, "dataset.label=ATT_FLAG", "dataset.positive=1")[0] >= 0.9


def test_tsb_ad(real_data):
    real_data("tsb_ad")
    found = tsb_ad.summary(tsb_ad.table("model=gaussian_density"))
    assert found["causal"] >= 0.5 and found["caught"] >= 0.75
