"""From what is declared about a data set to the way in which its rows are split."""

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset, times_of
from qexp.evaluation.splitting.alignment import aligned_times
from qexp.evaluation.splitting.blocks import Blocks
from qexp.evaluation.splitting.likeness import crossed, drifts, measurements
from qexp.evaluation.splitting.partition import (
    Partition,
    Recordings,
    Shuffled,
    WholeMachines,
    progress,
    ranked_by_start,
)
from qexp.evaluation.splitting.units import SLICES_OF_A_LOG
from qexp.preprocessing.copies import copy_codes, log_copy_codes

# Five blocks part 4 % of the pairs of rows that lie a hundredth of the rows apart. Folds that part more than
# this share are no blocks of that order.
_SCATTERED = 0.1


def partition_of(data: Dataset, table: pd.DataFrame, labels: Ints, count: int = 5) -> Partition:
    """Keys stay whole, and other rows are cut in blocks unless their order is said to mean nothing.

    The clock and the file's order are facts. Where the inputs drift along one that those folds would
    scatter, its periods are kept apart too.

    Args:
        table: (rows, features), in which copies are looked for.
        labels: (rows,) classes.
        count: How many folds the rows are meant for.

    Example:
        >>> data, labels = Dataset(X=pd.DataFrame({"x": np.arange(10.0)})), np.zeros(10, dtype=int)
        >>> partition_of(data, data.X, labels).test_folds(5, np.random.default_rng(0))
        array([0, 0, 1, 1, 2, 2, 3, 3, 4, 4])
    """
    keys, clock = outermost_keys(data), _shared_clock(data)
    # In a log, a near copy is a neighbour, and the gaps see to those.
    may_be_independent = not keys and clock is None and data.recording is None and not data.ordered
    copies = copy_codes(table, near=may_be_independent) if data.ages is None else log_copy_codes(data.X)
    if keys:
        return _by_machine(data, labels, copies, keys, clock, count)
    if clock is None and data.recording is not None:
        return Recordings(data, labels, copies)
    if clock is None and data.ordered is False:
        return Shuffled(data, labels, copies)
    if clock is not None and _file_order_leaks(data, labels, data.machines, clock):
        return Blocks(data, labels, copies, None, count, dates=_periods(clock))
    return Blocks(data, labels, copies, clock, count)


def outermost_keys(data: Dataset) -> list[Ints]:
    """(rows,) codes from 0 for each key but those that lie within another, as a site's machines do."""
    keys = [pd.factorize(codes, sort=True)[0] for codes in data.all_keys.values()]
    outermost: list[Ints] = []
    for codes in sorted(keys, key=np.max):
        if not any(crossed(codes, outer).max() == codes.max() for outer in outermost):
            outermost.append(codes)
    return outermost[::-1]


def _shared_clock(data: Dataset) -> Floats | None:
    """(rows,) times that mean one moment on every machine, if there are any."""
    machines = data.lines
    if data.dated or machines is None:
        return data.time
    times = times_of(data)
    in_turn = come_in_turn(machines, times)
    if data.side_by_side:
        moments = aligned_times(measurements(data), machines, times)
        shifted = pd.Series(moments).groupby(machines).min().any()
        return moments if in_turn or shifted else times
    # Machines that all start again from 0 each have a clock of their own, such as their age.
    return data.time if in_turn or not data.all_keys else None


def _by_machine(
    data: Dataset, labels: Ints, copies: Ints, keys: list[Ints], clock: Floats | None, count: int
) -> Partition:
    machines, blocks = keys[0], None
    times = np.arange(len(labels), dtype=float) if clock is None else clock
    by_clock = (
        clock is not None and not come_in_turn(machines, times) and _drifts(data, labels, machines, times)
    )
    if _file_order_leaks(data, labels, machines, times if by_clock else ranked_by_start(machines, times)):
        dates = _periods(times) if by_clock else None
        blocks = Blocks(data, labels, copies, None, count, keys=keys, dates=dates)
    elif by_clock:
        blocks = Blocks(data, labels, copies, times, count, keys=keys)
    # If a class lies in one period, no split can keep the periods apart.
    if blocks is not None and not blocks.confined:
        return blocks
    unordered = clock is None and (data.ordered is False or data.recording is not None)
    return WholeMachines(data, labels, copies, keys, None if unordered else times, count)


def _file_order_leaks(data: Dataset, labels: Ints, machines: Ints | None, positions: Floats) -> bool:
    """Whether blocks by these (rows,) positions would scatter the file's order, and the inputs follow it."""
    rows = np.arange(len(labels), dtype=float)
    if data.ordered is False or data.recording is not None:
        return False
    if machines is not None and machines.any() and come_in_turn(machines, rows):
        return False  # the file's order then only tells the machines apart
    return _scatters(positions, rows) and _drifts(data, labels, machines, rows)


def come_in_turn(machines: Ints, times: Floats) -> bool:
    """Whether each machine's rows end about where the next one's begin."""
    return not _scatters(ranked_by_start(pd.factorize(machines)[0], times), times)


def _scatters(positions: Floats, times: Floats) -> bool:
    """Whether five blocks by the (rows,) positions part many rows that are close in these (rows,) times."""
    blocks = (progress(positions, np.zeros(len(times), dtype=int)) * 5).astype(int)
    blocks, lag = blocks[np.argsort(times, kind="stable")], len(times) // 100 + 1
    return bool(np.count_nonzero(blocks[lag:] != blocks[:-lag]) > max(_SCATTERED * len(times), 5 * lag))


def _drifts(data: Dataset, labels: Ints, machines: Ints | None, times: Floats) -> bool:
    return drifts(measurements(data), labels if machines is None else crossed(labels, machines), times)


def _periods(clock: Floats) -> Ints:
    return (progress(clock, np.zeros(len(clock), dtype=int)) * SLICES_OF_A_LOG).astype(int)
