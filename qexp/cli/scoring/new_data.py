"""Reads the files, folders or standard input that a saved detector is given."""

import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from qexp.cli import terminal
from qexp.data.dataset import Dataset
from qexp.data.finding import FoundFile, data_files
from qexp.data.reader import Reader
from qexp.data.sources.log_files import COPIES_NOTE, Overlaps, joined_tags, scoring_order
from qexp.data.sources.log_reader import Follower, LogReader
from qexp.data.sources.row_reader import RowReader
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.joining import ahead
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
        if path == STANDARD_STREAM or not isinstance(reader, RowReader) or Path(path).expanduser().is_file():
            found.append(FoundFile(Path(path).expanduser(), (path,)))
        else:
            files = data_files(path, what="tables", any_suffix=bool(options and options.format))[0]
            found += [FoundFile(file.path, (str(file.path),)) for file in files]
    if isinstance(reader, LogReader) and len(found) > 1 and STANDARD_STREAM not in paths:
        order = scoring_order(reader, [file.path for file in found], reader.options.adding(options))
        return [found[index] for index in order]
    return found


def new_chunks(reader: Reader, files: Sequence[FoundFile], options: FileOptions | None) -> Iterator[Chunk]:
    """The files' rows. A log goes on from one file to the next where its clock does."""
    follower = Follower(reader) if isinstance(reader, LogReader) else None
    if isinstance(reader, RowReader) and all(file.name != STANDARD_STREAM for file in files):
        paths = [file.path for file in files]
        if tags := joined_tags(reader, paths, reader.options.adding(options), str(paths[0].parent)):
            yield Chunk(
                follower.rows(tags) if follower else reader.rows(tags, reader.match(tags)), tags, paths[0]
            )
            return
    overlaps = Overlaps(follower.reader) if follower and len(files) > 1 else None
    for file in files:
        with TemporaryDirectory() as scratch:
            path, piped = file.path, file.name == STANDARD_STREAM
            if piped:
                with (path := Path(scratch, "standard input.csv")).open("wb") as copy:
                    shutil.copyfileobj(sys.stdin.buffer, copy)
            if not isinstance(reader, RowReader):
                yield from (Chunk(rows, None, path) for rows in reader.stream(path, options))
                continue
            opening, found = reader.options.adding(options), None
            if follower:
                follower.begin_file()
            if overlaps:
                overlaps.begin_file()
            for cells in ahead(reader.chunks(path, opening)):
                if overlaps and not len(cells := overlaps.new_rows(cells)):
                    continue
                found = found or reader.match(cells)
                rows = follower.rows(cells) if follower else reader.rows(cells, found)
                if len(files) > 1:
                    ids = rows.ids.reindex(range(len(rows))).rename(columns={"file": "file (input)"})
                    ids.insert(0, "file", file.name)
                    rows = replace(rows, ids=ids)
                yield Chunk(rows, cells, path)
    if overlaps and overlaps.copies:
        terminal.warn(COPIES_NOTE.format(overlaps.copies))


def comes_row_by_row(reader: Reader, options: FileOptions | None) -> bool:
    """Whether a stream can be scored as it comes. A window needs its rate, and a long form its last tag."""
    binary = options is not None and (options.format or "csv").lower() not in ("csv", "tsv")
    return isinstance(reader, RowReader) and not getattr(reader, "long_form", None) and not binary


def reading_of(reader: RowReader) -> Callable[[Cells], Dataset]:
    """What turns the successive cells of one stream into rows."""
    if isinstance(reader, LogReader):
        return Follower(reader).rows
    return lambda cells: reader.rows(cells, reader.match(cells))
