"""Fits the detector that a run saves: on all rows, with a threshold from held-out scores."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.sources.row_reader import reader_of
from qexp.data.tabular.names import shorten
from qexp.detector.decisions import Decision
from qexp.detector.detector import Detector
from qexp.detector.thresholds import HeldOut, Threshold
from qexp.evaluation.training.calibration import cross_fits, decide, enough
from qexp.evaluation.training.fitting import Candidate, Fit, Model
from qexp.evaluation.training.folds import Folds
from qexp.learning.conversion import as_arrays
from qexp.learning.scorers import Classical
from qexp.preprocessing.features import resolve
from qexp.wording import counted

_SAMPLED_ROWS = 100_000


class Tested(NamedTuple):
    """What a test fold leaves for the detector: its choice, and its exact scores of the test rows."""

    candidate: Candidate
    repeat: int
    held_out: HeldOut


def fit_detector(
    model: Model, folds: Folds, threshold: Threshold, tested: Sequence[Tested]
) -> tuple[Detector, list[str]]:
    """The detector, with the settings that the folds chose most often, and notes for the user."""
    candidate = Counter(each.candidate for each in tested).most_common(1)[0][0]
    fit = model.fit(candidate, folds, folds.whole)
    parts = _held_out(fit, model, folds, threshold, tested) if len(folds.problem.data.classes) == 2 else []
    decision, notes = decide(parts, folds, threshold)
    return _detector(fit, decision, folds), [*_wild_notes(fit), *notes]


def _detector(fit: Fit, decision: Decision, folds: Folds) -> Detector:
    data, transform, rows = folds.problem.data, fit.fold.transform, folds.whole.train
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
        categories={name: sorted(map(str, table[name].dropna().unique())) for name in categorical},
    )


def _typical_and_influence(values: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Each column's normal median, and one over its deviation, weighted by how far faults move it."""
    normal, faults = (pd.DataFrame(values[part][:_SAMPLED_ROWS]) for part in (labels == 0, labels > 0))
    typical, spread = normal.median(), pd.concat([normal, faults]).std()
    moved = ((faults - typical).abs().mean() / (normal - typical).abs().mean()).clip(1, 3) - 0.9
    influence = moved.fillna(1) / spread.where(spread > 0)
    return typical.to_numpy(), influence.fillna(0).to_numpy()


def _held_out(
    fit: Fit, model: Model, folds: Folds, threshold: Threshold, tested: Sequence[Tested]
) -> list[HeldOut | None]:
    """The test folds' scores where they serve, which saves fitting again."""
    last = folds.splits[-1]
    same = [each for each in tested if each.candidate is fit.candidate]
    held = HeldOut.joined([each.held_out for each in same if each.repeat == same[0].repeat])
    allowed = np.setdiff1d(last.rows, [cell.row for cell in fit.fold.wild_cells])
    held = held.take(np.isin(held.numbers, allowed))
    covers = len(held.numbers) > len(allowed) / 2 or (model.metered and len(held.numbers))
    # Going forward, the early folds learn from so few rows that their scores would overstate the threshold.
    # So would a wild reading in a log's test rows, which reaches the rows after it.
    overstated = last.forward or (folds.problem.data.ages is not None and bool(fit.fold.wild_cells))
    if (covers or enough(held.numbers, folds, threshold)) and (model.metered or not overstated):
        return [held]
    return [each.held_out for each in cross_fits(fit.candidate, model, folds, last, threshold)]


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
