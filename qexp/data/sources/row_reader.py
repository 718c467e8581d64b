"""Readers for files with one example in each row, which find their columns by name or by position."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from qexp.cache import file_key
from qexp.data.dataset import Dataset
from qexp.data.reader import Reader, StoredOptions
from qexp.data.roles.columns import Column
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import one_column, read_chunks
from qexp.data.tabular.frames import frame_cells
from qexp.data.tabular.joining import ahead, join_chunks
from qexp.data.tabular.long_form import LongForm
from qexp.data.tabular.names import some
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require
from qexp.wording import plural

_SERIES = 30  # numbered inputs; fewer are more likely to be sensors, to which one may be added


@dataclass(frozen=True, kw_only=True)
class RowReader(Reader):
    """Finds the training file's columns in a new file. A subclass says in `rows` what they become.

    Attributes:
        columns: The columns that hold the inputs or the samples.
        ids: The columns that identify a row. A new file may lack them.
        named: Whether the training file had a header.
        width: How many columns it had.
        written: How many cells its first row was written with, empty ones at its end included.
        label: Its label column.
        header: Its column names, if it had any and they are known.
        label_file: The hash of its label file.
    """

    columns: Sequence[str]
    ids: Sequence[str] = ()
    named: bool = True
    width: int = 0
    written: int = 0
    label: str | None = None
    header: Sequence[str] = ()
    label_file: str | None = None

    def stream(self, path: str | Path, options: FileOptions | None = None) -> Iterator[Dataset]:
        """See `Reader.stream`. Columns are matched once, so that every chunk is read alike."""
        found = None
        for cells in ahead(self.chunks(path, self.options.adding(options))):
            found = found or self.match(cells)
            yield self.rows(cells, found)

    def from_frame(self, frame: object) -> Dataset:
        """See `Reader.from_frame`."""
        cells = self.frame_cells(frame)
        return self.rows(cells, self.match(cells))

    def frame_cells(self, frame: object) -> Cells:
        """A table in memory. An array has the training file's columns, or its inputs, in order."""
        cells = frame_cells(frame, self.options)
        if self.named and not cells.named and not isinstance(frame, pd.DataFrame):
            names = self.columns if len(cells.names) != len(self.header) else self.header
            require(
                len(cells.names) == len(names),
                f"The array has {len(cells.names)} columns, but the detector reads {len(self.columns)}: "
                f"{some(self.columns)}. Give those in that order, or a table with their names.",
            )
            cells = replace(cells, table=cells.table.rename_columns(list(names)), named=True)
        return self.arranged(cells)

    def learned_from(self, path: Path) -> bool:
        """See `Reader.learned_from`."""
        return self.label_file is not None and path.is_file() and file_key(path) == self.label_file

    def chunks(self, path: str | Path, options: FileOptions) -> Iterator[Cells]:
        """The file's cells, a chunk at a time."""
        return self._file_chunks(path, options)

    def _file_chunks(
        self, path: str | Path, options: FileOptions, *, as_series: bool = False
    ) -> Iterator[Cells]:
        expected = self.columns if self.named else ()
        if options.transpose and self.options.transpose:
            # A publisher may transpose the training file alone, as Tennessee Eastman's did.
            try:
                self.match(next(read_chunks(path, options, expected=expected)))
            except UserError:
                options = replace(options, transpose=False)
        return read_chunks(path, options, expected=expected, as_series=as_series)

    def arranged(self, cells: Cells) -> Cells:
        """A table in memory with one example in each row, for a subclass that takes other forms."""
        return cells

    def rows(self, cells: Cells, found: Mapping[str, str]) -> Dataset:
        """The examples in these cells, given what `match` found."""
        raise NotImplementedError

    def match(self, cells: Cells) -> dict[str, str]:
        """The new file's name for each training column that it has."""
        if not self.named and not cells.named:
            names = [str(index) for index in range(self.width)]
            if not self.has_label(cells):  # the columns after it have moved one to the left
                names = [name for name in names if name != self.label]
            return dict(zip(names, cells.names, strict=False))
        require(
            cells.named
            or not self.columns[0].isdecimal()
            or len(cells.names) in (len(self.columns), self.width),
            f"{cells.origin} has {len(cells.names)} columns and no header, but the detector reads "
            f"{len(self.columns)}. Give it the same columns, in that order.",
        )
        wanted = self.wanted()
        exact = set(wanted).intersection(cells.names)
        matches = {name: cells.match(name) for name in wanted}
        # Columns `t` and `T` must not both be served by the one that is present.
        found = {
            name: match for name, match in matches.items() if match and (match == name or match not in exact)
        }
        if missing := self.missing(found):
            require(len(cells.names) > 1 or len(wanted) == 1 or found, one_column(cells))
            near = get_close_matches(missing[0], sorted(set(cells.names) - set(found.values()))[:1000], n=1)
            remedy = f"If '{near[0]}' is meant, rename it." if near else "Add what is missing."
            raise UserError(
                f"{cells.origin} lacks the {plural(len(missing), 'column')} {some(map(repr, missing))}, "
                f"which the detector needs. {remedy if cells.named else 'Add a row of column names.'}"
            )
        return found

    def wanted(self) -> list[str]:
        """The columns that are looked for by name."""
        return [*self.columns, *self.ids]

    def missing(self, found: Mapping[str, str]) -> list[str]:
        """The columns that were not found, and that the rows cannot be read without."""
        return [name for name in self.columns if name not in found]

    def has_label(self, cells: Cells) -> bool:
        """Whether a file without a header has the label where the training file had it."""
        count, labelled = len(cells.names), self.label is not None
        require(
            count in (self.width, self.width - labelled),
            f"{cells.origin} has {count} columns and no header, but the training file had "
            f"{self.width}{' with its label' if labelled else ''}. Give it the same columns, in that order.",
        )
        require(
            count == self.width or self.label == str(self.width - 1) or cells.written < self.written,
            f"{cells.origin} has no header and an empty last column, so its label may or may not be "
            "there. Write NA for the gaps, or remove the separator at the end of each row.",
        )
        return count == self.width

    def identifiers(self, cells: Cells, found: Mapping[str, str]) -> pd.DataFrame:
        """The identifying columns that the file has, as they are written."""
        present = [name for name in self.ids if name in found]
        return cells.texts([found[name] for name in present]).set_axis(present, axis="columns")

    @staticmethod
    def layout(cells: Cells, label: str | None, label_path: str | None = None) -> dict[str, Any]:
        """The fields that describe a training file, other than `columns` and `ids`."""
        return {
            "options": StoredOptions.of(cells.options),
            "named": cells.named,
            "width": len(cells.names),
            "written": max(cells.written, len(cells.names)),
            "label": label,
            "header": cells.names if cells.named else [],
            "label_file": label_path and file_key(Path(label_path).expanduser()),
        }


@dataclass(frozen=True, kw_only=True)
class TableReader(RowReader):
    """Reads a table of measurements and categories.

    Attributes:
        categories: The values that training saw, for each column that is a category.
        constants: The columns that never varied in training. A new file may lack them, and then has gaps.
        measurements: Those of a table that has categories too. A row needs one of them to be judged.
        long_form: The training file's long form, if it had one. A new file may have it too, or be wide.

    Example:
        >>> reader = TableReader.of(pd.DataFrame({"rpm": [900.0, 2400.0], "torque": [3.0, 7.0]}))
        >>> reader.from_frame({"Torque": [5], "RPM": ["1500"], "note": ["new belt"]}).X
              rpm  torque
        0  1500.0     5.0
    """

    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)
    constants: Sequence[str] = ()
    measurements: Sequence[str] = ()
    long_form: LongForm | None = None

    @classmethod
    def of(cls, X: pd.DataFrame, **fields: Any) -> Self:
        """The reader that finds the columns of X in new files; `fields` are its other fields."""
        categories = {
            str(name): [str(value) for value in kind.categories]
            for name, kind in X.dtypes.items()
            if isinstance(kind, pd.CategoricalDtype)
        }
        return cls(columns=[str(name) for name in X], categories=categories, **fields)

    def input_types(self) -> dict[str, str]:
        """See `Reader.input_types`. It is not known for a table that may come in two forms."""
        if self.long_form is not None:
            return {}
        required = (name for name in self.columns if name not in self.constants)
        return {name: "text" if name in self.categories else "number" for name in required}

    def chunks(self, path: str | Path, options: FileOptions) -> Iterator[Cells]:
        """See `RowReader.chunks`. A long form may list one tag after another, so it is read whole."""
        if self.long_form is None:
            yield from super().chunks(path, options)
        else:
            expected = self.long_form.time, self.long_form.tag, self.long_form.value
            yield self.arranged(join_chunks(path, read_chunks(path, options, expected=expected)))

    def arranged(self, cells: Cells) -> Cells:
        """See `RowReader.arranged`."""
        if self.long_form is not None and self.long_form.describes(cells) and len(cells):
            return self.long_form.pivot(cells)
        return cells

    def match(self, cells: Cells) -> dict[str, str]:
        """See `RowReader.match`. Inputs `t0` to `t59` are samples, so `t60` shows a longer series."""
        found = super().match(cells)
        numbered = [parts for name in self.columns if (parts := re.fullmatch(r"(\D+)(\d+)", name))]
        stems = {parts[1] for parts in numbered}
        if self.header and len(numbered) == len(self.columns) >= _SERIES and len(stems) == 1:
            following = f"{stems.pop()}{max(int(parts[2]) for parts in numbered) + 1}"
            require(
                following in self.header or not cells.match(following),
                f"{cells.origin} goes on past '{self.columns[-1]}', where the training file ended. "
                f"Remove '{following}' and the columns after it, or train on rows as long as these.",
            )
        return found

    def wanted(self) -> list[str]:
        """See `RowReader.wanted`."""
        return list(dict.fromkeys([*self.columns, *self.ids, *self.constants]))

    def missing(self, found: Mapping[str, str]) -> list[str]:
        """See `RowReader.missing`."""
        absent = super().missing(found)
        return absent if len(absent) == len(self.columns) else [n for n in absent if n not in self.constants]

    def rows(self, cells: Cells, found: Mapping[str, str]) -> Dataset:
        """See `RowReader.rows`."""
        columns = {name: self._column(cells, name, found.get(name)) for name in self.columns}
        watched = (name for name in self.constants if name in found and name not in columns)
        columns |= {name: cells.parse(found[name]).values for name in watched}
        X = pd.DataFrame(columns, index=pd.RangeIndex(len(cells)))
        return Dataset(X=X, ids=self.identifiers(cells, found), reader=self)

    def _column(self, cells: Cells, name: str, found: str | None) -> Column:
        if found is None and name in self.categories:
            return pd.Categorical.from_codes(
                np.full(len(cells), -1), pd.Index(self.categories[name], dtype="str")
            )
        if found is None:
            return np.full(len(cells), np.nan)
        if name in self.categories:
            return cells.categories(found, self.categories[name])
        return cells.numbers(found)


def reader_of(dataset: Dataset) -> Reader:
    """The data set's reader or, for a table that was built in memory, one that finds its columns by name."""
    return dataset.reader or TableReader.of(dataset.X, ids=[str(name) for name in dataset.ids])
