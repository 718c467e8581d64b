"""A detector: fitted preprocessing, a fitted model and a threshold, ready for new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.reader import Reader
from qexp.engines import BatchedEngine
from qexp.evaluation.decisions import Decision, fault_scores
from qexp.evaluation.drivers import DRIVERS, find_drivers
from qexp.learning.scorers import Scorer
from qexp.preprocessing.features import row_features
from qexp.preprocessing.preprocessor import Preprocessor
from qexp.storable import Storable

_ENGINE = BatchedEngine()


@dataclass(frozen=True, kw_only=True, eq=False)
class Detector(Storable):
    """Scores new rows. `qexp.load_detector` opens one.

    Attributes:
        reader: Reads new files and tables as the training data was read.
        features: What is computed from each row; see `row_features`.
        low: (columns,) the least training value of each of the transform's columns; so too `high`.
        typical: (columns,) the median normal training row.
        influence: (columns,) how much a unit's change in each is likely to matter.
        categories: The levels of each category that training saw.
    """

    reader: Reader
    features: Any
    classes: Sequence[str]
    transform: Preprocessor
    scorer: Scorer
    decision: Decision
    low: Floats
    high: Floats
    typical: Floats
    influence: Floats
    categories: Mapping[str, Sequence[str]]

    @property
    def threshold(self) -> float | None:
        """A score above it raises an alarm. None with over two classes, where the likeliest is predicted."""
        return self.decision.threshold

    def predict(self, data: Any) -> pd.DataFrame:
        """One row out for each row in, after its identifying columns.

        Args:
            data: A pandas, polars or Arrow table, a NumPy array, a dictionary, or a list of records.

        Returns:
            `score`; `prediction`, which is 1 for a fault and 0 otherwise or, of over two classes, the
            class; `drivers`, the inputs that drove an alarm; `out_of_range`, 1 if an input lies outside
            what training saw, and `out_of_range_input`, the farthest such; and `gaps`, how many inputs
            were missing. A row with no input at all has no score and no prediction.
        """
        if not isinstance(data, Dataset):
            rows = self.reader.from_frame(data)
            one_for_each = isinstance(data, pd.DataFrame) and len(data) == len(rows)
            return self.predict(rows).set_axis(data.index if one_for_each else rows.X.index)
        columns = self.transform.columns
        names, starts = list(columns.owners()), columns.starts()
        table = row_features(data, self.features, columns=names)
        values = columns.matrix(table)
        scores, classes = self.judge(values)
        missing = np.isnan(values[:, np.intersect1d(starts, self.transform.used)])
        blank = missing.all(axis=1)
        alarms = np.flatnonzero(classes * ~blank)
        drivers = np.full((len(values), min(DRIVERS, len(names))), -1)
        if len(alarms):
            drivers[alarms] = self.drivers(values[alarms])
        outside = self._farthest_outside(table, values, starts)
        if len(self.classes) > 2:
            predictions = _named(classes[:, None], self.classes).mask(blank)
        else:
            predictions = pd.Series(pd.arrays.IntegerArray(classes, blank))
        results = {
            "score": np.where(blank, np.nan, scores),
            "prediction": predictions,
            "drivers": _named(drivers, names),
            "out_of_range": (outside >= 0).astype(int),
            "out_of_range_input": _named(outside[:, None], names),
            "gaps": missing.sum(axis=1),
        }
        return beside(data.ids, pd.DataFrame(results))

    def judge(self, values: Floats) -> tuple[Floats, Ints]:
        """The (rows,) fault scores and classes of a (rows, columns) `Columns.matrix`."""
        if not len(values):
            return np.empty(0), np.empty(0, int)
        view = self.transform.view(values)
        scores, classes = self.decision(self.scorer.scores(view.components, _ENGINE), view)
        return fault_scores(scores), classes

    def drivers(self, values: Floats) -> Ints:
        """(rows, up to 3) the inputs that raise each row's score most, by position, padded with -1."""
        transform, normal, starts = self.transform, self.typical, self.transform.columns.starts()
        suspicion = np.add.reduceat(np.nan_to_num(abs(values - normal) * self.influence), starts, axis=1)
        if transform.boundary and transform.watched is not None:
            inputs = transform.watched_inputs(values, transform.watched)
            # To a classifier, only a far row is suspect for being unusual rather than like the faults.
            counts = transform.fills_by_regression() | (transform.boundary.remoteness(inputs) > 1)
            surprises = np.where(counts[:, None], transform.boundary.surprises(inputs), 0)
            suspicion[:, transform.watched] = np.fmax(suspicion[:, transform.watched], surprises)
        if transform.fills_by_regression():
            normal = np.full_like(normal, np.nan)
        return find_drivers(values, starts, suspicion, normal, lambda rows: self.judge(rows)[0])

    def _farthest_outside(self, table: pd.DataFrame, values: Floats, starts: Ints) -> Ints:
        """For each row, the input farthest outside its training range; -1 with none."""
        beyond = np.fmax(np.fmax(values - self.high, self.low - values), 0) / np.maximum(
            self.high - self.low, 1e-6 * abs(self.high) + 1e-100
        )
        beyond = beyond[:, starts]
        for name, levels in self.categories.items():
            unseen = table[name].notna() & ~table[name].astype("str").isin(levels)
            beyond[:, table.columns.get_loc(name)] = unseen
        beyond[np.isnan(beyond)] = 0
        # The margin spares a training row that was saved again with fewer digits.
        return np.where(beyond.max(axis=1, initial=0) > 1e-6, beyond.argmax(axis=1), -1)


def beside(ids: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The identifying columns, renamed where they clash with the table's, and then the table."""
    if not ids.shape[1]:
        return table
    ids = ids.rename(columns={name: f"{name} (input)" for name in table})
    return pd.concat([ids.reset_index(drop=True), table], axis=1)


def _named(indices: Ints, names: Sequence[str]) -> pd.Series:
    """Each row's names, joined; -1 stands for none. Only the distinct rows are spelt out."""
    shape = [len(names) + 1] * indices.shape[1]
    codes, distinct = pd.factorize(np.ravel_multi_index(tuple(indices.T + 1), shape))
    spelt = [
        "; ".join(names[k - 1] for k in row if k)
        for row in zip(*np.unravel_index(distinct, shape), strict=True)
    ]
    return pd.Series(pd.array(spelt, dtype="str").take(codes))
