"""Makes a plan from what the user has declared, from facts about the cells, and from safe proposals."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.plan import BY_PATH, Plan
from qexp.data.roles.columns import (
    IDENTIFIER,
    IDENTIFYING,
    MANY_VALUES,
    TIMESTAMP,
    Column,
    few_classes,
    interpret,
    looks_like_label,
    marks_changes,
    measurements,
    only_value,
    useless,
)
from qexp.data.roles.machines import FEWEST, counts_up, machine_columns, merged_cells_filled, sharing_times
from qexp.data.roles.timeline import find_timeline, timestamp_columns
from qexp.data.sources.base import DROPPED
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import times
from qexp.data.tabular.long_form import LongForm
from qexp.data.tabular.names import shorten, some, typed
from qexp.errors import UserError, require
from qexp.questions import Answer, Question

LABEL, GROUP, TIME = "label", "dataset.group", "dataset.time"
MACHINE, LIKE_LABEL = "names the machines", "looks like a label"
STRAY = "filled only in rows that have no other input"
_SHOWN = (*IDENTIFYING, MANY_VALUES, GROUP, TIME, MACHINE)


@dataclass(kw_only=True)
class Draft:
    """A plan in the making. A source enters what the user has declared, and then calls the proposals.

    Attributes:
        cells: The training file, with any attached columns.
        keep: The columns that must be inputs.
        reasons: Why each column that is no input is none.
        inputs: The (rows,) values of the others, once they are read.
        keys: The columns whose values training and test rows may not share.
        times: (rows,) what `clock` says.
        questions: What is open about each column.
        notes: Sentences for the data summary, which show each proposal with the setting that overrules it.
    """

    cells: Cells
    attached: Collection[str] = ()
    long_form: LongForm | None = None
    keep: Collection[str] = ()
    reasons: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, Column] = field(default_factory=dict)
    label: str | None = None
    machine: str | None = None
    keys: list[str] = field(default_factory=list)
    clock: list[str] = field(default_factory=list)
    times: Floats | None = None
    questions: dict[str, Question] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def leave_out(self, name: str, reason: str) -> None:
        """Give a column another role than that of an input, unless the user keeps it or has given it one."""
        if name not in self.keep:
            self.reasons.setdefault(name, reason)

    def ask(self, name: str, finding: str, answers: Mapping[str, tuple[str, ...]]) -> None:
        """Raise a question about a column, with the settings for each answer."""
        self.questions[name] = Question(finding, tuple(Answer(*each) for each in answers.items()))

    def declare_clock(self, name: str) -> None:
        """Take the user's column of times, which needs one in each row."""
        self.clock, self.times = [name], times(self.cells, name)
        if name not in self.keep:
            self.reasons[name] = TIME

    def declare_machines(self, name: str) -> None:
        """Take one of the user's columns of machines. The first is the one whose past a log's row has."""
        codes = merged_cells_filled(self.cells.categories(name).codes)
        if (codes < 0).any():
            place = self.cells.where(name, int(codes.argmin()))
            raise UserError(f"{place} names no group. dataset.group needs a value in each row.")
        self.machine = self.machine or name
        self.keys.append(name)
        if name not in self.keep:
            self.reasons[name] = GROUP

    def propose_clock(self) -> None:
        """Take the timestamp that orders the rows, if there is one."""
        stamps = [name for name in timestamp_columns(self.cells) if self.reasons.get(name) != LABEL]
        if found := find_timeline(self.cells, stamps):
            self.take_clock(*found)

    def take_clock(self, names: list[str], times: Floats) -> None:
        """Make these columns the clock, and say so."""
        self.clock, self.times = names, times
        for name in names:
            self.leave_out(name, TIMESTAMP)
        shown = " and ".join(f"'{shorten(name)}'" for name in names)
        self.notes.append(f"The time is taken from {shown}; dataset.time=none ignores it.")

    def propose_machines(self, *, even_if_kept: bool = False) -> None:
        """Take a column that is named and filled like a column of machines, unless it is a counter."""
        taken = [name for name, reason in self.reasons.items() if reason != DROPPED]
        taken += [] if even_if_kept else self.keep
        for name, codes in machine_columns(self.cells, skip=[*taken, *BY_PATH.values()]).items():
            if counts_up(self.cells.parse(name).values) and name != self.sharing_times():
                continue
            if self.machine is None and codes.any():
                self.take_machines(name, int(codes.max()) + 1)
            else:  # the next file may come from another machine, which is no fault
                self.leave_out(name, IDENTIFIER)

    def take_machines(self, name: str, count: int) -> None:
        """Make a column with so many values that of the machines, and say so."""
        self.machine = name
        self.leave_out(name, MACHINE)
        if count >= FEWEST and name not in self.keep:
            self.keys.append(name)
            remedy = "; dataset.group=none splits their rows."
        else:
            remedy = f". Each both trains and is tested; dataset.group={typed(name)} tests on unseen ones."
        self.notes.append(f"'{shorten(name)}' is taken to name {count:,} machines{remedy}")

    def sharing_times(self) -> str | None:
        """The column that tells apart the rows that share a time, if many do."""
        if self.times is None:
            return None
        taken = [name for name, reason in self.reasons.items() if reason in (LABEL, DROPPED)]
        return sharing_times(self.cells, self.times, skip=[*taken, *self.clock, *BY_PATH.values()])

    def choose_inputs(self, categorical: Collection[str], *, labelled: bool) -> list[str]:
        """Read the columns that have no other role, and leave out those that can teach a model nothing.

        Returns:
            The columns that look like a label, and vary.
        """
        cells, suspects = self.cells, []
        for name in cells.names:
            if name in self.reasons or name in self.attached:
                continue
            kept = name in self.keep
            column = cells.categories(name) if name in categorical else interpret(cells, name, keep=kept)
            if isinstance(column, str):
                self.reasons[name] = column
            elif not kept and looks_like_label(name, column) and (not labelled or marks_changes(name)):
                self.reasons[name] = LIKE_LABEL
                suspects += [name] if only_value(column) is None else []
            elif not kept and (reason := useless(name, column)):
                self.reasons[name] = reason
            else:
                self.inputs[name] = column
        for name in [] if cells.surely_filled(self.inputs) else _strays(self.inputs):
            if name not in self.keep:
                self.reasons[name] = STRAY
                del self.inputs[name]
        require(
            self.inputs,
            f"No column of {cells.origin} is left as an input: "
            f"{some(f'{name} ({why})' for name, why in self.left_out().items())}. "
            "dataset.keep brings one back.",
        )
        return suspects

    def ask_about_new_values(self, skip: Collection[str]) -> None:
        """A detector alarms on a value that it has not seen: right for a state, wrong for a machine."""
        for name, column in self.inputs.items():
            is_text = isinstance(column, pd.Categorical)
            if name in self.keep or name in skip or not (is_text or few_classes(column)):
                continue
            codes, values = pd.factorize(column)
            stacked = 2 < len(values) == np.count_nonzero(np.diff(codes)) + 1
            if stacked or (is_text and (len(values) >= FEWEST or name == self.sharing_times())):
                shown = some(self.cells.categories(name).categories, 3)
                self.ask(
                    name,
                    f"'{shorten(name)}' has {len(values):,} values ({shown}), and the detector would alarm "
                    "on every row with a new one.",
                    {
                        "If they are machines": (f"dataset.group={typed(name)}",),
                        "If it is an ordinary input": (f"dataset.keep=[{typed(name)}]",),
                        "If it says nothing of health": (f"dataset.drop=[{typed(name)}]",),
                    },
                )

    def left_out(self) -> dict[str, str]:
        """The reason for each column of the file that is neither an input nor the label."""
        names = (name for name in self.cells.names if name != self.label and name not in self.attached)
        return {name: self.reasons[name] for name in names if name in self.reasons}

    def plan(self) -> Plan:
        """The plan of a table with these roles."""
        cells, placing = self.cells, {*self.clock, *self.keys, self.machine}
        own = [name for name in cells.names if name not in self.attached]
        varying = {name: column for name, column in self.inputs.items() if only_value(column) is None}
        return Plan(
            inputs=list(self.inputs),
            categories={
                n: list(c.categories) for n, c in self.inputs.items() if isinstance(c, pd.Categorical)
            },
            constants=[name for name in self.inputs if name not in varying],
            measurements=measurements(varying),
            label=None if self.label in self.attached else self.label,
            clock=self.clock,
            machine=self.machine,
            ids=[n for n in cells.names if n in placing or self.reasons.get(n) in _SHOWN],
            attached=list(self.attached),
            long_form=self.long_form,
            named=cells.named,
            header=own if cells.named else [],
            width=len(own),
            written=max(cells.written, len(own)),
        )


def _strays(inputs: dict[str, Column]) -> list[str]:
    """The columns of a few rows that were appended under other names, and have none of the usual inputs."""
    empty, sparse = None, {}
    for name, column in inputs.items():
        gaps = pd.isna(column)
        if np.count_nonzero(gaps) > 0.8 * len(gaps):
            sparse[name] = gaps
        else:
            empty = gaps if empty is None else empty & gaps
            if not empty.any():
                return []
    return [] if empty is None else [name for name, gaps in sparse.items() if gaps[~empty].all()]
