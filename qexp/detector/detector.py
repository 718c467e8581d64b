"""A detector: fitted preprocessing, a fitted model and a threshold, ready for new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.plan import Plan
from qexp.data.reader import Reader
from qexp.data.reading.files import PlanReader
from qexp.detector.decisions import Decision, fault_scores
from qexp.detector.drivers import DRIVERS, find_drivers
from qexp.detector.over_time import OverTime
from qexp.detector.persistence import ECHO_ROWS, Recent, echoes
from qexp.engines import BatchedEngine
from qexp.learning.scorers import Scorer
from qexp.preprocessing.columns import LARGEST
from qexp.preprocessing.features import row_features
from qexp.preprocessing.health import Runs
from qexp.preprocessing.history import History, RecentRows
from qexp.preprocessing.preprocessor import Preprocessor, Processed
from qexp.preprocessing.screen import Screen, Screened
from qexp.preprocessing.views import CHANGES, Oddness
from qexp.storable import Storable

_ENGINE, _TEXT = BatchedEngine(), pd.StringDtype(na_value=np.nan)


class Memory(NamedTuple):
    """What a detector keeps from one chunk of a log to the next. Its last `replay_rows` rows rebuild it."""

    rows: RecentRows
    lasting: Recent
    echoes: Recent
    runs: dict[int, Runs]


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
        over_time: For a log, the views over time and the model that scores them.
        screen: For a log, finds the faults of its data, and allows for its conditions.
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
    over_time: OverTime | None = None
    screen: Screen | None = None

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
            were missing. A row whose sensors are all empty has no score and no prediction. A log also
            gets `change`, the kind of change behind an alarm, `short_past`, which is 1 if fewer than
            `past_rows` rows came before, and `data_faults`, the sensors whose data is at fault.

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

    def alarms(self, table: pd.DataFrame) -> np.ndarray:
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
        level = self.reader.log.past.reach + self.decision.persistence - 1
        return max(level + ECHO_ROWS, self.over_time.views.reach) if self.over_time else level

    @property
    def replay_rows(self) -> int:
        """As `past_rows`, with those that show whether a sensor had frozen by the first of them."""
        return self.past_rows + (self.screen.health.reach if self.screen else 0)

    def memory(self) -> Memory:
        """The empty memory that `predict_next` needs."""
        lasting = Recent(self.decision.lasting, self.decision.persistence)
        return Memory(RecentRows(self.past_rows), lasting, Recent(echoes, ECHO_ROWS), {})

    def predict_next(self, data: Dataset, memory: Memory) -> pd.DataFrame:
        """As `predict`, for the next chunk that the reader gives."""
        results = self.results(self.screened(data, memory), memory)
        columns = {**identifiers(data, results), **results, "prediction": self.predictions(results)}
        for name, column in columns.items():
            if column.dtype == object:
                columns[name] = pd.array(column, _TEXT)
        return pd.DataFrame(columns, copy=False)

    def predictions(self, results: Mapping[str, np.ndarray]) -> Any:
        """The column `prediction` of these `results` as users see it, which is empty without a score."""
        blank = np.isnan(results["score"])
        if len(self.classes) > 2:
            return np.where(blank, None, np.array(self.classes, object)[results["prediction"]])
        return pd.arrays.IntegerArray(results["prediction"], blank)

    def screened(self, data: Dataset, memory: Memory) -> Screened:
        """The next chunk as the model should see it."""
        return self.screen(data, memory.runs) if self.screen and len(data) else Screened(data)

    def results(self, screened: Screened, memory: Memory) -> dict[str, np.ndarray]:
        """The columns of `predict_next` as plain arrays, which cost far less for a single row.

        Here `prediction` is the position of the class, and 0 for a row whose `score` is NaN.
        """
        data = screened.rows
        (table, values, oddness), inputs = self.inputs(screened, memory), self._inputs
        scores, classes, by_level = self.judge(values, oddness, data, memory)
        missing = np.isnan(values[:, inputs.used])
        blank = missing.all(axis=1)
        if len(inputs.measured):
            blank |= np.isnan(values[:, inputs.measured]).all(axis=1)
        classes = classes * ~blank
        drivers = np.full((len(values), min(DRIVERS, len(inputs.names))), -1)
        if len(alarms := np.flatnonzero(classes * by_level)):
            drivers[alarms] = self.drivers(values[alarms])
        outside = self._farthest_outside(table, values)
        results = {
            "score": np.where(blank, np.nan, scores),
            "prediction": classes,
            "drivers": _named(drivers, inputs.shown),
            "out_of_range": (outside >= 0).astype(int),
            "out_of_range_input": _named(outside[:, None], inputs.names),
            "gaps": missing.sum(axis=1),
        }
        if self.reader.plan and self.follows_a_log and data.ages is not None:
            results["change"] = np.where(drivers[:, 0] < 0, "", inputs.changes[drivers[:, 0]])
            if oddness is not None and len(alarms := np.flatnonzero(classes * ~by_level)):
                results["drivers"][alarms] = np.array(self.reader.plan.sensors, object)[
                    oddness.sensor[alarms]
                ]
                results["change"][alarms] = np.array(CHANGES, object)[oddness.change[alarms]]
            results["short_past"] = (data.ages < self.past_rows).astype(int)
        if self.screen:
            results["data_faults"] = screened.described()
        return results

    def inputs(self, screened: Screened, memory: Memory) -> tuple[pd.DataFrame, Floats, Oddness | None]:
        """The next chunk's features or readings, its `Columns.matrix`, and its oddness over time."""
        columns, data = self.transform.columns, screened.rows
        if self.reader.plan is None or not self.follows_a_log:
            table = row_features(data, self.features, columns=self._inputs.names)
            return table, columns.matrix(table), None
        history, sensors = memory.rows.history(data), self.reader.plan.sensors
        history = history._replace(
            stale=_by_position(screened.stale, sensors), coarse=_by_position(screened.coarse(), sensors)
        )
        oddness = self.over_time.oddness(history) if self.over_time and len(data) else None
        return data.X, self._level_matrix(self.reader.plan, data.X, history), oddness

    def view(self, values: Floats, oddness: Oddness | None) -> tuple[Floats, Processed]:
        """The model's (rows, columns) outputs for one row of `inputs` or more, and what it cannot see."""
        view = self.transform.view(values)
        if self.over_time and oddness is not None:
            view = view._replace(over_time=self.over_time(oddness))
        return self.scorer.scores(view.components, _ENGINE), view

    def judge(
        self, values: Floats, oddness: Oddness | None, data: Dataset, memory: Memory
    ) -> tuple[Floats, Ints, np.ndarray]:
        """From a chunk's `inputs`, (rows,) each: fault scores, classes, and the level's own alarms."""
        if not len(values):
            return np.empty(0), np.empty(0, int), np.empty(0, bool)
        outputs, view = self.view(values, oddness)
        if data.ages is None or data.machines is None:
            scores, classes = self.decision(outputs, view)
            return fault_scores(scores), classes, classes > 0
        lasting = partial(memory.lasting, ages=data.ages, machines=data.machines)
        scores, by_level = self.decision.on_level(outputs, view, lasting)
        echoing = memory.echoes(by_level, data.ages, data.machines)
        scores, classes = self.decision.joined(scores, by_level, view, echoing)
        return fault_scores(scores), classes, by_level > 0

    def drivers(self, values: Floats) -> Ints:
        """(rows, up to 3) the inputs that raise each row's score most, by position, padded with -1."""
        transform, normal, starts = self.transform, self.typical, self._inputs.starts
        suspicion = np.add.reduceat(np.nan_to_num(abs(values - normal) * self.influence), starts, axis=1)
        if transform.boundary and transform.watched is not None:
            inputs = transform.watched_inputs(values, transform.watched)
            # To a classifier, only a far row is suspect for being unusual rather than like the faults.
            counts = transform.fills_by_regression() | (transform.boundary.remoteness(inputs) > 1)
            surprises = np.where(counts[:, None], transform.boundary.surprises(inputs), 0)
            suspicion[:, transform.watched] = np.fmax(suspicion[:, transform.watched], surprises)
        if transform.fills_by_regression():
            normal = np.full_like(normal, np.nan)

        def score(rows: Floats) -> Floats:
            return fault_scores(self.decision.own_scores(*self.view(rows, None)))

        return find_drivers(values, starts, suspicion, normal, score)

    @cached_property
    def _inputs(self) -> "_Inputs":
        names, starts = list(self.transform.columns.owners()), self.transform.columns.starts()
        needed = self.reader.plan.measurements if self.reader.plan else ()
        made = self.reader.plan.past_columns() if self.reader.plan and self.follows_a_log else []
        places = {column.name: place for place, column in enumerate(made)}
        steps = {column.name for column in made if column.moment is None}
        return _Inputs(
            names=names,
            starts=starts,
            used=np.intersect1d(starts, self.transform.used),
            measured=starts[np.isin(names, needed)],
            shown=[made[places[name]].sensor if name in places else name for name in names],
            changes=np.array(["step" if name in steps else "level" for name in names], object),
            levels=np.array([places.get(name, -1) for name in self.transform.columns.sources]),
        )

    def _level_matrix(self, plan: Plan, table: pd.DataFrame, history: History) -> Floats:
        """The `Columns.matrix` of a log's rows. Only its categories go through pandas."""
        values = history.levels(plan.past)[:, self._inputs.levels].clip(-LARGEST, LARGEST)
        if len(categories := np.flatnonzero(self._inputs.levels < 0)):
            values[:, categories] = self.transform.columns.take(categories).matrix(table)
        return values

    def _farthest_outside(self, table: pd.DataFrame, values: Floats) -> Ints:
        """For each row, the input farthest outside its training range; -1 with none."""
        beyond = np.fmax(np.fmax(values - self.high, self.low - values), 0) / np.maximum(
            self.high - self.low, 1e-6 * abs(self.high) + 1e-100
        )
        beyond = beyond[:, self._inputs.starts]
        for name, levels in self.categories.items():
            unseen = table[name].notna() & ~table[name].astype("str").isin(levels)
            beyond[:, self._inputs.names.index(name)] = unseen
        beyond[np.isnan(beyond)] = 0
        # The margin spares a training row that was saved again with fewer digits.
        return np.where(beyond.max(axis=1, initial=0) > 1e-6, beyond.argmax(axis=1), -1)


def _by_position(by_name: Mapping[str, np.ndarray], sensors: list[str]) -> dict[int, np.ndarray]:
    return {sensors.index(name): rows for name, rows in by_name.items() if name in sensors}


class _Inputs(NamedTuple):
    """Where a detector's inputs lie in its `Columns.matrix`, and what they are called.

    Attributes:
        starts: The first column of each. So too `used` for those that reach the model, and `measured` for
            those of which a row needs one.
        shown: Their names as drivers. In a log these are their sensors, and `changes` tells them apart.
        levels: (columns,) the place of each among a log's `History.levels`; -1 for any other.
    """

    names: list[str]
    starts: Ints
    used: Ints
    measured: Ints
    shown: list[str]
    changes: np.ndarray
    levels: Ints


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
    table.index = given.index if one_for_each else rows.X.index
    return table


def identifiers(rows: Dataset, results: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The rows' identifying columns as arrays, renamed where they clash with those of the results."""
    return {f"{name} (input)" if name in results else name: rows.ids[name].array for name in rows.ids.columns}


def _named(indices: Ints, names: Sequence[str]) -> np.ndarray:
    """(rows,) each row's names, joined; -1 stands for none. Only the distinct rows are spelt out."""
    texts, rows = np.full(len(indices), "", object), np.flatnonzero(indices[:, 0] >= 0)
    if len(rows):
        shape = [len(names) + 1] * indices.shape[1]
        codes, distinct = pd.factorize(np.ravel_multi_index(tuple(indices[rows].T + 1), shape))
        spelt = [
            "; ".join(dict.fromkeys(names[k - 1] for k in row if k))
            for row in zip(*np.unravel_index(distinct, shape), strict=True)
        ]
        texts[rows] = np.array(spelt, object)[codes]
    return texts
