"""Opens a recording in any format as columns of samples."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from qexp.data.finding import TABLE_SUFFIXES, FoundFile, data_files
from qexp.data.formats import instruments
from qexp.data.sources.arrays import CWRU_PREFIX, OPENERS, Contents, check_unpacked
from qexp.data.tabular.cells import Cells, row_numbers
from qexp.data.tabular.files import read_cells, read_chunks
from qexp.data.tabular.joining import join_chunks
from qexp.data.tabular.names import column_names, listed, name_key, shorten
from qexp.data.tabular.options import FORMATS, FileOptions, check_size
from qexp.errors import UserError, require, unknown

SUFFIXES = {".mat": "mat", ".wav": "wav", ".flac": "wav", ".npy": "npy", ".npz": "npz", ".tdms": "tdms"}
SUFFIXES |= {".h5": "hdf5", ".hdf5": "hdf5", ".hdf": "hdf5", ".lvm": "lvm"}
SIGNAL_FORMATS = (*OPENERS, *instruments.FORMATS)
_BLOCK = 250_000  # values in a chunk


def split_format(name: str | None) -> tuple[str | None, str | None]:
    """`dataset.format` as one of `SIGNAL_FORMATS` or as a format of tables; the other is None."""
    name = name and name.lower()
    if name is not None and name not in (*SIGNAL_FORMATS, *FORMATS):
        raise unknown("dataset.format", name, dict.fromkeys((*SIGNAL_FORMATS, *FORMATS)))
    return (name, None) if name in SIGNAL_FORMATS else (None, name)


def recording_files(path: str | Path, form: str | None) -> tuple[list[FoundFile], list[str]]:
    """The recordings at a path, and a note on the other files there; `form` is `dataset.format`."""
    suffixes = {suffix for suffix, own in SUFFIXES.items() if form in (None, own)}
    if form is None or not suffixes:
        suffixes |= TABLE_SUFFIXES
    return data_files(path, suffixes, what="recordings", any_suffix=form is not None)


@dataclass
class Signal:
    """One recording's file.

    Attributes:
        path: The file.
        options: How to read text and workbooks.
        form: One of `SIGNAL_FORMATS`; None for a table. It is found from the file unless it is given.
        wanted: Names that are expected. The first picks among arrays of different lengths.
        rate: Samples a second, once the file is open and if it says.
        left_out: Once the file is open, the arrays that are not columns, with the reason.
        aliases: Once the file is open, the names of its columns by their other names.
    """

    path: Path
    options: FileOptions = field(default_factory=FileOptions)
    form: str | None = None
    wanted: Sequence[str] = ()
    rate: float | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.form is None and self.options.format is None:
            form = SUFFIXES.get(self.path.suffix.lower())
            self.form = form if form in OPENERS else None  # LabVIEW may be told to write no settings
        if self.form is None and self.options.format is None and self.options.header is None:
            with suppress(Exception):  # the reader of tables explains a file that cannot be opened
                self.form = instruments.maker(self.path)

    def spellings(self, name: str) -> list[str]:
        """A name as typed, and as the file's reader may have changed it."""
        bare = name.partition(".")[2] or name
        known = [self.aliases[each] for each in (name, name.lstrip("/"), bare) if each in self.aliases]
        return [*known, name, CWRU_PREFIX.sub("", name), bare]

    def whole(self) -> Cells:
        """All the samples, within the limit for one fit."""
        if self.form is None:
            return read_cells(self.path, self.options)
        if self.form in instruments.FORMATS:
            return join_chunks(self.path, self.chunks())
        (cells,) = self._cells(whole=True)
        return cells

    def chunks(self) -> Iterator[Cells]:
        """The samples in chunks of bounded size. Only a MAT or NPZ file is held whole meanwhile."""
        if self.form is None:
            return read_chunks(
                self.path, self.options, expected=[w for w in self.wanted if not w.isdecimal()]
            )
        return self._cells(whole=False)

    def _cells(self, *, whole: bool) -> Iterator[Cells]:
        found = False
        with self._reading():
            for cells in self._export() if self.form in instruments.FORMATS else self._arrays(whole=whole):
                if len(cells):
                    found = True
                    yield cells
        require(found, f"{self.path.name} has no samples. Export it again, or move it away.")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except Exception as error:  # the libraries report damage with a dozen classes
            cause = getattr(error, "error_string", str(error))  # soundfile's, without the file object
            raise UserError(
                f"Cannot read {self.path.name} as {str(self.form).upper()} ({shorten(cause, 100)}). "
                "Check that it is whole, or set dataset.format."
            ) from error

    def _export(self) -> Iterator[Cells]:
        for cells, rate in instruments.read_export(self.path, str(self.form), self.options):
            self.rate = rate
            yield cells

    def _arrays(self, *, whole: bool) -> Iterator[Cells]:
        assert self.form is not None
        check_unpacked(self.path, self.form, fitting=whole)
        with OPENERS[self.form](self.path) as contents:
            self.aliases = contents.aliases
            length = self._length(contents)
            arrays = [array for array in contents.arrays if array.length == length]
            names = column_names(name for array in arrays for name in array.names)
            self.rate = next((array.rate for array in arrays if array.rate), contents.rate)
            if whole:  # before anything is unpacked
                check_size(self.path.name, cells=length * len(names))
            size = max(length if whole else _BLOCK // len(names), 1)
            for start in range(0, length, size):
                rows = slice(start, min(start + size, length))
                table = pa.table(
                    [_arrow(column) for array in arrays for column in array.read(rows)], names=names
                )
                yield Cells(
                    table=table,
                    rows=row_numbers(start, rows.stop),
                    origin=self.path.name,
                    options=self.options,
                    named=contents.named,
                )

    def _length(self, contents: Contents) -> int:
        """The length of the first wanted array, else of the longest. The others are left out."""
        lengths = {name: array.length for array in contents.arrays for name in array.names}
        require(lengths, f"{self.path.name} holds no array of shape (samples,) or (samples, channels).")
        by_key = {name_key(name): length for name, length in lengths.items()}
        wanted = (name_key(each) for name in listed(self.wanted) for each in self.spellings(name))
        length = next((by_key[key] for key in wanted if key in by_key), max(lengths.values()))
        self.left_out = {n: f"{own:,} samples, not {length:,}" for n, own in lengths.items() if own != length}
        return length


def _arrow(column: np.ndarray) -> pa.Array:
    if column.dtype.kind not in "biuf":
        return pa.array(column.astype(str) if column.dtype.kind == "S" else column, from_pandas=True)
    return pa.array(np.ascontiguousarray(column, np.float64))
