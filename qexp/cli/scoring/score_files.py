"""Where `qexp predict` may write, and the open files. It replaces only what it wrote itself."""

import csv
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from qexp.atomic import atomic_output
from qexp.cli.scoring.new_data import STANDARD_STREAM
from qexp.data.reader import Reader
from qexp.errors import UserError, require
from qexp.escapes import visible

SCORES, EVENTS, PLOT = "--out", "--events", "--plot"
# The headers of the scores and of the events, which follow any identifying columns. Every name is quoted.
_HEADER = re.compile(
    r'(?P<ids>(?:"(?:[^"]|"")*+",)*?)'
    r'(?:"score","prediction","drivers","out_of_range","out_of_range_input","gaps"'
    r'|"start","end","peak","peak_at","alarms","drivers")'
    r'(?:,"(?:change|short_past|data_faults|kind|actual|expected|last_file)")*\r?\n'
)
_PAGE = re.compile(r'<!doctype html>\s*<html lang="en">\s*<head>\s*(<meta [^>]*>\s*)*<title>Alarms: ')
_START_BYTES = 100_000


def check_outputs(outputs: Mapping[str, Path], sources: Sequence[Path], reader: Reader) -> None:
    """Refuse a place that would lose data.

    Args:
        outputs: The path after each flag.
        sources: The files and folders that the command reads.
        reader: The detector's.
    """
    distinct = {path if str(path) == STANDARD_STREAM else path.resolve() for path in outputs.values()}
    require(len(distinct) == len(outputs), f"{' and '.join(outputs)} must each have a place of their own.")
    for flag, out in outputs.items():
        if str(out) == STANDARD_STREAM:
            continue
        kind, example = ("HTML", "alarms.html") if flag == PLOT else ("CSV", "scores.csv")
        require(not out.is_dir(), f"{flag} {out} is a folder: give a file name, such as {example}.")
        require(
            out.suffix.lower() not in (".xlsx", ".xls", ".parquet", ".gz", ".png", ".pdf", ".svg"),
            f"{flag} {out}: this is written as {kind}, so give a .{kind.lower()} name.",
        )
        if not out.is_file():
            continue
        for source in filter(Path.exists, sources):
            taken = out.samefile(source) or out.resolve().is_relative_to(source.resolve())
            require(not taken, f"{flag} {out} would overwrite an input: give another name.")
        require(not reader.learned_from(out), f"{flag} {out} would overwrite an input: the training labels.")
        require(
            _is_earlier_output(out, reader),
            f"{flag} {out} would overwrite an input or another file that `qexp predict` did not write. "
            "Give another name, or delete that file.",
        )


class Sink:
    """An open output, which passes on each write at once and names itself if that fails.

    Attributes:
        rewritable: Whether it is a file that may have a tail, which the next write replaces.
        size: The bytes in it, without the tail.
        begun: Whether `begin` has seen to its header.
        muted: While this is set, what is written is dropped.
    """

    def __init__(self, file: BinaryIO, name: object, *, rewritable: bool = False) -> None:
        self.file, self.name, self.rewritable = file, str(name), rewritable
        self.size, self.begun, self.muted = file.tell() if rewritable else 0, False, False

    def begin(self, header: bytes) -> None:
        """Write the header, or make sure that the rows which are already there stand under the same one."""
        if self.size:
            self.file.seek(0)
            require(
                self.file.read(len(header)) == header,
                f"{self.name} has other columns than this command writes. Give another name, or move it.",
            )
        else:
            self.write(header)
        self.begun = not self.muted

    def write(self, content: bytes) -> None:
        """Add to it for good."""
        if self.name == STANDARD_STREAM:
            content = visible(content.decode()).encode()
        if not self.muted:
            self._put(content, last=False)
            self.size += len(content)

    def write_tail(self, content: bytes) -> None:
        """Let the file end with this, until the next write."""
        self._put(content, last=True)

    def sync(self) -> None:
        """Wait until the file would survive a power cut."""
        os.fsync(self.file.fileno())

    def close(self) -> None:
        """Close the file. A write that failed has been reported, and would only fail again."""
        with suppress(OSError):
            self.file.close()

    def _put(self, content: bytes, *, last: bool) -> None:
        try:
            if self.rewritable:
                self.file.seek(self.size)
            self.file.write(content)
            self.file.flush()
            if last:
                self.file.truncate()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise UserError(
                f"{self.name} could not be written: {error.strerror}. Make room, or give another place."
            ) from None


def is_plain_file(path: Path) -> bool:
    """Whether an output is, or will be, a file rather than standard output, a pipe or a device."""
    return str(path) != STANDARD_STREAM and (path.is_file() or not path.exists())


@contextmanager
def opened(path: Path) -> Iterator[Sink]:
    """Standard output, a pipe or a device; or else a file that appears whole or not at all."""
    if str(path) == STANDARD_STREAM:
        yield Sink(sys.stdout.buffer, path)
    elif is_plain_file(path):
        with atomic_output(path) as draft, closing(Sink(draft.open("wb"), path)) as sink:
            yield sink
    else:
        with closing(Sink(path.open("wb"), path)) as sink:
            yield sink


def growing(path: Path, size: int | None = None) -> Sink:
    """A file that is written on from its first `size` bytes, or from its end if it has fewer."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    file = path.open("r+b")
    end = file.seek(0, os.SEEK_END)
    file.seek(end if size is None else min(size, end))
    return Sink(file, path, rewritable=True)


def _is_earlier_output(path: Path, reader: Reader) -> bool:
    """Whether the file is empty, or starts as only the scores, the events and the page do."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES).decode(errors="replace")
    if header := _HEADER.match(start):
        # Someone may have joined the scores to the data.
        inputs = set(reader.input_types())
        return not inputs or not inputs.issubset(next(csv.reader([header["ids"]])))
    return not start or bool(_PAGE.match(start))
