"""Gives a scikit-learn estimator or transformer the job's seed."""

from typing import Any

from sklearn.base import clone


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with this seed wherever it has a `random_state` that is not set."""
    unset = [
        key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))
