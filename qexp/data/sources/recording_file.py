"""One recording as a fit needs it: whole, and divided wherever its machine or its label changes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.finding import FoundFile
from qexp.data.recordings import channels
from qexp.data.recordings.rates import resampled, resampling_factor
from qexp.data.recordings.windows import Stretch
from qexp.data.sources.base import DROPPED
from qexp.data.sources.signal_files import Signal
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import times
from qexp.data.tabular.names import some
from qexp.errors import require

# LabVIEW calls the group of each run `Untitled 1`, or by its time.
_RUN = re.compile(
    r"(?i)((run|trial|test|record(ing)?|measurement|messung|experiment|shot)[ _#-]*\d+"
    r"|untitled( \d+)?|.*\d:\d\d:\d\d[^.]*)\."
)


class Segment(NamedTuple):
    """A stretch, the label and the group written beside it, and its (samples,) times."""

    stretch: Stretch
    label: str | None
    group: str
    time: Floats | None


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asks of each file.

    Attributes:
        chosen: The channels, unless they are to be found.
        drop: Columns to leave out.
        roles: The column for each of label, group and time, or None.
        find_machines: Whether to look for a column that names machines.
        window: The length below which a stretch is of no use.
        resample: The rate to bring the samples to.
    """

    chosen: Sequence[str]
    drop: Sequence[str]
    roles: Mapping[str, str | None]
    find_machines: bool
    window: int
    resample: float | None


def whole_stretch(
    cells: Cells, names: Sequence[str], file: str, ids: pd.DataFrame, *, start: int = 0
) -> Stretch:
    """These columns of the cells as samples, the first of which has the position `start` in its file."""
    columns = [cells.numbers(name) for name in names]
    samples = np.array(columns).T if len(columns) > 1 else columns[0][:, None]
    return Stretch(samples, file, pd.RangeIndex(start, start + len(cells)), ids)


class Recording:
    """What one file holds.

    Attributes:
        entry: The file.
        channels: Names of the columns of each segment's samples.
        columns: The column found for each of label, group and time, and the `clock` that dates a window.
        left_out: Each other column, with the reason.
        named: Whether the file gives its columns names that other files would share.
        width: How many columns it has.
        stated_rate: Samples a second, if the file says.
        rate: That, or else the rate that the user gave.
        segments: Its stretches that are long enough for a window.
        short: How many were not.
        notes: What the file reader skipped.
    """

    def __init__(
        self, entry: FoundFile, signal: Signal, cells: Cells, request: Request, *, rate: float | None
    ) -> None:
        """Divide the cells that `signal` read; `rate` is the one that the user gave for this file."""
        self.entry, self.named, self.width, self.notes = entry, cells.named, len(cells.names), cells.notes
        self.columns = {
            role: None if name is None else channels.find(cells, signal, name, f"dataset.{role}")
            for role, name in request.roles.items()
        }
        if request.find_machines:
            named = (cells.match(name) for name in (*request.chosen, *request.drop))
            taken = {name for name in (*named, *self.columns.values()) if name}
            self.columns["group"] = channels.machine_column(cells, taken, window=request.window)
        # Without a group or a time, all the rows are one machine's, and its first ones stand for it here.
        arranged = cells if self.columns["group"] or self.columns["time"] else channels.head(cells)
        machines = channels.machines(arranged, self.columns["group"], self.columns["time"])
        first = next(iter(machines.values()))
        # A counter shows as one only in the rows of a single machine.
        surveyed = cells if len(machines) == 1 else cells.take(max(machines.values(), key=len))
        self.channels, self.left_out = self._channels(surveyed, signal, request.chosen, request.drop)
        self.columns["clock"] = self.columns["time"] or channels.clock(self.left_out)
        self.stated_rate = signal.rate or channels.sampling_rate(cells, self.columns["clock"], first)
        self.rate = self.stated_rate or rate
        factor = resampling_factor(entry.name, self.rate, request.resample)

        ids = cells.texts([name for role in ("group", "clock") if (name := self.columns[role])])
        whole = whole_stretch(cells, self.channels, entry.name, ids)
        labels = cells.categories(name) if (name := self.columns["label"]) else None
        stamps = times(cells, name) if (name := self.columns["time"]) else None
        self.segments: list[Segment] = []
        self.short = 0
        for group, rows in machines.items():
            stretch = resampled(whole if len(machines) == 1 and stamps is None else whole.take(rows), factor)
            codes = np.zeros(1) if labels is None else labels.codes[stretch.positions]
            edges = np.concatenate([[0], np.flatnonzero(np.diff(codes)) + 1, [len(stretch.samples)]])
            long = np.diff(edges) >= request.window
            self.short += int((~long).sum())
            for start, end in zip(edges[:-1][long], edges[1:][long], strict=True):
                part = stretch.take(slice(start, end))
                label = None if labels is None or codes[start] < 0 else labels[part.positions[0]]
                self.segments.append(
                    Segment(part, label, group, None if stamps is None else stamps[part.positions])
                )

    def _channels(
        self, cells: Cells, signal: Signal, chosen: Sequence[str], drop: Sequence[str]
    ) -> tuple[list[str], dict[str, str]]:
        label = self.columns["label"]
        left_out = {channels.find(cells, signal, name, DROPPED): DROPPED for name in drop}
        left_out |= {name: f"dataset.{role}" for role, name in self.columns.items() if name}
        require(
            label is None or left_out[label] == "dataset.label",
            f"'{label}' is the label, so it cannot be dataset.group or dataset.time.",
        )
        if chosen:
            names = list(
                dict.fromkeys(channels.find(cells, signal, name, "dataset.channels") for name in chosen)
            )
            for name in names:
                require(
                    name not in left_out,
                    f"'{name}' is {left_out.get(name)}. Take it out of dataset.channels.",
                )
            others = channels.other_columns(cells, {*left_out, *names})
        else:
            names, others = channels.survey(cells, left_out, sound=signal.form == "wav")
            runs = dict.fromkeys(match[1] for match in map(_RUN.match, names) if match)
            require(
                len(runs) < 2,
                f"{self.entry.name} holds several runs ({some(runs, 4)}), which would be read as channels of "
                "one. Save each run as a file, or name the channels to read with dataset.channels.",
            )
        left_out |= others | signal.left_out
        require(
            names,
            f"{self.entry.name} has no column of samples: "
            f"{some(f'{name} ({why})' for name, why in left_out.items())}. Name one with dataset.channels.",
        )
        return names, {name: why for name, why in left_out.items() if name != label}
