"""Labelled light curves from the Kepler telescope."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qexp.data.builtin.kaggle import KaggleFile
from qexp.data.builtin.published import declared
from qexp.data.dataset import Dataset
from qexp.data.sources.series import Series
from qexp.errors import require

CLASSES = "no planet", "planet"
_HANDLE = "keplersmachines/kepler-labelled-time-series-data"
TRAIN = KaggleFile(handle=_HANDLE, name="kepler/exoTrain.csv", siblings=("kepler/exoTest.csv",))
# Scaling each curve to [-1, 1] cancels any z-scoring of it.
TEST = KaggleFile(handle=_HANDLE, name="kepler/exoTest.csv", copies=("kepler/exoTest_zscored.csv.gz",))


@dataclass(frozen=True, kw_only=True)
class Kepler570:
    """The published test file alone: 570 stars, each curve scaled to [-1, 1]."""

    def files(self) -> list[KaggleFile]:
        """The file that `load` reads."""
        return [TEST]

    def load(self) -> Dataset:
        """Read the curves, downloading them if need be."""
        return _read(TEST)


@dataclass(frozen=True, kw_only=True)
class Kepler:
    """The training and test files together, with the published split."""

    def files(self) -> list[KaggleFile]:
        """The files that `load` reads."""
        return [TRAIN, TEST]

    def load(self) -> Dataset:
        """Read the curves, downloading them if need be."""
        train, test = _read(TRAIN), _read(TEST)
        assert train.signals is not None and test.signals is not None
        require(
            train.signals.shape[1:] == test.signals.shape[1:],
            f"{TRAIN.find()} and {TEST.find()} differ in columns. Move them away to download them again.",
        )
        rows = len(train) + len(test)
        return replace(
            train,
            X=pd.DataFrame(index=pd.RangeIndex(rows)),
            signals=np.concatenate([train.signals, test.signals]),
            y=np.concatenate([np.asarray(train.y), np.asarray(test.y)]),
            ids=pd.concat([train.ids, test.ids], ignore_index=True),
            test_rows=np.arange(len(train), rows),
        )


def _read(file: KaggleFile) -> Dataset:
    path = file.fetch()
    with file.explaining():
        dataset = Series(
            path=str(path),
            label="LABEL",
            negative="1",
            positive="2",
            normalise=True,
            time="none",
            group="none",
        ).load()
        require(
            not np.isnan(np.asarray(dataset.signals)[:, :, -1]).any(),
            f"{path.name} has a curve that ends early.",
        )
    ids = pd.DataFrame({"file": path.name, "star": np.arange(1, len(dataset) + 1)})
    return replace(declared(dataset), classes=CLASSES, ids=ids)
