"""Cuts the bytes of standard input into records, each a line or the lines of one row."""

import os
import re
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain

from qexp.cli import terminal
from qexp.data.tabular.delimited import UNPAIRED, find_separator
from qexp.data.tabular.names import some
from qexp.data.tabular.options import MAX_LINE

STANDARD_INPUT = "standard input"
_BLOCK_BYTES = 4_000_000
_MOST_LINES_IN_CELL = 1000
_SAMPLE_RECORDS = 5
_CELL_START = rb"(?:^|(?<=[,;|\t ]))"
_OPEN_QUOTE = re.compile(_CELL_START + b'"')
_QUOTED_CELL = re.compile(_CELL_START + rb'"(?:[^"]|"")*+"(?![^,;|\s])')
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f]")


def input_blocks() -> Iterator[bytes]:
    """The bytes that have arrived, without waiting for more."""
    while block := os.read(sys.stdin.fileno(), _BLOCK_BYTES):
        yield block


def records_of(blocks: Iterator[bytes]) -> Iterator[list[bytes]]:
    """The rows that have arrived whole: lines, joined where a quoted cell runs over several.

    A line that is not text, or whose quote is never closed, becomes an empty row, with a warning.
    """
    rest, begun, done = b"", list[bytes](), 0
    latest = deque[bytes](maxlen=_SAMPLE_RECORDS)
    for block in chain(blocks, [b""]):
        whole, end, rest = (rest + block).rpartition(b"\n") if block else (rest, b"", b"")
        if len(rest) >= MAX_LINE:
            rest = b"\0"  # what is left of the line is then dropped as not text
        records, lines = [], deque((whole + end).splitlines(keepends=True))
        while lines or (begun and not block):
            begun += [lines.popleft()] if lines else []
            if len(begun) == 1 and _NOT_TEXT.search(begun[0]):
                flaw = "bytes that are not text"
            elif not _inside_quotes(begun):
                records.append(b"".join(begun))
                latest.append(records[-1])
                begun = []
                continue
            elif not (block or lines) or _runs_into_rows(begun, latest):
                flaw = UNPAIRED
            else:
                continue
            records.append(b"\n")
            warn_of([done + len(records)], flaw)
            lines.extendleft(reversed(begun[1:]))
            begun = []
        done += len(records)
        if records:
            yield records


def warn_of(rows: Sequence[int], flaw: str) -> None:
    """Say that these rows of the stream were passed over."""
    terminal.warn(f"Not scored, for having {flaw}: {STANDARD_INPUT}, row {some(rows)}.")


def _inside_quotes(lines: Sequence[bytes]) -> bool:
    if len(lines) == 1 and not lines[0].count(b'"') % 2:
        return False
    return bool(_OPEN_QUOTE.search(_QUOTED_CELL.sub(b"", b"".join(lines))))  # an inch mark opens nothing


def _runs_into_rows(lines: Sequence[bytes], latest: Sequence[bytes]) -> bool:
    """Whether the last of these lines, which lies inside a quoted cell, is as wide as the latest rows."""
    if len(lines) > _MOST_LINES_IN_CELL:
        return True
    if len(lines) == 1 or not latest:
        return False
    mark = find_separator(b"".join(latest).decode(errors="replace")).encode()
    return lines[-1].count(mark) >= max(_QUOTED_CELL.sub(b"", row).count(mark) for row in latest)
