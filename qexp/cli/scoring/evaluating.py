"""`qexp evaluate`: a saved detector's alarms against the labels of later data."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from qexp import progress
from qexp.arrays import Ints
from qexp.cli import terminal
from qexp.cli.parts.objects import call
from qexp.cli.scoring.alarm_table import ALWAYS, show_alarms
from qexp.cli.scoring.detectors import detector_folder
from qexp.cli.scoring.new_data import (
    Chunk,
    file_options,
    input_files,
    new_chunks,
    parsed_settings,
    split_words,
)
from qexp.cli.scoring.outputs import count_data_faults, warn_of_data_faults
from qexp.data.dataset import Dataset
from qexp.data.roles.labels import encode_labels, leaning
from qexp.data.sources.base import Names
from qexp.data.sources.label_file import rows_by_keys
from qexp.data.sources.time_ranges import NORMAL, TimeRanges
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import read_cells
from qexp.data.tabular.names import listed, some, value_key
from qexp.data.tabular.numerals import GAPS
from qexp.data.tabular.options import FileOptions
from qexp.detector.detector import Detector
from qexp.detector.events import Hysteresis
from qexp.detector.files import load_detector
from qexp.detector.watch import Watch
from qexp.errors import UserError, require, unknown
from qexp.evaluation.scores.events import alarm_scores
from qexp.evaluation.summary import AlarmScores
from qexp.evaluation.verdict.alarms import alarm_verdict
from qexp.wording import counted

_LABEL_KEYS = "label", "label_path", "positive", "negative"


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """Where the labels are, as for `dataset=log`. Recordings and images may also go by their top folder."""

    label: str | None = None
    label_path: str | None = None
    positive: Names = None
    negative: Names = None


def evaluate(reference: str, words: Sequence[str], *, as_json: bool) -> None:
    """Score the data, and show how the alarms match its labels, beside always alarming, with a verdict."""
    paths, given = split_words(words)
    with detector_folder(reference) as folder:
        detector = load_detector(folder)
    settings = parsed_settings(given)
    where = call(LabelOptions, {key: settings.pop(key) for key in _LABEL_KEYS if key in settings}, "dataset.")
    options = file_options(detector.reader, settings)
    labels = _Labels(where, detector, detector.reader.options.adding(options))
    written: list[Ints] = []

    def labelled(chunk: Chunk) -> Dataset:
        written.append(labels.codes(chunk))
        return chunk.rows

    chunks = new_chunks(detector.reader, input_files(detector.reader, paths, options), options)
    rows, rule, counts = _scored_rows(detector, map(labelled, chunks))
    rows["faulty"], known = labels.meanings(np.concatenate(written))
    rows = rows.sort_values("machine", kind="stable")
    rows = rows.assign(stretch=rows["begins"].cumsum())[known[rows.index]]
    require(len(rows), "No row has a label. Check dataset.label, dataset.positive and dataset.negative.")
    scores = {
        "detector": _judged(rows, rule, detector),
        ALWAYS: _judged(rows.assign(alarm=True, raised=True), rule, detector),
    }
    verdict = alarm_verdict(scores["detector"], scores[ALWAYS], detector.decision.rate)
    warn_of_data_faults(counts)
    if as_json:
        figures = {name: each.model_dump() for name, each in scores.items()}
        figures["detector"]["verdict"] = verdict
        print(json.dumps(figures, indent=2))
        return
    unlabelled = f" Left out for having no label: {len(known) - len(rows):,}." if not known.all() else ""
    terminal.say(
        f"{counted(len(rows), 'row')}, of which {rows['faulty'].sum():,} are faulty.{unlabelled}", ""
    )
    show_alarms(scores)
    terminal.say("", "Verdict", *(f"- {sentence}" for sentence in verdict))


def _scored_rows(
    detector: Detector, chunks: Iterable[Dataset]
) -> tuple[pd.DataFrame, Hysteresis, Counter[str]]:
    """What judging needs of each row, the rule that ends an event, and the faults of the data."""
    parts, counts = [], Counter[str]()
    with progress.display(terminal.errors), progress.bar("Rows", None) as advance:
        for scored in Watch(detector).follow(chunks):
            machines = np.empty(len(scored.alarms), np.int32)
            for machine, rows in scored.machines.items():
                machines[rows] = machine
            columns = {"score": scored.results["score"], "alarm": detector.alarms(scored.results)}
            columns |= {"raised": scored.alarms, "begins": scored.begins, "machine": machines}
            parts.append(pd.DataFrame(columns))
            count_data_faults(counts, scored)
            advance(len(machines))
    require(parts, "There are no rows to score.")
    return pd.concat(parts, ignore_index=True), scored.hysteresis, counts


def _judged(rows: pd.DataFrame, rule: Hysteresis, detector: Detector) -> AlarmScores:
    begins = np.diff(rows["stretch"], prepend=-1) != 0
    return alarm_scores(
        rows["faulty"].to_numpy(),
        rows["alarm"].to_numpy(),
        begins,
        rule.spans(rows["raised"].to_numpy(), begins, rows["score"].to_numpy()),
        lull=rule.lull,
        echo=detector.past_rows,
        interval=detector.reader.seconds_apart(),
    )


class _Labels:
    """Gives each spelling of a label a code, and decides at the end which are faults."""

    def __init__(self, where: LabelOptions, detector: Detector, options: FileOptions) -> None:
        self.where, self.detector, self.options = where, detector, options
        self._spellings: dict[str, int] = {}
        self._rows, self._recording = 0, tuple[Path | None, Cells | None]((None, None))
        self.ranges = self.side = None
        if where.label_path is not None:
            self.ranges = TimeRanges.read(where.label_path, options)
            self.side = None if self.ranges else read_cells(where.label_path)

    def codes(self, chunk: Chunk) -> np.ndarray:
        """(rows,) codes; -1 where there is no label."""
        codes, spellings = pd.factorize(self._written(chunk))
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
        if self.ranges:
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
        if self.ranges and cells is not None:
            clock = [name for name in reader.clock_columns() if chunk.rows.time is not None]
            times = rows.astype(float) if chunk.rows.time is None else chunk.rows.time
            return self.ranges.labels(times, cells, label=None, machine=reader.machine_column(), clock=clock)
        require(not self.ranges, "Time ranges label the rows of a log. Give these files a column of labels.")
        if cells is not None:
            name = label or (reader.plan and reader.plan.label)
            if label is None and not (name and cells.match(name)):
                raise UserError(
                    f"Name the labels with dataset.label=COLUMN or dataset.label_path=FILE. "
                    f"{cells.origin} has the columns {some(cells.names)}."
                )
            name = cells.find(str(name), "dataset.label")
            if reader.plan and cells.named:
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
