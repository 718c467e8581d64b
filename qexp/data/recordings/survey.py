"""Finds out what one training file holds, and divides it wherever its machine or its label changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.finding import FoundFile
from qexp.data.recordings import channels
from qexp.data.recordings.clocks import machine_rows, sampling_rate
from qexp.data.recordings.rates import Rates, given_rate, resampling_factor
from qexp.data.recordings.stretches import Layout, stretches
from qexp.data.recordings.windows import Stretch
from qexp.data.sources.base import DROPPED
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import times
from qexp.data.tabular.names import some
from qexp.errors import require


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asks of each file.

    Attributes:
        chosen: The channels, unless they are to be found.
        drop: Columns to leave out.
        roles: The column for each of label, group and time, or None.
        find_machines: Whether to look for a column that names machines.
        window: The length below which a stretch is of no use.
        rates: `dataset.rate`.
        resample: The rate to bring the samples to.
    """

    chosen: Sequence[str]
    drop: Sequence[str]
    roles: Mapping[str, str | None]
    find_machines: bool
    window: int
    rates: Rates
    resample: float | None


class Segment(NamedTuple):
    """A stretch of one file, machine and label, with its (samples,) times if `dataset.time` gives them."""

    stretch: Stretch
    source: FoundFile
    label: str | None
    machine: str
    time: Floats | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Recording:
    """What one file holds.

    Attributes:
        entry: The file.
        channels: Names of the columns of each segment's samples.
        roles: The column for each of label, group and time, and the `clock` that dates a window.
        left_out: Each other column, with the reason.
        texts: Its columns of text that have no role, each with a value for each sample.
        named: Whether the file gives its columns names that other files would share.
        width: How many columns it has.
        stated_rate: Samples a second, if the file says.
        rate: That, or else the rate that the user gave.
        segments: Its stretches that are long enough for a window.
        short: How many were not.
        notes: What the file reader skipped.
    """

    entry: FoundFile
    channels: list[str]
    roles: dict[str, str | None]
    left_out: dict[str, str]
    texts: dict[str, pd.Categorical]
    named: bool
    width: int
    stated_rate: float | None
    rate: float | None
    segments: list[Segment]
    short: int
    notes: tuple[str, ...]


def survey(entry: FoundFile, cells: Cells, request: Request, *, sound: bool) -> Recording:
    """The recording in a file's cells. Every column of a `sound` file is a channel."""
    roles = {
        role: None if name is None else channels.find(cells, name, f"dataset.{role}")
        for role, name in request.roles.items()
    }
    if request.find_machines and not sound:
        listed = (cells.match(name) for name in (*request.chosen, *request.drop))
        taken = {name for name in (*listed, *roles.values()) if name}
        roles["group"] = channels.machine_column(cells, taken, window=request.window)
    machines = machine_rows(cells, roles["group"], roles["time"])
    # A counter shows as one only in the rows of a single machine.
    one_machine = (
        cells if len(machines) == 1 else cells.take(max(map(np.asarray, machines.values()), key=len))
    )
    names, left_out = _channels(one_machine, request, roles, sound=sound)
    roles["clock"] = roles["time"] or channels.clock(left_out)
    stated_rate = sampling_rate(cells, roles["clock"], next(iter(machines.values())))
    rate = stated_rate or given_rate(request.rates, entry.name)
    ids = {name: name for name in (roles["group"], roles["clock"]) if name}
    layout = Layout(entry.name, names, ids, resampling_factor(entry.name, rate, request.resample))
    segments, short = _segments(entry, cells, stretches(cells, layout, machines), roles, request.window)
    return Recording(
        entry=entry,
        channels=names,
        roles=roles,
        left_out=left_out,
        texts={name: cells.spellings(name) for name, why in left_out.items() if why == channels.TEXT},
        named=cells.named,
        width=len(cells.names),
        stated_rate=stated_rate,
        rate=rate,
        segments=segments,
        short=short,
        notes=cells.notes,
    )


def _channels(
    cells: Cells, request: Request, roles: Mapping[str, str | None], *, sound: bool
) -> tuple[list[str], dict[str, str]]:
    """The channels, and why each other column but the label is none."""
    label = roles["label"]
    left_out = {channels.find(cells, name, DROPPED): DROPPED for name in request.drop}
    left_out |= {name: f"dataset.{role}" for role, name in roles.items() if name}
    require(
        label is None or left_out[label] == "dataset.label",
        f"'{label}' is the label, so it cannot be dataset.group or dataset.time.",
    )
    if request.chosen:
        names = list(dict.fromkeys(channels.find(cells, name, "dataset.channels") for name in request.chosen))
        for name in names:
            require(
                name not in left_out, f"'{name}' is {left_out.get(name)}. Take it out of dataset.channels."
            )
        left_out |= channels.other_columns(cells, {*left_out, *names})
    else:
        names, others = channels.survey(cells, left_out, sound=sound)
        channels.ask_about_runs(cells, names)
        left_out |= others
    left_out |= cells.unread
    require(
        names,
        f"{cells.origin} has no column of samples: "
        f"{some(f'{name} ({why})' for name, why in left_out.items())}. Name one with dataset.channels.",
    )
    return names, {name: why for name, why in left_out.items() if name != label}


def _segments(
    entry: FoundFile,
    cells: Cells,
    machines: Mapping[str, Stretch],
    roles: Mapping[str, str | None],
    window: int,
) -> tuple[list[Segment], int]:
    """The stretches of one label that hold a window, and how many do not."""
    labels = cells.categories(name) if (name := roles["label"]) else None
    stamps = times(cells, name) if (name := roles["time"]) else None
    segments, short = [], 0
    for machine, stretch in machines.items():
        codes = np.zeros(1) if labels is None else labels.codes[stretch.positions]
        edges = np.concatenate([[0], np.flatnonzero(np.diff(codes)) + 1, [len(stretch.samples)]])
        long = np.diff(edges) >= window
        short += int((~long).sum())
        for start, end in zip(edges[:-1][long], edges[1:][long], strict=True):
            part = stretch.take(slice(start, end))
            label = None if labels is None or codes[start] < 0 else labels[part.positions[0]]
            segments.append(
                Segment(part, entry, label, machine, None if stamps is None else stamps[part.positions])
            )
    return segments, short
