"""Deals rows into folds so that nothing which belongs together is parted."""

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.dataset import Dataset


class Partition:
    """The rule that a data set calls for.

    - Groups stay whole. With a time too, each fold takes consecutive groups.
    - Rows with a time are cut in contiguous blocks; within each class if the classes are separate periods.
    - A class with a recording for each fold is split by recording, and any other in contiguous blocks.
    - Other rows are shuffled within each class, and duplicates stay together.

    Attributes:
        notes: What a user should know about the rule.
    """

    def __init__(self, data: Dataset, table: pd.DataFrame, labels: Ints, folds: int) -> None:
        self.data, self.labels = data, labels
        self.notes: list[str] = []
        self.twins = _twins(table)
        # A row is dealt whole with its unit, or else cut by its position within its stream.
        self.dealt = np.ones(len(labels), dtype=bool)
        self.units = self.twins if data.groups is None else data.groups
        self.streams, self.positions = np.zeros_like(labels), np.arange(len(labels), dtype=float)
        if data.time is not None:
            self._by_time(data.time, folds)
        elif data.groups is None and data.recording is not None:
            self._by_recording(data.recording, folds)

    def folds(self, rows: Ints, count: int, rng: np.random.Generator, *, shift: bool = False) -> Ints:
        """Each row's fold. `shift` moves the blocks' boundaries at random, for a repeat."""
        dealt, folds = self.dealt[rows], np.empty(len(rows), dtype=int)
        folds[dealt] = _deal(self.units[rows[dealt]], self.labels[rows[dealt]], count, rng)
        folds[~dealt] = self._cut(rows[~dealt], count, rng.random() if shift else 0.0)
        return folds

    def apart(self, rows: Ints, others: Ints) -> Ints:
        """The rows that neither duplicate one of the others nor share samples with one."""
        near = np.isin(self.twins[rows], self.twins[others])
        if self.data.overlap and self.data.recording is not None and len(others):
            order = np.argsort(self.data.recording, kind="stable")
            places = np.argsort(order) + self.data.recording * (self.data.overlap + 1)
            taken, ours = np.sort(places[others]), places[rows]
            before = np.searchsorted(taken, ours - self.data.overlap)
            near |= np.searchsorted(taken, ours + self.data.overlap, side="right") > before
        return rows[~near]

    def _by_recording(self, recording: Ints, folds: int) -> None:
        self.units, self.streams = recording, recording * (self.labels.max() + 1) + self.labels
        holds = np.zeros((recording.max() + 1, self.labels.max() + 1), dtype=bool)
        holds[recording, self.labels] = True
        if (holds.sum(axis=0) < folds).any():
            pure = holds & (holds.sum(axis=1, keepdims=True) == 1)
            self.dealt = (pure & (pure.sum(axis=0) >= folds))[recording, self.labels]
            self.notes.append(
                "A class with fewer recordings than folds is tested on held-out blocks of the recordings "
                "that it was trained on; a new recording may be harder."
            )

    def _by_time(self, time: np.ndarray, folds: int) -> None:
        self.dealt[:] = False
        self.positions = time
        if self.data.groups is not None:
            starts = pd.Series(time).groupby(self.units).min()
            self.positions = starts.rank(method="first")[self.units].to_numpy()
        blocks = self._cut(np.arange(len(time)), folds, 0.0)
        holds = pd.crosstab(blocks, self.labels).to_numpy() > 0
        spans = pd.Series(time).groupby(self.labels).agg(["min", "max"]).sort_values("min").to_numpy()
        separate = len(spans) > 1 and (spans[1:, 0] > spans[:-1, 1]).all()
        if separate or (holds.sum(axis=0) < 2).any():
            self.streams = self.labels if self.data.groups is None else _rarest(self.units, self.labels)
            self.notes.append("A class lies in a period of its own, so each was cut into its own blocks.")

    def _cut(self, rows: Ints, count: int, shift: float) -> Ints:
        # Rows at one position, such as one group or one timestamp, share a rank and so a block.
        ranks = pd.Series(self.positions[rows]).groupby(self.streams[rows]).rank(method="dense")
        sizes = ranks.groupby(self.streams[rows]).transform("max").to_numpy()
        return ((ranks.to_numpy() - 1 + np.floor(shift * sizes)) % sizes * count // sizes).astype(int)


def _twins(table: pd.DataFrame) -> Ints:
    """A code for each row, which its copies share. Coarse readings that merely coincide are not copies."""
    codes, rows = pd.factorize(pd.util.hash_pandas_object(table, index=False))[0], len(table)
    others = np.bincount(codes)[codes] - 1
    chance, expected = others > 0, np.full(rows, float(rows))
    for _, column in table.items():
        if not chance.any():
            break
        values = pd.factorize(column, use_na_sentinel=False)[0]
        expected *= np.bincount(values)[values] / rows  # the equal rows that independent columns would give
        chance &= expected > 0.1 * others
    return np.where(chance, rows + np.arange(rows), codes)


def _rarest(units: Ints, labels: Ints) -> Ints:
    """For each row, the rank by size of the rarest class in its unit."""
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))[labels]
    return pd.Series(rarity).groupby(units).transform("min").to_numpy()


def _deal(units: Ints, labels: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Shuffle the units and deal them out like cards, class by class."""
    _, first, inverse = np.unique(units, return_index=True, return_inverse=True)
    order = np.lexsort([rng.random(len(first)), _rarest(units, labels)[first]])
    return (np.argsort(order) % count)[inverse]
