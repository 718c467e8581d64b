"""The jobs of a sweep mostly share their folds, so a process prepares each small set of them once."""

from collections.abc import Iterable

from qexp.data.dataset import Dataset
from qexp.evaluation.folds import Fold, Preparation
from qexp.evaluation.protocols import Protocol

MOST_KEPT, MOST_ROWS = 12, 100_000

_kept: dict[tuple, list[Fold]] = {}


def folds_of(data: Dataset, protocol: Protocol, preparation: Preparation) -> Iterable[Fold]:
    """The protocol's folds. Large ones come one at a time, and are not kept."""
    if len(data) * protocol.count() > MOST_ROWS:
        return preparation.folds(protocol, data)
    resampler = preparation.resampler
    settings = None if resampler is None else repr(resampler.get_params())
    key = (
        data.digest,
        protocol,
        preparation.reduction,
        type(resampler),
        settings,
        preparation.normal_only,
        preparation.seed,
    )
    _kept[key] = _kept.pop(key, []) or list(preparation.folds(protocol, data))
    if len(_kept) > MOST_KEPT:
        del _kept[next(iter(_kept))]
    return _kept[key]
