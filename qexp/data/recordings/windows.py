"""Cuts stretches of signal into windows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from qexp.arrays import Floats, Ints
from qexp.data.tabular.names import column_names
from qexp.data.tabular.options import MAX_CELLS
from qexp.errors import require

MAX_WINDOW = 10_000_000
NO_IDS = pd.DataFrame()  # made once, since making a table takes as long as reading a short file


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive samples of one machine in one condition.

    Attributes:
        samples: (samples, channels).
        file: The file's name.
        positions: (samples,) each sample's index in the file, from 0. As a range it takes no room.
        ids: (samples, columns) text that identifies a window by its last sample; it may be empty.
    """

    samples: Floats
    file: str
    positions: pd.Index
    ids: pd.DataFrame = field(default_factory=lambda: NO_IDS)

    def take(self, rows: slice | Ints) -> "Stretch":
        """These samples only."""
        ids = self.ids.iloc[rows] if self.ids.shape[1] else self.ids
        return replace(self, samples=self.samples[rows], positions=self.positions[rows], ids=ids)

    @staticmethod
    def join(parts: Sequence["Stretch"]) -> "Stretch":
        """Parts of one file, end to end."""
        if len(parts) == 1:
            return parts[0]
        samples = np.concatenate([part.samples for part in parts])
        positions = parts[0].positions.append([part.positions for part in parts[1:]])
        ids = pd.concat([part.ids for part in parts]) if parts[0].ids.shape[1] else NO_IDS
        return Stretch(samples, parts[0].file, positions, ids)


@dataclass(frozen=True, kw_only=True)
class Windowing:
    """The size and spacing of windows.

    Attributes:
        window: Samples in a window.
        step: Samples from one window's start to the next; by default a whole window.
        overlap: Instead of `step`, the share of a window that the next one repeats.
    """

    window: int = 1024
    step: int | None = None
    overlap: float | None = None

    def __post_init__(self) -> None:
        require(
            2 <= self.window <= MAX_WINDOW, f"dataset.window is {self.window}; choose 2 to {MAX_WINDOW:,}."
        )
        require(self.step is None or self.step > 0, f"dataset.step is {self.step}; choose 1 sample or more.")
        require(
            0 <= (self.overlap or 0) < 1,
            f"dataset.overlap is {self.overlap}; give a share of the window below 1, such as 0.5.",
        )
        require(self.step is None or self.overlap is None, "Set dataset.step or dataset.overlap, not both.")

    @property
    def stride(self) -> int:
        """Samples from one window's start to the next."""
        return self.step or max(1, round(self.window * (1 - (self.overlap or 0))))

    @property
    def neighbours(self) -> int:
        """How many of the following windows share samples with a window."""
        return (self.window - 1) // self.stride

    def count(self, samples: int) -> int:
        """How many whole windows fit into this many samples."""
        return max(0, (samples - self.window) // self.stride + 1)

    def cut(self, stretches: Sequence[Stretch]) -> tuple[Floats, pd.DataFrame, Ints]:
        """The windows of stretches that each hold at least one.

        Returns:
            The (windows, channels, window) samples, a row that identifies each, and the (windows,) index
            of each one's stretch. The row has the `file`, the positions of the window's `start` and `end`,
            and the identifiers of its last sample, since nothing is known of a window before it ends.
        """
        counts = [self.count(len(stretch.samples)) for stretch in stretches]
        shape = sum(counts), stretches[0].samples.shape[1], self.window
        require(
            shape[0] * shape[1] * shape[2] <= MAX_CELLS,
            f"{shape[0]:,} windows of {shape[1] * shape[2]:,} values are past the limit of "
            f"{MAX_CELLS:,} values for one fit. Raise dataset.step, or fit on fewer files or channels.",
        )
        signals, starts, lasts, row = np.empty(shape), [], [], 0
        for stretch, count in zip(stretches, counts, strict=True):
            signals[row : row + count] = sliding_window_view(stretch.samples, self.window, axis=0)[
                :: self.stride
            ]
            starts.append(stretch.positions[: count * self.stride : self.stride])
            lasts.append(stretch.take(slice(self.window - 1, None, self.stride)))
            row += count
        source = np.repeat(np.arange(len(stretches)), counts)
        files = pd.array([stretch.file for stretch in stretches], dtype="str")
        ends = np.concatenate([last.positions for last in lasts])
        ids = pd.DataFrame({"file": files[source], "start": np.concatenate(starts), "end": ends})
        if any(last.ids.shape[1] for last in lasts):
            own = [last.ids if last.ids.shape[1] else pd.DataFrame(index=last.positions) for last in lasts]
            ids = pd.concat([ids, pd.concat(own, ignore_index=True)], axis=1)
            ids.columns = column_names(ids.columns)
        return signals, ids, source
