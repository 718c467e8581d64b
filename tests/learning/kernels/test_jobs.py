"""The kernel models as users run them, and on real data."""

import numpy as np
import pytest
from sklearn.covariance import EmpiricalCovariance

from qexp.detector.files import circuits_as_qasm, load_detector, to_files
from qexp.learning.kernels import DensityAutoencoder

QUICK = ("protocol=holdout", "engine=batched")


@pytest.mark.parametrize(
    "words",
    [
        "model=qae_density model.landmarks=32",
        "model=qkernel_adaptive model.landmarks=32 model.kernel=projected",
        "model=kernel_svm model.C=1 preprocessing.components=4 +model.feature_map.feature_dimension=4 "
        "model.feature_map._target_=qiskit.circuit.library.z_feature_map",
    ],
)
@pytest.mark.slow
def test_a_saved_detector_gives_the_same_scores_and_names_drivers(words, result_of, tmp_path):
    result = result_of(*words.split(), *QUICK)
    for name, content in to_files(result.detector).items():
        (tmp_path / name).write_bytes(content)
    opened, rows = load_detector(tmp_path), result.data.X.iloc[::10]
    before, after = result.detector.predict(rows), opened.predict(rows)
    np.testing.assert_allclose(after["score"], before["score"], atol=1e-12)
    drivers = set(after["drivers"][after["prediction"] == 1].str.split("; ").explode())
    assert drivers and drivers <= set(rows)
    assert circuits_as_qasm(opened)
    assert result.resources["circuits_per_row"] > 0


@pytest.mark.slow
def test_noise_reaches_the_scores_and_the_run_says_that_the_model_shrank(summary_of):
    summary = summary_of("model=qae_density", "noise=bit_flip", "noise.strengths=[0,0.5]", *QUICK)
    clean, scrambled = (point.metrics["false_alarm_rate"].mean for point in summary.noise)
    assert clean == summary.model.metrics["false_alarm_rate"].mean < 0.3
    assert scrambled > 0.7
    assert (summary.resources["qubits"], summary.resources["circuits_per_row"]) == (5, 48)
    assert any("model.landmarks=16" in note for note in summary.notes)


@pytest.mark.slow
def test_tennessee_eastman_faults_are_detected_as_well_as_by_mahalanobis(real_data):
    folder = real_data("tep")
    train, healthy = np.loadtxt(folder / "d00.dat").T, np.loadtxt(folder / "d00_te.dat")
    faults = np.vstack([np.loadtxt(folder / f"d{fault:02}_te.dat")[160:] for fault in range(1, 11)])
    model = DensityAutoencoder(random_state=0).fit(train)
    ours, theirs = (
        np.mean(score(faults) > np.quantile(score(healthy), 0.99))
        for score in (lambda rows: -model.score_samples(rows), EmpiricalCovariance().fit(train).mahalanobis)
    )
    assert round(ours, 2) >= round(theirs, 2) == 0.79
