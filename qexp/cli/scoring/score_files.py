"""Where `qexp predict` may write. It replaces only what it wrote itself."""

import csv
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from qexp.atomic import atomic_output
from qexp.cli.scoring.new_data import STANDARD_STREAM
from qexp.data.reader import Reader
from qexp.errors import require

# The headers of the scores and of the events, which follow any identifying columns. Every name is quoted.
_HEADER = re.compile(
    r'(?P<ids>(?:"(?:[^"]|"")*+",)*?)'
    r'(?:"score","prediction","drivers","out_of_range","out_of_range_input","gaps"'
    r'|"start","end","peak","peak_at","alarms","drivers")\r?\n'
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
        kind, example = ("HTML", "alarms.html") if flag == "--plot" else ("CSV", "scores.csv")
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


@contextmanager
def opened(path: Path, *, live: bool) -> Iterator[BinaryIO]:
    """Standard output; a pipe or a device; a file that grows as rows come; or one that appears whole."""
    if str(path) == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():
        with path.open("wb") as sink:
            yield sink
    elif live and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as sink:
            yield sink
    else:
        with atomic_output(path) as draft, draft.open("wb") as sink:
            yield sink


def _is_earlier_output(path: Path, reader: Reader) -> bool:
    """Whether the file is empty, or starts as only the scores, the events and the page do."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES).decode(errors="replace")
    if header := _HEADER.match(start):
        # Someone may have joined the scores to the data.
        inputs = set(reader.input_types())
        return not inputs or not inputs.issubset(next(csv.reader([header["ids"]])))
    return not start or bool(_PAGE.match(start))
