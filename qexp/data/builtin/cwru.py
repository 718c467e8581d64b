"""Bearing vibration from the Case Western Reserve University Bearing Data Center."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qexp.data.builtin.downloads import Download
from qexp.data.builtin.published import Published
from qexp.data.dataset import Dataset
from qexp.data.reading.files import PlanReader
from qexp.data.roles.labels import encode_labels
from qexp.data.statistics import NAMES
from qexp.data.tabular.files import read_cells

TABLE = Download(
    name="cwru/feature_time_48k_2048_load_1.csv",
    url="https://raw.githubusercontent.com/biswajitsahoo1111/cbm_codes_open/"
    "ea4d1654e99cc457c28644bd54ac1e55c01abae0/notebooks/data/feature_time_48k_2048_load_1.csv",
    sha256="3be53b17624dcbf32efeeea6c5eaf325c99cd6c792863cc31d0b473452420b52",
)


@dataclass(frozen=True, kw_only=True)
class CwruTable(Published):
    """Biswajit Sahoo's nine statistics of ten recordings, one a class, each as 230 consecutive windows."""

    def files(self) -> list[Download]:
        """What it downloads."""
        return [TABLE]

    def load(self) -> Dataset:
        """Read the table."""
        cells = read_cells(TABLE.fetch())
        fault = cells.text("fault")
        labels = encode_labels(fault, positive=self.positive, negative=self.negative, name="fault")
        X = pd.DataFrame({name: cells.numbers(name)[labels.kept] for name in NAMES})
        dataset = Dataset(
            X=X,
            y=labels.y,
            classes=labels.classes,
            ids=pd.DataFrame({"row": cells.rows[labels.kept]}),
            recording=pd.factorize(fault.iloc[labels.kept])[0].astype(np.int64),
            reader=PlanReader.of(X),
        )
        return self._thinned(dataset)
