"""Cuts recordings into a detector's windows. New ones are read a bounded amount at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from qexp.data.dataset import Dataset
from qexp.data.formats.arrays import same_rate
from qexp.data.reader import Reader
from qexp.data.recordings import channels
from qexp.data.recordings.clocks import in_file_order, machine_rows, sampling_rate
from qexp.data.recordings.files import format_of, read_recording, recording_chunks, recording_files
from qexp.data.recordings.rates import Rates, check_rates, given_rate, resampling_factor
from qexp.data.recordings.stretches import Layout, stretches
from qexp.data.recordings.windows import Stretch, Windowing
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.frames import frame_cells
from qexp.data.tabular.names import some
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require
from qexp.wording import counted, plural

_BATCH = 1_000_000  # values in the windows of one chunk


@dataclass(frozen=True, kw_only=True)
class RecordingOptions(FileOptions):
    """What a recording may leave open.

    Attributes:
        rate: Samples a second of the files that state none: one number, or one for each pattern of names.
    """

    rate: float | dict[str, float] | None = None

    def __post_init__(self) -> None:
        FileOptions.__post_init__(self)
        check_rates("dataset.rate", self.rate)


@dataclass(frozen=True, kw_only=True)
class RecordingReader(Reader):
    """Gives one row for each whole window of a recording. Labels play no part.

    Attributes:
        channels: The columns of samples.
        window: Samples in a window.
        step: Samples from one window's start to the next.
        rate: Samples a second, where training knew it.
        given_rates: `dataset.rate`, for files that state none.
        resample: Whether a file at another rate is resampled. Otherwise it is refused.
        named: Whether the training files named their columns.
        width: How many columns they had.
        roles: Their column for each of `label`, `group`, `time` and `clock`, or None.
        dropped: Columns that are not to be taken for a clock.
        format: `dataset.format`, which stands in for a suffix that says nothing.
        odd_shapes: The sorted column names of each other kind of file that training left out.

    Example:
        >>> reader = RecordingReader(channels=["x"], window=3, step=2)
        >>> windows = reader.from_frame({"x": [1.5, 0.2, 3.1, 0.7, 2.4]})
        >>> windows.signals.tolist(), windows.ids["end"].tolist()
        ([[[1.5, 0.2, 3.1]], [[3.1, 0.7, 2.4]]], [2, 4])
    """

    OPTIONS: ClassVar[type[FileOptions]] = RecordingOptions

    channels: Sequence[str]
    window: int
    step: int
    rate: float | None = None
    given_rates: Rates = None
    resample: bool = False
    named: bool = True
    width: int = 0
    roles: Mapping[str, str | None] = field(default_factory=dict)
    dropped: Sequence[str] = ()
    format: str | None = None
    odd_shapes: Sequence[Sequence[str]] = ()

    def rows(self, parts: Sequence[Stretch]) -> Dataset:
        """A row for each window of these stretches. Training, testing and scoring all get theirs here."""
        windowing = Windowing(window=self.window, step=self.step)
        signals, ids, recording = windowing.cut(parts)
        return Dataset(
            X=pd.DataFrame(index=ids.index),
            signals=signals,
            channels=tuple(self.channels),
            rate=self.rate,
            ids=ids,
            recording=recording,
            overlap=windowing.neighbours,
            reader=self,
        )

    def stream(self, path: str | Path, options: FileOptions | None = None) -> Iterator[Dataset]:
        """See `Reader.stream`. Files come in the order of their names, with `2.wav` before `10.wav`.

        The last chunk's notes name the files that are of another kind.
        """
        opening = self.options.adding(options)
        rates = options.rate if isinstance(options, RecordingOptions) else None
        entries, _ = recording_files(path, opening.format or self.format)
        odd_shapes, odd, held = {tuple(shape) for shape in self.odd_shapes}, [], None
        for entry in entries:
            form = format_of(entry.path, opening, self.format)
            chunks = recording_chunks(entry.path, form, opening, self.channels)
            first = next(chunks)
            if tuple(sorted(first.names)) in odd_shapes:
                odd.append(entry.name)
                continue
            names, roles = self._columns(first, sound=form.name == "wav")
            machines = machine_rows(first, roles.get("group"), roles.get("time"))
            rate = sampling_rate(first, roles.get("clock"), next(iter(machines.values())))
            layout = self._layout(entry.name, names, roles, rate or given_rate(rates, entry.name))
            # Sorting and resampling both need a machine's samples all at once.
            whole = layout.factor != 1 or not all(map(in_file_order, machines.values()))
            pieces = (
                [read_recording(entry.path, form, opening, self.channels)]
                if whole
                else chain([first], chunks)
            )
            for chunk in self._windows(pieces, layout, roles, whole=whole):
                if held is not None:
                    yield held
                held = chunk
        if held is None:
            raise UserError(f"The columns of {some(odd, 5)} are not those of the detector's recordings.")
        yield replace(held, notes=(f"Files left out as unlike the others: {some(odd, 5)}.",)) if odd else held

    def from_frame(self, frame: object) -> Dataset:
        """The windows of one recording in memory, which has a sample in each row.

        A window has the index of its last row where the frame is a pandas one, and `ids["end"]` is that row's
        position. A frame that shows no sampling rate is taken to have the training files'.
        """
        index = frame.index if isinstance(frame, pd.DataFrame | pd.Series) else None
        if isinstance(frame, np.ndarray | list | tuple) and len(frame) and np.isscalar(frame[0]):
            frame = {"0": frame}  # one channel, not one row
        if isinstance(index, pd.DatetimeIndex):
            name = index.name or self.roles.get("clock") or "time"
            table = pd.DataFrame(frame)
            frame = table if name in table else table.assign(**{str(name): index})
        cells = frame_cells(frame, self.options)
        require(len(cells) > 1, self._too_short(cells.origin.capitalize(), len(cells)))
        names, roles = self._columns(cells, sound=False)
        first = next(iter(machine_rows(cells, roles.get("group"), roles.get("time")).values()))
        assumed = self.given_rates if isinstance(self.given_rates, int | float) else self.rate
        layout = self._layout(
            "The table", names, roles, sampling_rate(cells, roles.get("clock"), first) or assumed
        )
        chunks = list(self._windows([cells], layout, roles, whole=True))
        ids = pd.concat([chunk.ids for chunk in chunks], ignore_index=True).drop(columns="file")
        return replace(
            chunks[0],
            X=pd.DataFrame(index=ids.index if index is None else index[ids["end"].to_numpy()]),
            signals=np.concatenate([np.asarray(chunk.signals) for chunk in chunks]),
            ids=ids,
            recording=np.zeros(len(ids), np.int64),
        )

    def input_types(self) -> dict[str, str]:
        """See `Reader.input_types`. It is not known where a clock or a machine may come with the samples."""
        return dict.fromkeys(self.channels, "number") if self.named and not any(self.roles.values()) else {}

    def clock_columns(self) -> Sequence[str]:
        """See `Reader.clock_columns`. Without a clock, it is the number of a window's last sample."""
        return [self.roles.get("clock") or "end"]

    def seconds_apart(self) -> float | None:
        """See `Reader.seconds_apart`."""
        return self.step / self.rate if self.rate else None

    def _windows(
        self, pieces: Iterable[Cells], layout: Layout, roles: Mapping[str, str], *, whole: bool
    ) -> Iterator[Dataset]:
        """The windows of a file that comes in pieces, or `whole`. A window may span several pieces."""
        windowing = Windowing(window=self.window, step=self.step)
        most = max(1, _BATCH // (self.window * len(self.channels)))
        # For each machine: the samples that await their window, and how many to skip before the next one.
        waiting: dict[str, tuple[list[Stretch], int]] = {}
        start = longest = 0
        for cells in pieces:
            machines = machine_rows(cells, roles.get("group"), roles.get("time"))
            require(
                whole or all(map(in_file_order, machines.values())),
                f"{layout.file} is not in the order of '{roles.get('time')}'. Sort it by that column.",
            )
            for machine, part in stretches(cells, layout, machines, start=start).items():
                before, skip = waiting.get(machine, ([], 0))
                stretch = Stretch.join([*before, part])
                longest = max(longest, len(stretch.samples))
                while count := min(most, windowing.count(len(stretch.samples) - skip)):
                    yield self.rows([stretch.take(slice(skip, skip + (count - 1) * self.step + self.window))])
                    skip += count * self.step
                rest = stretch.take(np.arange(skip, len(stretch.samples)))
                waiting[machine] = [rest], max(0, skip - len(stretch.samples))
            start += len(cells)
        require(longest >= self.window, self._too_short(layout.file, longest))

    def _too_short(self, name: str, samples: int) -> str:
        return (
            f"{name} has {counted(samples, 'sample')}, and so is shorter than the detector's window of "
            f"{self.window:,}. Give a longer recording, with one sample in each row."
        )

    def _layout(self, file: str, names: list[str], roles: Mapping[str, str], rate: float | None) -> Layout:
        """How to read a file with these columns, if its rate is the detector's or can be made so."""
        rate = rate or given_rate(self.given_rates, file)
        require(
            self.resample or same_rate(self.rate, rate),
            f"{file} is sampled at {rate or 0:.6g} Hz and the detector's recordings at {self.rate or 0:.6g} "
            f"Hz. A detector that is fitted with dataset.resample={self.rate or 0:.6g} reads any rate.",
        )
        ids = {shown: roles.get(role) for role in ("group", "clock") if (shown := self.roles.get(role))}
        return Layout(file, names, ids, resampling_factor(file, rate, self.rate if self.resample else None))

    def _columns(self, cells: Cells, *, sound: bool) -> tuple[list[str], dict[str, str]]:
        """A new file's column for each channel, and for each role that it has."""
        # A bare index means the same column only in a file of the same shape.
        comparable = len(cells.names) == self.width and not cells.named

        def find(name: str | None) -> str | None:
            if not name or (name.isdecimal() and not comparable and not cells.named):
                return None
            return cells.match(cells.aliases.get(name, name))

        roles = {role: match for role, name in self.roles.items() if (match := find(name))}
        names = [match for name in self.channels if (match := find(name))]
        taken = {*roles.values(), *filter(None, map(find, self.dropped))}
        if len(set(names)) == len(self.channels):
            others = channels.other_columns(cells, {*names, *taken})
        elif self.named and cells.named:
            missing = [name for name in self.channels if not find(name)] or self.channels
            raise UserError(
                f"{cells.origin} lacks the {plural(len(missing), 'channel')} {some(map(repr, missing))}, "
                f"which the detector needs; it has {some(cells.names)}. Add or rename what is missing."
            )
        else:
            # Training left some columns out, and in a table of another width nothing says which those are.
            widths = self.width - bool(self.roles.get("label")), len(self.channels), len(self.channels) + 1
            chosen_by_index = not (self.named or cells.named) and self.width > len(self.channels) + 1
            require(
                not chosen_by_index or len(cells.names) in (self.width, *widths),
                f"{cells.origin} has {len(cells.names)} columns and no header, but the training files had "
                f"{self.width}. Give it the same columns, or choose files with a pattern.",
            )
            names, others = channels.survey(cells, taken, sound=sound)
            require(
                len(names) == len(self.channels),
                f"{cells.origin} has {counted(len(names), 'channel')} and the detector needs "
                f"{len(self.channels)}. Give it the columns of the training files, or just those channels in "
                "that order.",
            )
        if clock := roles.get("clock") or channels.clock(others):
            roles["clock"] = clock
        return names, roles
