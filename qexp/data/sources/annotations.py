"""What the columns of a training file say about its rows, other than their inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.roles.columns import IDENTIFIER, IDENTIFYING, TIMESTAMP
from qexp.data.roles.labels import Labels
from qexp.data.roles.machines import choose_machines, lies_within, machine_columns
from qexp.data.roles.timeline import find_timeline, timestamp_columns
from qexp.data.sources.base import GROUP, LABEL, TIME
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.names import shorten, typed

MACHINE = "names the machines"


@dataclass(frozen=True, kw_only=True, eq=False)
class Annotations:
    """The labels, the machines and the time of a training file.

    Attributes:
        cells: The file.
        side: The file that holds the labels, row for row; `cells` itself unless there is a label file.
        roles: The columns of `cells` that are no inputs, each with the reason.
        label_column: The column of `side` that holds the labels.
        labels: The classes of the kept rows; None without labels.
        group: The file and the column that name the machines.
        groups: (kept,) their codes.
        machines: (kept,) the codes of machines that are too few to be groups.
        clock: The file and the columns that give the time.
        time: (kept,) the times.
        ordered: See `Dataset.ordered`.
        notes: Sentences for the data summary.
    """

    cells: Cells
    side: Cells
    roles: Mapping[str, str]
    label_column: str | None
    labels: Labels | None
    group: tuple[Cells, str] | None = None
    groups: Ints | None = None
    machines: Ints | None = None
    clock: tuple[Cells, list[str]] | None = None
    time: Floats | None = None
    ordered: bool | None = None
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str | None:
        """The label column, if it is one of `cells`."""
        return next((name for name, role in self.roles.items() if role == LABEL), None)

    @property
    def kept(self) -> Ints:
        """Positions of the rows that are used: all but those without a label, or of another class."""
        return np.arange(len(self.cells)) if self.labels is None else self.labels.kept

    def identifying(self, left_out: Mapping[str, str]) -> list[str]:
        """The columns to show beside each score, given why each column was left out."""
        reasons = (*IDENTIFYING, GROUP, TIME, MACHINE)
        return [name for name in self.cells.names if (self.roles.get(name) or left_out.get(name)) in reasons]

    def with_machines(self, *, stop_if_unclear: bool) -> "Annotations":
        """With the column that names the machines as the groups, if there is one."""
        homes, candidates = {}, {}
        for home in self._files():
            for name, codes in machine_columns(home, skip=self._label_of(home)).items():
                homes[name] = home
                candidates[name] = pd.factorize(codes[self.kept], sort=True)[0].astype(np.int64)
        y = self.labels.y if self.labels is not None and stop_if_unclear else None
        chosen = choose_machines(candidates, y)
        found, few = {}, []
        for name, codes in candidates.items():
            if codes.max() == 0:  # the next file may come from another machine, which is no fault
                found[name] = IDENTIFIER
            elif chosen is None:
                few.append(name)
            elif lies_within(codes, candidates[chosen]):
                found[name] = MACHINE if codes.max() == candidates[chosen].max() else IDENTIFIER
        roles = {name: role for name, role in found.items() if homes[name] is self.cells} | dict(self.roles)
        if few:
            name, machines = few[0], candidates[few[0]]
            note = (
                f"'{shorten(name)}' has only {machines.max() + 1} values, so each both trains and is tested. "
                f"To test on unseen ones, set dataset.group={typed(name)}."
            )
            return replace(self, roles=roles, machines=machines, notes=(*self.notes, note))
        if chosen is None:
            return replace(self, roles=roles)
        note = f"'{shorten(chosen)}' is taken to name the machines; dataset.group=none splits their rows."
        group = homes[chosen], chosen
        return replace(self, roles=roles, group=group, groups=candidates[chosen], notes=(*self.notes, note))

    def with_timeline(self) -> "Annotations":
        """With the time that a timestamp gives, if there is one."""
        machines = None
        if self.groups is not None:
            machines = -1 - np.arange(len(self.cells))  # a row that is left out shares no machine
            machines[self.kept] = self.groups
        for home in self._files():
            stamps = [name for name in timestamp_columns(home) if name not in self._label_of(home)]
            if found := find_timeline(home, stamps, machines):
                names, time = found
                roles = dict.fromkeys(names if home is self.cells else [], TIMESTAMP) | dict(self.roles)
                shown = " and ".join(f"'{shorten(name)}'" for name in names)
                notes = *self.notes, f"The time is taken from {shown}; dataset.time=none ignores it."
                return replace(self, roles=roles, clock=(home, names), time=time[self.kept], notes=notes)
        return self

    def _files(self) -> list[Cells]:
        return [self.cells] if self.side is self.cells else [self.cells, self.side]

    def _label_of(self, home: Cells) -> list[str]:
        return [self.label_column] if home is self.side and self.label_column is not None else []
