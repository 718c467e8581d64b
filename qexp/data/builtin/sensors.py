"""Two sensor tables from Kaggle. Neither has a signal, so a good score on them means a leak."""

from dataclasses import dataclass, replace
from typing import ClassVar

from qexp.data.builtin.kaggle import KaggleFile
from qexp.data.builtin.published import Published, declared
from qexp.data.dataset import Dataset
from qexp.data.sources.table import Table

EFDD = KaggleFile(handle="ziya07/engine-failure-detection-dataset", name="efdd/engine_failure_dataset.csv")
IFDD = KaggleFile(
    handle="programmer3/industrial-fault-detection-dataset", name="ifdd/Industrial_fault_detection.csv"
)


@dataclass(frozen=True, kw_only=True)
class _Sensors(Published):
    FILE: ClassVar[KaggleFile]
    LABEL: ClassVar[str]
    TIME: ClassVar[str]

    def files(self) -> list[KaggleFile]:
        """What it downloads."""
        return [self.FILE]

    def load(self) -> Dataset:
        """Read the table."""
        path = str(self.FILE.fetch())
        table = Table(
            path=path,
            label=self.LABEL,
            time=self.TIME,
            group="none",
            positive=self.positive,
            negative=self.negative,
        )
        with self.FILE.explaining():
            # The reader's notes advise on options that only `dataset=table` has.
            return self._thinned(declared(replace(table.load(), notes=())))


@dataclass(frozen=True, kw_only=True)
class Efdd(_Sensors):
    """The Engine Failure Detection Dataset."""

    FILE = EFDD
    LABEL = "Fault_Condition"
    TIME = "Time_Stamp"


@dataclass(frozen=True, kw_only=True)
class Ifdd(_Sensors):
    """The Industrial Fault Detection Dataset, whose rows are in no order."""

    FILE = IFDD
    LABEL = "Fault_Type"
    TIME = "none"
