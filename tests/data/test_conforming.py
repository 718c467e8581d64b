import numpy as np
import pandas as pd
import pytest

from qexp.data.conforming import conformed
from qexp.data.dataset import Dataset
from qexp.errors import UserError

FAULTY = np.arange(100) % 4 == 0
X = pd.DataFrame({"heat": np.random.default_rng(0).normal(size=100) + 2 * FAULTY})
MODES = pd.Series(np.random.default_rng(1).choice(["idle", "load"], 100))


@pytest.fixture
def scores_of(result_of, monkeypatch):
    def run(**fields):
        monkeypatch.setattr("qexp.data.simulated.Bearings.load", lambda self: Dataset(**fields))
        return result_of("model=logistic", "protocol=holdout").tables()["scores"]

    return run


@pytest.mark.slow
def test_a_data_set_in_everyday_types_scores_as_one_in_the_strict_types(scores_of):
    machines, backwards = np.arange(100) // 10, np.arange(100)[::-1]
    strict = scores_of(X=X.assign(mode=MODES.astype("category")), y=FAULTY.astype(int), groups=machines)
    everyday = scores_of(
        X=X.assign(mode=MODES).set_axis(backwards),
        y=pd.Series(FAULTY, index=backwards),
        groups=[f"pump {number}" for number in machines],
    )
    pd.testing.assert_frame_equal(everyday, strict)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"X": X.to_numpy()}, "give a pandas DataFrame"),
        ({"y": np.where(FAULTY, "worn", "ok")}, "worn"),
        ({"y": np.where(FAULTY, 1, -1)}, "-1"),
        ({"y": np.arange(100) % 3}, "List every class"),
        ({"y": FAULTY[:99]}, "X has 100 rows"),
    ],
)
def test_a_field_that_does_not_fit_is_named(fields, message):
    with pytest.raises(UserError, match=message):
        conformed(Dataset(**{"X": X, "y": FAULTY, **fields}))
