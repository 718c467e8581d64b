"""Reads labels that stand in a file of their own."""

from dataclasses import replace

import pandas as pd

from qexp.data.roles.columns import interpret
from qexp.data.roles.timeline import timestamp_columns
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import read_cells
from qexp.data.tabular.names import some
from qexp.data.tabular.numerals import is_number
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require


def read_label_file(cells: Cells, path: str, options: FileOptions, label: str | None) -> Cells:
    """The label file's rows, in the order of the examples.

    They are matched by an identifier that both headers name, or else row by row.

    Args:
        cells: The examples.
        path: The label file.
        options: The options of the examples' file. Only those about the meaning of cells apply.
        label: The label column. It may be left open if it is the first, and the others are timestamps.
    """
    options = FileOptions(
        decimal=options.decimal, dayfirst=options.dayfirst, encoding=options.encoding, gaps=options.gaps
    )
    side = read_cells(path, options, expected=[] if label is None or is_number(label) else [label])
    if side.named and len(side) == len(cells) - 1 and label in (None, "0", "-1"):
        side = read_cells(path, replace(options, header=0))  # the first label passed for a name
    if len(side) == 1 and len(side.names) == len(cells) > 1:
        side = read_cells(path, replace(options, header=0, transpose=True))  # all labels on one line
    require(
        label is not None or side.names[1:] == timestamp_columns(side),
        f"{side.origin} has the columns {some(side.names)}. Choose one with dataset.label.",
    )
    label = side.find(label or "0", "dataset.label")
    for name in side.names if side.named and cells.named else ():
        if name != label and (own := cells.match(name)):
            keys, wanted = pd.Index(side.text(name).str.strip()), cells.text(own).str.strip()
            if keys.is_unique and isinstance(interpret(cells, own), str):
                if ((rows := keys.get_indexer(wanted)) < 0).any():
                    raise UserError(f"{cells.where(own, (rows < 0).argmax())} is not in {side.origin}.")
                return side.take(rows)
    require(
        len(side) == len(cells),
        f"{cells.origin} has {len(cells):,} rows, but {side.origin} has {len(side):,}. "
        "Give one label for each row, with NA where it is unknown.",
    )
    return side
