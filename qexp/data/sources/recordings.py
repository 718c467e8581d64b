"""`dataset=recordings`: long signals of one or more channels, cut into windows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qexp import progress
from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.finding import FoundFile
from qexp.data.reader import StoredOptions
from qexp.data.recordings.channels import LIKE_LABEL
from qexp.data.recordings.rates import check_rates, given_rate, same_rate
from qexp.data.recordings.reader import RecordingOptions, RecordingReader
from qexp.data.recordings.windows import Windowing
from qexp.data.roles.folders import LabelledFiles, codes, folder_groups, found_groups, machine_names
from qexp.data.roles.labels import Labels, encode_labels
from qexp.data.sources.arrays import OPENERS
from qexp.data.sources.base import NONE, ROW, Names, label_hint
from qexp.data.sources.recording_file import Recording, Request, Segment
from qexp.data.sources.recording_folder import Attempt, odd_files, shared_channels
from qexp.data.sources.signal_files import Signal, recording_files
from qexp.data.tabular.names import listed, some
from qexp.data.tabular.options import check_size
from qexp.errors import UserError, require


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
        entries, tests, notes = self._files(
            lambda path: recording_files(path, self.format and self.format.lower())
        )
        labels, place = (self.label is None and self._file_labels(entries)) or (None, None)
        classes = (
            {} if labels is None else dict(zip([entries[i] for i in labels.kept], labels.y, strict=True))
        )
        files, odd = self._read(list(classes) or entries, notes)
        files = self._long_enough(files, notes)
        rate = self._rate(files, notes)
        names, segments, left_out = shared_channels(files)
        source = np.repeat(np.arange(len(files)), [len(file.segments) for file in files])
        y = None
        if self.label is not None:
            labels = self._segment_labels(segments, short=any(file.short for file in files))
            y, segments, source = labels.y, [segments[index] for index in labels.kept], source[labels.kept]
        elif labels is not None:
            y = np.array([classes[file.entry] for file in files])[source]
            lost = some(name for index, name in enumerate(labels.classes) if index not in y)
            require(
                not lost, f"No file of '{lost}' gives a window. Check its columns, or lower dataset.window."
            )
        notes += labels.notes if labels else label_hint([n for n in left_out if left_out[n] == LIKE_LABEL])
        homes = [files[index].entry for index in source]
        tested = np.array([home in tests for home in homes])
        require(
            not tests or 0 < tested.sum() < len(tested),
            "dataset.path and dataset.test_path must both give windows.",
        )
        groups = self._groups(segments, homes, place, y, tested, notes)

        signals, ids, segment = self.cut([segment.stretch for segment in segments])
        if not listed(self.channels) and (varies := _varying(signals)).any() and not varies.all():
            # A setting, or a label kept in a column, would tell the files apart without being a signal.
            left_out |= dict.fromkeys(np.array(names)[~varies].tolist(), "constant within every window")
            names, signals = [name for name in names if name not in left_out], signals[:, varies]
        return Dataset(
            X=pd.DataFrame(index=ids.index),
            signals=signals,
            channels=tuple(names),
            rate=rate,
            y=None if y is None else y[segment],
            classes=Dataset.classes if labels is None else labels.classes,
            ids=ids,
            groups=None if groups is None else groups[segment],
            time=self._window_times(segments, source, notes),
            ordered=False if self.time == NONE else None,
            recording=segment,
            overlap=self.neighbours,
            test_rows=np.flatnonzero(tested[segment]) if tests else None,
            left_out=left_out,
            notes=tuple(notes),
            reader=self._reader(names, files[0], rate, odd),
        )

    def _read(self, entries: list[FoundFile], notes: list[str]) -> tuple[list[Recording], list[Attempt]]:
        """The recordings, and the files that hold something else."""
        check_size(f"'{self.path}'", size=sum(e.path.stat().st_size for e in entries if e.path.exists()))
        roles = {
            "label": self.label,
            "group": None if self.group in ("file", "folder", NONE) else self.group,
            "time": None if self.time in (NONE, ROW) else self.time,
        }
        chosen = listed(self.channels)
        request = Request(
            chosen=chosen,
            drop=listed(self.drop),
            roles=roles,
            find_machines=self.group is None,
            window=self.window,
            resample=self.resample,
        )
        attempts, size, tables = [], 0, 0
        with progress.bar("Reading recordings", len(entries)) as advance:
            for entry in entries:
                signal = Signal(entry.path, self.table_options(), self.signal_format, wanted=chosen)
                cells = signal.whole()
                result: Recording | UserError
                try:
                    result = Recording(entry, signal, cells, request, rate=given_rate(self.rate, entry.name))
                    size += sum(segment.stretch.samples.size for segment in result.segments)
                except UserError as error:  # which is none if the file turns out to be of another kind
                    result = UserError(str(error))
                check_size(f"'{self.path}'", cells=size)
                attempts.append(
                    Attempt(entry, tuple(sorted(cells.names)), not (cells.named or signal.form), result)
                )
                tables += signal.form not in OPENERS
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
        stated = sorted((file.rate, file.entry.name) for file in files if file.rate)
        if len(files) > max(1, len(stated)):
            silent = some((file.entry.name for file in files if not file.rate), 3)
            notes.append(f"No sampling rate is stated by {silent}. If they differ, set dataset.rate.")
        if not stated or same_rate(stated[0][0], stated[-1][0]):
            return stated[len(stated) // 2][0] if stated else None
        (low, slow), (high, fast) = stated[0], stated[-1]
        mixed = (
            f"{slow} is sampled at {low:.6g} Hz and {fast} at {high:.6g} Hz, so a model could learn the rate."
        )
        require(self.mixed_rates, f"{mixed} Set dataset.resample={low:.6g}, or dataset.mixed_rates=true.")
        notes.append(mixed)
        return None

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

    def _groups(
        self,
        segments: list[Segment],
        homes: list[FoundFile],
        place: int | str | None,
        y: Ints | None,
        tested: np.ndarray,
        notes: list[str],
    ) -> Ints | None:
        """(segments,) codes; `homes` has each segment's file."""
        if self.group == NONE:
            return None
        if self.group is None:
            written = [segment.group for segment in segments]
            names = written if all(written) and len(set(written)) > 1 else machine_names(homes, place)
            groups, said = found_groups(names, y, tested.tolist())
            notes += said
            return groups
        if self.group == "folder":
            return folder_groups(homes, place)
        return codes(
            [segment.stretch.file if self.group == "file" else segment.group for segment in segments]
        )

    def _window_times(self, segments: list[Segment], source: Ints, notes: list[str]) -> Floats | None:
        if self.time in (None, NONE):
            return None
        if self.time == ROW:
            return np.arange(float(sum(self.count(len(each.stretch.samples)) for each in segments)))
        ends = [np.asarray(segment.time)[self.window - 1 :: self.stride] for segment in segments]
        spans = (
            pd.DataFrame([(times[0], times[-1]) for times in (np.asarray(each.time) for each in segments)])
            .groupby(source)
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
            roles=first.columns,
            dropped=listed(self.drop),
            format=self.signal_format or (self.format and self.format.lower()),
            odd_shapes=sorted({attempt.shape for attempt in odd}),
        )


def _varying(signals: Floats) -> np.ndarray:
    """(channels,) whether each changes within some window. The first window nearly always settles it."""
    for part in signals[:1], signals:
        varies = (np.fmax.reduce(part, axis=2) > np.fmin.reduce(part, axis=2)).any(axis=0)
        if varies.all():
            break
    return varies
