"""The options of `dataset=log`, and what they make of a file's columns."""

from dataclasses import dataclass

from qexp.data.roles.timeline import find_timeline, timestamp_columns
from qexp.data.sources.base import NONE, ROW
from qexp.data.sources.log_files import (
    BY_PATH,
)
from qexp.data.sources.past import Past
from qexp.data.sources.table import Table
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.long_form import LongForm
from qexp.errors import require


@dataclass(frozen=True, kw_only=True)
class LogOptions(Table):
    """A table with one sample in each row. `Past` describes `smoothing`, `lag` and `steps`.

    Attributes:
        group: The column that names the machines, or `file` or `folder`.
        label_path: A file of time ranges in which there was a fault, or one with a label for each row.
        persistence: An alarm needs most of this many latest rows to score above the threshold.
        interval: Seconds from one row to the next, for a log whose clock does not say.
    """

    smoothing: int = 3
    lag: int = 30
    steps: int = 1
    persistence: int = 9
    interval: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._past()
        require(
            self.interval is None or self.interval > 0,
            f"dataset.interval={self.interval}: give seconds above 0.",
        )

    @property
    def _expected(self) -> list[str]:
        elsewhere = [*BY_PATH, self.label if self.label_path else None]
        return [name for name in super()._expected if name not in elsewhere]

    def _past(self) -> Past:
        return Past(smoothing=self.smoothing, lag=self.lag, steps=self.steps)

    def _clock(self, cells: Cells) -> list[str]:
        if self.time is None:
            found = find_timeline(cells, timestamp_columns(cells))
            return found[0] if found else []
        return (
            []
            if self.time.lower() in (ROW, NONE) and not cells.match(self.time)
            else [cells.find(self.time, "dataset.time")]
        )

    def _long_form(self, cells: Cells) -> LongForm | None:
        form = super()._long_form(cells)
        return form and form.polled(cells)
