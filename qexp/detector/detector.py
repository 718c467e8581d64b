"""A detector: fitted preprocessing, a fitted model and a threshold, ready for new rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.reader import Reader
from qexp.data.reading.files import PlanReader
from qexp.detector.decisions import Decision, fault_scores
from qexp.detector.drivers import DRIVERS, find_drivers
from qexp.detector.persistence import RecentScores
from qexp.engines import BatchedEngine
from qexp.learning.scorers import Scorer
from qexp.preprocessing.features import row_features
from qexp.preprocessing.history import RecentRows, level_table
from qexp.preprocessing.preprocessor import Preprocessor
from qexp.storable import Storable

_ENGINE = BatchedEngine()


class Memory(NamedTuple):
    """What a detector keeps from one chunk of a log to the next. Its last `past_rows` rows rebuild it."""

    rows: RecentRows
    scores: RecentScores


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
            were missing. A row whose sensors are all empty has no score and no prediction.

        Example:
            >>> import contextlib, tempfile, qexp
            >>> from qexp.data.simulated import Bearings
            >>> with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            ...     detector = qexp.run("model=mahalanobis", "dataset.rows=100").detector
            >>> detector.predict(Bearings(rows=50, seed=1).load().X)[["score", "prediction"]].shape
            (50, 2)
        """
        if not isinstance(data, Dataset):
            rows = self.reader.from_frame(data)
            return _indexed_like(data, rows, self.predict(rows))
        return self.predict_next(data, self.memory())

    @property
    def follows_a_log(self) -> bool:
        """Whether a row's score depends on the rows before it."""
        return self.reader.log is not None

    def alarms(self, table: pd.DataFrame | Mapping[str, Any]) -> np.ndarray:
        """(rows,) which rows of a table from `predict` raise an alarm."""
        normal = 0 if len(self.classes) == 2 else self.classes[0]
        return np.asarray(table["prediction"].fillna(normal) != normal, bool)

    def live(self) -> "Live":
        """For rows that arrive a few at a time. Its `predict` remembers the rows of earlier calls."""
        return Live(self)

    @property
    def past_rows(self) -> int:
        """How many earlier rows of its machine can affect a row's score."""
        if self.reader.log is None:
            return 0
        return self.reader.log.past.reach + self.decision.persistence - 1

    def memory(self) -> Memory:
        """The empty memory that `predict_next` needs."""
        return Memory(
            RecentRows(self.past_rows), RecentScores(self.decision.persistence, self.decision.typical)
        )

    def inputs(self, data: Dataset, memory: Memory) -> pd.DataFrame:
        """The (rows, inputs) that the `transform` takes, for the next chunk."""
        if self.follows_a_log:
            return level_table(data, memory.rows.history(data))
        return row_features(data, self.features, columns=list(self.transform.columns.owners()))

    def predict_next(self, data: Dataset, memory: Memory) -> pd.DataFrame:
        """As `predict`, for the next chunk that the reader gives."""
        columns = self.transform.columns
        names, starts = list(columns.owners()), columns.starts()
        table = self.inputs(data, memory)[names]
        values = columns.matrix(table)
        over_time = None
        if data.ages is not None and data.machines is not None:
            over_time = partial(memory.scores.lasting, ages=data.ages, machines=data.machines)
        scores, classes = self.judge(values, over_time)
        missing = np.isnan(values[:, np.intersect1d(starts, self.transform.used)])
        blank = missing.all(axis=1)
        needed = self.reader.plan.measurements if self.reader.plan else ()
        if needed and len(measured := starts[np.isin(names, needed)]):
            blank |= np.isnan(values[:, measured]).all(axis=1)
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

    def judge(
        self, values: Floats, over_time: Callable[[Floats], Floats] | None = None
    ) -> tuple[Floats, Ints]:
        """The (rows,) fault scores and classes of a (rows, columns) `Columns.matrix`."""
        if not len(values):
            return np.empty(0), np.empty(0, int)
        view = self.transform.view(values)
        scores, classes = self.decision(self.scorer.scores(view.components, _ENGINE), view, over_time)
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


class Live:
    """Scores rows as they arrive, and gives them the scores that they would get in one table."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self._memory = detector, detector.memory()
        reader = detector.reader
        self._reading = reader.reading() if isinstance(reader, PlanReader) and reader.log else None

    def predict(self, data: Any) -> pd.DataFrame:
        """See `Detector.predict`."""
        reader = self._detector.reader
        if self._reading is None or not isinstance(reader, PlanReader):
            return self._detector.predict(data)
        rows = self._reading.rows(reader.frame_cells(data))
        return _indexed_like(data, rows, self._detector.predict_next(rows, self._memory))


def _indexed_like(given: Any, rows: Dataset, table: pd.DataFrame) -> pd.DataFrame:
    one_for_each = isinstance(given, pd.DataFrame) and len(given) == len(rows)
    return table.set_axis(given.index if one_for_each else rows.X.index)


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
