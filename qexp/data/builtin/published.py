"""What the published data sets share: a choice of classes, thinned the same way in every run."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qexp.data.dataset import Dataset
from qexp.data.sources.base import Names
from qexp.errors import require


def declared(data: Dataset) -> Dataset:
    """A data set that was read as a user's file is, but whose plan is known, so that nothing is asked."""
    return replace(data, settled=None, questions=(), anomaly_questions=(), aside=pd.DataFrame())


@dataclass(frozen=True, kw_only=True)
class Published:
    """Some classes of a published data set.

    Attributes:
        negative: The normal class or classes.
        positive: The fault class or classes; without either, every class stands alone.
        thin: Keep at most this many rows of each fault class.
    """

    negative: Names = None
    positive: Names = None
    thin: int | None = None

    def __post_init__(self) -> None:
        require(
            self.thin is None or self.thin > 0,
            f"dataset.thin is {self.thin}; give the number of fault rows to keep, or null for all.",
        )

    def _thinned(self, dataset: Dataset) -> Dataset:
        """The seed is fixed, so that every experiment sees the same rows, in their original order."""
        assert dataset.y is not None
        keep = np.ones(len(dataset), dtype=bool)
        notes = []
        for index, name in enumerate(dataset.classes[1:], start=1):
            rows = np.flatnonzero(dataset.y == index)
            if self.thin is not None and len(rows) > self.thin:
                # Unlike `Generator`, this stream is the same in every version of NumPy.
                keep[np.random.RandomState(0).permutation(rows)[self.thin :]] = False
                notes.append(f"'{name}' is thinned from {len(rows)} rows to {self.thin}.")
        return replace(dataset.take(np.flatnonzero(keep)), notes=(*dataset.notes, *notes))
