"""`dataset=recordings`: long signals of one or more channels, cut into windows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qexp import progress
from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.finding import FoundFile
from qexp.data.folders.classes import LabelledFiles, Place
from qexp.data.folders.machines import ask_about_column, codes, folder_groups, found_machines, machine_names
from qexp.data.formats.arrays import same_rate
from qexp.data.reader import StoredOptions
from qexp.data.recordings.alike import Attempt, odd_files, shared_channels
from qexp.data.recordings.channels import LIKE_LABEL
from qexp.data.recordings.files import format_of, read_recording, recording_files
from qexp.data.recordings.rates import check_rates, common_rate, given_rate
from qexp.data.recordings.reader import RecordingOptions, RecordingReader
from qexp.data.recordings.survey import Recording, Request, Segment, survey
from qexp.data.recordings.windows import Windowing
from qexp.data.roles.labels import Labels, encode_labels
from qexp.data.sources.base import NONE, ROW, Names, label_hint
from qexp.data.tabular.dates import check_date_format
from qexp.data.tabular.names import listed, some
from qexp.data.tabular.options import check_size
from qexp.errors import UserError, require
from qexp.questions import OpenQuestions


@dataclass(frozen=True, kw_only=True)
class Recordings(LabelledFiles, RecordingOptions, Windowing):
    """Recordings that are labelled by a column, by their paths or not at all.

    Attributes:
        label: The column of classes.
        channels: The columns or variables to use; by default every signal that all the files have.
        drop: Columns to leave out.
        group: What stays on one side of every split: a column's value, a `file`, a `folder`, or `none`. By
            default it is the machine that a column or a file's path names, if any.
        time: A column that puts the samples in time order; or `row` if the files follow each other in the
            order of their names, or `none` if the order of the windows means nothing.
        resample: Samples a second to bring every file to.
        mixed_rates: Accept files whose sampling rates differ.
    """

    label: str | None = None
    channels: Names = None
    drop: Names = ()
    group: str | None = None
    time: str | None = None
    resample: float | None = None
    mixed_rates: bool = False

    def __post_init__(self) -> None:
        for base in LabelledFiles, RecordingOptions, Windowing:
            base.__post_init__(self)
        check_rates("dataset.resample", self.resample)
        require(not (self.unlabelled and self.label), "Set dataset.label or dataset.unlabelled, not both.")
        require(not (self.label_from and self.label), "Set dataset.label or dataset.label_from, not both.")
        require(
            not (self.resample and self.mixed_rates), "Set dataset.resample or dataset.mixed_rates, not both."
        )

    def load(self) -> Dataset:
        """Read the files."""
        entries, tests, notes = self._files(lambda path: recording_files(path, self.format))
        read = None
        try:
            labels, place = (None, None) if self.label else self._file_labels(entries)
        except OpenQuestions:
            # The names may only set apart files of another kind, such as `temp_1` among `acc_1` and `acc_2`.
            read = self._read(entries, notes)
            labels, place = self._file_labels(entries := [file.entry for file in read[0]])
        classes = {entries[i]: y for i, y in zip(labels.kept, labels.y, strict=True)} if labels else {}
        files, odd = read or self._read(list(classes) or entries, notes)
        files = self._long_enough([file for file in files if file.entry in classes or not classes], notes)
        names, segments, left_out = shared_channels(files)
        y = None
        if self.label is not None:
            labels = self._segment_labels(segments, short=any(file.short for file in files))
            y, segments = labels.y, [segments[index] for index in labels.kept]
        elif labels is not None:
            y = np.array([classes[segment.source] for segment in segments])
            lost = some(name for index, name in enumerate(labels.classes) if index not in y)
            require(
                not lost, f"No file of '{lost}' gives a window. Check its columns, or lower dataset.window."
            )
        tested = np.array([segment.source in tests for segment in segments])
        require(
            not tests or 0 < tested.sum() < len(tested),
            "dataset.path and dataset.test_path must both give windows.",
        )
        reader = self._reader(names, files[0], self._rate(files, notes), odd)
        notes += labels.notes if labels else label_hint([n for n in left_out if left_out[n] == LIKE_LABEL])
        keys = self._keys(segments, reader.roles.get("group"), place, y, tested, notes)

        data = reader.rows([segment.stretch for segment in segments])
        segment = np.asarray(data.recording)
        data, settings = (data, {}) if listed(self.channels) else _without_settings(data, reader)
        if y is not None and self.group is None and not keys and not tests:
            for name, values in (settings | _texts(files, data.ids)).items():
                ask_about_column(name, values, y[segment])
        time = self._window_times(segments, notes)
        return replace(
            data,
            y=None if y is None else y[segment],
            classes=Dataset.classes if labels is None else labels.classes,
            keys={name: key[segment] for name, key in keys.items()},
            ungrouped=self.group == NONE,
            time=time,
            ordered=False if self.time == NONE else None,
            test_rows=np.flatnonzero(tested[segment]) if tests else None,
            left_out=left_out | dict.fromkeys(settings, "constant within every window"),
            notes=tuple(notes),
        )

    def _read(self, entries: list[FoundFile], notes: list[str]) -> tuple[list[Recording], list[Attempt]]:
        """The recordings, and the files that hold something else."""
        check_size(f"'{self.path}'", size=sum(e.path.stat().st_size for e in entries if e.path.exists()))
        roles = {
            "label": self.label,
            "group": None if self.group in ("file", "folder", NONE) else self.group,
            "time": None if self.time in (NONE, ROW) else self.time,
        }
        request = Request(
            chosen=listed(self.channels),
            drop=listed(self.drop),
            roles=roles,
            find_machines=self.group is None,
            window=self.window,
            rates=self.rate,
            resample=self.resample,
        )
        attempts, size, tables = [], 0, 0
        with progress.bar("Reading recordings", len(entries)) as advance:
            for entry in entries:
                form = format_of(entry.path, self)
                cells = read_recording(entry.path, form, self, request.chosen)
                result: Recording | UserError
                try:
                    check_date_format(cells)
                    result = survey(entry, cells, request, sound=form.name == "wav")
                    size += sum(segment.stretch.samples.size for segment in result.segments)
                except UserError as error:  # which is none if the file turns out to be of another kind
                    result = error.with_traceback(None)  # that would hold on to its cells
                check_size(f"'{self.path}'", cells=size)
                headless = not (cells.named or form.arrays)
                attempts.append(Attempt(entry, tuple(sorted(cells.names)), headless, result))
                tables += not form.arrays
                advance(1)
        for option in "sheet", "header", "separator", "decimal", "transpose":
            require(
                tables or getattr(self, option) is None,
                f"dataset.{option} is for recordings in tables, and '{self.path}' holds none. Leave it out.",
            )
        if odd := odd_files(attempts):
            names = some((attempt.entry.name for attempt in odd), 5)
            notes.append(f"Files left out as unlike the others in their columns: {names}.")
        files, passed_over = [], {attempt.entry for attempt in odd}
        for attempt in (attempt for attempt in attempts if attempt.entry not in passed_over):
            if isinstance(attempt.result, UserError):
                raise attempt.result
            files.append(attempt.result)
        return files, odd

    def _long_enough(self, files: list[Recording], notes: list[str]) -> list[Recording]:
        kept = [file for file in files if file.segments]
        require(
            kept,
            f"Nothing in '{self.path}' has {self.window:,} samples in a row of one file and label. "
            "Lower dataset.window, or use dataset=series for one series a row.",
        )
        if len(kept) < len(files):
            short = some((file.entry.name for file in files if not file.segments), 5)
            notes.append(f"Files left out as too short for a window: {short}.")
        if count := sum(file.short for file in kept):
            notes.append(f"Stretches of one label or group left out as too short for a window: {count:,}.")
        notes += [f"{file.entry.name}: {note}" for file in kept for note in file.notes][:3]
        return kept

    def _rate(self, files: list[Recording], notes: list[str]) -> float | None:
        """The rate of the windows, if the files agree on one."""
        if all(file.stated_rate for file in files):
            for file in files:
                require(
                    same_rate(file.stated_rate, given_rate(self.rate, file.entry.name)),
                    f"{file.entry.name} states {file.stated_rate:.6g} Hz, and dataset.rate is for files that "
                    "state none. Use dataset.resample to change a rate, or dataset.drop for a wrong clock.",
                )
        if self.resample is not None:
            return self.resample
        rate, said = common_rate({file.entry.name: file.rate for file in files}, mixed=self.mixed_rates)
        notes += said
        return rate

    def _segment_labels(self, segments: list[Segment], *, short: bool) -> Labels:
        """Classes are weighed by their windows, so that the rarer one is the one seen for less time."""
        counts = [self.count(len(segment.stretch.samples)) for segment in segments]
        segment = np.repeat(np.arange(len(segments)), counts)
        written = pd.Series([segment.label for segment in segments], dtype="str")
        try:
            labels = encode_labels(
                written.iloc[segment],
                positive=self.positive,
                negative=self.negative,
                name=str(self.label),
                where=lambda window: (
                    f"{segments[segment[window]].stretch.file}: the label '{written[segment[window]]}'"
                ),
            )
        except UserError as error:
            hint = f"\nLabels that last under dataset.window={self.window} samples are left out; try less."
            raise UserError(f"{error}{hint if short else ''}") from error
        kept, first = np.unique(segment[labels.kept], return_index=True)
        notes = tuple(note.replace("Rows left out", "Windows left out") for note in labels.notes)
        return Labels(labels.y[first], labels.classes, kept, notes)

    def _keys(
        self,
        segments: list[Segment],
        column: str | None,
        place: Place | None,
        y: Ints | None,
        tested: np.ndarray,
        notes: list[str],
    ) -> dict[str, Ints]:
        """(segments,) codes that no split may divide; `column` is the one that names the machines."""
        files, written = [segment.source for segment in segments], [segment.machine for segment in segments]
        if self.group == NONE:
            return {}
        if self.group == "folder":
            return {"folder": folder_groups(files, place)}
        if self.group == "file":
            return {"file": codes([file.name for file in files])}
        if self.group is not None:
            return {str(column): codes(written)}
        if all(written) and len(set(written)) > 1:
            return found_machines(written, y, tested.tolist(), notes, column=column)
        return found_machines(machine_names(files, place), y, tested.tolist(), notes)

    def _window_times(self, segments: list[Segment], notes: list[str]) -> Floats | None:
        if self.time in (None, NONE):
            return None
        if self.time == ROW:
            return np.arange(float(sum(self.count(len(each.stretch.samples)) for each in segments)))
        ends = [np.asarray(segment.time)[self.window - 1 :: self.stride] for segment in segments]
        spans = (
            pd.DataFrame([(times[0], times[-1]) for times in (np.asarray(each.time) for each in segments)])
            .groupby(codes([segment.source.name for segment in segments]))
            .agg({0: "min", 1: "max"})
        )
        # Times since 1970 are far from zero, and those since the start of a recording are not.
        if len(spans) > 1 and (spans[0].abs() <= spans[1] - spans[0]).all():
            notes.append(
                f"'{self.time}' starts again in each file, so it only orders the samples within a file."
            )
            return None
        return np.concatenate(ends)

    def _reader(
        self, names: list[str], first: Recording, rate: float | None, odd: list[Attempt]
    ) -> RecordingReader:
        return RecordingReader(
            options=StoredOptions.of(self),
            channels=names,
            window=self.window,
            step=self.stride,
            rate=rate,
            given_rates=self.rate,
            resample=self.resample is not None,
            named=first.named,
            width=first.width,
            roles=first.roles,
            dropped=listed(self.drop),
            format=self.format and self.format.lower(),
            odd_shapes=sorted({attempt.shape for attempt in odd}),
        )


def _without_settings(data: Dataset, reader: RecordingReader) -> tuple[Dataset, dict[str, np.ndarray]]:
    """The data without the channels that change within no window, and their (windows,) values.

    A setting, or a label kept in a column, would tell the files apart without being a signal.
    """
    assert data.signals is not None
    for part in data.signals[:1], data.signals:  # the first window nearly always settles it
        varies = (np.fmax.reduce(part, axis=2) > np.fmin.reduce(part, axis=2)).any(axis=0)
        if varies.all():
            break
    if varies.all() or not varies.any():
        return data, {}
    settings = {name: data.signals[:, i, 0] for i, name in enumerate(data.channels) if not varies[i]}
    names = [name for name in data.channels if name not in settings]
    reader = replace(reader, channels=names)
    return replace(data, signals=data.signals[:, varies], channels=tuple(names), reader=reader), settings


def _texts(files: list[Recording], ids: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each column of text that all the files have, the (windows,) value at each window's end."""
    names = [name for name in files[0].texts if all(name in file.texts for file in files)]
    if not names:
        return {}
    texts = {file.entry.name: file.texts for file in files}
    ends = [(texts[str(file)], end.to_numpy()) for file, end in ids.groupby("file", sort=False)["end"]]
    return {name: np.concatenate([np.asarray(own[name][end]) for own, end in ends]) for name in names}
