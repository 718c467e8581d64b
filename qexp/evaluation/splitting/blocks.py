"""Unbroken blocks of time or of a file: right for logs, for independent rows and for machines in turn."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.evaluation.splitting.partition import Partition, cut, near, places, progress, units_across
from qexp.evaluation.splitting.units import SLICES, SLICES_OF_A_LOG, Units


class Blocks(Partition):
    """Blocks with a gap between them. No edge cuts an episode, which is a run of fault rows.

    If a class lies in one stretch, so that some fold could not train on it, each class is cut by itself.

    Args:
        times: (rows,) which order the rows; None for the file's order.
        count: How many folds the rows are meant for.
        keys: (rows,) codes from 0 of machines, and of other groups, that stay on one side too.
        dates: (rows,) codes of a clock's periods, which do the same where the blocks follow the file.

    Attributes:
        confined: The classes that lie in one stretch.
    """

    def __init__(
        self,
        data: Dataset,
        labels: Ints,
        copies: Ints,
        times: Floats | None,
        count: int,
        *,
        keys: Sequence[Ints] = (),
        dates: Ints | None = None,
    ) -> None:
        super().__init__(data, labels, copies)
        self.machines, self._by_file, self._dates = keys[0] if keys else None, times is None, dates
        self.times = np.arange(len(labels), dtype=float) if times is None else times
        self.across = keys if dates is None else [*keys, dates]
        known = [codes for codes in (self.machines, data.machines) if codes is not None]
        self._lines = known[0] if known else np.zeros_like(labels)
        self._reach = self._memory(*(codes for codes in (data.recording, self._lines) if codes is not None))
        self._episodes = _episodes(labels, self._lines, self.times, data.ages)
        self._starts, self._positions = self._episode_starts(count)
        self._cut_within(np.zeros_like(labels))
        self.confined = self._lost(count)
        if self.confined:
            self._positions = np.where(np.isin(labels, self.confined), self.times, self._positions)
            self._cut_within(labels)

    def folds(self, rows: Ints, count: int, rng: np.random.Generator, *, shift: bool = False) -> Ints:
        return cut(progress(self._positions[rows], self._streams[rows]), count, rng, shift=shift)

    def lateness(self, rows: Ints) -> Floats:
        return progress(self._starts[rows], np.zeros_like(rows))

    @cached_property
    def units(self) -> Units:
        rows = np.arange(len(self.labels))
        periods = (self.lateness(rows) * SLICES_OF_A_LOG).astype(int)
        slices = self.folds(rows, SLICES_OF_A_LOG, np.random.default_rng(0))
        codes = self._episodes * SLICES + slices
        if self.confined and self.data.order_unknown:
            codes = rows  # the interval is that of a table which is sorted by class, and the verdict says so
        elif self.confined:
            codes, slices = self._episodes * SLICES + periods, periods
        # One event on several machines is one episode.
        wholes = periods if self._lines.any() else self._episodes
        across = None if self.machines is None else units_across([self.machines])
        if across is None and self._dates is not None:
            across = Units("episode", self._dates, self._dates)
        return Units("episode", codes, slices, across, wholes, self.times, self.confined)

    def described(self, *, forward: bool) -> str:
        said = ["Blocks follow the file's order." if self._by_file else "Rows are in time order."]
        if self.machines is not None:
            said = [
                "The machines ran side by side, so each fold tests half of them in one period, and trains on "
                "the others in other periods."
            ]
        if self.data.side_by_side and not self.data.dated:
            said.append("The logs have no dates, and were aligned by their sensors, or else by their starts.")
        if self._dates is not None:
            said.append("The clock disagrees with the file, so the test rows' times are kept apart too.")
        said.append(self._blocks_described(self._own_gaps, forward=forward))
        if self.data.order_unknown:
            said.append("If the order means nothing, dataset.time=none shuffles the rows.")
        return " ".join(said)

    def _episode_starts(self, count: int) -> tuple[Floats, Floats]:
        """(rows,) times with each fault row moved to the start of its episode, and those to cut blocks by."""
        by_episode = pd.Series(self.times).groupby(self._episodes)
        faulty = np.isin(self._episodes, self._episodes[self.labels > 0])
        starts = np.where(faulty, by_episode.transform("min"), self.times)
        if self.machines is not None:
            # A machine never trains on its own fault, so one that outlasts a block can be cut.
            along = pd.Series(progress(self.times, np.zeros_like(self.labels))).groupby(self._episodes)
            long = (along.transform("max") - along.transform("min")).to_numpy() > 1 / count
            return starts, np.where(long, self.times, starts)
        if self.data.order_unknown and not self._reach:
            # Rows that are unrelated to their neighbours can join their copies, and need not be left out.
            first = pd.Series(starts).groupby(self.copies).transform("min").to_numpy()
            return first, first
        return starts, starts

    def _cut_within(self, streams: Ints) -> None:
        """Have each of these (rows,) streams cut by itself. All the machines share its gaps."""
        self._streams, self._places = streams, places(self.times, streams)
        # Machines that take turns in the file or on the clock each need a gap of their own rows.
        order = np.argsort(self.times, kind="stable")
        turns = np.count_nonzero(np.diff(self._lines[order]))
        sharing = self._lines.max() + 1 if turns > self._lines.max() else 1
        self._own_gaps = self._gaps(max(self._reach, 1) * sharing, streams)

    def _beyond_gaps(self, rows: Ints, others: Ints) -> Ints:
        return rows[~near(self._places, self._own_gaps[rows], rows, others)]

    def _lost(self, count: int) -> tuple[int, ...]:
        """The classes that some fold could not train on."""
        rows, present = np.arange(len(self.labels)), np.unique(self.labels)
        if len(present) < 2:
            return ()
        blocks, lost = (progress(self._positions, self._streams) * count).astype(int), set()
        for block in np.unique(blocks):
            trained = self._beyond_gaps(rows[blocks != block], rows[blocks == block])
            lost |= set(np.setdiff1d(present, self.labels[trained]).tolist())
        return tuple(sorted(lost))


def _episodes(labels: Ints, machines: Ints, times: Floats, ages: Ints | None) -> Ints:
    """(rows,) a code for each run of one class on one machine. A short lull does not end a fault."""
    order = np.lexsort([times, machines])
    labels, machines = labels[order], machines[order]
    starts = np.flatnonzero(np.diff(labels, prepend=-1) | np.diff(machines, prepend=-1))
    classes, lengths = labels[starts], np.diff(starts, append=len(labels))
    runs = np.arange(len(starts))
    lull = (classes[1:-1] == 0) & (classes[:-2] == classes[2:])
    lull &= machines[starts[:-2]] == machines[starts[2:]]
    lull &= 4 * lengths[1:-1] <= np.minimum(lengths[:-2], lengths[2:])
    if ages is not None:  # after a log's restart, a fault is a new one
        lull &= ~np.logical_or.reduceat(ages[order] == 0, starts)[1:-1]
    for run in np.flatnonzero(lull):
        runs[run + 1 : run + 3] = runs[run]
    return np.repeat(runs, lengths)[np.argsort(order)]
