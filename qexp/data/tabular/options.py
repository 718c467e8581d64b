"""The options and the size limits that every reader of tabular files shares."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from qexp.arrays import Ints
from qexp.errors import UserError, require, unknown

MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000  # of a file that is read whole; a stream has no limit on rows
MAX_BYTES = 4_000_000_000  # likewise, after decompression
MAX_LINE = 20_000_000
CHUNK_CELLS = 500_000


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """What a file may leave open. Each is worked out from the file unless it is given.

    Attributes:
        format: The name of an entry in `qexp.data.formats.registry`.
        sheet: A workbook's sheet, by name or by index from 0; a file in a zip; or, of arrays, the part of
            their names that chooses some, such as `train`.
        header: The row that holds the column names, counted from 1; 0 where there is none.
        separator: The character between cells, or `tab`, `space`, `comma`, `semicolon`.
        decimal: `point` or `comma`; settles numbers such as 1,234.
        dayfirst: Settles dates such as 01/02/2024.
        date_format: How dates are written, in the codes of `strftime`, such as `%d %m %Y %H:%M`.
        encoding: The text encoding.
        gaps: More spellings of a missing value, such as -999.
        transpose: Whether the file has an example in each column, and an input in each row.
        raw: Whether to take HDF5's numbers as stored, without the scale and the gaps that it declares.
    """

    format: str | None = None
    sheet: str | None = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    date_format: str | None = None
    encoding: str | None = None
    gaps: str | tuple[str, ...] | None = ()
    transpose: bool | None = None
    raw: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma", ".", ","):
            raise unknown("dataset.decimal", self.decimal, ("point", "comma"))
        require(
            self.header is None or 0 <= self.header <= 1000,
            f"dataset.header={self.header} must be the row of the column names (1 to 1000), or 0 for none.",
        )
        require(
            self.delimiter is None or (len(self.delimiter) == 1 and self.delimiter.isascii()),
            f"dataset.separator='{self.separator}' must be one character, tab, space, comma or semicolon.",
        )
        require(
            self.date_format is None or _is_date_format(str(self.date_format)),
            f"dataset.date_format='{self.date_format}' is no format. Write it as in '%d %m %Y %H:%M:%S'.",
        )
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise unknown("dataset.encoding", self.encoding, ("utf-8", "utf-16", "cp1252")) from None

    def for_side_file(self) -> "FileOptions":
        """The options that also hold for a file of labels, ranges or failures, whose layout is its own."""
        return FileOptions(
            decimal=self.decimal,
            dayfirst=self.dayfirst,
            date_format=self.date_format,
            encoding=self.encoding and UsualEncoding(self.encoding),
        )

    @property
    def delimiter(self) -> str | None:
        """The separator as a character, if the options fix it."""
        if self.separator is None:
            return "\t" if (self.format or "").lower() == "tsv" else None
        spelled = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
        return spelled.get(self.separator, self.separator)


class UsualEncoding(str):
    """The training file's `encoding`. It holds for another file too, unless that is plainly in Unicode."""


def _is_date_format(text: str) -> bool:
    try:
        pd.to_datetime([""], format=text, errors="coerce")
    except (ValueError, re.error):
        return False
    return "%" in text


class RawRows(NamedTuple):
    """Consecutive rows of a file, before any is known to be a title or a header.

    Attributes:
        table: The cells as text, null where empty.
        rows: (rows,) each row's number in the file, from 1.
        lengths: (rows,) how many cells each row was written with.
    """

    table: pa.Table
    rows: Ints
    lengths: Ints


class BadRowsError(UserError):
    """Some `rows`, counted from 1, have a `flaw`, and the file could be read without them."""

    rows: Sequence[int] = ()
    flaw: str = ""


def check_width(columns: int, origin: str) -> None:
    """Refuse a file with more than `MAX_COLUMNS` columns."""
    require(
        columns <= MAX_COLUMNS,
        f"{origin} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. "
        "Write a long signal down one column and read it with dataset=recordings.",
    )


def check_size(origin: str, *, cells: int = 0, size: int = 0) -> None:
    """Refuse to hold more than `MAX_CELLS` cells or `MAX_BYTES` bytes in memory."""
    require(
        cells <= MAX_CELLS and size <= MAX_BYTES,
        f"{origin} is past the limit of {MAX_CELLS:,} cells or {MAX_BYTES / 1e9:g} GB for one fit. "
        "Fit on a part of it; `qexp predict` scores files of any length.",
    )


def chunk_rows(width: int) -> int:
    """How many rows of a table with so many columns are read at a time."""
    width = max(width, 1)
    # Each column of a chunk has a fixed cost, so a wide table gets larger chunks, up to a point.
    return max(min(1100, 10_000_000 // width), CHUNK_CELLS // width)


def text_table(rows: list[list[str]], origin: str) -> pa.Table:
    """Rows of any lengths as columns of text, with null for an empty cell."""
    width = max(map(len, rows), default=0)
    check_width(width, origin)
    check_size(origin, cells=width * len(rows))
    columns = zip(*(row + [""] * (width - len(row)) for row in rows), strict=True)
    return pa.table(
        {str(i): pa.array([c or None for c in cells], pa.string()) for i, cells in enumerate(columns)}
    )
