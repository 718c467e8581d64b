"""Fits the views over time on a log's healthy rows, and a copy of the model on what they show."""

from dataclasses import replace
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.detector.over_time import OverTime
from qexp.errors import require
from qexp.evaluation.seeds import derive
from qexp.evaluation.splitting.splits import Split
from qexp.evaluation.training.folds import Fold, Folds, Rows
from qexp.learning.base import EngineEstimator
from qexp.learning.baselines import Forecast
from qexp.learning.conversion import as_arrays
from qexp.learning.scorers import scorer_of
from qexp.preprocessing.drift import wandering_sensors
from qexp.preprocessing.history import History, since
from qexp.preprocessing.pipeline import Preprocessing
from qexp.preprocessing.seeding import seeded
from qexp.preprocessing.views import LENGTHS, WINDOWS_NEEDED, Oddness, Views, fit_views
from qexp.preprocessing.wild_cells import mend_wild_cells

# Later healthy rows may be this many times as odd as those that were left out. A short history has shown
# less of what is normal, so the second number, over its rows, is added.
_MARGIN, _MARGIN_ROWS = 1.38, 350
_FAR_MARGINS = 1.5
_FITTED_ROWS, _GAUGED_ROWS = 128, 1000
_TOO_SHORT = (
    f"The views over time need about {WINDOWS_NEEDED * LENGTHS[0]} healthy rows in unbroken stretches. "
    "A fit that had fewer sees only the level."
)


class Seen(NamedTuple):
    """A split's rows in the views over time.

    Attributes:
        numbers: Their places in the data set: first the `healthy` ones that it learns from, then the rest.
        oddness: Of those rows.
    """

    views: Views
    numbers: Ints
    healthy: int
    oddness: Oddness


def scored_over_time(
    fold: Fold, estimator: Any, folds: Folds, settings: Preprocessing
) -> tuple[Fold, OverTime | None]:
    """The fold with its validation and test rows scored over time, and what scored them.

    The views leave out each healthy row's own part of the log, so a split and its inner splits share them.
    """
    split, problem = fold.split, folds.problem
    require(
        in_time_order(folds) or not isinstance(estimator, Forecast),
        "model=forecast needs rows in time order: read the file with dataset=log, and do not shuffle it.",
    )
    if not in_time_order(folds) or not problem.normal_only:
        return fold, None
    if not (settings.over_time or isinstance(estimator, Forecast)):
        return fold, None
    key = split.place, settings.drift, settings.wild_cells
    seen = folds.remember(("views", key), lambda: _seen(folds, split, settings))
    if seen is None:
        return replace(fold, notes=[*fold.notes, _TOO_SHORT]), None

    def compute() -> tuple[OverTime, pd.Series]:
        over_time = _fitted(seen, estimator, settings.width, derive(problem.seed, "over time", *split.place))
        return over_time, pd.Series(over_time(seen.oddness), seen.numbers)

    over_time, scores = folds.remember(("over time", key, settings.width, joblib.hash(estimator)), compute)

    def scored(rows: Rows) -> Rows:
        return rows._replace(view=rows.view._replace(over_time=scores[rows.numbers].to_numpy()))

    return replace(fold, validation=scored(fold.validation), test=scored(fold.test)), over_time


def in_time_order(folds: Folds) -> bool:
    """Whether the rows are a log's, and are tested in its order."""
    return folds.problem.data.ages is not None and not folds.protocol.leaking


def _seen(folds: Folds, split: Split, settings: Preprocessing) -> Seen | None:
    data, labels = folds.problem.data, folds.problem.labels
    assert data.log is not None and data.machines is not None
    history, rows = History.of(data), np.sort(split.rows[labels[split.rows] == 0])
    readings, wanders = history.readings[rows], np.zeros(history.readings.shape[1], bool)
    if settings.wild_cells == "mend":
        readings = mend_wild_cells(pd.DataFrame(readings), labels[rows], normal_only=True)[0].to_numpy()
    ages = since((np.diff(rows, prepend=-2) != 1) | (history.ages[rows] == 0))
    if settings.drift:
        past = data.log.past
        means = past.inputs(readings, ages)[:, (past.steps - 1) * len(wanders) : past.steps * len(wanders)]
        wanders = wandering_sensors(means, data.machines[rows])
    machines = folds.problem.partition().machines
    fitted = fit_views(
        History(readings, ages, np.arange(len(rows))),
        wanders,
        None if machines is None else machines[rows],
        np.random.default_rng(derive(folds.problem.seed, "views", *split.place)),
    )
    if fitted is None:
        return None
    (views, oddness), others = fitted, np.setdiff1d(np.concatenate([split.rows, split.test]), rows)
    if len(others):
        oddness = Oddness.joined([oddness, views(history._replace(rows=others))])
    return Seen(views, np.concatenate([rows, others]), len(rows), oddness)


def _fitted(seen: Seen, estimator: Any, width: int | None, seed: int) -> OverTime:
    rng, margin = np.random.default_rng(seed), _MARGIN + _MARGIN_ROWS / seen.healthy
    healthy = seen.oddness.take(rng.permutation(seen.healthy)[:_GAUGED_ROWS])
    if isinstance(estimator, Forecast):
        typical, high = np.quantile(healthy.forecast, [0.5, 0.99])
        limit = margin * max(high, 1)
        return OverTime(views=seen.views, scorer=None, width=0, typical=typical, limit=limit, far=limit)
    # A sensor that repeats itself exactly has no oddness at all, and a model needs rows that differ.
    rows = (healthy.views + np.abs(rng.normal(0, 0.02, healthy.views.shape)))[:, :width]
    rows /= min(np.quantile(np.linalg.norm(rows, axis=1), 0.99), 1)
    fitted, estimator = rows[: min(_FITTED_ROWS, len(rows) // 2)], seeded(estimator, seed)
    if isinstance(estimator, EngineEstimator):
        estimator.set_params(engine=None)
    estimator.fit(fitted, None)
    scorer = as_arrays(estimator, fitted) or scorer_of(estimator, fitted)
    over_time = OverTime(
        views=seen.views, scorer=scorer, width=rows.shape[1], typical=0, limit=1, far=_FAR_MARGINS * margin
    )
    typical = float(np.median(over_time.outputs(healthy._replace(views=rows[len(fitted) :]))))
    limit = float(np.quantile(over_time.outputs(healthy._replace(views=margin * rows)), 0.99))
    return replace(over_time, typical=typical, limit=max(limit, typical + 1e-6 * max(abs(typical), 1)))
