"""The detector that a run saves behaves as the run reported."""

import numpy as np
import pandas as pd
import pytest


def engines(seed, count):
    """Engines whose sensors move as they wear, and which are labelled in their last 15 cycles."""
    rng, left = np.random.default_rng(seed), np.tile(np.arange(60)[::-1], count)
    table = pd.DataFrame(rng.normal(size=(len(left), 4)) + 3 * np.exp(-left / 15)[:, None]).add_prefix("s")
    return table.assign(soon=(left < 15).astype(int))


@pytest.mark.parametrize("model", ["svm", "mahalanobis"])
def test_with_a_test_file_the_detector_gives_the_predictions_that_were_reported(result_of, tmp_path, model):
    engines(0, 6).to_csv(tmp_path / "a.csv", index=False)
    (tested := engines(1, 3)).to_csv(tmp_path / "b.csv", index=False)
    files = f"dataset.path={tmp_path / 'a.csv'}", f"dataset.test_path={tmp_path / 'b.csv'}"
    result = result_of("dataset=table", *files, "dataset.label=soon", "dataset.positive=1", f"model={model}")
    saved = result.detector.predict(tested)["prediction"]
    np.testing.assert_array_equal(saved.to_numpy(int), result.scores[0]["prediction"])
