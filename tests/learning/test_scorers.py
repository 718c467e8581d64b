"""Scorers give what the estimators behind them give."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from qexp.engines import BatchedEngine
from qexp.learning.scorers import scorer_of


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("intercept", [True, False])
def test_logistic_regression_keeps_its_probabilities(classes, intercept):
    X, y = np.random.default_rng(0).normal(size=(90, 5)), np.arange(90) % classes
    model = LogisticRegression(fit_intercept=intercept).fit(X + y[:, None], y)
    rows = np.vstack([X, 1e100 * X])
    np.testing.assert_allclose(
        scorer_of(model).scores(rows, BatchedEngine()), model.predict_proba(rows), 1e-14
    )
