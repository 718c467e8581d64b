"""Two sensor tables from Kaggle. Neither has a signal, so a good score on them means a leak."""

from dataclasses import dataclass, replace

from qexp.data.builtin.kaggle import KaggleFile
from qexp.data.builtin.published import Published
from qexp.data.dataset import Dataset
from qexp.data.sources.table import Table

EFDD = KaggleFile(handle="ziya07/engine-failure-detection-dataset", name="efdd/engine_failure_dataset.csv")
IFDD = KaggleFile(
    handle="programmer3/industrial-fault-detection-dataset", name="ifdd/Industrial_fault_detection.csv"
)


@dataclass(frozen=True, kw_only=True)
class _Sensors(Published):
    def _load(self, file: KaggleFile, *, label: str, time: str | None = None) -> Dataset:
        path = str(file.fetch())
        table = Table(path=path, label=label, time=time, positive=self.positive, negative=self.negative)
        with file.explaining():
            # The reader's notes advise on options that only `dataset=table` has.
            return self._thinned(replace(table.load(), notes=()))


@dataclass(frozen=True, kw_only=True)
class Efdd(_Sensors):
    """The Engine Failure Detection Dataset."""

    def load(self) -> Dataset:
        return self._load(EFDD, label="Fault_Condition", time="Time_Stamp")


@dataclass(frozen=True, kw_only=True)
class Ifdd(_Sensors):
    """The Industrial Fault Detection Dataset."""

    def load(self) -> Dataset:
        return self._load(IFDD, label="Fault_Type")
