"""The jobs of a sweep mostly share their folds and references, so a process works each set out once."""

from typing import Any

from qexp.data.dataset import Dataset
from qexp.evaluation.splitting.protocols import Protocol
from qexp.evaluation.training.folds import Folds

_MOST_KEPT, _MOST_VALUES = 24, 40_000_000


class Reuse:
    """Keeps the latest `Folds`. Make one for a sweep, and pass it to each `Experiment.run`."""

    def __init__(self) -> None:
        self._kept: dict[tuple, Folds] = {}

    def folds(
        self, data: Dataset, features: Any, protocol: Protocol, *, normal_only: bool, seed: int
    ) -> Folds:
        """The folds of these arguments, which an earlier job may have prepared."""
        # The folds also give the detector its reader.
        key = data.digest, repr(data.reader), features, protocol, normal_only, seed
        folds = self._kept.pop(key, None)
        while (
            len(self._kept) >= _MOST_KEPT or sum(each.size() for each in self._kept.values()) > _MOST_VALUES
        ):
            del self._kept[next(iter(self._kept))]
        self._kept[key] = folds or Folds(data, features, protocol, normal_only=normal_only, seed=seed)
        return self._kept[key]
