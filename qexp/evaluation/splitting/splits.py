"""What a protocol is given, the row numbers that it gives back, and splits within those rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.dataset import Dataset
from qexp.evaluation.seeds import derive
from qexp.evaluation.splitting.layout import partition_of
from qexp.evaluation.splitting.partition import FEWEST_RECORDINGS, Partition, WholeMachines, progress
from qexp.evaluation.splitting.units import Units

# Fits that set a threshold learn from at least this share of the rows. Smaller ones would set it too high.
_INNER_START = 0.5
# In a shorter log, too few rows come before the first test block to learn from and to set a threshold on.
SHORTEST_LOG = 30


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """The rows that are to be split.

    Attributes:
        table: (rows, features) computed from each row alone.
        labels: (rows,) classes; 0 is normal.
        normal_only: The model trains on normal rows alone.
    """

    data: Dataset
    table: pd.DataFrame
    labels: Ints
    normal_only: bool
    seed: int
    _partitions: dict[int, Partition] = field(default_factory=dict, init=False, repr=False)

    @property
    def needed(self) -> Ints:
        """The classes that the model cannot train without."""
        return np.arange(1 if self.normal_only else len(self.data.classes))

    def partition(self, folds: int | None = None) -> Partition:
        """The way of splitting for this many folds; by default the one that the protocol used."""
        folds = folds or next(iter(self._partitions), 5)
        if folds not in self._partitions:
            self._partitions[folds] = partition_of(self.data, self.table, self.labels, folds)
        return self._partitions[folds]

    def can_train_on(self, rows: Ints) -> bool:
        """Whether these rows hold each class that the model needs."""
        return bool(np.isin(self.needed, self.labels[rows]).all())


@dataclass(frozen=True, eq=False)
class Split:
    """The numbers of the rows that train, that choose settings and the threshold, and that test.

    Attributes:
        place: The repeat, and the fold within it.
        rows: All that may be learnt from: `train`, `validation` and the gap between those two.
        forward: Held-out rows must come later than the rows that train.
        notes: What a user should know about how the rows were split.
        units: What is independent among the rows under this split. None where test rows may be synthetic.
        description: How the rows were split, in words.
        test_train_ratio: The test rows over those that might train, for Nadeau and Bengio's correction.
    """

    place: tuple[int, int]
    train: Ints
    validation: Ints
    test: Ints
    rows: Ints
    forward: bool = False
    notes: list[str] = field(default_factory=list)
    units: Units | None = None
    description: str = ""
    test_train_ratio: float = 0.0


def is_healthy_log(data: Dataset) -> bool:
    """Whether the rows, any test rows aside, hold no fault and may follow one another in time."""
    rows = data.known_rows
    if len(rows) < SHORTEST_LOG or data.all_keys or (data.y is not None and data.y[rows].any()):
        return False
    if data.time is None and data.recording is not None:
        return len(np.unique(data.recording[rows])) < FEWEST_RECORDINGS
    return data.time is not None or data.ordered is not False


def inner_splits(
    problem: Problem, rows: Ints, count: int, *, forward: bool = False
) -> list[tuple[Ints, Ints]]:
    """Cross-fitting within some rows, by the same rule as the test folds.

    Args:
        rows: The numbers of the rows to split, such as `Split.rows`.
        count: How many splits are wanted.
        forward: Hold out only rows that come later than the ones that fit.

    Returns:
        The rows to fit on and the rows held out, for each split. There are fewer than `count` where there
        are too few groups, or where a split would leave the model without a class that it needs.

    Example:
        >>> data = Dataset(X=pd.DataFrame({"x": np.arange(6.0)}), keys={"pump": np.arange(6) // 2})
        >>> problem = Problem(data=data, table=data.X, labels=np.zeros(6, int), normal_only=True, seed=0)
        >>> sorted((fit.tolist(), held.tolist()) for fit, held in inner_splits(problem, np.arange(6), 3))
        [([0, 1, 2, 3], [4, 5]), ([0, 1, 4, 5], [2, 3]), ([2, 3, 4, 5], [0, 1])]
    """
    partition, rng = problem.partition(), np.random.default_rng(derive(problem.seed, "inner splits"))
    if forward:
        splits = forward_splits(partition, rows, count, _INNER_START)
    else:
        held_out = parts(partition, rows, count, rng)
        splits = [(partition.apart(np.setdiff1d(rows, held), held), held) for held in held_out]
    return [(fit, held) for fit, held in splits if len(held) and problem.can_train_on(fit)]


def parts(partition: Partition, rows: Ints, count: int, rng: np.random.Generator) -> list[Ints]:
    """The rows in `count` parts, of which some may be empty. A lone machine's rows are cut in blocks."""
    folds = partition.folds(rows, count, rng)
    if isinstance(partition, WholeMachines) and len(np.unique(folds)) == 1:
        folds = (progress(partition.times[rows], partition.labels[rows]) * count).astype(int)
    return [rows[folds == fold] for fold in range(count)]


def forward_splits(partition: Partition, rows: Ints, count: int, start: float) -> list[tuple[Ints, Ints]]:
    """Cut what follows the first `start` of the rows into blocks, and pair each with the rows before it."""
    blocks = np.floor((partition.lateness(rows) - start) / (1 - start) * count)
    splits = []
    for block in np.unique(blocks[blocks >= 0]).astype(int):
        earlier, held = rows[blocks < block], rows[blocks == block]
        if partition.machines is not None and len(np.unique(partition.machines[rows])) > 1:
            earlier, held = _of_other_groups(partition.machines, earlier, held, block, count)
        splits.append((partition.apart(earlier, held), held))
    return splits


def _of_other_groups(groups: Ints, earlier: Ints, held: Ints, turn: int, turns: int) -> tuple[Ints, Ints]:
    """Keep each group on one side. Groups that run side by side take turns at being held out."""
    shared = np.intersect1d(groups[earlier], groups[held])
    if np.isin(groups[earlier], shared).sum() > len(earlier) / 2:
        step = min(max(turns, 2), max(len(shared), 2))
        training = np.setdiff1d(shared, shared[turn % step :: step])
        held = held[~np.isin(groups[held], training)]
    return earlier[~np.isin(groups[earlier], groups[held])], held
