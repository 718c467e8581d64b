"""What a protocol is given, and the row numbers that it gives back."""

from dataclasses import dataclass, field

import pandas as pd

from qexp.arrays import Ints
from qexp.data.dataset import Dataset


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """The rows that are to be split.

    Attributes:
        table: (rows, features) computed from each row alone.
        labels: (rows,) classes; 0 is normal.
        normal_only: The model trains on normal rows alone.
    """

    data: Dataset
    table: pd.DataFrame
    labels: Ints
    normal_only: bool
    seed: int


@dataclass(frozen=True, eq=False)
class Split:
    """The numbers of the rows that train, that choose settings and the threshold, and that test.

    Attributes:
        place: The repeat, and the fold within it.
        notes: What a user should know about how the rows were split.
    """

    place: tuple[int, int]
    train: Ints
    validation: Ints
    test: Ints
    notes: list[str] = field(default_factory=list)
