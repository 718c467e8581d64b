"""Cuts new recordings into windows as a detector's were cut, a bounded amount at a time."""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qexp.data.dataset import Dataset
from qexp.data.roles import channels
from qexp.data.sources.signal_files import ARRAY_FORMATS, TABLES, Signal, recording_files
from qexp.data.sources.windows import Stretch, Windowing
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.names import some
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require

Reader = Mapping[str, Any]
_BATCH = 1_000_000  # values in the windows of one chunk


def stream(reader: Reader, path: Path, options: FileOptions | None = None) -> Iterator[Dataset]:
    """One row for each whole window of the file, or of each file under the folder. Labels play no part."""
    windowing = Windowing(window=reader["window"], step=reader["step"])
    options = options or FileOptions(**reader.get("options", {}))
    most = max(1, _BATCH // (windowing.window * len(reader["channels"])))
    for entry in recording_files(path, form := reader.get("format"))[0]:
        # The training files' format only stands in for a suffix that says nothing.
        assumed = form in ARRAY_FORMATS.values() and entry.path.suffix.lower() not in {
            *ARRAY_FORMATS,
            *TABLES,
        }
        signal = Signal(entry.path, options, form if assumed else None, wanted=reader["channels"])
        # For each machine: the samples that await their window, and how many to skip before the next one.
        waiting: dict[str, tuple[list[Stretch], int]] = {}
        windows = 0
        for machine, part in _parts(reader, signal, entry.name):
            before, skip = waiting.get(machine, ([], 0))
            stretch = Stretch.join([*before, part])
            while count := min(most, windowing.count(len(stretch.samples) - skip)):
                end = skip + (count - 1) * windowing.stride + windowing.window
                signals, ids, recording = windowing.cut([stretch.take(slice(skip, end))])
                yield Dataset(
                    X=pd.DataFrame(index=ids.index),
                    signals=signals,
                    channels=tuple(reader["channels"]),
                    ids=ids,
                    recording=recording,
                    overlap=windowing.neighbours,
                    reader=reader,
                )
                skip += count * windowing.stride
                windows += count
            rest = stretch.take(np.arange(skip, len(stretch.samples)))
            waiting[machine] = [rest], max(0, skip - len(stretch.samples))
        require(
            windows,
            f"{entry.name} is shorter than the detector's window of {windowing.window:,} samples. "
            "Give a longer recording, or move this one away.",
        )


def _parts(reader: Reader, signal: Signal, name: str) -> Iterator[tuple[str, Stretch]]:
    """Each machine's samples in each chunk of a file."""
    chunks = signal.chunks()
    first = next(chunks)
    names, columns = _match(reader, first, signal)
    group, time, clock = (columns.get(role) for role in ("group", "time", "clock"))
    rows = next(iter(channels.machines(first, group, time).values()))
    rate = signal.rate or channels.sampling_rate(first, clock, rows)
    require(
        channels.same_rate(reader["rate"], rate),
        f"{name} is sampled at {rate or 0:.6g} Hz and the detector's recordings at "
        f"{reader['rate'] or 0:.6g} Hz. Resample it, or fit a detector at its rate.",
    )
    unsorted = not _in_order(channels.machines(first, group, time))
    shown = {
        own: columns.get(role) for role in ("group", "clock") if (own := reader.get("columns", {}).get(role))
    }
    start = 0
    for cells in [signal.whole()] if unsorted else chain([first], chunks):
        machines = channels.machines(cells, group, time)
        require(
            unsorted or _in_order(machines),
            f"{name} is not in the order of '{time}'. Sort it by that column.",
        )
        texts = {own: cells.text(found) if found else "" for own, found in shown.items()}
        samples = np.column_stack([cells.numbers(channel) for channel in names])
        whole = Stretch(
            samples, name, start + np.arange(len(cells)), pd.DataFrame(texts, index=range(len(cells)))
        )
        start += len(cells)
        for machine, rows in machines.items():
            yield machine, whole.take(rows)


def _in_order(machines: Mapping[str, np.ndarray]) -> bool:
    return all((np.diff(rows) > 0).all() for rows in machines.values())


def _match(reader: Reader, cells: Cells, signal: Signal) -> tuple[list[str], dict[str, str]]:
    """The new file's name for each channel, and for those of the label, group and times that it has."""
    wanted = reader["channels"]
    # A bare index means the same column only in a file of the same shape.
    comparable = len(cells.names) == reader.get("width") and not cells.named

    def found(name: str | None) -> str | None:
        return cells.match(name) if name and (comparable or cells.named or not name.isdecimal()) else None

    columns = {role: match for role, name in reader.get("columns", {}).items() if (match := found(name))}
    names = [match for name in wanted if (match := found(name))]
    if len(set(names)) == len(wanted):
        others = channels.other_columns(cells, {*names, *columns.values()})
    elif reader.get("named", True) and cells.named:
        missing = [name for name in wanted if name not in names and not found(name)] or wanted
        raise UserError(
            f"{cells.origin} lacks the channel {some(map(repr, missing))}, which the detector needs; it has "
            f"{some(cells.names)}. Add or rename the channel."
        )
    else:
        names, others = channels.survey(cells, set(columns.values()), sound=signal.form == "wav")
        require(
            len(names) == len(wanted),
            f"{cells.origin} has {len(names)} channels and the detector needs {len(wanted)}. "
            "Give it the columns of the training files, or just those channels in that order.",
        )
    if clock := columns.get("clock") or channels.clock(others):
        columns["clock"] = clock
    return names, columns
