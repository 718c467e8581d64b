"""Finds the rows of each machine or file."""

import pandas as pd

from qexp.arrays import Ints


def positions_by(codes: Ints) -> dict[int, Ints | slice]:
    """The positions of the rows that have each of these (rows,) codes."""
    if not len(codes):
        return {}
    if (codes == codes[0]).all():
        return {int(codes[0]): slice(None)}
    return {int(code): rows for code, rows in pd.Series(codes).groupby(codes).indices.items()}
