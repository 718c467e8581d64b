"""Keeps text as text in a CSV file that a spreadsheet will open."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*$"


def inert(text: pd.Series) -> pd.Series:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    cells = pa.array(text, pa.large_string())  # pandas would match these patterns cell by cell in Python

    def matches(pattern: str) -> np.ndarray:
        return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))

    risky = matches(_FORMULA)
    return text.mask(risky & ~matches(_NUMBER), "'" + text) if risky.any() else text


def inert_table(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its header and its text cells made `inert`."""
    table = table.apply(lambda column: inert(column.astype("str")) if column.dtype.kind == "O" else column)
    return table.set_axis(inert(pd.Series(table.columns, dtype="str")).tolist(), axis="columns")
