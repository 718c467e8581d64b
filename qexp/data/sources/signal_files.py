"""Opens a recording in any format as columns of samples."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from qexp.data.roles.folders import FoundFile, entries, strays
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import read_cells, read_chunks
from qexp.data.tabular.names import column_names, name_key, shorten, some
from qexp.data.tabular.options import MAX_BYTES, FileOptions, check_size
from qexp.errors import UserError, require

ARRAY_FORMATS = {".mat": "mat", ".wav": "wav", ".flac": "wav", ".npy": "npy"}
MAX_CHANNELS = 1000
TABLES = {".csv", ".tsv", ".gz", ".bz2", ".xz", ".xlsx", ".xls", ".parquet", ".arff"}
_BLOCK = 250_000  # values in a chunk
_RATE = re.compile(r"(.*\.)?(fs|sr|srate|fsample|sampl(e|ing)(rate|freq|frequency))(hz)?")
_CWRU = re.compile(r"X(\d+)_(?=(DE|FE|BA)_time$)")


def recording_files(path: str | Path, form: str | None) -> tuple[list[FoundFile], list[str]]:
    """The recordings at a path, and a note on the other files there."""
    everything = entries(path)
    if Path(path).expanduser().is_file():
        return everything, []
    named = [e for e in everything if not re.match(r"(?i)readme|licen[cs]e", e.path.name)]
    suffixes = [entry.path.suffix.lower() for entry in named]
    if form in ARRAY_FORMATS.values():
        chosen = {suffix for suffix in ARRAY_FORMATS if ARRAY_FORMATS[suffix] == form}
    else:
        chosen = TABLES if form else {*TABLES, *ARRAY_FORMATS}
    # Beside recordings with a telling suffix, a .txt file is more likely a note.
    chosen = chosen.intersection(suffixes) or {".txt", ".dat", ".asc"}.intersection(suffixes)
    files = [
        e for e, suffix in zip(named, suffixes, strict=True) if suffix in chosen or (form and not chosen)
    ]
    require(files, f"'{path}' holds no CSV, MAT, WAV or NPY files. For other suffixes, set dataset.format.")
    return files, strays(everything, files, "recordings")


@dataclass
class Signal:
    """One recording's file.

    Attributes:
        path: The file.
        options: How to read text and workbooks.
        form: `mat`, `wav` or `npy`, where the suffix does not say.
        wanted: Names that are expected. The first picks among MAT variables of different lengths.
        rate: Samples a second, once the file is open and if it says.
        left_out: Once the file is open, the MAT variables that are not columns, with the reason.
    """

    path: Path
    options: FileOptions = field(default_factory=FileOptions)
    form: str | None = None
    wanted: Sequence[str] = ()
    rate: float | None = None
    left_out: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.form is None and self.options.format is None:
            self.form = ARRAY_FORMATS.get(self.path.suffix.lower())

    def whole(self) -> Cells:
        """All the samples, within the limit for one fit."""
        if self.form is None:
            return read_cells(self.path, self.options)
        chunks, cells = [], 0
        for chunk in self.chunks():
            chunks.append(chunk)
            check_size(self.path.name, cells=(cells := cells + len(chunk) * len(chunk.names)))
        table = pa.concat_tables([chunk.table for chunk in chunks])
        return replace(chunks[0], table=table, rows=np.arange(1, len(table) + 1))

    def chunks(self) -> Iterator[Cells]:
        """The samples in chunks of bounded size. Only a MAT file is held whole meanwhile."""
        if self.form is None:
            yield from read_chunks(
                self.path, self.options, expected=[w for w in self.wanted if not w.isdecimal()]
            )
            return
        row = 1
        with self._reading():
            for columns, named in getattr(self, f"_{self.form}")():
                length = len(next(iter(columns.values())))
                size = max(_BLOCK // len(columns), 1)
                for start in range(0, length, size):
                    arrays = [_arrow(column[start : start + size]) for column in columns.values()]
                    table = pa.table(arrays, names=column_names(columns))
                    rows = np.arange(row, row := row + len(table))
                    yield Cells(
                        table=table, rows=rows, origin=self.path.name, options=self.options, named=named
                    )
        require(row > 1, f"{self.path.name} has no samples. Export it again, or move it away.")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except Exception as error:  # the three libraries report damage with a dozen classes
            raise UserError(
                f"Cannot read {self.path.name} as {str(self.form).upper()} ({shorten(str(error), 100)}). "
                "Check that it is whole, or set dataset.format."
            ) from error

    def _wav(self) -> Iterator[tuple[dict[str, np.ndarray], bool]]:
        """Whole-number samples are scaled to [-1, 1], so that bit depths agree."""
        import soundfile

        with self.path.open("rb") as raw, soundfile.SoundFile(raw) as file:
            self.rate = float(file.samplerate)
            for block in file.blocks(_BLOCK // file.channels, always_2d=True):
                yield {str(index): column for index, column in enumerate(block.T)}, False

    def _npy(self) -> Iterator[tuple[dict[str, np.ndarray], bool]]:
        columns, named = self._mapped()
        size = max(_BLOCK // len(columns), 1)
        for start in range(0, len(next(iter(columns.values()))), size):
            # Mapped anew for each block, so that the pages already read leave this process's memory.
            yield {name: column[start : start + size] for name, column in self._mapped()[0].items()}, named

    def _mapped(self) -> tuple[dict[str, np.ndarray], bool]:
        array = np.lib.format.open_memmap(self.path, mode="r")  # which never unpickles
        if array.dtype.names:
            return {name: array[name].reshape(-1) for name in array.dtype.names}, True
        columns = _columns(array)
        require(
            columns,
            f"{self.path.name} holds {array.dtype} of shape {array.shape}. Save real numbers as "
            f"(samples,) or (samples, channels), with at most {MAX_CHANNELS:,} channels.",
        )
        return {str(index): column for index, column in enumerate(columns)}, False

    def _mat(self) -> Iterator[tuple[dict[str, np.ndarray], bool]]:
        from pymatreader import read_mat

        require(
            self.path.stat().st_size <= MAX_BYTES,
            f"{self.path.name} is past the limit of {MAX_BYTES / 1e9:g} GB for MAT. Save it in parts.",
        )
        with warnings.catch_warnings(action="ignore"):
            content = {
                name: value for name, value in read_mat(self.path).items() if not name.startswith("__")
            }
        columns: dict[str, np.ndarray] = {}
        arrays = 0
        for name, value in _variables(_comparable(content, self.path.stem)):
            if value.size == 1 and value.dtype.kind in "iuf" and _RATE.fullmatch(name_key(name)):
                self.rate = float(value.item()) or None
            parts = _columns(value, text=True)
            arrays += bool(parts)
            columns |= {name if len(parts) == 1 else f"{name}.{i}": part for i, part in enumerate(parts)}
        require(columns, f"{self.path.name} holds no array of samples, only {some(content) or 'a header'}.")
        wanted = [name_key(spelling) for name in self.wanted for spelling in spellings(name)]
        lengths = {name_key(name): len(column) for name, column in columns.items()}
        length = next((lengths[name] for name in wanted if name in lengths), max(lengths.values()))
        for name in [name for name in columns if len(columns[name]) != length]:
            self.left_out[name] = f"{len(columns.pop(name)):,} samples, not {length:,}"
        # A lone variable is often named after its file, so it may be matched by position.
        yield columns, arrays > 1


def spellings(name: str) -> list[str]:
    """A name as typed, and as `_comparable` may have shortened it."""
    return [name, _CWRU.sub("", name), name.partition(".")[2] or name]


def _comparable(content: dict[str, Any], stem: str) -> dict[str, Any]:
    """The variables under names that do not depend on the file: `X105_DE_time` becomes `DE_time`."""
    if len(content) == 1 and isinstance(only := next(iter(content.values())), dict):
        return only
    numbers = {name: int(match[1]) for name in content if (match := _CWRU.match(name))}
    # Some CWRU files also hold a second recording; a few hold theirs under another number.
    own = {number for number in numbers.values() if str(number) == stem.lstrip("0")} or set(numbers.values())
    if len(own) != 1:
        return content
    return {_CWRU.sub("", name): value for name, value in content.items() if numbers.get(name, *own) in own}


def _variables(value: object, name: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The arrays inside structs and cells, under dotted names."""
    if isinstance(value, list) and not all(isinstance(item, str) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _variables(item, f"{name}.{key}" if name else str(key))
    else:
        yield name, np.asarray(value)


def _columns(array: np.ndarray, *, text: bool = False) -> list[np.ndarray]:
    """The channels of an array whose longer side is time; none if it is no signal."""
    array = array.squeeze()
    if array.dtype.kind not in "biuf" + "U" * text or array.ndim not in (1, 2) or not array.size:
        return []
    if array.ndim == 1:
        return [array]
    return (
        list(array.T if len(array) >= array.shape[1] else array) if min(array.shape) <= MAX_CHANNELS else []
    )


def _arrow(column: np.ndarray) -> pa.Array:
    if column.dtype.kind not in "biuf":
        return pa.array(column, from_pandas=True)
    values = np.array(column, np.float64)
    return pa.array(values, from_pandas=bool(np.isnan(values).any()))  # Arrow's own search for NaN is slow
