"""Tables in JSON: a record on each line, a list of records or rows, or an object of columns or records."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from qexp.data.tabular import delimited
from qexp.data.tabular.cells import Cells, simple
from qexp.data.tabular.dates import is_date
from qexp.data.tabular.frames import frame_cells
from qexp.data.tabular.names import column_names, shorten
from qexp.data.tabular.numerals import is_number
from qexp.data.tabular.options import MAX_LINE, FileOptions, check_size, check_width
from qexp.errors import UserError, require

MAX_DOCUMENT = (
    200_000_000  # characters of JSON that is not one record a line; Python needs ten bytes for each
)
_LISTS_BY_LINE = re.compile(r"\s*\[[^\[\]\n]*\]\s*\n\[")


def read_json(path: Path, options: FileOptions, expected: Sequence[str]) -> Iterator[Cells]:
    """A field of a nested record is the column `outer.inner`; a field that a record lacks is a gap."""
    with delimited.open_text(path, options.encoding) as file:
        block = (file.read(delimited.BLOCK) + file.readline(MAX_LINE)).removeprefix("\ufeff")
        first, _, rest = block.strip().partition("\n")
        first = first.strip()
        # A lone line that ends in a list or an object holds a whole table, not one record.
        whole = not rest and first[:-1].rstrip().endswith(("]", "}"))
        if whole or not first.startswith("{") or not first.endswith("}"):
            yield _document(block + file.read(MAX_DOCUMENT), path.name, options, expected)
            return
        names, row = list[str](), 1
        while block:
            table = _spread(_lines(block.encode(), path.name, row))
            # The columns of the first block stay, so that every chunk has them.
            names += [name for name in table.column_names if name not in set(names)]
            check_width(len(names), path.name)
            present = set(table.column_names)
            columns = [simple(table[n]) if n in present else pa.nulls(len(table), pa.string()) for n in names]
            table = pa.table(columns, names=column_names(names))
            if len(table):
                yield Cells(
                    table=table, rows=np.arange(row, row + len(table)), origin=path.name, options=options
                )
            row += len(table)
            block = file.read(delimited.BLOCK) + file.readline(MAX_LINE)


def _lines(block: bytes, origin: str, row: int) -> pa.Table:
    try:
        options = arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1)
        table = arrow_json.read_json(pa.BufferReader(block), options)
    except pa.ArrowInvalid:  # a field that is a number in some records and text in others, or a broken line
        records = [
            _parsed(line, origin, row + index)
            for index, line in enumerate(block.splitlines())
            if line.strip()
        ]
        return frame_cells(pd.json_normalize(records)).table
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return table


def _spread(table: pa.Table) -> pa.Table:
    """With a column for each place of a field that holds equally long lists of numbers."""
    columns: dict[str, pa.ChunkedArray] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        lengths = []
        if pa.types.is_list(column.type) and pa.types.is_primitive(column.type.value_type):
            lengths = pc.unique(pc.list_value_length(column)).drop_null().to_pylist()
        if len(lengths) == 1:
            check_width(lengths[0], f"The field '{shorten(name)}'")
            columns |= {f"{name}.{index}": pc.list_element(column, index) for index in range(lengths[0])}
        else:
            columns[name] = column
    return pa.table(columns)


def _parsed(line: bytes, origin: str, row: int) -> dict[str, object]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise UserError(f"{origin}, row {row} is not a JSON record. Mend or remove that line.")
    return record


def _document(text: str, origin: str, options: FileOptions, expected: Sequence[str]) -> Cells:
    require(
        len(text) < MAX_DOCUMENT,
        f"{origin} is past the limit of {MAX_DOCUMENT / 1e6:g} MB for one JSON document. "
        "Write a record on each line.",
    )
    try:
        content = _rows(text) if _LISTS_BY_LINE.match(text) else json.loads(text)
    except (ValueError, TypeError, RecursionError) as error:
        raise UserError(f"{origin} is not JSON: {error}. Export it again.") from None
    if isinstance(content, dict) and isinstance(
        content.get("data"), list
    ):  # as pandas and many services write
        names, content = content.get("columns"), content["data"]
        content = content if names is None else [dict(zip(names, row, strict=False)) for row in content]
    if isinstance(content, dict) and _keyed_by_row(content, expected):
        content = list(content.values())
    if isinstance(content, list) and all(isinstance(record, dict) for record in content):
        check_size(origin, cells=len(content) * len({key for record in content for key in record}))
        content = pd.json_normalize(content)
    elif (
        isinstance(content, list)
        and len(content) != len(expected)
        and all(map(pd.api.types.is_scalar, content))
    ):
        content = [[cell] for cell in content]  # one column, such as labels, unless it is one row to score
    return replace(frame_cells(content, options), origin=origin)


def _rows(text: str) -> list[Any]:
    """A list on each line. A first one of nothing but text names the columns."""
    first, *rest = (json.loads(line) for line in text.split("\n") if line.strip())
    if all(isinstance(cell, str) and not is_number(cell) for cell in first):
        return [dict(zip(first, row, strict=True)) for row in rest]
    return [first, *rest]


def _keyed_by_row(content: dict[str, Any], expected: Sequence[str]) -> bool:
    """Whether an object of objects has a record under each key, rather than a column."""
    if not content or not all(isinstance(value, dict) for value in content.values()):
        return False
    inner = next(iter(content.values()))
    if _name_rows(inner) or any(name in content for name in expected):
        return False
    return any(name in inner for name in expected) or (_name_rows(content) and len(content) >= len(inner))


def _name_rows(keys: Iterable[str]) -> bool:
    return all(is_number(key) or is_date(key) for key in keys)
