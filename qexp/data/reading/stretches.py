"""Follows each machine of a log from one chunk to the next, and counts its rows since the last break."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.data.plan import BY_PATH, LogPlan, Plan
from qexp.data.positions import positions_by
from qexp.data.reading.clock import FEW_STEPS, breaks, named_codes
from qexp.data.roles.machines import sharing_times, taking_turns
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import day_and_month_swapped, has_open_order
from qexp.data.tabular.names import shorten, some, typed
from qexp.errors import UserError


class MixedMachinesError(UserError):
    """The rows are of several machines that the plan cannot tell apart."""


class _Latest(NamedTuple):
    """What is kept of a machine's last row."""

    code: int
    age: int = -1
    time: float = np.nan
    step: float = np.nan
    file: str = ""


class Stretches:
    """The memory of one log. A stretch ends at a gap, at a restart or, without a clock, with its file."""

    def __init__(self, plan: Plan, log: LogPlan) -> None:
        self._plan, self._log = plan, log
        self._latest: dict[str, _Latest] = {}

    def follow(
        self, cells: Cells, found: Mapping[str, str], times: Floats | None, stopped: np.ndarray
    ) -> tuple[Ints, Ints]:
        """(rows,) each row's machine, as a code that holds for all chunks, and its age in its stretch.

        A row in which the machine is `stopped` is a stretch by itself.

        Raises:
            MixedMachinesError: The memory is then as it was.
        """
        column = found.get(self._plan.machine or "")
        (codes, names), (files, paths) = named_codes(cells, column), named_codes(cells, BY_PATH["file"])
        machines, ages = np.empty((2, len(cells)), np.int64)
        open_order = times is not None and has_open_order(cells, found[self._plan.clock[0]])
        latest = dict(self._latest)
        for code, rows in positions_by(codes).items():
            last, own = latest.get(names[code], _Latest(len(latest))), files[rows]
            new_file = np.append(paths[own[0]] != last.file, own[1:] != own[:-1])
            steps = np.full(len(own), np.nan)
            if times is not None:
                before = _read_alike(last.time, times[rows][0]) if open_order else last.time
                steps = times[rows] - np.append(before, times[rows][:-1])
            begins = new_file & np.isnan(steps)
            if self._log.tick:
                begins |= breaks(steps, self._log.tick, before=np.append(last.step, steps[:-1]))
            if column is None:
                self._refuse_mixed(cells, found, times, steps[~new_file], begins[~new_file])
            places = np.arange(len(own))
            firsts = np.where(stopped[rows], places + 1, np.where(begins, places, -1 - last.age))
            counted = places - np.maximum.accumulate(firsts)
            machines[rows], ages[rows] = last.code, np.maximum(counted, 0)
            time = np.nan if times is None else times[rows][-1]
            latest[names[code]] = _Latest(last.code, int(counted[-1]), time, steps[-1], paths[own[-1]])
        self._latest = latest
        return machines, ages

    def _refuse_mixed(
        self, cells: Cells, found: Mapping[str, str], times: Floats | None, steps: Floats, begins: np.ndarray
    ) -> None:
        """Rows that name no machine must be one machine's, as their clock's steps within a file show."""
        plan, log = self._plan, self._log
        early = np.count_nonzero(steps <= (log.tick or 0) / 2)
        crowded = not log.shared_times and early > FEW_STEPS * len(steps)
        if log.fleet and (times is None or crowded or (begins & (steps < 0)).any()):
            known = {*found.values(), *plan.header, *BY_PATH.values()}
            others = some((repr(name) for name in cells.names if name not in known), 3)
            remedy = f"If it is called {others} here, rename it." if others else "Add it."
            raise MixedMachinesError(
                f"{cells.origin} lacks the column '{shorten(str(plan.machine))}', which keeps the machines' "
                f"pasts apart. {remedy}"
            )
        if crowded and times is not None:
            taken = [found[name] for name in (*plan.inputs, *plan.clock) if name in found]
            taken += BY_PATH.values()
            if name := sharing_times(cells, times, skip=taken) or taking_turns(cells, skip=taken):
                raise MixedMachinesError(
                    f"In {cells.origin}, '{shorten(name)}' seems to name several machines, but the "
                    "detector learnt from one machine. Score each machine's rows alone, or train with "
                    f"dataset.group={typed(name)}."
                )


def _read_alike(last: float, first: float) -> float:
    """The last chunk's time as the next one's first time would have it.

    Each chunk settles dates such as 03/01/2024 from its own rows, and two may do so differently.
    """
    if np.isnan(last) or np.isnan(first):
        return last
    lasts, firsts = ((time, day_and_month_swapped(time)) for time in (last, first))
    return first - min((later - earlier for later in firsts for earlier in lasts), key=abs)
