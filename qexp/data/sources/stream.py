"""Reads new rows with a `Reader`, or with the dictionary of settings that a detector in format 1 holds."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from qexp.data.dataset import Dataset
from qexp.data.reader import Reader
from qexp.data.sources.images import ImageReader
from qexp.data.sources.recording_reader import RecordingReader
from qexp.data.sources.row_reader import TableReader
from qexp.data.sources.series_reader import SeriesReader
from qexp.data.tabular.options import FileOptions
from qexp.errors import unknown

_KINDS: dict[str, type[Reader]] = {
    "table": TableReader,
    "series": SeriesReader,
    "recordings": RecordingReader,
    "images": ImageReader,
}


def stream(
    reader: Reader | Mapping[str, Any], path: str | Path, options: FileOptions | None = None
) -> Iterator[Dataset]:
    """See `Reader.stream`."""
    yield from _typed(reader).stream(path, options)


def from_frame(reader: Reader | Mapping[str, Any], frame: object) -> Dataset:
    """See `Reader.from_frame`."""
    return _typed(reader).from_frame(frame)


def _typed(reader: Reader | Mapping[str, Any]) -> Reader:
    if isinstance(reader, Reader):
        return reader
    if reader.get("kind") not in _KINDS:
        raise unknown("kind of data in the detector", reader.get("kind"), _KINDS)
    return _KINDS[reader["kind"]].from_format_1(reader)
