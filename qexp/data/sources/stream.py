"""Reads new rows the way a detector's training data was read, from `Dataset.reader` alone."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.dataset import Dataset
from qexp.data.sources.series import CHANNELS, align_last, stack
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import ahead, one_column, read_chunks
from qexp.data.tabular.frames import frame_cells
from qexp.data.tabular.names import some
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require, unknown

Reader = Mapping[str, Any]


def stream(reader: Reader, path: str | Path, options: FileOptions | None = None) -> Iterator[Dataset]:
    """The file's rows in order, a chunk of bounded size at a time, with no labels.

    Args:
        reader: The training data's `Dataset.reader`.
        path: The new file, in any format and dialect.
        options: Settles what the new file leaves open. By default only `decimal`, `sheet`, `gaps`
            and `header=0` carry over from training.
    """
    if not isinstance(reader, Mapping):
        yield from reader.stream(path, options)
        return
    kind = reader.get("kind")
    if kind == "recordings":
        from qexp.data.sources import recordings

        yield from recordings.stream(reader, Path(path), options)
    elif kind == "images":
        from qexp.data.sources import images

        yield from images.stream(reader, Path(path))
    elif kind in ("table", "series"):
        expected = reader["columns"] if reader.get("named", True) else ()
        build = None
        for cells in ahead(read_chunks(path, options or _options(reader), expected=expected)):
            build = build or _Builder(reader, cells)
            yield build(cells)
    else:
        raise unknown("kind of data in the detector", kind, ("table", "series", "recordings", "images"))


def from_frame(reader: Reader, frame: pd.DataFrame) -> Dataset:
    """The rows of a table in memory, as `stream` would read them from a file."""
    if not isinstance(reader, Mapping):
        return reader.from_frame(frame)
    require(
        reader.get("kind") in ("table", "series"),
        f"This detector reads {reader.get('kind')}, not tables. Score its files with `qexp predict`.",
    )
    cells = frame_cells(frame, _options(reader))
    return _Builder(reader, cells)(cells)


def _options(reader: Reader) -> FileOptions:
    return FileOptions(
        header=reader.get("header"),
        decimal=reader.get("decimal"),
        sheet=reader.get("sheet"),
        gaps=tuple(reader.get("gaps", ())),
    )


class _Builder:
    """Matches columns once, on the first chunk, so that every chunk is read alike."""

    def __init__(self, reader: Reader, first: Cells) -> None:
        self.reader = reader
        self.ragged = bool(reader.get("ragged"))
        self.by_position = not reader.get("named", True) and not first.named
        self.labelled = self.by_position and self._has_label(first)
        self.found = self._positions(first) if self.by_position else self._names(first)
        self.ids = [name for name in reader["ids"] if name in self.found]

    def __call__(self, cells: Cells) -> Dataset:
        ids = cells.texts([self.found[name] for name in self.ids]).set_axis(self.ids, axis="columns")
        rows = pd.RangeIndex(len(cells))
        if self.reader["kind"] == "series":
            signals = stack(self._samples(cells), normalise=self.reader["normalise"])
            if (short := len(self.reader["columns"]) - signals.shape[2]) > 0:
                signals = np.pad(signals, [(0, 0), (0, 0), (0, short)], constant_values=np.nan)
            return Dataset(
                X=pd.DataFrame(index=rows), signals=signals, channels=CHANNELS, ids=ids, reader=self.reader
            )
        known = self.reader["categories"]
        columns = {
            name: cells.categories(self.found[name], known[name])
            if name in known
            else cells.numbers(self.found[name])
            for name in self.reader["columns"]
        }
        watched = (name for name in self.reader.get("constants", ()) if name in self.found)
        columns |= {name: cells.parse(self.found[name])[0] for name in watched}
        return Dataset(X=pd.DataFrame(columns, index=rows), ids=ids, reader=self.reader)

    def _samples(self, cells: Cells) -> list[Floats]:
        names = [self.found[name] for name in self.reader["columns"] if name in self.found]
        if self.ragged and self.by_position:
            label_last = self.labelled and self.reader["label"] == str(self.reader["width"] - 1)
            cells = align_last(cells) if label_last else cells
            samples = set(self.reader["columns"])
            others = {found for name, found in self.found.items() if name not in samples}
            others = {cells.names[-1], *(others - {self.reader["label"]})} if label_last else others
            names = [name for name in cells.names if name not in others]
        return [cells.numbers(name) for name in names]

    def _names(self, cells: Cells) -> dict[str, str]:
        """The new file's name for each training column that it has."""
        wanted = [*self.reader["columns"], *self.reader["ids"], *self.reader.get("constants", ())]
        exact = set(wanted).intersection(cells.names)
        matches = {name: cells.match(name) for name in wanted}
        # Columns `t` and `T` must not both be served by the one that is present.
        found = {
            name: match for name, match in matches.items() if match and (match == name or match not in exact)
        }
        missing = [name for name in self.reader["columns"] if name not in found]
        if self.ragged and len(missing) < len(self.reader["columns"]) - 1:
            missing = (
                []
                if missing == self.reader["columns"][len(self.reader["columns"]) - len(missing) :]
                else missing
            )
        if missing:
            require(len(cells.names) > 1 or len(wanted) == 1 or found, one_column(cells))
            near = get_close_matches(missing[0], sorted(set(cells.names) - set(found.values()))[:1000], n=1)
            remedy = f"If '{near[0]}' is meant, rename it." if near else "Add what is missing."
            raise UserError(
                f"{cells.origin} lacks the column{'s' * (len(missing) > 1)} {some(map(repr, missing))}, "
                f"which the detector needs. {remedy if cells.named else 'Add a row of column names.'}"
            )
        return found

    def _has_label(self, cells: Cells) -> bool:
        """Whether a file without a header has the label where the training file had it."""
        label, width = self.reader["label"], self.reader["width"]
        if not self.ragged:
            require(
                len(cells.names) in (width, width - (label is not None)),
                f"{cells.origin} has {len(cells.names)} columns and no header, but the training file had "
                f"{width}{' with its label' * (label is not None)}. Give it the same columns, in that order.",
            )
            require(
                len(cells.names) == width
                or label == str(width - 1)
                or cells.written < self.reader["written"],
                f"{cells.origin} has no header and an empty last column, so its label may or may not be "
                "there. Write NA for the gaps, or remove the separator at the end of each row.",
            )
            return len(cells.names) == width
        if label is None:
            return False
        if label == str(width - 1):
            cells, label = align_last(cells), cells.names[-1]
        known = self.reader["labels"]
        codes = cells.categories(label, known).codes
        return bool((codes < len(known)).mean() > 0.8)

    def _positions(self, cells: Cells) -> dict[str, str]:
        """Columns after an absent label have moved one to the left."""
        label = self.reader["label"]
        names = [str(index) for index in range(self.reader["width"])]
        present = [name for name in names if self.labelled or name != label]
        return dict(zip(present, cells.names, strict=False))
