"""Scores one chunk after another, and says which rows follow one another, whatever kind of data they are."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from qexp.data.dataset import Dataset
from qexp.data.positions import positions_by
from qexp.detector.detector import Detector, identifiers
from qexp.detector.events import LULL, Hysteresis, Scored

# So many files, whose names differ only in their numbers, are snapshots of one machine.
FEWEST_SNAPSHOTS = 20
# A snapshot's alarm counts towards an event if most of this many snapshots round it raise one.
_NEIGHBOURS = 9


class Watch:
    """A detector at work. A log's rows follow one another on each machine, and others within each file."""

    def __init__(self, detector: Detector) -> None:
        decision = detector.decision
        self.detector, self._memory = detector, detector.memory()
        self._hysteresis = Hysteresis.of(decision.persistence, decision.typical, decision.threshold)
        self._file: object = None

    def score(self, rows: Dataset) -> Scored:
        """The next chunk's results."""
        screened = self.detector.screened(rows, self._memory)
        results = self.detector.results(screened, self._memory)
        if rows.ages is not None and rows.machines is not None:
            machines, begins = positions_by(rows.machines), rows.ages == 0
        else:
            machines, begins = {0: slice(None)}, self._new_files(rows)
        return Scored(
            ids=identifiers(rows, results),
            results=results,
            alarms=results["prediction"] > 0,
            begins=begins,
            machines=machines,
            hysteresis=self._hysteresis,
            readings=rows.X,
            time=rows.time,
            faults=screened.faults,
            expected=screened.expected,
        )

    def follow(self, chunks: Iterable[Dataset]) -> Iterator[Scored]:
        """The results of all the chunks. Those of windows come at the end, when any trend is known."""
        windows = []
        for rows in chunks:
            if rows.signals is not None and "file" in rows.ids:
                windows.append(self.score(rows))
            else:
                yield self.score(rows)
        yield from _as_trend(windows)

    def _new_files(self, rows: Dataset) -> np.ndarray:
        begins = np.zeros(len(rows), bool)
        if "file" in rows.ids and len(rows):
            files = rows.ids["file"]
            begins = np.diff(pd.factorize(files)[0], prepend=0) != 0
            begins[0], self._file = files.iloc[0] != self._file, files.iloc[-1]
        return begins


def _as_trend(chunks: Sequence[Scored]) -> Iterator[Scored]:
    """The windows, with the snapshots among their files following one another as a log's rows do."""
    if not chunks:
        return
    names = pd.Series(np.concatenate([np.asarray(chunk.ids["file"], object) for chunk in chunks]))
    alarms = np.concatenate([chunk.alarms for chunk in chunks])
    new_file = np.concatenate([chunk.begins for chunk in chunks])
    file_of = np.cumsum(new_file) - 1
    windows = np.bincount(file_of)
    mostly = pd.Series(np.bincount(file_of, alarms) >= windows / 2)
    pattern = names[new_file].str.replace(r"\d+(?=[^/]*$)", "", regex=True).reset_index(drop=True)
    new_series = pattern != pattern.shift()
    series = mostly.groupby(new_series.cumsum())
    snapshot = series.transform("size") >= FEWEST_SNAPSHOTS
    if not snapshot.any():
        yield from chunks
        return
    share = series.rolling(_NEIGHBOURS, center=True, min_periods=1).mean().to_numpy()
    alarms &= (~snapshot | (mostly & (share > 0.5))).to_numpy()[file_of]
    begins = new_file & (new_series | ~snapshot).to_numpy()[file_of]
    rule, start = Hysteresis(LULL * _NEIGHBOURS * int(np.median(windows[snapshot]))), 0
    for chunk in chunks:
        own = slice(start, start := start + len(chunk.alarms))
        yield chunk._replace(alarms=alarms[own], begins=begins[own], hysteresis=rule)
