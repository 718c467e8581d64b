"""Reads labels that stand in a file of their own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.roles.columns import NUMBERED, interpret
from qexp.data.roles.machines import is_machine_name
from qexp.data.roles.timeline import timestamp_columns
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import read_cells
from qexp.data.tabular.names import some, words
from qexp.data.tabular.numerals import is_number
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require

_RANGES = "For a log's ranges, call two columns start and end."


def read_label_file(cells: Cells, path: str, options: FileOptions, label: str | None) -> Cells:
    """The label file's rows, in the order of the examples.

    They are matched by the columns that identify a row in both files, or else row by row.

    Args:
        cells: The examples.
        path: The label file.
        options: The options of the examples' file. Only those about the meaning of cells apply.
        label: The label column. It may be left open if it is the first, and the others are timestamps.
    """
    options = replace(options.for_side_file(), gaps=options.gaps)
    side = read_cells(path, options, expected=[] if label is None or is_number(label) else [label])
    if side.named and len(side) == len(cells) - 1 and label in (None, "0", "-1"):
        side = read_cells(path, replace(options, header=0))  # the first label passed for a name
    if len(side) == 1 and len(side.names) == len(cells) > 1:
        side = read_cells(path, replace(options, header=0, transpose=True))  # all labels on one line
    require(
        label is not None or side.names[1:] == timestamp_columns(side),
        f"{side.origin} has the columns {some(side.names)}. Choose one with dataset.label. {_RANGES}",
    )
    label = side.find(label or "0", "dataset.label")
    if side.named and cells.named and (rows := rows_by_keys(cells, side, label)) is not None:
        return side.take(rows)
    require(
        len(side) == len(cells),
        f"{cells.origin} has {len(cells):,} rows, but {side.origin} has {len(side):,}. "
        f"Give one label for each row, with NA where it is unknown. {_RANGES}",
    )
    return side


def rows_by_keys(cells: Cells, side: Cells, label: str) -> Ints | None:
    """Each example's row in the label file, by a shared id, all shared columns or an id of two names."""
    others = [name for name in side.names if name != label]
    shared = [name for name in others if cells.match(name)]
    for name in shared:
        own = cells.find(name)
        if (keys := _keys(side, [name])).is_unique and isinstance(interpret(cells, own), str):
            if ((rows := keys.get_indexer(_keys(cells, [own]))) < 0).any():
                raise UserError(f"{cells.where(own, (rows < 0).argmax())} is not in {side.origin}.")
            return rows
    choices = [(shared, [cells.find(name) for name in shared])] if shared else []
    choices += [
        ([theirs], [ours])
        for theirs in filter(_names_rows, others)
        for ours in filter(_names_rows, cells.names)
    ]
    for theirs, ours in choices:
        keys, wanted = _keys(side, theirs), _keys(cells, ours)
        if keys.equals(wanted):
            return np.arange(len(side))
        if keys.is_unique and wanted.is_unique and ((rows := keys.get_indexer(wanted)) >= 0).all():
            return rows
        require(
            theirs != shared or not keys.sort_values().equals(wanted.sort_values()),
            f"{side.origin} lists {some(theirs)} in another order than {cells.origin}, with repeats. "
            "Put the two files in one order, or give both a column that names each row.",
        )
    return None


def _names_rows(name: str) -> bool:
    return is_machine_name(name) or not NUMBERED.isdisjoint(words(name))


def _keys(cells: Cells, names: list[str]) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([cells.text(name).fillna("").str.strip() for name in names])
