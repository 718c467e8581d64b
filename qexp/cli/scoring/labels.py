"""The labels against which `qexp evaluate` judges later data."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from qexp.cli import terminal
from qexp.cli.scoring.new_data import (
    Chunk,
)
from qexp.data.reading.files import PlanReader
from qexp.data.roles.labels import encode_labels, leaning
from qexp.data.sources.base import Names
from qexp.data.sources.failures import Failures
from qexp.data.sources.label_file import rows_by_keys
from qexp.data.sources.time_ranges import NORMAL, TimeRanges
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import read_cells
from qexp.data.tabular.names import listed, some, value_key
from qexp.data.tabular.numerals import GAPS
from qexp.data.tabular.options import FileOptions
from qexp.detector.detector import Detector
from qexp.errors import UserError, require, unknown


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """Where the labels are, as for `dataset=log`. Recordings and images may also go by their top folder."""

    label: str | None = None
    label_path: str | None = None
    positive: Names = None
    negative: Names = None
    failures: str | None = None
    horizon: str | None = None


class Labels:
    """Gives each spelling of a label a code, and decides at the end which are faults."""

    def __init__(self, where: LabelOptions, detector: Detector, options: FileOptions) -> None:
        self.where, self.detector, self.options = where, detector, options
        self._spellings: dict[str, int] = {}
        self._rows, self._recording = 0, tuple[Path | None, Cells | None]((None, None))
        self.ranges = self.side = self._failures = None
        self._warnings: list[pd.DataFrame] = []
        log = detector.reader.log
        if where.failures is not None or where.horizon is not None:
            require(
                log and where.failures and not (where.label or where.label_path),
                "dataset.failures labels a log, instead of dataset.label or label_path, and dataset.horizon "
                "goes with it.",
            )
            self._failures = Failures(
                str(where.failures), where.horizon or (log.horizon if log else None), options
            )
        if where.label_path is not None:
            self.ranges = TimeRanges.read(where.label_path, options)
            self.side = None if self.ranges else read_cells(where.label_path, options.for_side_file())

    def codes(self, chunk: Chunk) -> np.ndarray:
        """(rows,) codes; -1 where there is no label."""
        written, reader = self._written(chunk), self.detector.reader
        if isinstance(reader, PlanReader) and chunk.cells is not None:
            written = written.mask(reader.reading().stopped(chunk.cells))
        codes, spellings = pd.factorize(written)
        self._rows += len(codes)
        known = [self._spellings.setdefault(spelling, len(self._spellings)) for spelling in spellings]
        return np.array([*known, -1], np.int32)[codes]

    def meanings(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows,) which are faults, and which have a label that counts."""
        require(
            self.side is None or len(self.side) == len(codes),
            "dataset.label_path must have one label for each row.",
        )
        keys = np.array([value_key(spelling) for spelling in self._spellings] + [""])
        positive, negative = (
            [value_key(v) for v in listed(each)] for each in (self.where.positive, self.where.negative)
        )
        known = ~np.isin(keys, ["", *(gap for gap in GAPS if gap != "none")])
        self._check_matches(set(keys[known]))
        if positive and negative:
            known &= np.isin(keys, [*positive, *negative])
        if positive:
            return np.isin(keys, positive)[codes], known[codes]
        normal = negative or self._normal_labels(keys[codes[known[codes]]], set(keys[known]))
        return ~np.isin(keys, normal)[codes], known[codes]

    def failures(self) -> pd.DataFrame | None:
        """With a list of failures, the one that each row should warn of; see `Dataset.failures`."""
        if self._failures is None:
            return None
        warnings = pd.concat(self._warnings, ignore_index=True)
        for note in self._failures.unmet(warnings):
            terminal.warn(note)
        return warnings

    def _check_matches(self, present: set[str]) -> None:
        """Data of one label may be all healthy or all faulty. Among more, an absent label is a slip."""
        if self.ranges:
            self.ranges.refuse_unused(needed=False)
        if self.ranges and present == {NORMAL}:
            terminal.warn(
                f"No row lies in a range of {self.ranges.cells.origin}, so every row counts as healthy. "
                "If there was a fault, check that the ranges use the log's clock."
            )
        for option in "positive", "negative":
            asked = listed(getattr(self.where, option))
            if asked and len(present) > 1 and present.isdisjoint(map(value_key, asked)):
                raise unknown(f"dataset.{option}", asked[0], self._spellings)

    def _normal_labels(self, written: np.ndarray, present: set[str]) -> list[str]:
        """Those of training if the data has its spellings, else what the labels' own words say."""
        if self.ranges or self._failures:
            return [NORMAL]
        normal, *faults = ([value_key(part) for part in name.split(" + ")] for name in self.detector.classes)
        if present & set(normal) or present <= {key for keys in faults for key in keys}:
            return normal
        if len(present) == 1:
            (only,) = present
            sign = -1 if only == "0" else leaning(only)
            require(
                sign,
                f"Every label is '{only}'. Say what that means with dataset.positive or dataset.negative.",
            )
            return [only] if sign < 0 else []
        return [value_key(encode_labels(written, name=self.where.label or "label").classes[0])]

    def _written(self, chunk: Chunk) -> pd.Series:
        reader, cells, label = self.detector.reader, chunk.cells, self.where.label
        rows = self._rows + np.arange(len(chunk.rows))
        if self.side is not None:
            return self._from_side(self.side, cells, rows)
        times = rows.astype(float) if chunk.rows.time is None else chunk.rows.time
        if self._failures and reader.plan and cells is not None:
            labels, warnings = self._failures.warnings(times, cells, reader.plan)
            self._warnings.append(warnings)
            return labels
        if self.ranges and cells is not None:
            clock = [name for name in reader.clock_columns() if chunk.rows.time is not None]
            return self.ranges.labels(times, cells, label=label, machine=reader.machine_column(), clock=clock)
        require(not self.ranges, "Time ranges label the rows of a log. Give these files a column of labels.")
        if cells is not None:
            name = label or (reader.plan and reader.plan.label)
            if label is None and not (name and cells.match(name)):
                raise UserError(
                    f"Name the labels with dataset.label=COLUMN, dataset.label_path or dataset.failures. "
                    f"{cells.origin} has the columns {some(cells.names)}."
                )
            name = cells.find(str(name), "dataset.label")
            if reader.plan:
                reader.plan.refuse_as_label(name)
            return cells.text(name)
        return self._of_files(chunk)

    def _from_side(self, side: Cells, cells: Cells | None, rows: np.ndarray) -> pd.Series:
        """The label file's labels, by the columns that name a row in both files, or else row by row."""
        name = side.find(self.where.label or "0", "dataset.label")
        if cells is not None and len(cells) == len(rows):
            by_keys = rows_by_keys(cells, side, name) if side.named and cells.named else None
            # A log that was written newest first has been sorted, and its labels have not.
            rows = rows[np.argsort(np.argsort(cells.rows, kind="stable"))] if by_keys is None else by_keys
        return side.text(name).reindex(rows)

    def _of_files(self, chunk: Chunk) -> pd.Series:
        """A window has its last sample's label or, without a column, that of its top folder."""
        files, label = chunk.rows.ids["file"], self.where.label
        if label is None:
            require(
                files.str.contains("/").all(),
                "Name the column of labels with dataset.label, or give a folder for each class.",
            )
            return files.str.partition("/")[0]
        require(
            "end" in chunk.rows.ids,
            "Images have no columns: leave dataset.label out, and give a folder for each class.",
        )
        written = pd.Series(index=files.index, dtype="str")
        for file, rows in files.groupby(files).indices.items():
            path = chunk.path if chunk.path.is_file() else chunk.path / file
            if self._recording[0] != path:
                self._recording = path, read_cells(path, self.options)
            cells = self._recording[1]
            assert cells is not None
            ends = chunk.rows.ids["end"].to_numpy(int)[rows]
            written.iloc[rows] = cells.text(cells.find(label, "dataset.label")).to_numpy()[ends]
        return written
