"""The threshold that `training.noise=threshold` sets."""

import numpy as np
import pandas as pd


def test_it_suits_the_tested_fit_although_noise_shifts_each_fit_by_another_amount(summary_of, tmp_path):
    random = np.random.default_rng(0)
    values = random.normal(size=(690, 5)) @ random.normal(size=(5, 30)) + 0.15 * random.normal(size=(690, 30))
    faults = random.permutation(690) < 90
    values[faults, random.integers(30, size=90)] += 1.2
    pd.DataFrame(values).add_prefix("sensor ").assign(fault=faults).to_csv(tmp_path / "rig.csv", index=False)
    data = "dataset=table", f"dataset.path={tmp_path / 'rig.csv'}", "dataset.label=fault"
    noise = (
        "noise=amplitude_damping",
        "noise.placement=gate",
        "noise.strengths=[0.02]",
        "training.noise=threshold",
    )
    summary = summary_of(*data, *noise, "model=qae_density", "model.views=[whitened]", "engine=batched")
    metrics = summary.noise[-1].metrics
    assert metrics["false_alarm_rate"].mean < 0.1 and metrics["recall"].mean > 0.85
