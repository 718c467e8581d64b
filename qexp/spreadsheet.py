"""Keeps text as text in a CSV file that a spreadsheet will open."""

import pandas as pd

_FORMULA = r"\s*[=+\-@]|[\t\r]"
_NUMBER = r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*"


def inert(text: pd.Series) -> pd.Series:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    risky = text.str.match(_FORMULA, na=False)
    if not risky.any():
        return text
    return text.mask(risky & ~text.str.fullmatch(_NUMBER, na=False), "'" + text)


def inert_table(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its header and its text cells made `inert`."""
    table = table.apply(lambda column: inert(column.astype("str")) if column.dtype.kind == "O" else column)
    return table.set_axis(inert(pd.Series(table.columns, dtype="str")).tolist(), axis="columns")
