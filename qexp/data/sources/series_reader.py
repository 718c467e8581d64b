"""Reads new series the way a detector's training series were read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qexp.arrays import Floats
from qexp.data.dataset import Dataset
from qexp.data.formats.ts_files import LABEL_COLUMN, TsCells, is_ts, read_ts
from qexp.data.sources.row_reader import RowReader
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.names import name_key
from qexp.data.tabular.options import FileOptions
from qexp.errors import require
from qexp.wording import counted

CHANNELS = ("value",)


@dataclass(frozen=True, kw_only=True)
class SeriesReader(RowReader):
    """Gives one series for each row. With several channels, `columns` has each moment's samples in turn.

    Attributes:
        channels: The channels' names.
        normalise: Whether each series is scaled to [-1, 1].
        ragged: Whether some training series ended early, so that a new one may.
        any_length: Whether the training series differed so much in length that a new one may be longer.
        labels: The training file's labels, by which they are recognised in a ragged file without a header.

    Example:
        >>> SeriesReader(columns=["t0", "t1", "t2"], normalise=True).from_frame([[2, 4, 3]]).signals
        array([[[-1.,  1.,  0.]]])
    """

    channels: Sequence[str] = CHANNELS
    normalise: bool = False
    ragged: bool = False
    any_length: bool = False
    labels: Sequence[str] = ()

    def chunks(self, path: str | Path, options: FileOptions) -> Iterator[Cells]:
        """See `RowReader.chunks`."""
        if is_ts(path, options.format):
            return read_ts(path, options)
        return self._file_chunks(path, options, as_series=True)

    def from_frame(self, frame: object) -> Dataset:
        """See `Reader.from_frame`. An array may also have the shape (rows, channels, samples)."""
        if not isinstance(frame, np.ndarray) or frame.ndim != 3 or frame.dtype.kind not in "biuf":
            return super().from_frame(frame)
        return self._dataset(np.where(np.isinf(frame), np.nan, frame), pd.DataFrame(), "The array")

    def match(self, cells: Cells) -> dict[str, str]:
        """See `RowReader.match`. A `.ts` file says for itself which of its values are samples."""
        if isinstance(cells, TsCells):
            return {self.label or "": LABEL_COLUMN} if cells.labelled else {}
        found = super().match(cells)
        if self.ragged and not self.named and not cells.named and self._label_is_last:
            found |= {str(self.label): cells.names[-1]} if self.has_label(cells) else {}
        return found

    def missing(self, found: Mapping[str, str]) -> list[str]:
        """See `RowReader.missing`. Where series may end early, so may the header."""
        absent, columns = super().missing(found), list(self.columns)
        only_the_end = absent == columns[len(columns) - len(absent) :] and len(absent) < len(columns) - 1
        return [] if self.any_length and only_the_end else absent

    def has_label(self, cells: Cells) -> bool:
        """See `RowReader.has_label`. The width of a ragged file says nothing, but its values do."""
        if isinstance(cells, TsCells):
            return cells.labelled
        if not self.ragged:
            return super().has_label(cells)
        if (label := self.label) is None:
            return False
        if self._label_is_last:
            cells, label = align_last(cells), cells.names[-1]
        return (
            label in cells.names
            and (cells.categories(label, self.labels).codes < len(self.labels)).mean() > 0.8
        )

    def rows(self, cells: Cells, found: Mapping[str, str]) -> Dataset:
        """See `RowReader.rows`."""
        channels, ids = cells.channels or len(self.channels), self.identifiers(cells, found)
        if isinstance(cells, TsCells):
            names = cells.samples
        elif self.ragged and not self.named and not cells.named:
            others = {found[name] for name in found.keys() - {*self.columns, self.label}}
            if self._label_is_last and self.label in found:
                cells = align_last(cells)
                others.add(cells.names[-1])
            elif self.label in found:
                others.add(found[str(self.label)])
            names = [name for name in cells.names if name not in others]
        else:
            names = [found[name] for name in self.columns if name in found] + self._further(cells, found)
        signals = stack([cells.numbers(name) for name in names], channels=channels)
        return self._dataset(signals, ids, cells.origin)

    @property
    def _label_is_last(self) -> bool:
        return self.label == str(self.width - 1)

    def _further(self, cells: Cells, found: Mapping[str, str]) -> list[str]:
        """The columns that go on with the numbering of the training file's samples."""
        stems = {stem(name) for name in self.columns[-3:]}
        if not cells.named or len(stems) > 1 or len(cells.names) == len(found):
            return []
        known = {*found.values(), self.label}
        return in_order([name for name in cells.names if name not in known and stem(name) in stems])

    def _dataset(self, signals: Floats, ids: pd.DataFrame, origin: str) -> Dataset:
        require(
            signals.shape[1] == len(self.channels),
            f"{origin} has {counted(signals.shape[1], 'channel')}; the detector needs {len(self.channels)}.",
        )
        length, needed = signals.shape[2], len(self.columns) // len(self.channels)
        if length > needed and np.isnan(signals[:, :, needed:]).all():
            signals, length = signals[:, :, :needed], needed
        require(
            length == needed or self.any_length or (self.ragged and length < needed),
            f"{origin} has series of {length:,} samples, but the detector learnt from series of {needed:,}. "
            "Give it series of that length, or fit it again.",
        )
        if length < needed:
            signals = np.pad(signals, [(0, 0), (0, 0), (0, needed - length)], constant_values=np.nan)
        return Dataset(
            X=pd.DataFrame(index=pd.RangeIndex(len(signals))),
            signals=min_max(signals) if self.normalise else signals,
            channels=tuple(self.channels),
            ids=ids,
            reader=self,
        )


def stem(name: str) -> str:
    """A column's name with every number as 0, which the samples of a series have in common."""
    return re.sub(r"[-+]?\d+([.,]\d+)?", "0", name_key(name))


def in_order(names: Sequence[str]) -> list[str]:
    """Numbered columns by their numbers, since some tools sort them as text: t1, t10, t2."""
    numbers = {name: re.findall(r"-?\d+(?:\.\d+)?", name) for name in names}
    if all(len(found) == 1 and found[0][0] != "-" for found in numbers.values()):
        return sorted(names, key=lambda name: float(numbers[name][0]))
    return list(names)


def stack(columns: Sequence[Floats], *, channels: int = 1) -> Floats:
    """(rows, channels, samples) from the (rows,) columns, which hold each moment's samples in turn."""
    require(
        len(columns) % channels == 0, f"{len(columns):,} samples in a row do not make {channels} channels."
    )
    signals = np.empty((len(columns[0]), channels, len(columns) // channels))
    for channel in range(channels):
        own = columns[channel::channels]
        for start in range(0, len(own), 64):  # a few columns at a time stay in cache
            signals[:, channel, start : start + 64] = np.array(own[start : start + 64]).T
    return signals


def min_max(signals: Floats) -> Floats:
    """Each series along the last axis scaled to [-1, 1]; a constant one becomes zeros."""
    low, high = (end.reduce(signals, axis=-1, keepdims=True) for end in (np.fmin, np.fmax))
    scaled = signals - low
    scaled /= np.where(high > low, (high - low) / 2, 1)
    scaled -= high > low
    return scaled


def align_last(cells: Cells) -> Cells:
    """Move the last cell of each row, its label, to the last column."""
    columns = cells.table.columns
    last = pc.coalesce(*reversed(columns))
    seen = np.zeros(len(cells), dtype=bool)
    for index in reversed(range(len(columns))):
        filled = columns[index].is_valid().to_numpy()
        columns[index] = pc.if_else(filled & ~seen, pa.scalar(None, pa.string()), columns[index])
        seen |= filled
    return replace(cells, table=pa.table([*columns[:-1], last], names=cells.names))
