"""Reads the rows of standard input as they arrive. No single bad line ends it."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import median_high

import numpy as np
import pyarrow as pa

from qexp.cli import terminal
from qexp.cli.scoring.lines import STANDARD_INPUT, input_blocks, records_of, warn_of
from qexp.data.dataset import Dataset
from qexp.data.reading.files import PlanReader
from qexp.data.reading.stretches import MixedMachinesError
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.delimited import UNPAIRED, find_separator, open_text
from qexp.data.tabular.names import column_names, name_key
from qexp.data.tabular.numerals import decimal_marks
from qexp.data.tabular.options import BadRowsError, FileOptions
from qexp.errors import UserError

_MOST_RECORDS_WAITING = 50  # before the layout must be clear
_UTF_16 = re.compile(rb"\xff\xfe|\xfe\xff|\0?([^\0]\0){3}")

Row = list[str]


@dataclass(kw_only=True)
class Layout:
    """What a stream's first lines have settled. It is kept for a restart, which may bring no header.

    Attributes:
        names: The columns of the first header. Every row is given in their order.
        header: The columns of the latest one.
        above: The cells of the titles and units round the first header, which are passed over if they recur.
        encoding: None until a line has had more than ASCII in it.
        decimal: See `Cells`, also for `named`, `plain` and `written`.
    """

    names: list[str]
    header: list[str]
    above: list[Row]
    separator: str
    encoding: str | None
    decimal: str | None
    named: bool
    plain: bool
    written: int


class LiveInput:
    """Standard input, under the layout that its first lines show or that an earlier start found."""

    def __init__(self, reader: PlanReader, options: FileOptions, scratch: Path) -> None:
        self.reader, self.options, self.path = reader, options, scratch / STANDARD_INPUT
        self._known: Layout | None = None
        self._warned = set[str]()
        self._batches: Iterator[list[bytes]] = iter(())
        self._done = 0

    @property
    def layout(self) -> Layout:
        """It is known once `begin` has returned True."""
        assert self._known is not None
        return self._known

    def begin(self, layout: Layout | None = None) -> bool:
        """Wait until the layout is clear, unless it is given.

        Returns:
            Whether the rows can be taken as they come. UTF-16, and a log that is newest first, cannot,
            and have then been copied to `path`.
        """
        if layout is not None:
            self._known, self._batches = layout, records_of(input_blocks())
            return True
        blocks = input_blocks()
        first = next(blocks, b"")
        if _UTF_16.match(first):
            return self._copy(chain([first], blocks))
        batches, waiting, cells = records_of(chain([first], blocks)), list[bytes](), None
        for records in batches:
            waiting += records
            if cells := self._first_rows(waiting):
                break
        if cells is None or not self._oldest_first(cells):
            return self._copy(chain(waiting, chain.from_iterable(batches)))
        self._done = int(cells.rows[0]) - 1
        self._known = self._layout_of(cells, waiting)
        self._batches = chain([waiting[self._done :]], batches)
        return True

    def batches(self) -> Iterator[tuple[list[Row], list[int]]]:
        """The rows that arrive together, and their numbers in the stream."""
        layout = self.layout
        keys = {name_key(name) for name in layout.names} if layout.named else set()
        # A quick test for a header, which spares the rows the slow one.
        spellings = {spelt for name in layout.names for spelt in (name, name.lower(), name.upper())}
        for records in self._batches:
            rows, numbers = [], []
            for number, record in enumerate(records, self._done + 1):
                row = self._split(record, number)
                if not any(row) or row in layout.above:
                    continue
                if (
                    not spellings.isdisjoint(row)
                    and 2 * len(keys.intersection(map(name_key, row))) > len(keys) > 0
                ):
                    layout.header = self._as_first_spelt(column_names(row))
                elif row := self._in_first_order(row, number):
                    rows.append(row)
                    numbers.append(number)
            self._done += len(records)
            if layout.decimal is None and len(marks := decimal_marks(chain(*rows[:100]))) == 1:
                layout.decimal = marks.pop()
            if rows:
                yield rows, numbers

    def cells(self, rows: Sequence[Row], numbers: Sequence[int] | None = None) -> Cells:
        """These rows as a table."""
        layout = self.layout
        columns = [
            pa.array([cell or None for cell in column], pa.string()) for column in zip(*rows, strict=True)
        ]
        return Cells(
            table=pa.table(columns, names=layout.names),
            rows=np.arange(1, len(rows) + 1) if numbers is None else np.array(numbers),
            origin=STANDARD_INPUT,
            options=self.options,
            named=layout.named,
            decimal=layout.decimal,
            plain=layout.plain,
            written=layout.written,
        )

    def read(
        self, rows: list[Row], numbers: list[int], reading: Callable[[Cells], Dataset]
    ) -> Iterator[tuple[list[Row], Dataset]]:
        """What `reading` makes of the rows. A cell that is no number is emptied, and a bad row left out."""
        try:
            data = reading(self.cells(rows, numbers))
        except UserError as error:
            if isinstance(error, MixedMachinesError) and 0 < self._done < _MOST_RECORDS_WAITING + len(rows):
                raise  # the stream is of the wrong kind, whereas later a row may just have come twice
            if self._empty_bad_cells(rows, numbers):
                parts = [slice(None)]
            elif len(rows) > 1:
                parts = [slice(len(rows) // 2), slice(len(rows) // 2, None)]
            else:
                terminal.warn(f"Not scored: {error}")
                return
            for part in parts:
                yield from self.read(rows[part], numbers[part], reading)
        else:
            yield rows, data

    def _copy(self, blocks: Iterable[bytes]) -> bool:
        with self.path.open("wb") as copy:
            copy.writelines(blocks)
        return False

    def _first_rows(self, records: list[bytes]) -> Cells | None:
        """None while there may be only a title or units, or the decimal mark is in doubt."""
        patient = len(records) < _MOST_RECORDS_WAITING
        try:
            cells = self._as_a_file(records)
            found = self.reader.reading().match(cells)
        except UserError:
            if patient and (self.reader.plan.named or not b"".join(records).strip()):
                return None
            raise
        numbers = [cells.parse(found[name]) for name in self._numeric() if name in found]
        whole = int(np.isin(cells.rows, cells.short).argmin())
        units = numbers and all(np.isnan(parsed.values[whole]) for parsed in numbers)
        if patient and (units or any(parsed.ambiguous is not None for parsed in numbers)):
            return None
        return cells

    def _as_a_file(self, records: list[bytes]) -> Cells:
        """The first chunk of a file of these records. Bad ones are emptied in `records`, with a warning."""
        most = len(records) // 4  # if more rows are too long, it is the header that is wrong, or yet to come
        mark = (self.options.delimiter or find_separator(b"".join(records[:200]).decode("latin-1"))).encode()
        marks = median_high([record.count(mark) for record in records if record.strip()] or [0])
        while True:
            # A line of noise must not decide the encoding.
            self.path.write_bytes(
                b"".join(r if r.isascii() or 2 * r.count(mark) >= marks else b"\n" for r in records)
            )
            try:
                return next(self.reader.written_chunks(self.path, self.options))
            except BadRowsError as error:
                if (most := most - len(error.rows)) < 0:
                    raise
                for row in error.rows:
                    records[row - 1] = b"\n"
                warn_of(error.rows, error.flaw)

    def _oldest_first(self, cells: Cells) -> bool:
        with suppress(UserError):  # a time that cannot be read is dealt with when its row is
            return self.reader.reading().runs_forward(cells)
        return True

    def _layout_of(self, cells: Cells, records: list[bytes]) -> Layout:
        with open_text(self.path, self.options.encoding) as file:
            head, encoding = file.read(100_000), file.encoding
        self._known = layout = Layout(
            names=cells.names,
            header=cells.names,
            above=[],
            separator=self.options.delimiter or find_separator(head),
            encoding=None if head.isascii() and not self.options.encoding else encoding,
            decimal=cells.decimal,
            named=cells.named,
            plain=cells.plain,
            written=cells.written,
        )
        above = (self._split(record, number) for number, record in enumerate(records[: self._done], 1))
        layout.above = [row for row in above if column_names(row)[: len(cells.names)] != cells.names]
        return layout

    def _split(self, record: bytes, number: int) -> Row:
        layout = self.layout
        wide = 2 * record.count(layout.separator.encode()) >= len(layout.header) - 1  # unlike noise
        if layout.encoding is None and wide and not record.isascii():
            self.path.write_bytes(record)
            with open_text(self.path, None) as file:
                layout.encoding = file.encoding
        text = record.decode(layout.encoding or "ascii", "replace").removeprefix("\ufeff").rstrip("\r\n")
        if layout.separator == " ":
            text = " ".join(text.removeprefix("# ").split())
        if '"' not in text:
            return text.split(layout.separator) if text.strip() else []
        spaced = f'{layout.separator} "' in text
        try:
            return next(csv.reader([text], delimiter=layout.separator, skipinitialspace=spaced, strict=True))
        except csv.Error:
            warn_of([number], UNPAIRED)
            return []

    def _as_first_spelt(self, header: list[str]) -> list[str]:
        names = self.layout.names
        by_key = {name_key(name): name for name in names}
        return [name if name in names else by_key.get(name_key(name), name) for name in header]

    def _in_first_order(self, row: Row, number: int) -> Row:
        """The cells under the first header's names; none if the line is no row."""
        layout = self.layout
        width = len(layout.header)
        if len(row) == width and layout.header == layout.names:
            return row
        if "".join(row[width:]).strip() or 2 * len(row) <= width:
            warn_of([number], f"{'more' if len(row) > width else 'far fewer'} cells than the header")
            return []
        cells = dict(zip(layout.header, row, strict=False))
        return [cells.get(name, "") for name in layout.names]

    def _numeric(self) -> list[str]:
        return [] if self.reader.plan.series else self.reader.plan.numbers

    def _empty_bad_cells(self, rows: list[Row], numbers: list[int]) -> bool:
        """Whether any cell that should hold a number does not. Each such is emptied, in place."""
        cells = self.cells(rows, numbers)
        found, emptied = self.reader.reading().match(cells), False
        for name in (found[name] for name in self._numeric() if name in found):
            bad, column = cells.parse(name).bad, cells.names.index(name)
            if bad is None:
                continue
            if name not in self._warned:
                self._warned.add(name)
                place = cells.where(name, int(bad.argmax()))
                terminal.warn(
                    f"{place} cannot be read. It counts as a gap, as will any others in that column."
                )
            for row in np.flatnonzero(bad):
                rows[row][column] = ""
            emptied = True
        return emptied
