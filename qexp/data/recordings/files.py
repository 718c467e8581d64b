"""Finds the files of recordings, and opens one in any format as columns of samples."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from qexp.data.finding import TABLE_SUFFIXES, FoundFile, data_files
from qexp.data.formats.array_channels import array_channels
from qexp.data.formats.registry import CSV, FORMATS, OSCILLOSCOPES, Format, detect, named, open_arrays
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import read_cells, read_chunks
from qexp.data.tabular.joining import join_chunks
from qexp.data.tabular.opening import existing, explained
from qexp.data.tabular.options import FileOptions
from qexp.errors import require

_BY_SUFFIX = {suffix: form for form in FORMATS for suffix in form.suffixes}


def recording_files(path: str | Path, form: str | None) -> tuple[list[FoundFile], list[str]]:
    """The recordings at a path, and a note on the other files there; `form` is `dataset.format`."""
    if form is None:
        return data_files(path, _BY_SUFFIX, what="recordings")
    suffixes = named(form).suffixes if named(form).arrays or named(form).recording else TABLE_SUFFIXES
    return data_files(path, suffixes, what="recordings", any_suffix=True)


def format_of(path: Path, options: FileOptions, usual: str | None = None) -> Format:
    """A recording's format. `usual` is the `dataset.format` of training, for a suffix that says nothing."""
    if options.format is not None:
        return named(options.format)
    # Sound and HDF5 come with more starts than their signatures cover, so their suffixes are trusted.
    form = _BY_SUFFIX.get(path.suffix.lower()) or named(usual or CSV.name)
    if form.arrays or form in OSCILLOSCOPES:
        return form
    with explained(existing(path)):
        form = detect(path, recording=True)
    return CSV if _is_export(form) and options.header is not None else form


def read_recording(path: Path, form: Format, options: FileOptions, wanted: Sequence[str] = ()) -> Cells:
    """All the samples, within the limit for one fit. `wanted` names channels that are expected.

    Example:
        >>> import numpy as np, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     np.savez(path := Path(folder, "rig.npz"), acc=[0.5, -0.5, 0.25], fs=100)
        ...     cells = read_recording(path, named("npz"), FileOptions())
        >>> cells.names, len(cells), cells.rate
        (['acc'], 3, 100.0)
    """
    if form.arrays:
        (cells,) = _samples(path, form, options, wanted, whole=True)
        return cells
    if _is_export(form):
        return join_chunks(path, _samples(path, form, options, wanted, whole=True))
    return read_cells(path, replace(options, format=form.name))


def recording_chunks(
    path: Path, form: Format, options: FileOptions, wanted: Sequence[str]
) -> Iterator[Cells]:
    """The samples in chunks of bounded size. Only a MAT or NPZ file is held whole meanwhile."""
    if form.arrays or _is_export(form):
        return _samples(path, form, options, wanted, whole=False)
    expected = [name for name in wanted if not name.isdecimal()]
    return read_chunks(path, replace(options, format=form.name), expected=expected)


def _is_export(form: Format) -> bool:
    """Whether it is an instrument's text, with settings that a table would not have."""
    return form in OSCILLOSCOPES or bool(form.rows and form.recording)


def _samples(
    path: Path, form: Format, options: FileOptions, wanted: Sequence[str], *, whole: bool
) -> Iterator[Cells]:
    def chunks() -> Iterator[Cells]:
        if form.rows is not None:
            with explained(path):
                yield from form.rows(path, options, ())
        else:
            with open_arrays(form, path, options, fitting=whole) as arrays:
                yield from array_channels(arrays, path.name, options, wanted, whole=whole)

    found = False
    for cells in filter(len, chunks()):
        found = True
        yield cells
    require(found, f"{path.name} has no samples. Export it again, or move it away.")
