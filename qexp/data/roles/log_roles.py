"""What only a log needs of its plan: whose past each row is, and the pace of its clock."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from qexp.data.dataset import YEAR_1971
from qexp.data.plan import BY_PATH, Plan
from qexp.data.reading.clock import (
    FEW_STEPS,
    clock_times,
    fingerprints,
    named_codes,
    steps_within,
)
from qexp.data.reading.joining import Columns, with_columns
from qexp.data.reading.rows import Reading
from qexp.data.roles.columns import COUNTER, IDENTIFIER, TIMESTAMP, has_unit, is_whole
from qexp.data.roles.machines import counts_up, is_machine_name, machine_columns, taking_turns
from qexp.data.roles.proposal import Draft
from qexp.data.roles.timeline import find_timeline, timestamp_columns
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import epoch_unit
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.names import shorten, some, typed

_ROUGHER = 1.5


def doubt_the_clock(draft: Draft) -> None:
    """Give up dates in no order that describe the rows, as a date of manufacture does.

    A log that was shuffled has one row for each time and machine, and is no smoother as it is written.
    """
    if (times := draft.times) is None:
        return
    steps = np.diff(times)
    turns = np.count_nonzero(np.diff(np.sign(steps[steps != 0])))
    if turns <= 1 + 2 * FEW_STEPS * np.count_nonzero(steps):  # a shuffled clock turns at two steps in three
        return
    repeated = 2 * len(pd.unique(times)) < len(times) and not draft.machine and not draft.sharing_times()
    if repeated or _sorting_roughens(draft.cells, times, skip=draft.reasons):
        name = draft.clock[0]
        draft.clock, draft.times = [], None
        draft.notes[-1] = (
            f"'{shorten(name)}' is in no order, so the file's order stays; "
            f"dataset.time={typed(name)} sorts the rows by it."
        )


def _sorting_roughens(cells: Cells, times: np.ndarray, skip: Collection[str]) -> bool:
    """Whether a measurement's steps from row to row are clearly larger in the order of these times."""
    order = np.argsort(times, kind="stable")
    for name in (name for name in cells.names if name not in skip):
        if not is_whole(values := cells.parse(name).values):
            written, in_order = (pd.Series(each).diff().abs().mean() for each in (values, values[order]))
            if in_order > _ROUGHER * written:
                return True
    return False


def propose_log_machines(draft: Draft) -> None:
    """However few the machines are, and whatever their column is called, each has a past of its own."""
    draft.propose_machines(even_if_kept=True)
    if draft.machine is not None:
        return
    if (
        name := draft.sharing_times() or taking_turns(draft.cells, skip=[*draft.reasons, *draft.keep])
    ) is None:
        return
    if draft.cells.parse(name).bad is None:  # numbers may as well count the samples within a second
        _ask_if_machines(draft, name, f"'{shorten(name)}' tells apart the rows that share a time.")
    draft.take_machines(name, len(draft.cells.categories(name).categories))


def propose_counter(draft: Draft, *, may_ask: bool) -> None:
    """Without times, take a count of each machine's rows as the clock, or ask about one that restarts."""
    cells = draft.cells
    counters = {
        name: column
        for name, column in draft.inputs.items()
        if isinstance(column, np.ndarray)
        and name not in draft.keep
        and not has_unit(name)
        and is_whole(column)
    }
    counters |= {name: cells.numbers(name) for name, reason in draft.reasons.items() if reason == COUNTER}
    machines, files = (named_codes(cells, name)[0] for name in (draft.machine, BY_PATH["file"]))
    for name, values in counters.items():
        steps = steps_within(values, machines * (files.max() + 1) + files)
        if (
            np.mean(steps == 1) >= 1 - FEW_STEPS
            and not (steps <= 0).any()
            and len(draft.inputs.keys() - {name})
        ):
            draft.inputs.pop(name, None)
            draft.take_clock([name], values)
            return
    for name in counters if may_ask and draft.machine is None else ():
        if is_machine_name(name) and counts_up(counters[name]):
            _ask_if_machines(draft, name, f"'{shorten(name)}' counts up, and starts again.")
    if unread := [name for name, reason in draft.reasons.items() if reason in (IDENTIFIER, TIMESTAMP)]:
        draft.notes.append(
            f"The log has no clock. For times in {some(unread, 3)}, set dataset.time and dataset.date_format."
        )


def ask_about_restarts(draft: Draft) -> None:
    """Where a column rises, and starts again just where another changes, those may be clock and machine."""
    cells, free = (
        draft.cells,
        {name: column for name, column in draft.inputs.items() if name not in draft.keep},
    )
    for name, values in (free if draft.times is None else {draft.clock[0]: draft.times}).items():
        if not isinstance(values, np.ndarray) or not 0 < np.mean(np.diff(values) <= 0) < FEW_STEPS:
            continue
        restarts = np.diff(values) < 0
        for machine in [*free, *(n for n, reason in draft.reasons.items() if reason == IDENTIFIER)]:
            column = cells.spellings(machine)
            stacked = 1 < len(column.categories) == restarts.sum() + 1
            if stacked and np.array_equal(np.diff(column.codes) != 0, restarts):
                finding = f"'{shorten(name)}' rises, and starts again for each value of '{shorten(machine)}'."
                clock = [] if draft.clock else [f"dataset.time={typed(name)}"]
                _ask_if_machines(draft, machine, finding, *clock)
                return


def clock_of(cells: Cells, time: str | None) -> list[str]:
    """The columns that `dataset.time` names or that are proposed for it, before there is a plan."""
    if time is not None:
        return list(filter(None, [cells.resolve(time)]))
    found = find_timeline(cells, timestamp_columns(cells))
    return found[0] if found else []


def files_are_machines(cells: Cells, paths: Columns, time: str | None) -> bool:
    """Whether files cover the same period with other rows, and have no column that names their machines."""
    clock = clock_of(cells, time)
    if not clock or any(codes.any() for codes in machine_columns(cells, skip=()).values()):
        return False
    times, files = pd.Series(clock_times(cells, clock)), _files(cells, paths)

    def overlapping(rows: np.ndarray) -> bool:
        periods = times[rows].groupby(files[rows]).agg(["min", "median"]).sort_values("min").to_numpy()
        return sum(later[0] < earlier[1] for earlier, later in pairwise(periods)) > len(periods) / 4

    return times.min() > YEAR_1971 and overlapping(files >= 0) and overlapping(~repeated_rows(cells, paths))


def repeated_rows(cells: Cells, paths: Columns) -> np.ndarray:
    """(rows,) which rows of several files stand in an earlier one too."""
    files = pd.Series(_files(cells, paths))
    return (files != files.groupby(fingerprints(cells, cells.names)).transform("first")).to_numpy()


def paced(plan: Plan, cells: Cells) -> Plan:
    """A log's plan with what the training file's clock and machines show."""
    assert plan.log is not None
    reading = Reading(plan)
    machines, times = named_codes(cells, plan.machine)[0], reading.times(cells)
    log = replace(plan.log, fleet=bool(machines.any()) and plan.machine not in BY_PATH.values())
    if times is None:
        return replace(plan, log=log)
    kept = reading.order(cells)
    steps = steps_within(times, machines) if kept is None else steps_within(times[kept], machines[kept])
    if (steps > 0).any():
        tick = float(np.median(steps[steps > 0]))
        unit = 1.0 if holds_dates(cells, plan.clock[0]) else epoch_unit(float(np.nanmedian(times)))
        shared = bool(np.mean(steps <= tick / 2) > FEW_STEPS / 2)
        log = replace(log, tick=tick, interval=log.interval or (unit and tick * unit), shared_times=shared)
    return replace(plan, log=log)


def _ask_if_machines(draft: Draft, name: str, finding: str, *more: str) -> None:
    answers = {
        f"If '{shorten(name)}' names machines": (f"dataset.group={typed(name)}", *more),
        "If the log is of one machine": ("dataset.group=none",),
    }
    draft.ask(name, finding, answers)


def _files(cells: Cells, paths: Columns) -> np.ndarray:
    return named_codes(with_columns(cells, paths), BY_PATH["file"])[0]
