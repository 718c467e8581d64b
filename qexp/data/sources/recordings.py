"""`dataset=recordings`: long signals of one or more channels, cut into windows."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from qexp import progress
from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.roles.channels import LIKE_LABEL, same_rate
from qexp.data.roles.folders import FoundFile, folder_groups, folder_labels
from qexp.data.roles.labels import Labels, encode_labels
from qexp.data.sources.base import FileSource, Names, label_hint
from qexp.data.sources.recording_file import Recording, Segment
from qexp.data.sources.recording_stream import stream
from qexp.data.sources.signal_files import ARRAY_FORMATS, Signal, recording_files
from qexp.data.sources.windows import Windowing
from qexp.data.tabular.names import listed, name_key, some
from qexp.data.tabular.options import FORMATS, FileOptions, check_size
from qexp.errors import UserError, require, unknown

__all__ = ["Recordings", "stream"]
_BY_PATH = "file", "folder"


@dataclass(frozen=True, kw_only=True)
class Recordings(FileSource, Windowing):
    """A recording or a folder of them, labelled by a column, by folder or not at all.

    Attributes:
        group: A column, or `file` or `folder`.
        channels: The columns or variables to use; by default every signal that all the files have.
        unlabelled: Take every file as healthy, whatever its folder.
        mixed_rates: Accept files whose sampling rates differ.
    """

    channels: Names = None
    unlabelled: bool = False
    mixed_rates: bool = False

    def __post_init__(self) -> None:
        formats = [*FORMATS, *dict.fromkeys(ARRAY_FORMATS.values())]
        if self.format is not None and self.format.lower() not in formats:
            raise unknown("dataset.format", self.format, formats)
        self._file_options()
        Windowing.__post_init__(self)
        require(not (self.unlabelled and self.label), "Set dataset.label or dataset.unlabelled, not both.")

    def load(self) -> Dataset:
        entries, notes = recording_files(self.path, self._form)
        labels = None
        if self.label is None and (
            labels := folder_labels(
                entries, positive=self.positive, negative=self.negative, unlabelled=self.unlabelled
            )
        ):
            entries = [entries[index] for index in labels.kept]
        files = self._read(entries)
        source = np.repeat(np.arange(len(files)), [len(file.segments) for file in files])
        files = self._long_enough(files, notes)
        rate = self._rate(files, notes)
        names, segments, left_out = _shared_channels(files)
        if self.label is not None:
            labels = self._segment_labels(segments, short=any(file.short for file in files))
            y, segments, source = labels.y, [segments[index] for index in labels.kept], source[labels.kept]
        elif labels is not None:
            y = labels.y[source]
            lost = some(name for index, name in enumerate(labels.classes) if index not in y)
            require(not lost, f"No file of '{lost}' is long enough for a window. Lower dataset.window.")
        notes += labels.notes if labels else label_hint([n for n in left_out if left_out[n] == LIKE_LABEL])

        signals, ids, segment = self.cut([segment.stretch for segment in segments])
        # A setting, or a label kept in a column, would tell the files apart without being a signal.
        varies = (np.fmax.reduce(signals, axis=2) > np.fmin.reduce(signals, axis=2)).any(axis=0)
        if varies.any() and not varies.all() and not listed(self.channels):
            left_out |= dict.fromkeys(np.array(names)[~varies].tolist(), "constant within every window")
            names, signals = [name for name in names if name not in left_out], signals[:, varies]
        return Dataset(
            X=pd.DataFrame(index=ids.index),
            signals=signals,
            channels=tuple(names),
            y=None if labels is None else y[segment],
            classes=Dataset.classes if labels is None else labels.classes,
            ids=ids,
            groups=None
            if self.group is None
            else self._segment_groups(segments, [entries[i] for i in source])[segment],
            time=self._window_times(segments, source, notes),
            recording=segment,
            overlap=self.neighbours,
            left_out=left_out,
            notes=tuple(notes),
            reader=self.reader(names, rate=rate, **self._layout(files[0])),
        )

    @property
    def _form(self) -> str | None:
        return self.format and self.format.lower()

    def _file_options(self) -> FileOptions:
        options = {field.name: getattr(self, field.name) for field in fields(FileOptions)}
        options["format"] = self._form if self._form in FORMATS else None
        return FileOptions(**options)

    def _read(self, entries: list[FoundFile]) -> list[Recording]:
        check_size(f"'{self.path}'", size=sum(e.path.stat().st_size for e in entries if e.path.exists()))
        roles = {
            "label": self.label,
            "group": None if self.group in _BY_PATH else self.group,
            "time": self.time,
        }
        chosen, options = listed(self.channels), self._file_options()
        files, cells = [], 0
        with progress.bar("Reading recordings", len(entries)) as advance:
            for entry in entries:
                signal = Signal(entry.path, options, None if options.format else self._form, wanted=chosen)
                file = Recording(
                    entry, signal, chosen=chosen, drop=listed(self.drop), roles=roles, window=self.window
                )
                files.append(file)
                cells += sum(segment.stretch.samples.size for segment in file.segments)
                check_size(f"'{self.path}'", cells=cells)
                advance(1)
        return files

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
        """The sampling rate that new recordings must have, if the files agree on one."""
        stated = sorted((file.rate, file.entry.name) for file in files if file.rate)
        if len(files) > max(1, len(stated)):
            silent = some((file.entry.name for file in files if not file.rate), 3)
            notes.append(f"No sampling rate is stated by {silent}. Check that all the files have the same.")
        if not stated or same_rate(stated[0][0], stated[-1][0]):
            return stated[len(stated) // 2][0] if stated else None
        (low, slow), (high, fast) = stated[0], stated[-1]
        mixed = (
            f"{slow} is sampled at {low:.6g} Hz and {fast} at {high:.6g} Hz, so a model could learn the rate."
        )
        require(self.mixed_rates, f"{mixed} Resample them to one rate, or set dataset.mixed_rates=true.")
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
            raise UserError(f"{error}{hint * short}") from error
        kept, first = np.unique(segment[labels.kept], return_index=True)
        notes = tuple(note.replace("Rows left out", "Windows left out") for note in labels.notes)
        return Labels(labels.y[first], labels.classes, kept, notes)

    def _segment_groups(self, segments: list[Segment], entries: list[FoundFile]) -> Ints:
        if self.group == "folder":
            keys = folder_groups(entries)
        else:
            keys = [segment.stretch.file if self.group == "file" else segment.group for segment in segments]
        return pd.factorize(pd.Series(keys))[0].astype(np.int64)

    def _window_times(self, segments: list[Segment], source: Ints, notes: list[str]) -> Floats | None:
        if self.time is None:
            return None
        starts = [
            np.asarray(segment.time)[: len(segment.stretch.samples) - self.window + 1 : self.stride]
            for segment in segments
        ]
        spans = (
            pd.DataFrame([(times[0], times[-1]) for times in starts])
            .groupby(source)
            .agg({0: "min", 1: "max"})
        )
        # Times since 1970 are far from zero, and those since the start of a recording are not.
        if len(spans) > 1 and (spans[0].abs() <= spans[1] - spans[0]).all():
            notes.append(
                f"'{self.time}' starts again in each file, so it only orders the samples within a file."
            )
            return None
        return np.concatenate(starts)

    def _layout(self, file: Recording) -> dict[str, Any]:
        """How `stream` finds the same columns in a new file."""
        options = {name: getattr(self, name) for name in ("decimal", "sheet", "dayfirst")}
        options["gaps"] = list(listed(self.gaps))
        layout = {"named": file.named, "width": file.width, "columns": file.columns}
        return layout | {"format": self._form, "options": options}


def _shared_channels(files: list[Recording]) -> tuple[list[str], list[Segment], dict[str, str]]:
    """The channels that all the files have, every segment with just those, and why the other columns are out.

    A channel that only some files had would give their class away.
    """
    first = files[0]
    places = [_places(first, file) for file in files]
    names = [name for name in first.channels if all(name in place for place in places)]
    lone = next((file for file, place in zip(files, places, strict=True) if not place), files[-1])
    require(
        names,
        f"The files share no channel: {first.entry.name} has {some(first.channels)}, and "
        f"{lone.entry.name} has {some(lone.channels)}. Name them alike, or choose with dataset.channels.",
    )
    segments: list[Segment] = []
    left_out: dict[str, str] = {}
    for file, place in zip(files, places, strict=True):
        order = [place[name] for name in names]
        left_out |= file.left_out | {
            n: "not in every file" for i, n in enumerate(file.channels) if i not in order
        }
        columns = slice(None) if order == list(range(len(file.channels))) else order
        segments += [
            segment._replace(stretch=replace(segment.stretch, samples=segment.stretch.samples[:, columns]))
            for segment in file.segments
        ]
    return names, segments, {name: why for name, why in left_out.items() if name not in names}


def _places(first: Recording, file: Recording) -> dict[str, int]:
    """Where a file has the first file's channels: by name, else by position if either has no names."""
    keys = {name_key(name): index for index, name in enumerate(file.channels)}
    exact = {name: index for index, name in enumerate(file.channels)}
    places = {
        name: exact.get(name, keys[name_key(name)]) for name in first.channels if name_key(name) in keys
    }
    if (first.named and file.named) or len(places) == len(first.channels) == len(file.channels):
        return places
    if len(first.channels) == len(file.channels):
        return {name: index for index, name in enumerate(first.channels)}
    return {name: index for name, index in places.items() if not name.isdecimal()}
