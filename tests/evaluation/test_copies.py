import numpy as np
import pandas as pd
import pytest

from qexp.preprocessing.copies import copy_codes

rng = np.random.default_rng(0)
ORIGIN = rng.permutation(np.repeat(np.arange(300), 3))
NEAR = pd.DataFrame(rng.normal(size=(300, 6))[ORIGIN] + rng.normal(0, 1e-3, (900, 6))).add_prefix("x")


def test_rows_that_differ_by_a_little_noise_share_a_code():
    np.testing.assert_array_equal(pd.factorize(copy_codes(NEAR, near=True))[0], pd.factorize(ORIGIN)[0])


@pytest.mark.parametrize(
    "values",
    [rng.normal(size=(900, 6)), rng.integers(0, 3, (900, 4)), rng.normal(size=(900, 1)) * np.ones(4)],
    ids=["independent", "coarse", "on a line"],
)
def test_rows_that_are_close_by_chance_do_not(values):
    assert len(np.unique(copy_codes(pd.DataFrame(values), near=True))) > 850


def test_near_copies_do_not_make_the_threshold_too_low(result_of, tmp_path):
    NEAR.to_csv(tmp_path / "near.csv", index=False)
    result = result_of("dataset=table", f"dataset.path={tmp_path / 'near.csv'}", "model=qae_density")
    new = pd.DataFrame(rng.normal(size=(1000, 6))).add_prefix("x")
    assert result.detector.predict(new)["prediction"].mean() < 0.12
