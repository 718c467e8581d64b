"""Cuts new recordings into windows as a detector's were cut, a bounded amount at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.dataset import Dataset
from qexp.data.finding import TABLE_SUFFIXES
from qexp.data.reader import Reader
from qexp.data.recordings import channels
from qexp.data.recordings.rates import Rates, check_rates, given_rate, resampled, resampling_factor, same_rate
from qexp.data.recordings.windows import Stretch, Windowing
from qexp.data.sources.recording_file import whole_stretch
from qexp.data.sources.signal_files import SUFFIXES, Signal, recording_files, split_format
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import DAY
from qexp.data.tabular.frames import frame_cells
from qexp.data.tabular.names import some
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require
from qexp.wording import counted, plural

_BATCH = 1_000_000  # values in the windows of one chunk


@dataclass(frozen=True, kw_only=True)
class RecordingOptions(FileOptions):
    """What a recording may leave open. `format` may also be one of the formats of signals.

    Attributes:
        rate: Samples a second of the files that state none: one number, or one for each pattern of names.
    """

    rate: float | dict[str, float] | None = None

    def __post_init__(self) -> None:
        self.table_options()
        check_rates("dataset.rate", self.rate)

    @property
    def signal_format(self) -> str | None:
        """`format`, if it is no format of tables."""
        return split_format(self.format)[0]

    def table_options(self) -> FileOptions:
        """The options for a recording that is a table."""
        options = {option.name: getattr(self, option.name) for option in fields(FileOptions)}
        options["format"] = split_format(self.format)[1]
        return FileOptions(**options)


class _Found(NamedTuple):
    """A new file's name for each channel and for each role that it has, and by how much to resample it."""

    channels: list[str]
    roles: dict[str, str]
    factor: Fraction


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

    def stream(self, path: str | Path, options: FileOptions | None = None) -> Iterator[Dataset]:
        """See `Reader.stream`. The last chunk's notes name the files that are of another kind."""
        given = (
            options
            if isinstance(options, RecordingOptions)
            else RecordingOptions(**vars(options or FileOptions()))
        )
        opening = self.options.adding(given.table_options())
        entries, _ = recording_files(path, given.signal_format or opening.format or self.format)
        odd_shapes, odd, held = {tuple(shape) for shape in self.odd_shapes}, [], None
        for entry in entries:
            telling = entry.path.suffix.lower() in {*SUFFIXES, *TABLE_SUFFIXES}
            form = given.signal_format or (
                None if telling or opening.format else split_format(self.format)[0]
            )
            signal = Signal(entry.path, opening, form, wanted=self.channels)
            chunks = signal.chunks()
            first = next(chunks)
            if tuple(sorted(first.names)) in odd_shapes:
                odd.append(entry.name)
                continue
            found = self._match(first, signal, entry.name, given_rate(given.rate, entry.name))
            # Sorting and resampling both need a machine's samples all at once.
            in_pieces = found.factor == 1 and _in_order(self._machines(first, found))
            pieces = chain([first], chunks) if in_pieces else [signal.whole()]
            for chunk in self._windows(
                self._parts(pieces, found, entry.name, whole=not in_pieces), entry.name
            ):
                if held is not None:
                    yield held
                held = chunk
        require(
            held is not None, f"The columns of {some(odd, 5)} are not those of the detector's recordings."
        )
        assert held is not None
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
        assumed = self.given_rates if isinstance(self.given_rates, int | float) else self.rate
        found = self._match(cells, Signal(Path(), FileOptions(format="csv")), cells.origin, assumed)
        chunks = list(self._windows(self._parts([cells], found, cells.origin, whole=True), "The table"))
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

    def _windows(self, parts: Iterable[tuple[str, Stretch]], name: str) -> Iterator[Dataset]:
        windowing = Windowing(window=self.window, step=self.step)
        most = max(1, _BATCH // (self.window * len(self.channels)))
        # For each machine: the samples that await their window, and how many to skip before the next one.
        waiting: dict[str, tuple[list[Stretch], int]] = {}
        windows = longest = 0
        for machine, part in parts:
            before, skip = waiting.get(machine, ([], 0))
            stretch = Stretch.join([*before, part])
            longest = max(longest, len(stretch.samples))
            while count := min(most, windowing.count(len(stretch.samples) - skip)):
                end = skip + (count - 1) * self.step + self.window
                signals, ids, recording = windowing.cut([stretch.take(slice(skip, end))])
                yield Dataset(
                    X=pd.DataFrame(index=ids.index),
                    signals=signals,
                    channels=tuple(self.channels),
                    rate=self.rate,
                    ids=ids,
                    recording=recording,
                    overlap=windowing.neighbours,
                    reader=self,
                )
                skip += count * self.step
                windows += count
            rest = stretch.take(np.arange(skip, len(stretch.samples)))
            waiting[machine] = [rest], max(0, skip - len(stretch.samples))
        require(windows, self._too_short(name, longest))

    def _too_short(self, name: str, samples: int) -> str:
        return (
            f"{name} has {counted(samples, 'sample')}, and so is shorter than the detector's window of "
            f"{self.window:,}. Give a longer recording, with one sample in each row."
        )

    def _parts(
        self, pieces: Iterable[Cells], found: _Found, name: str, *, whole: bool
    ) -> Iterator[tuple[str, Stretch]]:
        """Each machine's samples in each piece of a file."""
        shown = {own: found.roles.get(role) for role in ("group", "clock") if (own := self.roles.get(role))}
        start = 0
        for cells in pieces:
            machines = self._machines(cells, found)
            require(
                whole or _in_order(machines),
                f"{name} is not in the order of '{found.roles.get('time')}'. Sort it by that column.",
            )
            texts = {own: cells.text(column) if column else "" for own, column in shown.items()}
            ids = pd.DataFrame(texts, index=range(len(cells)))
            stretch = whole_stretch(cells, found.channels, name, ids, start=start)
            start += len(cells)
            for machine, rows in machines.items():
                untouched = len(machines) == 1 and not whole
                yield machine, resampled(stretch if untouched else stretch.take(rows), found.factor)

    @staticmethod
    def _machines(cells: Cells, found: _Found) -> dict[str, Ints]:
        return channels.machines(cells, found.roles.get("group"), found.roles.get("time"))

    def _match(self, cells: Cells, signal: Signal, name: str, given: float | None) -> _Found:
        """Find the columns in a file's first cells, and check its rate; `given` is the user's for it."""
        found = _Found(*self._columns(cells, signal), Fraction(1))
        rows = next(iter(self._machines(cells, found).values()))
        rate = signal.rate or channels.sampling_rate(cells, found.roles.get("clock"), rows)
        rate = rate or given or given_rate(self.given_rates, name)
        if rate and self.rate and same_rate(self.rate, rate * DAY):
            rate *= DAY  # qexp 0.2.0 took day numbers for seconds, and its detectors hold that rate
        if self.resample:
            return found._replace(factor=resampling_factor(name, rate, self.rate))
        require(
            same_rate(self.rate, rate),
            f"{name} is sampled at {rate or 0:.6g} Hz and the detector's recordings at {self.rate or 0:.6g} "
            f"Hz. A detector that is fitted with dataset.resample={self.rate or 0:.6g} reads any rate.",
        )
        return found

    def _columns(self, cells: Cells, signal: Signal) -> tuple[list[str], dict[str, str]]:
        # A bare index means the same column only in a file of the same shape.
        comparable = len(cells.names) == self.width and not cells.named

        def find(name: str | None) -> str | None:
            if not name or (name.isdecimal() and not comparable and not cells.named):
                return None
            return cells.match(signal.aliases.get(name, name))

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
            names, others = channels.survey(cells, taken, sound=signal.form == "wav")
            require(
                len(names) == len(self.channels),
                f"{cells.origin} has {counted(len(names), 'channel')} and the detector needs "
                f"{len(self.channels)}. Give it the columns of the training files, or just those channels in "
                "that order.",
            )
        if clock := roles.get("clock") or channels.clock(others):
            roles["clock"] = clock
        return names, roles


def _in_order(machines: Mapping[str, Ints]) -> bool:
    return all((np.diff(rows) > 0).all() for rows in machines.values())
