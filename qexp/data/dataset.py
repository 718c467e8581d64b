"""What every reader returns."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.questions import Question

if TYPE_CHECKING:
    from qexp.data.plan import LogPlan, Plan
    from qexp.data.reader import Reader

_NO_COLUMNS = pd.DataFrame()  # shared, since each live row is a data set
YEAR_1971 = 365 * 86_400.0  # a smaller time is a time of day, or counts from the start of a run
_HASHED_ROWS = 40_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """Rows, their labels, and what a split must respect.

    Attributes:
        X: (rows, columns) inputs, each float64 (NaN for a gap) or `category`. It has no columns
            where the rows are signals.
        signals: (rows, channels, samples) series or windows. NaN is a gap, or pads a short series.
        channels: A name for each channel of `signals`.
        rate: Samples a second of `signals`, where it is known.
        y: (rows,) indices into `classes`; None where the rows have no labels.
        classes: Class names. The first is the normal class; of two, the second is the fault.
        ids: (rows, columns) that identify a row to a person and are never inputs.
        keys: (rows,) codes, by the name of what they stand for, such as a column of machines. Training and
            test rows share no code of any key.
        groups: (rows,) each row's machine or other group: the short way to give one key.
        time: (rows,) the clock: seconds from 1970 for dates, or any numbers that rise with time.
        ordered: Whether the rows' order is an order in time; None where nobody has said. Rows are shuffled
            only if it is False.
        side_by_side: For machines without dates, whether they ran at one time and place;
            None where nobody has said.
        recording: (rows,) code of the recording that a row was cut from. A recording's rows are in
            time order.
        overlap: How many of the following rows of its recording share samples with a row.
        ages: (rows,) for a log, how many rows came before each since the last gap or restart.
        machines: (rows,) a code for each row's machine: in a log, or where they are too few for `keys`.
        failures: With a list of failures, the `failure` that each row should warn of, and how far `ahead`.
        test_rows: Positions of the rows that are set aside for testing, by a publisher or a test file.
        near_miss: The widest margin round a fault, in rows, where a benchmark is judged by VUS-PR.
        left_out: Each column that is not an input, with the reason.
        aside: (rows, columns) that are not inputs and have no other role. One may still name machines.
        settled: The columns whose meaning the user has given, about which the audit asks nothing. None
            settles everything, as for a named data set or one that is made in code.
        ungrouped: The user has said that no column names machines.
        questions: What reading the file left open. No job may run until they are answered.
        anomaly_questions: Those that matter only to a model that learns from the normal class alone.
        notes: Sentences for the data summary.
        reader: Reads new files the same way. Without one, a detector finds the columns of `X` by name.
    """

    X: pd.DataFrame
    signals: Floats | None = None
    channels: tuple[str, ...] = ()
    rate: float | None = None
    y: Ints | None = None
    classes: tuple[str, ...] = ("normal", "fault")
    ids: pd.DataFrame = field(default_factory=pd.DataFrame)
    keys: Mapping[str, Ints] = field(default_factory=dict)
    groups: Ints | None = None
    time: Floats | None = None
    ordered: bool | None = None
    side_by_side: bool | None = None
    recording: Ints | None = None
    overlap: int = 0
    ages: Ints | None = None
    machines: Ints | None = None
    failures: pd.DataFrame = field(default_factory=lambda: _NO_COLUMNS)
    test_rows: Ints | None = None
    near_miss: int | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)
    aside: pd.DataFrame = field(default_factory=lambda: _NO_COLUMNS)
    settled: frozenset[str] | None = None
    ungrouped: bool = False
    questions: tuple[Question, ...] = ()
    anomaly_questions: tuple[Question, ...] = ()
    notes: tuple[str, ...] = ()
    reader: "Reader | None" = None

    def __len__(self) -> int:
        return len(self.X)

    @property
    def persistence(self) -> int:
        """Over how many latest rows a score must last; above 1 only for a log."""
        return self.log.persistence if self.log else 1

    @property
    def plan(self) -> "Plan | None":
        """What each column of the file means, for a table, a log or series."""
        return self.reader.plan if self.reader else None

    @property
    def log(self) -> "LogPlan | None":
        """How the rows follow one another, if they are a log's."""
        return self.reader.log if self.reader else None

    @property
    def all_keys(self) -> dict[str, Ints]:
        """`keys`, or else `groups` under a name."""
        return dict(self.keys) or ({} if self.groups is None else {"group": self.groups})

    @property
    def lines(self) -> Ints | None:
        """(rows,) codes within which the rows follow one another: `machines`, or else the first key's."""
        return self.machines if self.machines is not None else next(iter(self.all_keys.values()), None)

    @property
    def order_unknown(self) -> bool:
        """Whether nothing says if the rows are a log or a table of independent rows."""
        return self.ordered is None and self.time is None and self.recording is None and not self.all_keys

    @property
    def dated(self) -> bool:
        """Whether `time` is a date in seconds, and so the same moment on every machine."""
        return self.time is not None and bool(self.time.min() > YEAR_1971)

    @property
    def known_rows(self) -> Ints:
        """The positions of the rows that are not set aside for testing."""
        return np.delete(np.arange(len(self)), [] if self.test_rows is None else self.test_rows)

    def take(self, rows: Ints) -> "Dataset":
        """These rows only, given by their positions.

        Example:
            >>> data = Dataset(X=pd.DataFrame({"rpm": [900.0, 950.0, 20.0]}), test_rows=np.array([2]))
            >>> data.take(np.array([0, 2])).test_rows
            array([1])
        """
        changes: dict[str, Any] = {"keys": {name: codes[rows] for name, codes in self.keys.items()}}
        for name in "X", "ids", "aside", "failures":
            if len(table := getattr(self, name)):
                changes[name] = table.iloc[rows].reset_index(drop=True)
        for name in "signals", "y", "groups", "time", "recording", "ages", "machines":
            if (array := getattr(self, name)) is not None:
                changes[name] = array[rows]
        if self.test_rows is not None:
            changes["test_rows"] = np.flatnonzero(np.isin(rows, self.test_rows))
        return replace(self, **changes)

    @cached_property
    def digest(self) -> str:
        """A hash of everything here that can change a result."""
        digest = hashlib.sha256(
            repr(
                (
                    list(self.X),
                    self.channels,
                    self.classes,
                    self.overlap,
                    self.ordered,
                    self.side_by_side,
                    self.rate,
                    self.persistence,
                    *([] if self.log is None else [self.log]),
                )
            ).encode()
        )
        cells = None
        if self.X.shape[1]:
            # X may be a matrix that is stored by rows, whose columns are slow to go through whole.
            parts = (self.X[start : start + _HASHED_ROWS] for start in range(0, len(self) or 1, _HASHED_ROWS))
            cells = np.concatenate([pd.util.hash_pandas_object(part, index=False) for part in parts])
        places = self.groups, self.time, self.recording, self.ages, self.machines, self.test_rows
        for array in cells, self.signals, self.y, *places, *self.keys.values():
            digest.update(repr(np.shape(array)).encode())  # type: ignore[arg-type]
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def times_of(data: Dataset) -> Floats:
    """(rows,) which put the rows in order: the clock, or else their places in the file."""
    return np.arange(len(data), dtype=float) if data.time is None else data.time
