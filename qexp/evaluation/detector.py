"""A detector: fitted preprocessing, a fitted model and a threshold, ready for new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.sources.stream import from_frame
from qexp.data.sources.table import table_reader
from qexp.engines import BatchedEngine
from qexp.evaluation.decisions import decisions, fault_scores
from qexp.learning.scorers import Scorer
from qexp.preprocessing.features import row_features
from qexp.preprocessing.projection import Projection
from qexp.storable import Storable

if TYPE_CHECKING:  # scoring new rows should not wait for scikit-learn to load
    from qexp.evaluation.fitting import Fitted
    from qexp.evaluation.folds import Fold

SUSPECTS, DRIVERS = 6, 3
_ENGINE = BatchedEngine()


@dataclass(frozen=True, kw_only=True, eq=False)
class Detector(Storable):
    """Scores new rows.

    Attributes:
        reader: How files are read; see `Dataset.reader`.
        features: What is computed from each row; see `row_features`.
        threshold: None with over two classes.
        low: (columns,) the least training value of each of the projection's columns; so too `high`.
        typical: (columns,) the median normal training row.
        constants: Inputs that never varied in training. The model cannot use them, but a change is flagged.
        categories: The levels of each category that training saw.
    """

    reader: Mapping[str, Any]
    features: str
    classes: Sequence[str]
    projection: Projection
    scorer: Scorer
    threshold: float | None
    low: Floats
    high: Floats
    typical: Floats
    constants: Mapping[str, float]
    categories: Mapping[str, Sequence[str]]

    @classmethod
    def of(
        cls, data: Dataset, features: str, table: pd.DataFrame, fold: "Fold", fitted: "Fitted"
    ) -> "Detector":
        """The detector for a model fitted on a fold of this table."""
        assert data.y is not None
        projection, normal = fold.projection, data.y == 0
        seen = table[normal] if fitted.normal_scores is not None else table
        values = projection.columns.matrix(seen)
        deviations = projection.deviations(projection.columns.matrix(table[normal]))
        categorical = [name for name in projection.columns.owners() if table[name].dtype == "category"]
        unused = seen.drop(columns=list(projection.columns.owners())).select_dtypes("number")
        constants = unused.min()[unused.min() == unused.max()].to_dict() if data.signals is None else {}
        return cls(
            reader=data.reader or table_reader(data.X, ids=list(data.ids)),
            features=features,
            classes=data.classes,
            projection=projection,
            scorer=fitted.scorer,
            threshold=fitted.threshold,
            low=np.fmin.reduce(values),
            high=np.fmax.reduce(values),
            typical=projection.fill + np.median(deviations, axis=0),
            constants=constants | data.reader.get("constants", {}),
            categories={name: sorted(map(str, seen[name].dropna().unique())) for name in categorical},
        )

    def predict(self, data: Dataset | pd.DataFrame) -> pd.DataFrame:
        """One row out for each row in, after its identifying columns.

        Returns:
            `score`; `prediction`, which is 1 for a fault and 0 otherwise or, of over two classes, the
            class; `drivers`, the inputs that drove an alarm; `out_of_range`, 1 if an input lies outside
            what training saw, and `out_of_range_input`, the farthest such; and `gaps`, how many inputs
            were missing.
        """
        if isinstance(data, pd.DataFrame):
            return self.predict(from_frame(self.reader, data)).set_axis(data.index)
        owners = self.projection.columns.owners()
        table = row_features(data, self.features, columns=list(owners))
        values, names = self.projection.columns.matrix(table), list(owners)
        starts = np.array([columns[0] for columns in owners.values()])
        components = self.projection.project(values)
        scores = self.scorer.scores(components, _ENGINE) if len(values) else np.empty((0, len(self.classes)))
        predictions = decisions(scores, self.threshold)
        alarms = np.flatnonzero(predictions)
        drivers = np.full((len(values), min(DRIVERS, len(names))), -1)
        if len(alarms):
            drivers[alarms] = self._drivers(values[alarms], components[alarms], scores[alarms], starts)
        outside, watched = (
            self._farthest_outside(table, values, starts),
            data.X.columns.intersection(self.constants),
        )
        for index, name in enumerate(watched, len(names)):
            changed = (data.X[name] - self.constants[name]).abs() > 1e-6 * abs(self.constants[name])
            outside[changed.to_numpy()] = index
        columns = {
            "score": fault_scores(scores),
            "prediction": predictions
            if len(self.classes) == 2
            else _named(predictions[:, None], self.classes),
            "drivers": _named(drivers, names),
            "out_of_range": (outside >= 0).astype(int),
            "out_of_range_input": _named(outside[:, None], [*names, *watched]),
            "gaps": np.isnan(values[:, starts]).sum(axis=1),
        }
        return beside(data.ids, pd.DataFrame(columns))

    def _drivers(self, values: Floats, components: Floats, scores: Floats, starts: Ints) -> Ints:
        """Of the inputs that move a row most, those whose return to normal lowers its score most."""
        matrix, rows = self.projection.matrix, np.arange(len(values))[:, None]
        excess = self.projection.deviations(values) + (self.projection.fill - self.typical)
        pull = np.add.reduceat(np.abs(excess) * np.linalg.norm(matrix, axis=1), starts, axis=1)
        suspects = np.argsort(-pull, axis=1)[:, :SUSPECTS]
        owner = np.searchsorted(starts, np.arange(len(matrix)), side="right") - 1
        mended = [components - (excess * (owner == suspect[:, None])) @ matrix for suspect in suspects.T]
        after = np.column_stack([fault_scores(self.scorer.scores(each, _ENGINE)) for each in mended])
        relief = fault_scores(scores)[:, None] - after
        order = np.argsort(-relief, axis=1, kind="stable")[:, :DRIVERS]
        relief = relief[rows, order]
        drivers = np.where((relief > 0) & (relief >= 0.1 * relief[:, :1]), suspects[rows, order], -1)
        # A saturated score may fall for no single input; the one that moves the row most then stands.
        drivers[:, 0] = np.where(drivers[:, 0] < 0, suspects[:, 0], drivers[:, 0])
        return drivers

    def _farthest_outside(self, table: pd.DataFrame, values: Floats, starts: Ints) -> Ints:
        """For each row, the input farthest outside its training range; -1 with none."""
        beyond = np.fmax(np.fmax(values - self.high, self.low - values), 0) / np.maximum(
            self.high - self.low, 1e-6 * abs(self.high) + 1e-100
        )
        beyond = beyond[:, starts]
        for name, levels in self.categories.items():
            unseen = table[name].notna() & ~table[name].astype("str").isin(levels)
            beyond[:, table.columns.get_loc(name)] = unseen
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
