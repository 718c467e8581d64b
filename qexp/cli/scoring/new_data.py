"""Reads the files, folders or standard input that a saved detector is given."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from qexp.cli import terminal
from qexp.data.dataset import Dataset
from qexp.data.finding import FoundFile, data_files
from qexp.data.plan import BY_PATH
from qexp.data.reader import Reader
from qexp.data.reading.files import PlanReader
from qexp.data.reading.joining import COPIES_NOTE
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.options import FileOptions
from qexp.errors import require

STANDARD_STREAM = "-"


class Chunk(NamedTuple):
    """Some new rows.

    Attributes:
        cells: The same rows as the file wrote them; None for windows and images.
        path: The file or folder that they came from.
    """

    rows: Dataset
    cells: Cells | None
    path: Path


def split_words(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The paths among a command's words, and the KEY=VALUE settings. A file may have an `=` in its name."""
    settings = [word for word in words if "=" in word and not Path(word).expanduser().exists()]
    paths = [word for word in words if word not in settings]
    require(paths, f"Name the data to read; there is no file '{words[0]}'. `-` is standard input.")
    return paths, settings


def parsed_settings(words: Sequence[str], section: str = "dataset") -> dict[str, Any]:
    """The values of words such as `dataset.decimal=comma`, by the name after the dot."""
    from qexp.cli.config.quoting import key_of, value_of

    bare = [word.removeprefix(f"{section}.") for word in words]
    return {key_of(word): value_of(f"{section}.{word}") for word in bare}


def file_options(reader: Reader, settings: dict[str, Any]) -> FileOptions | None:
    """The options that add to a reader's own."""
    if not settings:
        return None
    from qexp.cli.parts.objects import call

    return call(reader.OPTIONS, settings, "dataset.")


def input_files(reader: Reader, paths: Sequence[str], options: FileOptions | None) -> list[FoundFile]:
    """What is read, in order. A reader of recordings or images goes through a folder by itself."""
    found = []
    for path in paths:
        if path == STANDARD_STREAM or not isinstance(reader, PlanReader) or Path(path).expanduser().is_file():
            found.append(FoundFile(Path(path).expanduser(), (path,)))
        else:
            files = data_files(path, what="tables", any_suffix=bool(options and options.format))[0]
            found += [FoundFile(file.path, (str(file.path),)) for file in files]
    if isinstance(reader, PlanReader) and STANDARD_STREAM not in paths:
        return reader.oldest_first(found, reader.options.adding(options))
    return found


def new_chunks(reader: Reader, files: Sequence[FoundFile], options: FileOptions | None) -> Iterator[Chunk]:
    """The files' rows. A log goes on from one file to the next where its clock does."""
    with TemporaryDirectory() as scratch:
        files = [_copied(file, Path(scratch)) if file.name == STANDARD_STREAM else file for file in files]
        if isinstance(reader, PlanReader):
            yield from _planned_chunks(reader, files, reader.options.adding(options))
        else:
            yield from (
                Chunk(rows, None, file.path) for file in files for rows in reader.stream(file.path, options)
            )


def _planned_chunks(reader: PlanReader, files: Sequence[FoundFile], options: FileOptions) -> Iterator[Chunk]:
    reading = reader.reading()
    for file, cells in reader.cells_of(files, options):
        for note in (note for note in cells.notes if note.startswith(COPIES_NOTE)):
            terminal.warn(f"{cells.origin}: {note}")
        if not len(cells):
            continue
        rows = reading.rows(cells)
        ids = rows.ids.drop(columns=BY_PATH["file"], errors="ignore")
        if len(files) > 1 and (not reader.log or BY_PATH["file"] in cells.names):
            ids = ids.reindex(range(len(rows))).rename(columns={"file": "file (input)"})
            ids.insert(0, "file", file.name)
        yield Chunk(replace(rows, ids=ids), cells, file.path)


def _copied(file: FoundFile, folder: Path) -> FoundFile:
    """Standard input, read to its end."""
    with (path := folder / "standard input.csv").open("wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
    return replace(file, path=path)


def comes_row_by_row(reader: Reader, options: FileOptions | None) -> bool:
    """Whether a stream can be scored as it comes. A window needs its rate, and a long form its last tag."""
    binary = options is not None and (options.format or "csv").lower() not in ("csv", "tsv")
    return isinstance(reader, PlanReader) and not reader.plan.long_form and not binary
