import pandas as pd

from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.files import read_cells


def read_table(path, options=None):
    """A whole file: columns of numbers as float64 with NaN for a gap, and the others as text."""
    cells = read_cells(path, options)
    columns = {}
    for name in cells.names:
        numbers = None if holds_dates(cells, name) else cells.numbers_if_any(name)
        columns[name] = cells.text(name) if numbers is None else numbers
    return pd.DataFrame(columns)
