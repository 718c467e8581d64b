"""From a table of numbers and categories to a matrix of numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.storable import Storable

# Sums of squares stay finite up to here, and a larger reading is no less alarming for being cut to it.
LARGEST = 1e100


@dataclass(frozen=True, eq=False)
class Columns(Storable):
    """The columns of the numeric matrix.

    Attributes:
        sources: The table column behind each.
        levels: The category that each stands for, or None for a number.
    """

    sources: Sequence[str]
    levels: Sequence[str | None]

    @classmethod
    def of(cls, table: pd.DataFrame, *, most_levels: int) -> "Columns":
        """One for each number, and one for each of a category's commonest levels."""
        found: list[tuple[str, str | None]] = []
        for name, kind in table.dtypes.items():
            if kind == "category":
                counts = table[name].dropna().astype("str").value_counts().sort_index()
                found += [(name, level) for level in sorted(counts.nlargest(most_levels).index)]
            else:
                found.append((name, None))
        return cls([name for name, _ in found], [level for _, level in found])

    def matrix(self, table: pd.DataFrame) -> Floats:
        """(rows, columns) numbers with NaN for a gap. An unseen category is 0 in all its columns."""
        numeric = ~self.categorical()
        numbers = table[list(np.asarray(self.sources, dtype=object)[numeric])].to_numpy(dtype=float)
        values = np.empty((len(table), len(numeric)), order="F")
        values[:, numeric] = numbers
        for index in np.flatnonzero(~numeric).tolist():
            column = table[self.sources[index]].astype("category").cat
            matches = np.append(column.categories.astype("str") == self.levels[index], np.nan)
            values[:, index] = matches[column.codes]
        return np.clip(values, -LARGEST, LARGEST, out=values)

    def take(self, indices: Sequence[int] | np.ndarray) -> "Columns":
        """Only these columns."""
        return Columns([self.sources[index] for index in indices], [self.levels[index] for index in indices])

    def owners(self) -> Mapping[str, list[int]]:
        """The columns that come from each table column."""
        owners: dict[str, list[int]] = {}
        for index, source in enumerate(self.sources):
            owners.setdefault(source, []).append(index)
        return owners

    def starts(self) -> Ints:
        """The first of the columns that come from each table column."""
        return np.array([columns[0] for columns in self.owners().values()])

    def categorical(self) -> np.ndarray:
        """(columns,) whether each stands for a category."""
        return np.array([level is not None for level in self.levels])
