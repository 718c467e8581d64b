import numpy as np
import pandas as pd
import pytest

from qexp.data.dataset import Dataset


@pytest.fixture(scope="session")
def make_data():
    """Gaussian rows, of which the faults lie `shift` higher in the input `c2`."""

    def make(labels, shift=4.0, seed=0, groups=None, **fields):
        labels = np.asarray(labels, dtype=int)
        X = pd.DataFrame(np.random.default_rng(seed).normal(size=(len(labels), 5))).add_prefix("c")
        X["c2"] += shift * labels
        return Dataset(X=X, y=labels, keys={} if groups is None else {"machine": groups}, **fields)

    return make
