"""Keeps text as text in a CSV file that a spreadsheet will open."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*$"


def inert_cells(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    # Compiling a pattern costs more than a look at the few cells of a live row.
    if len(cells) < 10 and all(not cell or cell[0].isalnum() for cell in cells.to_pylist()):
        return cells
    risky = pc.match_substring_regex(cells, _FORMULA)
    if not pc.any(risky).as_py():
        return cells
    risky = pc.and_not(risky, pc.match_substring_regex(cells, _NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def inert(text: pd.Series) -> pd.Series:
    """As `inert_cells`, for a column of a table."""
    return pd.Series(inert_cells(pa.array(text, pa.large_string())), dtype="str").set_axis(text.index)


def inert_table(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its header and its text cells made `inert`."""
    table = table.apply(lambda column: inert(column.astype("str")) if column.dtype.kind == "O" else column)
    return table.set_axis(inert(pd.Series(table.columns, dtype="str")).tolist(), axis="columns")
