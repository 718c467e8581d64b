"""The UCR archive of series to classify (Dau and others, 2018), with each set's published split."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from qexp.data.builtin.downloads import find, places
from qexp.data.builtin.published import declared
from qexp.data.dataset import Dataset
from qexp.data.sources.series import Series
from qexp.errors import UserError

ARCHIVE = "https://www.cs.ucr.edu/~eamonn/time_series_data_2018/"
DESIGN_SETS = (
    "Earthquakes",
    "GunPoint",
    "ItalyPowerDemand",
    "Lightning7",
    "MoteStrain",
    "PowerCons",
    "SonyAIBORobotSurface1",
)
"""The sets on which the defaults for series were chosen."""


@dataclass(frozen=True, kw_only=True)
class UcrFile:
    """One of a set's two files. The archive has a password and no checksums, so users fetch it."""

    name: str

    def find(self) -> Path | None:
        """The file, whether or not it is still in its set's own folder."""
        file = Path(self.name)
        return find(self.name, str(file.parent / file.stem.rpartition("_")[0] / file.name))

    def fetch(self) -> Path:
        """The file, or an error that says where to get it."""
        if path := self.find():
            return path
        raise UserError(
            f"{places(self.name)[0]} is missing. Get the archive from {ARCHIVE} and copy it there."
        )


@dataclass(frozen=True, kw_only=True)
class Ucr:
    """One set. The archive calls no class normal, so the commonest in the training file stands for that.

    Attributes:
        name: The archive's name for it.
    """

    name: str = "Trace"

    def files(self) -> list[UcrFile]:
        """The training file and the test file."""
        return [UcrFile(name=f"ucr/{self.name}_{part}.tsv") for part in ("TRAIN", "TEST")]

    def load(self) -> Dataset:
        """Read both files, in which the label comes first."""
        train, test = (str(file.fetch()) for file in self.files())
        data = Series(path=train, test_path=test, header=0, drop=("0",), time="none", group="none").load()
        labels = [pd.read_csv(path, sep="\t", header=None, usecols=[0])[0] for path in (train, test)]
        classes = labels[0].value_counts().sort_index().sort_values(ascending=False, kind="stable").index
        classes = classes.union(labels[1].unique(), sort=False)
        y = classes.get_indexer(pd.concat(labels)).astype(np.int64)
        return replace(declared(data), y=y, classes=tuple(map(str, classes)), left_out={})
