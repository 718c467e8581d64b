"""Deals rows into folds so that nothing which belongs together is parted."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset, times_of
from qexp.evaluation.splitting.likeness import crossed, measurements, memory
from qexp.evaluation.splitting.units import SLICES, SLICES_OF_A_LOG, Units
from qexp.wording import counted

# The gap on each side of a block takes at most this share of the rows.
LONGEST_GAP = 0.02
# With fewer recordings of a class, whole ones cannot train, validate and test.
FEWEST_RECORDINGS = 3


class Partition(ABC):
    """One way of dealing a data set's rows into folds, with its units and its description.

    Attributes:
        labels: (rows,) classes.
        copies: (rows,) a code that the copies of a row share.
        times: (rows,) which put the rows in order.
        machines: (rows,) codes that stay on one side of every split, if there are any.
        across: (rows,) codes of keys that cut across the folds, and must stay on one side too.
    """

    machines: Ints | None = None
    across: Sequence[Ints] = ()

    def __init__(self, data: Dataset, labels: Ints, copies: Ints) -> None:
        self.data, self.labels, self.copies = data, labels, copies
        self.times = times_of(data)

    @abstractmethod
    def folds(self, rows: Ints, count: int, rng: np.random.Generator, *, shift: bool = False) -> Ints:
        """Each of these rows' folds. `shift` moves the edges of blocks at random, for a repeat."""

    @property
    @abstractmethod
    def units(self) -> Units:
        """What is independent under this way of splitting."""

    @abstractmethod
    def described(self, *, forward: bool) -> str:
        """How the rows were split, in a sentence or two."""

    def test_folds(self, count: int, rng: np.random.Generator, *, shift: bool = False) -> Ints:
        """(rows,) the fold that tests each row. Each key that lies `across` halves every fold."""
        folds = self.folds(np.arange(len(self.labels)), count, rng, shift=shift)
        for codes in self.across:
            halves = np.empty_like(folds)
            for fold in np.unique(folds):
                halves[folds == fold] = deal(codes, self.labels, 2, rng)[folds == fold]
            folds = 2 * folds + halves
        return folds

    def distinct(self, rows: Ints, others: Ints) -> Ints:
        """The rows that neither copy one of the others nor share samples with one."""
        shared = np.isin(self.copies[rows], self.copies[others])
        if self.data.overlap and self.data.recording is not None:
            shared |= near(self._in_recordings, self.data.overlap, rows, others)
        return rows[~shared]

    def apart(self, rows: Ints, others: Ints) -> Ints:
        """The rows that may train while the others are held out.

        They share no code of a key that lies `across` with the others, unless that would leave none.
        """
        rows = self._beyond_gaps(self.distinct(rows, others), others)
        for codes in self.across:
            alongside = np.isin(codes[rows], codes[others])
            if not alongside.all():
                rows = rows[~alongside]
        return rows

    def lateness(self, rows: Ints) -> Floats:
        """From 0 for the earliest of the rows to 1 for the latest."""
        return progress(self.times[rows], np.zeros_like(rows))

    def _beyond_gaps(self, rows: Ints, others: Ints) -> Ints:
        return rows

    @cached_property
    def _in_recordings(self) -> Floats:
        return places(np.arange(len(self.labels)), np.asarray(self.data.recording))

    def _memory(self, *sources: Ints) -> int:
        """The distance at which the rows of one machine or recording are unrelated."""
        order = np.lexsort([self.times, *sources])
        return memory(measurements(self.data)[order], crossed(self.labels, *sources)[order])

    def _gaps(self, needed: int, lines: Ints) -> Ints:
        """(rows,) how many rows of its line must lie between each row and a held-out one, for it to train."""
        parts = 2 * lines
        if self.data.test_rows is not None:  # or a long test file would widen the training rows' gaps
            parts[self.data.test_rows] += 1
        return np.minimum(needed, np.ceil(LONGEST_GAP * np.bincount(parts)[parts]).astype(int))

    def _blocks_described(self, gaps: Ints, *, forward: bool) -> str:
        gap = counted(max(int(gaps.max()), self.data.overlap), "row")
        if forward:
            return f"Each test block was scored by a model of earlier rows, with a gap of {gap} between them."
        return f"The test rows are unbroken blocks, with a gap of {gap} on each side."


class Shuffled(Partition):
    """Rows whose order means nothing are shuffled within each class. Copies of a row stay together."""

    def folds(self, rows: Ints, count: int, rng: np.random.Generator, *, shift: bool = False) -> Ints:
        return deal(self.copies[rows], self.labels[rows], count, rng)

    @cached_property
    def units(self) -> Units:
        # Copies among signals are found by their features, which differ from one run to the next.
        codes = self.copies if self.data.signals is None else np.arange(len(self.labels))
        return Units("row", codes, deal(codes, self.labels, SLICES, np.random.default_rng(0)))

    def described(self, *, forward: bool) -> str:
        return "The rows' order means nothing, so they were shuffled within each class."


class WholeMachines(Partition):
    """Machines or other groups stay whole. Where the rows have an order, a fold takes consecutive ones.

    Args:
        keys: (rows,) codes from 0 of the machines, then of any keys that lie across them.
        times: (rows,) which order the machines by their first rows; None to deal them at random.
        count: How many folds the rows are meant for.
    """

    machines: Ints

    def __init__(
        self,
        data: Dataset,
        labels: Ints,
        copies: Ints,
        keys: Sequence[Ints],
        times: Floats | None,
        count: int,
    ) -> None:
        super().__init__(data, labels, copies)
        self.machines, self.across = keys[0], keys[1:]
        self._ranks, self._kinds = None, np.zeros_like(labels)
        if times is not None:
            self.times, self._ranks = times, ranked_by_start(self.machines, times)
            # Where a block would lack a class, the folds share out the machines of each kind.
            blocks = (progress(self._ranks, self._kinds, by_value=True) * count).astype(int)
            if crossed(blocks, labels).max() + 1 < len(np.unique(blocks)) * len(np.unique(labels)):
                self._kinds = _rarest(self.machines, labels)

    def folds(self, rows: Ints, count: int, rng: np.random.Generator, *, shift: bool = False) -> Ints:
        if self._ranks is None:
            return deal(self.machines[rows], self.labels[rows], count, rng)
        return cut(progress(self._ranks[rows], self._kinds[rows], by_value=True), count, rng, shift=shift)

    def _beyond_gaps(self, rows: Ints, others: Ints) -> Ints:
        alongside = np.isin(self.machines[rows], self.machines[others])
        if not len(rows) or not alongside.all():
            return rows[~alongside]
        gaps, along = self._within_machines
        return rows[~near(along, gaps[rows], rows, others)]

    @cached_property
    def _within_machines(self) -> tuple[Ints, Floats]:
        """Gaps and places, for a lone machine that must both train and validate."""
        needed = max(self._memory(self.machines), 1)
        return self._gaps(needed, self.machines), places(self.times, self.machines)

    @cached_property
    def units(self) -> Units:
        times = self.times if self.data.dated or self.data.side_by_side else None
        return Units("machine", self.machines, self.machines % SLICES, units_across(self.across), times=times)

    def described(self, *, forward: bool) -> str:
        machines = counted(int(self.machines.max()) + 1, "machine or group", "machines or groups")
        whole = f"Each of {machines} stays on one side of every split."
        if self.across:
            whole += " So do the groups that cut across them, of which each fold tests half."
        return f"{whole} Only earlier rows train." if forward else whole


class Recordings(Partition):
    """Recordings stay whole in a class that has three or more. The others are cut in blocks."""

    def __init__(self, data: Dataset, labels: Ints, copies: Ints) -> None:
        super().__init__(data, labels, copies)
        assert data.recording is not None
        self._recording, self._streams = data.recording, data.recording * (labels.max() + 1) + labels
        holds = np.zeros((data.recording.max() + 1, labels.max() + 1), dtype=bool)
        holds[data.recording, labels] = True
        counts = holds.sum(axis=0)
        self._confined = tuple(np.flatnonzero((counts > 0) & (counts < FEWEST_RECORDINGS)).tolist())
        self._whole = np.ones(len(labels), dtype=bool)
        if self._confined:
            pure = holds & (holds.sum(axis=1, keepdims=True) == 1)
            self._whole = (pure & (pure.sum(axis=0) >= FEWEST_RECORDINGS))[data.recording, labels]

    def folds(self, rows: Ints, count: int, rng: np.random.Generator, *, shift: bool = False) -> Ints:
        whole, folds = self._whole[rows], np.empty(len(rows), dtype=int)
        folds[whole] = deal(self._recording[rows[whole]], self.labels[rows[whole]], count, rng)
        folds[~whole] = cut(progress(rows[~whole], self._streams[rows[~whole]]), count, rng, shift=shift)
        return folds

    def _beyond_gaps(self, rows: Ints, others: Ints) -> Ints:
        return rows[~near(self._places, self._own_gaps[rows], rows, others)]

    def lateness(self, rows: Ints) -> Floats:
        # With no clock, nothing says which of two classes was recorded first.
        recordings, labels = self._recording[rows], self.labels[rows]
        plenty = pd.Series(recordings).groupby(labels).transform("nunique").to_numpy() >= FEWEST_RECORDINGS
        return np.where(plenty, progress(recordings, labels), progress(rows, self._streams[rows]))

    @cached_property
    def units(self) -> Units:
        # A recording that is cut says only how its own further rows would score. Its units are rows, and its
        # blocks show how far they repeat one another.
        rows = np.arange(len(self.labels))
        codes = np.where(self._whole, self._recording, self._recording.max() + 1 + rows)
        slices = self.folds(rows, SLICES_OF_A_LOG, np.random.default_rng(0))
        return Units("recording", codes, slices, wholes=self._recording, confined=self._confined)

    def described(self, *, forward: bool) -> str:
        blocks = self._blocks_described(self._own_gaps, forward=forward)
        if forward:
            return f"Rows are in the file's order. {blocks}"
        if not self._whole.any():
            return f"There are too few recordings to keep them whole. {blocks}"
        if self._confined:
            return "A class with three recordings or more keeps them whole. The others are cut in blocks."
        return "Each recording stays on one side of every split."

    @cached_property
    def _own_gaps(self) -> Ints:
        return self._gaps(0 if self._whole.all() else self._memory(self._recording), self._streams)

    @cached_property
    def _places(self) -> Floats:
        return places(self.times, self._streams)


def units_across(keys: Sequence[Ints]) -> Units | None:
    """The first of these (rows,) codes as units, if there are any."""
    return Units("machine", keys[0], keys[0] % SLICES) if keys else None


def progress(positions: Floats | Ints, streams: Ints, *, by_value: bool = False) -> Floats:
    """How far through its stream each row lies, between 0 and 1. Rows at one position stay together.

    Args:
        by_value: Count each distinct position once, however many rows it has.
    """
    grouped = pd.Series(positions).groupby(streams)
    if by_value:
        return ((grouped.rank(method="dense") - 0.5) / grouped.transform("nunique")).to_numpy()
    return ((grouped.rank(method="average") - 0.5) / grouped.transform("size")).to_numpy()


def cut(along: Floats, count: int, rng: np.random.Generator, *, shift: bool) -> Ints:
    """The block of each row, from its `progress`."""
    return ((along + (rng.random() if shift else 0)) % 1 * count).astype(int)


def deal(units: Ints, labels: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Shuffle the units and deal them out like cards, class by class."""
    _, first, inverse = np.unique(units, return_index=True, return_inverse=True)
    order = np.lexsort([rng.random(len(first)), _rarest(units, labels)[first]])
    return (np.argsort(order) % count)[inverse]


def ranked_by_start(machines: Ints, times: Floats) -> Floats:
    """(rows,) the rank of each row's machine by the time of its first row."""
    return pd.Series(times).groupby(machines).min().rank(method="first").to_numpy()[machines]


def places(times: np.ndarray, lines: Ints) -> Floats:
    """Each row's rank in time within its line. The lines are set further apart than any gap."""
    return pd.Series(times).groupby(lines).rank(method="min").to_numpy() + 4.0 * len(times) * lines


def near(along: Floats, reach: int | Ints, rows: Ints, others: Ints) -> np.ndarray:
    """Which of the rows have one of the others within reach, given all the rows' `places`."""
    taken, ours = np.sort(along[others]), along[rows]
    return np.searchsorted(taken, ours + reach, side="right") > np.searchsorted(taken, ours - reach)


def _rarest(units: Ints, labels: Ints) -> Ints:
    """For each row, the rank by size of the rarest class in its unit."""
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))[labels]
    return pd.Series(rarity).groupby(units).transform("min").to_numpy()
