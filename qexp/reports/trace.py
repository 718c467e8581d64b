"""The scores and readings behind `qexp predict --plot`, kept on disk so that a log may be of any length."""

from collections.abc import Iterator
from tempfile import TemporaryFile

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.sources.log_reader import LogReader
from qexp.detector.detector import Detector
from qexp.evaluation.scores.events import Event

PLACE, MACHINE, SCORE = range(3)
_BLOCK_VALUES, _MOST_SENSORS = 2**21, 200


class Trace:
    """A table with a row for each scored row: its `PLACE` in time, `MACHINE` and `SCORE`, then the sensors.

    Attributes:
        dated: Whether a place is a time in seconds since 1970. Otherwise it is the row's number.
        span: The least and the greatest place.
    """

    def __init__(self, detector: Detector) -> None:
        self.detector, self.rows, self.dated, self.span = detector, 0, False, (np.inf, -np.inf)
        self.events: list[Event] = []
        self.sensors: list[str] = []
        self._file = TemporaryFile()  # noqa: SIM115

    def add(self, chunk: Dataset, table: pd.DataFrame, machines: dict[int, Ints | slice]) -> None:
        """Append a chunk, and what the detector gave for it."""
        times, reader = chunk.time, self.detector.reader
        if not self.rows:
            names = (
                reader.sensors if isinstance(reader, LogReader) else chunk.X.select_dtypes("number").columns
            )
            self.sensors = list(names) if len(names) <= _MOST_SENSORS else []
            # A clock that starts again, or has no date, would draw one run over another.
            self.dated = times is not None and bool(9e8 < np.nanmedian(times) < 4e9)
        block = np.empty((len(table), 3 + len(self.sensors)))
        block[:, PLACE] = self.rows + np.arange(len(table))
        if self.dated:
            block[:, PLACE] = np.nan if times is None else times
        for machine, rows in machines.items():
            block[rows, MACHINE] = machine
        block[:, SCORE], block[:, 3:] = table["score"], chunk.X.reindex(columns=self.sensors)
        places = block[:, PLACE]
        self.span = np.fmin.reduce(places, initial=self.span[0]), np.fmax.reduce(places, initial=self.span[1])
        self._file.seek(0, 2)
        self._file.write(block.data)
        self.rows += len(block)

    def blocks(self, first: int, stop: int) -> Iterator[Floats]:
        """The rows from `first` up to `stop`, some at a time."""
        width = 3 + len(self.sensors)
        for start in range(max(first, 0), min(stop, self.rows), step := _BLOCK_VALUES // width):
            self._file.seek(8 * width * start)
            count = min(step, stop - start, self.rows - start)
            yield np.frombuffer(self._file.read(8 * width * count)).reshape(count, width)

    def place(self, row: int) -> float:
        """Where one row lies in time."""
        return float(next(self.blocks(row, row + 1))[0, PLACE])

    def envelope(
        self,
        columns: list[int],
        rows: tuple[int, int],
        span: tuple[float, float],
        bins: int,
        machine: int | None,
    ) -> tuple[Floats, Floats, Floats]:
        """The rows of one machine, or of all, in equal bins of time, so that no peak is lost.

        Returns:
            (bins,) each one's first place, and (bins, columns) its extremes. An empty bin is NaN.
        """
        low, high = (np.full((bins, 1 + len(columns)), np.nan) for _ in range(2))
        for block in self.blocks(*rows):
            inside = (block[:, PLACE] >= span[0]) & (block[:, PLACE] <= span[1])
            block = block[inside if machine is None else inside & (block[:, MACHINE] == machine)]
            where = ((block[:, PLACE] - span[0]) / (span[1] - span[0] or 1) * (bins - 1)).astype(int)
            grouped = pd.DataFrame(block[:, [PLACE, *columns]]).groupby(where)
            least, most = grouped.min(), grouped.max()
            low[least.index], high[most.index] = (
                np.fmin(low[least.index], least),
                np.fmax(high[most.index], most),
            )
        return low[:, 0], low[:, 1:], high[:, 1:]

    def close(self) -> None:
        """Remove the file."""
        self._file.close()
