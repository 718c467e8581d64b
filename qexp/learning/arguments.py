"""What `fit` is given, read as scikit-learn reads it.

Its checks for data frames, and its seeding, take as long as a short fit. Plain arrays and seeds skip them.
"""

from functools import lru_cache
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_random_state, validate_data

from qexp.arrays import Floats


def training_rows(estimator: BaseEstimator, X: ArrayLike) -> Floats:
    """X as finite (rows, features) doubles. The estimator learns their number and any names."""
    if not _is_plain(X):
        return validate_data(estimator, X, dtype=np.float64)
    estimator.n_features_in_ = X.shape[1]
    vars(estimator).pop("feature_names_in_", None)
    return X


def labelled_rows(estimator: BaseEstimator, X: ArrayLike, y: ArrayLike) -> tuple[Floats, np.ndarray]:
    """As `training_rows`, with a class for each row."""
    if _is_plain(X) and type(y) is np.ndarray and y.dtype.kind in "bi" and y.shape == (len(X),):
        return training_rows(estimator, X), y
    rows, labels = validate_data(estimator, X, y, dtype=np.float64)
    check_classification_targets(labels)
    return rows, labels


def generator(random_state: Any) -> np.random.Generator:
    """The generator for a `random_state`, which is None, a seed or a `RandomState`."""
    seed = _remembered_seed(random_state) if isinstance(random_state, int) else _seed(random_state)
    return np.random.default_rng(seed)


def _is_plain(X: Any) -> TypeGuard[Floats]:
    if type(X) is not np.ndarray or X.dtype != np.float64 or X.ndim != 2 or not X.size:
        return False
    return bool(np.isfinite(X).all())


def _seed(random_state: Any) -> int:
    return check_random_state(random_state).randint(2**31)


_remembered_seed = lru_cache(maxsize=64)(_seed)
