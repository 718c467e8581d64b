"""`dataset.only_when`: the comparisons that say when a machine is running. The text is never run as code."""

import operator
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qexp.data.tabular import numerals
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.names import shorten, value_key
from qexp.errors import UserError

_TESTS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_COMPARISON = re.compile(rf"([^<>=]+?)\s*({'|'.join(_TESTS)})\s*([^<>=]+)")


class Comparison(NamedTuple):
    """A column against a number or, for equality, against a word."""

    column: str
    test: str
    value: float | str

    def fails(self, cells: Cells, name: str) -> np.ndarray:
        """(rows,) where the cells' column of this name does not meet it. A gap is no sign of a stop."""
        if isinstance(self.value, str):
            written = cells.categories(name)
            equal = np.array([value_key(each) == self.value for each in written.categories] + [False])
            return (written.codes >= 0) & ~_TESTS[self.test](equal[written.codes], True)
        values = cells.numbers(name)
        return ~np.isnan(values) & ~_TESTS[self.test](values, self.value)


def comparisons(text: str) -> list[Comparison]:
    """The comparisons in a text, which `and` joins.

    Example:
        >>> comparisons("fan speed (rpm) > 100 and mode != idle")
        [Comparison(column='fan speed (rpm)', test='>', value=100.0), \
Comparison(column='mode', test='!=', value='idle')]
    """
    parts = [text] if _COMPARISON.fullmatch(text.strip()) else re.split(r"\s+and\s+", text)
    found = []
    for part in parts:
        match = _COMPARISON.fullmatch(part.strip())
        if match and numerals.is_number(match[3]):
            number = numerals.parse(pa.chunked_array([[match[3]]]), decimal=".", plain=True).values[0]
            found.append(Comparison(match[1].strip("'\"`"), match[2], float(number)))
        elif match and match[2] in ("=", "==", "!=") and not re.search(r"\s(and|or)\s", match[3]):
            found.append(Comparison(match[1].strip("'\"`"), match[2], value_key(match[3].strip("'\""))))
        else:
            raise UserError(
                f"dataset.only_when='{shorten(text)}' is no comparison. Give a column, one of "
                "> >= < <= == != and a value, as in 'dataset.only_when=rpm>100'. `and` joins several."
            )
    return found
