"""The detector that a run saves, which must behave as the run reported."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.reading.files import reader_of
from qexp.data.tabular.names import shorten
from qexp.detector.decisions import Decision
from qexp.detector.detector import Detector
from qexp.detector.thresholds import Threshold
from qexp.evaluation.splitting.splits import Split
from qexp.evaluation.training.calibration import calibration_fits, cross_fits, decide
from qexp.evaluation.training.fitting import Candidate, Fit, Model
from qexp.evaluation.training.folds import Folds
from qexp.learning.conversion import as_arrays
from qexp.learning.scorers import Classical
from qexp.preprocessing.features import resolve
from qexp.wording import counted

_SAMPLED_ROWS = 100_000


class Calibrated(NamedTuple):
    """A fit, and the fits whose validation scores set its threshold."""

    fit: Fit
    calibration: list[Fit]


def fit_detector(
    model: Model, folds: Folds, threshold: Threshold, chosen: Sequence[Candidate], tested: Calibrated
) -> tuple[Detector, list[str]]:
    """The detector, and notes for the user.

    Args:
        chosen: Each fold's candidate. The commonest is fitted on the protocol's split for the detector.
        tested: The last fold's model, which is saved as it is where the protocol has no such split.
    """
    fit, calibration = tested
    if not len(folds.splits[-1].test):
        candidate = Counter(chosen).most_common(1)[0][0]
        fit = model.fit(candidate, folds, detector_split(model, folds))
        if fit.held_out is None and model.task == "anomaly" and not model.metered:
            calibration = cross_fits(candidate, model, folds, folds.splits[-1], threshold)
        else:
            calibration = calibration_fits(fit, model, folds, threshold)
    decision, notes = decide([each.held_out for each in calibration], folds, threshold, final=True)
    return _detector(fit, decision, folds), [*_wild_notes(fit), *notes]


def detector_split(model: Model, folds: Folds) -> Split:
    """The rows that fit the detector, and any that are held out to set its threshold.

    A classifier's scores move from one fit to the next, so it keeps validation rows of its own, as each fold
    did. An anomaly model must see every normal state, and takes its threshold from fits that start from the
    same weights, unless those cost money or are noisy. With over two classes there is no threshold.
    """
    last = folds.splits[-1]
    if _cross_fits_freely(model) or len(folds.problem.data.classes) > 2:
        return _unvalidated(last, folds)
    return last


def tested_split(model: Model, folds: Folds, split: Split) -> Split:
    """The split as it is fitted. A healthy log gives the same detector with a test file as without one."""
    is_the_detector = split is folds.splits[-1] and split.forward and folds.problem.data.ages is not None
    return _unvalidated(split, folds) if is_the_detector and _cross_fits_freely(model) else split


def _cross_fits_freely(model: Model) -> bool:
    return model.task == "anomaly" and model.engine.exact and not model.metered


def _unvalidated(last: Split, folds: Folds) -> Split:
    return folds.remember("whole", lambda: replace(last, train=last.rows, validation=last.test[:0]))


def _detector(fit: Fit, decision: Decision, folds: Folds) -> Detector:
    data, transform, rows = folds.problem.data, fit.fold.transform, fit.fold.split.rows
    settings = fit.candidate.preparation.preprocessing
    if folds.problem.normal_only:
        rows = rows[(folds.problem.labels[rows] == 0) & ~folds.aftermath[rows]]
    table, labels = folds.mended(rows, settings)[0], folds.problem.labels[rows]
    values, scorer = transform.columns.matrix(table), fit.scorer
    if isinstance(scorer, Classical):
        scorer = as_arrays(scorer.estimator, fit.fold.train.view.components) or scorer
    categorical = [name for name in transform.columns.owners() if table[name].dtype == "category"]
    typical, influence = _typical_and_influence(values, labels)
    return Detector(
        reader=reader_of(data),
        features=resolve(data, settings.features),
        classes=data.classes,
        transform=transform,
        scorer=scorer,
        decision=decision,
        low=np.fmin.reduce(values),
        high=np.fmax.reduce(values),
        typical=typical,
        influence=influence,
        over_time=fit.over_time,
        screen=folds.screen,
        categories={name: sorted(map(str, table[name].dropna().unique())) for name in categorical},
    )


def _typical_and_influence(values: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Each column's normal median, and one over its deviation, weighted by how far faults move it."""
    normal, faults = (pd.DataFrame(values[part][:_SAMPLED_ROWS]) for part in (labels == 0, labels > 0))
    typical, spread = normal.median(), pd.concat([normal, faults]).std()
    moved = ((faults - typical).abs().mean() / (normal - typical).abs().mean()).clip(1, 3) - 0.9
    influence = moved.fillna(1) / spread.where(spread > 0)
    return typical.to_numpy(), influence.fillna(0).to_numpy()


def _wild_notes(fit: Fit) -> list[str]:
    cells = fit.fold.wild_cells
    if not cells:
        return []
    named = "; ".join(f"{cell.value:g} in '{shorten(cell.column)}', row {cell.row + 1}" for cell in cells[:3])
    return [
        f"{counted(len(cells), 'wild cell')} did not shape the model: {named}{'; ...' if cells[3:] else '.'} "
        "Rows count from the first row of data. If a value is a code for no reading, list it in "
        "dataset.gaps. If such values are normal, set preprocessing.wild_cells=keep."
    ]
