"""Deals rows into folds so that nothing which belongs together is parted."""

from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.evaluation.splitting.coincidence import shared_clock
from qexp.evaluation.splitting.copies import copy_codes
from qexp.evaluation.splitting.neighbours import Neighbours

# The gap on each side of a block takes at most this share of the rows.
LONGEST_GAP = 0.02
# With fewer recordings of a class, whole ones cannot train, validate and test.
FEWEST_RECORDINGS = 3
# In a shorter log, too few rows come before the first test block to learn from and to set a threshold on.
SHORTEST_LOG = 30

Rule = Literal["groups", "time", "file order", "recordings", "shuffled"]


class Partition:
    """The rule that a data set calls for.

    - `groups` stay whole. With a time too, each fold takes consecutive groups.
    - Rows with a `time`, or in `file order` where neighbours are plainly alike, are cut in contiguous blocks
      with a gap between them. An episode, which is a run of fault rows, stays whole. If a class lies in one
      period, each class is cut into blocks of its own. Each machine has its own episodes and gaps.
    - Groups whose faults coincide are cut by `time` too, and each half of them is tested apart,
      unless a class lies in one period.
    - `recordings` stay whole in a class that has three or more. The others are cut in blocks.
    - Other rows are `shuffled` within each class, and copies of a row stay together.

    Args:
        table: (rows, features), in which copies are looked for.
        labels: (rows,) classes.
        folds: How many folds the rows are meant for.

    Attributes:
        confined: The classes that lie in one period or in under three recordings. They are trained and
            tested on parts of the same ones.
        groups: (rows,) codes from 0 that stay on one side of every split, if there are any.
        coinciding: Whether the machines have their faults at the same times.
    """

    def __init__(self, data: Dataset, table: pd.DataFrame, labels: Ints, folds: int = 5) -> None:
        self.data, self.labels = data, labels
        self.neighbours = Neighbours(data, labels)
        self.rule = rule_for(data, self.neighbours)
        self.twins = copy_codes(table, near=self.rule == "shuffled")
        self.times = np.arange(len(labels), dtype=float) if data.time is None else data.time
        self.groups = next((pd.factorize(key, sort=True)[0] for key in data.all_keys.values()), None)
        machines = data.machines if self.groups is None else self.groups
        self._machines = np.zeros_like(labels) if machines is None else machines
        self.coinciding = False
        in_order = self.rule in ("time", "file order") or (self.rule == "groups" and _may_be_logs(data))
        if machines is not None and in_order:
            # Groups may have a clock of their own, such as each engine's age, and then share no moment.
            trusted = data.dated or self.rule != "groups"
            clock = shared_clock(data, machines, self.times, labels, trusted=trusted)
            if clock is not None:
                self.coinciding, self.times = True, clock
                self.rule = "time" if self.rule == "groups" else self.rule
        self.confined: list[int] = []
        # A row is dealt whole with its unit, or else cut by its position within its stream.
        self.dealt = np.ones(len(labels), dtype=bool)
        self.units, self.streams, self.positions = self.twins, np.zeros_like(labels), self.times
        if self.rule == "groups":
            self._by_group(folds)
        elif self.rule == "recordings":
            self._by_recording()
        elif self.rule != "shuffled":
            self._by_time(folds)
        if self.confined and self.groups is not None:  # no split can keep the periods apart
            self.rule, self.coinciding = "groups", False
            self.dealt[:], self.streams = True, np.zeros_like(labels)
            self._by_group(folds)

    def folds(self, rows: Ints, count: int, rng: np.random.Generator, *, shift: bool = False) -> Ints:
        """Each row's fold. `shift` moves the blocks' boundaries at random, for a repeat."""
        dealt, folds = self.dealt[rows], np.empty(len(rows), dtype=int)
        folds[dealt] = _deal(self.units[rows[dealt]], self.labels[rows[dealt]], count, rng)
        cut = rows[~dealt]
        along = progress(self.positions[cut], self.streams[cut], by_value=self.rule == "groups")
        folds[~dealt] = (along + (rng.random() if shift else 0)) % 1 * count
        return folds

    def test_folds(self, count: int, rng: np.random.Generator, *, shift: bool = False) -> Ints:
        """The `folds` of all rows. Where groups' faults coincide, each half of them has its own."""
        folds = self.folds(np.arange(len(self.labels)), count, rng, shift=shift)
        if self.groups is not None and self.coinciding:
            halves = np.empty_like(folds)
            for block in range(count):
                halves[folds == block] = _deal(self.groups, self.labels, 2, rng)[folds == block]
            return 2 * folds + halves
        return folds

    def apart(self, rows: Ints, others: Ints, *, gap: bool = True) -> Ints:
        """The rows that do not copy one of the others or share samples with one.

        With `gap`, they also do not lie in the gap by one, nor in its group unless no other group is left.
        """
        near = np.isin(self.twins[rows], self.twins[others])
        if self.data.overlap and self.data.recording is not None:
            in_order = np.arange(len(self.labels))
            near |= _near(_places(in_order, self.data.recording), self.data.overlap, rows, others)
        if gap and self.gaps.any():
            near |= _near(self._places, self.gaps[rows], rows, others)
        if gap and self.groups is not None and self.coinciding:
            alongside = np.isin(self.groups[rows], self.groups[others])
            if not alongside.all():
                near |= alongside
        return rows[~near]

    @cached_property
    def gaps(self) -> Ints:
        """(rows,) how many rows must lie between each row and a held-out one, for it to train."""
        if self.rule == "shuffled" or (self.rule == "recordings" and self.dealt.all()):
            return np.zeros_like(self.labels)
        parts = 2 * self._lines
        if self.data.test_rows is not None:  # or a long test file would widen the training rows' gaps
            parts[self.data.test_rows] += 1
        longest = np.ceil(LONGEST_GAP * np.bincount(parts)[parts]).astype(int)
        needed = max(self.neighbours.memory, int(self.rule != "recordings"))
        return np.minimum(needed * (self._machines.max() + 1 if self.coinciding else 1), longest)

    @cached_property
    def episodes(self) -> Ints:
        """(rows,) a code for each run of one class on one machine. A short lull does not end a fault."""
        order = np.lexsort([self.times, self._machines])
        labels, machines = self.labels[order], self._machines[order]
        starts = np.flatnonzero(np.diff(labels, prepend=-1) | np.diff(machines, prepend=-1))
        classes, lengths = labels[starts], np.diff(starts, append=len(labels))
        runs = np.arange(len(starts))
        lull = (classes[1:-1] == 0) & (classes[:-2] == classes[2:])
        lull &= machines[starts[:-2]] == machines[starts[2:]]
        lull &= 4 * lengths[1:-1] <= np.minimum(lengths[:-2], lengths[2:])
        if self.data.ages is not None:  # after a log's restart, a fault is a new one
            lull &= ~np.logical_or.reduceat(self.data.ages[order] == 0, starts)[1:-1]
        for run in np.flatnonzero(lull):
            runs[run + 1 : run + 3] = runs[run]
        return np.repeat(runs, lengths)[np.argsort(order)]

    @cached_property
    def whole_episodes(self) -> Floats:
        """(rows,) times, with each fault row moved to the start of its episode so that no cut parts one."""
        starts = pd.Series(self.times).groupby(self.episodes).transform("min").to_numpy()
        return np.where(np.isin(self.episodes, self.episodes[self.labels > 0]), starts, self.times)

    @property
    def _lines(self) -> Ints:
        """Rows are neighbours only within one of these."""
        if self.rule == "groups":
            return self.units
        if self.rule == "recordings" or self.coinciding:
            return self.streams
        return self.streams * (self._machines.max() + 1) + self._machines

    @cached_property
    def _places(self) -> Floats:
        return _places(self.times, self._lines)

    def _by_group(self, folds: int) -> None:
        self.units = self._machines
        if self.data.time is None:
            return
        starts = pd.Series(self.times).groupby(self.units).min()
        self.dealt[:], self.positions = False, starts.rank(method="first").to_numpy()[self.units]
        # Where a block would lack a class, the folds share out the groups of each kind.
        blocks = (progress(self.positions, self.streams, by_value=True) * folds).astype(int)
        if (pd.crosstab(blocks, self.labels).to_numpy() == 0).any():
            self.streams = _rarest(self.units, self.labels)

    def _by_recording(self) -> None:
        recording = self.data.recording
        assert recording is not None
        self.units, self.streams = recording, recording * (self.labels.max() + 1) + self.labels
        holds = np.zeros((recording.max() + 1, self.labels.max() + 1), dtype=bool)
        holds[recording, self.labels] = True
        counts = holds.sum(axis=0)
        self.confined = np.flatnonzero((counts > 0) & (counts < FEWEST_RECORDINGS)).tolist()
        if self.confined:
            pure = holds & (holds.sum(axis=1, keepdims=True) == 1)
            self.dealt = (pure & (pure.sum(axis=0) >= FEWEST_RECORDINGS))[recording, self.labels]

    def _by_time(self, folds: int) -> None:
        self.dealt[:], self.positions = False, self.whole_episodes
        rows, present = np.arange(len(self.labels)), np.unique(self.labels)
        blocks = (progress(self.positions, self.streams) * folds).astype(int)
        lost = set()
        for block in np.unique(blocks):
            trained = rows[blocks != block]
            trained = trained[~_near(self._places, self.gaps[trained], trained, rows[blocks == block])]
            lost |= set(np.setdiff1d(present, self.labels[trained]).tolist())
        if lost and len(present) > 1:
            self.confined, self.streams = sorted(lost), self.labels
            self.positions = np.where(np.isin(self.labels, self.confined), self.times, self.positions)
            del self.gaps, self._places  # they were for one stream


def rule_for(data: Dataset, neighbours: Neighbours) -> Rule:
    """What a split of these rows must respect."""
    if data.all_keys:
        return "groups"
    if data.time is not None:
        return "time"
    if data.recording is not None:
        return "recordings"
    ordered = neighbours.alike if data.ordered is None else data.ordered
    return "file order" if ordered else "shuffled"


def _may_be_logs(data: Dataset) -> bool:
    """Whether each group's rows may be a log, of which the order is known."""
    return data.dated or (data.recording is None and (data.time is not None or data.ordered is not False))


def is_healthy_log(data: Dataset) -> bool:
    """Whether the rows, any test rows aside, hold no fault and follow one another in time, on one machine."""
    if data.test_rows is not None:
        data = data.take(np.delete(np.arange(len(data)), data.test_rows))
    if len(data) < SHORTEST_LOG or (data.y is not None and data.y.any()):
        return False
    rule = rule_for(data, Neighbours(data, np.zeros(len(data), dtype=int)))
    if rule == "recordings" and data.recording is not None:
        return len(np.unique(data.recording)) < FEWEST_RECORDINGS
    return rule in ("time", "file order")


def progress(positions: Floats | Ints, streams: Ints, *, by_value: bool = False) -> Floats:
    """How far through its stream each row lies, between 0 and 1. Rows at one position stay together.

    Args:
        by_value: Count each distinct position once, however many rows it has.
    """
    grouped = pd.Series(positions).groupby(streams)
    if by_value:
        return ((grouped.rank(method="dense") - 0.5) / grouped.transform("nunique")).to_numpy()
    return ((grouped.rank(method="average") - 0.5) / grouped.transform("size")).to_numpy()


def _places(times: np.ndarray, lines: Ints) -> Floats:
    """Each row's rank in time within its line. The lines are set further apart than any gap."""
    return pd.Series(times).groupby(lines).rank(method="min").to_numpy() + 4.0 * len(times) * lines


def _near(places: Floats, reach: int | Ints, rows: Ints, others: Ints) -> np.ndarray:
    """Which of the rows have one of the others within reach."""
    taken, ours = np.sort(places[others]), places[rows]
    return np.searchsorted(taken, ours + reach, side="right") > np.searchsorted(taken, ours - reach)


def _rarest(units: Ints, labels: Ints) -> Ints:
    """For each row, the rank by size of the rarest class in its unit."""
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))[labels]
    return pd.Series(rarity).groupby(units).transform("min").to_numpy()


def _deal(units: Ints, labels: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Shuffle the units and deal them out like cards, class by class."""
    _, first, inverse = np.unique(units, return_index=True, return_inverse=True)
    order = np.lexsort([rng.random(len(first)), _rarest(units, labels)[first]])
    return (np.argsort(order) % count)[inverse]
