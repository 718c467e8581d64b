"""A table as its file wrote it, and its columns as numbers, text or categories."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qexp.arrays import Floats, Ints
from qexp.data.tabular import numerals
from qexp.data.tabular.categories import alike_but_for_case, categorise, spellings_of
from qexp.data.tabular.matrices import MatrixTable
from qexp.data.tabular.names import listed, name_key, shorten, some, tidy, typed
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require, unknown

# A name such as `104.mat` or `7_left` runs on from its number as no unit does.
_WITH_UNIT = r"^\s*[$€£]?\s*[+-]?\d([\d.,]*\d)?(\s+[^\d\s]{1,8}|[^\d\s._-]{0,8}\.?)\s*$"


@dataclass(frozen=True, kw_only=True, eq=False)
class Cells:
    """Named columns whose cells are not yet interpreted.

    Attributes:
        table: Text as written, or the types of a format that has them.
        rows: (rows,) each row's number in the file, for messages.
        origin: The file's name, for messages.
        options: How the file was opened.
        named: Whether the file names its columns.
        decimal: The decimal mark, where the options or the first rows settle it.
        plain: Whether 1.234 is a little over one where nothing says otherwise.
        nominal: Columns that the file declares to be categories.
        exact: Those of them that are declared to have values which differ only in case.
        units: What stands under each column's name, where the file has a row of units.
        short: Numbers of the rows that end before the header does.
        written: How many cells the first row was written with, empty ones at its end included.
        total: How many rows the whole file has, where its format says so.
        text_sizes: Where the format can count them without holding them, the bytes of text in each block
            of the whole file.
        from_sheet: Whether `options.sheet` chose these cells.
        channels: Where the format says so, of how many channels each row holds each moment's samples in turn.
        rate: Samples a second, where the file is a recording that states it.
        aliases: The names of a recording's channels by their other names, such as their full paths.
        unread: The arrays of a recording that cannot stand beside these columns, each with the reason.
        notes: What was skipped, for the data summary.
    """

    table: pa.Table | MatrixTable
    rows: Ints
    origin: str
    options: FileOptions = field(default_factory=FileOptions)
    named: bool = True
    decimal: str | None = None
    plain: bool = True
    nominal: frozenset[str] = frozenset()
    exact: frozenset[str] = frozenset()
    units: Mapping[str, str] = field(default_factory=dict)
    short: tuple[int, ...] = ()
    written: int = 0
    total: int | None = None
    text_sizes: Callable[[], Iterable[int]] | None = None
    from_sheet: bool = False
    channels: int | None = None
    rate: float | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    unread: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def names(self) -> list[str]:
        """The column names, in order."""
        return self.table.column_names

    @cached_property
    def _exact(self) -> set[str]:
        return set(self.names)

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key = defaultdict(list)
        for name in self.names:
            by_key[name_key(name)].append(name)
        return by_key

    @cached_property
    def _spelled(self) -> dict[str, pd.Categorical]:
        return {}

    @cached_property
    def in_matrix(self) -> Mapping[str, Floats]:
        """The columns of a stored matrix, which need no parsing and are slow to take from `table`."""
        return self.table.numbers if isinstance(self.table, MatrixTable) else {}

    def surely_filled(self, names: Iterable[str]) -> bool:
        """Whether one of these columns is known to have no gap, without a look at its rows."""
        return any(name in self.in_matrix for name in names) and self.table.gapless

    def spellings(self, name: str) -> pd.Categorical:
        """A column as its distinct cells exactly as they are written, in the order of first use."""
        if name not in self._spelled:
            coded = pc.dictionary_encode(self.table[name]).combine_chunks()
            codes = (coded.indices.fill_null(-1) if coded.null_count else coded.indices).to_numpy()
            distinct = pd.Index(coded.dictionary.cast(pa.string()), dtype="str")
            if distinct.is_unique:
                self._spelled[name] = pd.Categorical.from_codes(codes, distinct, validate=False)
            else:  # NaN has many bit patterns
                self._spelled[name] = spellings_of(self.text(name))
        return self._spelled[name]

    def match(self, name: str) -> str | None:
        """The column with this name, whatever its case and spaces."""
        if tidy(name) in self._exact:
            return tidy(name)
        found = self._by_key.get(name_key(name), [])
        if len(found) > 1:
            raise UserError(f"'{name}' could be any of {some(found)} in {self.origin}. Spell it exactly.")
        return found[0] if found else None

    def resolve(self, name: str) -> str | None:
        """The column that a user means by a name or an index; negative indices count from the end."""
        name, width = str(name).strip(), len(self.names)
        if (found := self.match(name)) is not None:
            return found
        if name.removeprefix("-").isdecimal() and -width <= int(name) < width:
            return self.names[int(name)]
        return None

    def find(self, name: str, option: str = "column") -> str:
        """Like `resolve`, but a column that is not there is an error in this option."""
        if (found := self.resolve(name)) is not None:
            return found
        name, width = str(name).strip(), len(self.names)
        # A format that knows its length has no row that could be a header.
        hint = " If it has one, give its row: dataset.header=1." if self.total is None else ""
        require(
            self.named,
            f"{self.origin} has no header, so {option} '{name}' must be an index from 0 to {width - 1} "
            f"(-1 is the last).{hint}",
        )
        raise unknown(option, name, map(shorten, self.names))

    def take(self, rows: Ints) -> "Cells":
        """These rows only, by position."""
        return replace(self, table=self.table.take(rows), rows=self.rows[rows])

    def where(self, name: str, position: int) -> str:
        """A cell and its place, to begin a message."""
        cell = self.table[name][int(position)].as_py()
        place = f"{self.origin}, row {self.rows[position]}, column '{shorten(name)}'"
        return f"{place}: '{shorten('' if cell is None else str(cell).strip())}'"

    def text(self, name: str) -> pd.Series:
        """A column exactly as it is written."""
        return pd.Series(self.table[name].cast(pa.string()), dtype="str", name=name)

    def texts(self, names: Sequence[str]) -> pd.DataFrame:
        """Several columns exactly as they are written."""
        return pd.DataFrame({name: self.text(name) for name in names}, index=pd.RangeIndex(len(self)))

    def parse(self, name: str) -> numerals.Parsed:
        """A column as numbers, with the cells that are none."""
        if name in self.in_matrix:
            return numerals.Parsed(self.in_matrix[name])
        column = self.table[name]
        if pa.types.is_temporal(column.type):
            column = column.cast(pa.string())
        return numerals.parse(column, decimal=self.decimal, plain=self.plain, gaps=listed(self.options.gaps))

    def numbers(self, name: str) -> Floats:
        """(rows,) a column that must hold numbers, with NaN for a gap."""
        return self._checked(name, self.parse(name))

    def numbers_if_any(self, name: str) -> Floats | None:
        """Like `numbers`, but None for a column of text."""
        if name in self.in_matrix:
            return self.in_matrix[name]
        column = self.table[name]
        if pa.types.is_string(column.type) and len(pc.unique(column[:1000])) <= 200 and self._is_wordy(name):
            return None
        parsed = self.parse(name)
        if (
            parsed.bad is not None
            and 2 * parsed.bad.sum() > parsed.bad.sum() + np.isfinite(parsed.values).sum()
        ):
            # Mostly text, but a sensor that was mostly down, or that writes its unit, is still a sensor.
            distinct = pc.unique(self.table[name].cast(pa.string())).drop_null()[:1000]
            numeric = pc.sum(pc.match_substring_regex(distinct, _WITH_UNIT)).as_py()
            fractions = np.unique(parsed.values[parsed.values % 1 > 0])
            if numeric < max(10, 0.7 * len(distinct)) and len(fractions) < 5:
                return None
            require(
                np.isfinite(parsed.values).any(),
                f"{self.where(name, int(parsed.bad.argmax()))} is text, like all of that column. For names, "
                f"set dataset.group={typed(name)} or dataset.categorical=[{typed(name)}]. For a measurement, "
                "take the unit out of its cells.",
            )
        return self._checked(name, parsed)

    def categories(self, name: str, known: Sequence[str] = ()) -> pd.Categorical:
        """A column as categories; see `categorise`."""
        exact = alike_but_for_case(known) if len(known) else name in self.exact
        return categorise(self.spellings(name), known=known, gaps=listed(self.options.gaps), exact=exact)

    def _is_wordy(self, name: str) -> bool:
        """Whether no cell has a digit, and some are neither a gap nor a word such as `yes`."""
        if pc.any(pc.match_substring_regex(self.table[name][:20], r"\d")).as_py():
            return False
        distinct = pa.chunked_array([self.spellings(name).categories.tolist()], pa.string())
        if pc.any(pc.match_substring_regex(distinct, r"\pN")).as_py():
            return False
        return (
            numerals.parse(distinct, decimal=None, plain=True, gaps=listed(self.options.gaps)).bad is not None
        )

    def _checked(self, name: str, parsed: numerals.Parsed) -> Floats:
        if parsed.ambiguous is not None:
            raise UserError(
                f"{self.where(name, int(parsed.ambiguous.argmax()))} could have decimals or thousands. "
                "Set dataset.decimal=point or dataset.decimal=comma."
            )
        if parsed.bad is not None:
            more = f" (nor are {parsed.bad.sum() - 1:,} more cells)" if parsed.bad.sum() > 1 else ""
            last = self.rows[np.flatnonzero(parsed.bad)[-1]]
            # An instrument's settings may stand between its names and its samples.
            atop = more and self.written and last < min(100, len(self) / 10)
            hint = f" If the data starts after row {last}, set dataset.header={last}." if atop else ""
            raise UserError(
                f"{self.where(name, int(parsed.bad.argmax()))} is not a number{more}. Mend or empty the "
                "cell, or put the value in dataset.gaps or the column in dataset.drop or dataset.categorical."
                + hint
            )
        return parsed.values


def row_numbers(start: int, stop: int) -> Ints:
    """The numbers, from 1, of the rows at these positions. As a range they take no time and no room."""
    return cast(Ints, pd.RangeIndex(start + 1, stop + 1))


def simple(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A typed column as one of the types that `Cells` reads: text, number or time."""
    if pa.types.is_dictionary(column.type):
        values = column.type.value_type
        if pa.types.is_string_view(values):  # as polars gives; Arrow cannot take from these
            values = pa.string()
            column = column.cast(pa.dictionary(column.type.index_type, values))
        column = column.cast(values)
    kind = column.type
    if pa.types.is_duration(kind):
        return pa.array(column.to_pandas().dt.total_seconds())
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    if numeric or pa.types.is_temporal(kind):
        return column
    if not pa.types.is_nested(kind) and not isinstance(kind, pa.BaseExtensionType):
        with suppress(pa.ArrowInvalid):  # bytes that are no text
            return column.cast(pa.string())
    return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
