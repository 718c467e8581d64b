"""Reads delimited text in blocks of whole rows."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from qexp.data.tabular.dates import is_date
from qexp.data.tabular.numerals import is_number
from qexp.data.tabular.opening import not_text
from qexp.data.tabular.options import MAX_LINE, BadRowsError, RawRows, UsualEncoding, check_width, text_table
from qexp.errors import require

HEAD_LINES = 1100  # the first block, from which the separator, the header and the decimal mark are found
BLOCK = 8_000_000  # characters in a chunk; wide files get more, since each column of a block has a fixed cost
MAX_BLOCK, _FOR_EACH_COLUMN = 32_000_000, 16_000
_PIECE = 1_000_000  # read and parsed at a time; this stays in the processor's cache
# In reversed text: a quote that is not doubled, the spaces before it, and the character before those.
_LONE_QUOTE = re.compile(r'"(?<!"")(?:"")*+(?!")(?=( *)(.?))', re.DOTALL)
UNPAIRED = "quotes that do not pair up"
_UNPACKED = 64_000_000  # bytes at the start of a compressed file, from which its encoding is found
DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}


def open_bytes(path: Path) -> IO[bytes]:
    """The file's bytes, decompressed. It may lie in a zip archive."""
    if isinstance(path, zipfile.Path):
        return path.open("rb")
    with path.open("rb") as file:
        return DECOMPRESSORS.get(file.read(3), open)(path, "rb")


def open_text(path: Path, encoding: str | None) -> io.TextIOWrapper:
    """The file's text, with every line end as `\\n`."""
    file = open_bytes(path)
    scanned = None
    if not isinstance(file, io.BufferedReader):
        # Compressed. It may unpack to far more than could be read, and unpacking twice is slow.
        with file:
            start = file.read(_UNPACKED)
        file, scanned = io.BytesIO(start) if len(start) < _UNPACKED else open_bytes(path), io.BytesIO(start)
    if encoding is None or isinstance(encoding, UsualEncoding):
        era = chardet.EncodingEra.MODERN_WEB  # one accent is too little to tell Windows from old Mac and DOS
        accented = _accented_lines(scanned or open_bytes(path))
        found = chardet.detect(accented, encoding_era=era, prefer_superset=True)["encoding"]
        encoding = found if encoding is None or "utf" in f"{found} {encoding}".lower() else encoding
    return io.TextIOWrapper(file, encoding or "utf-8")


def _accented_lines(file: IO[bytes]) -> bytes:
    """The first lines that are not ASCII: rows of digits would drown them."""
    with file:
        before = b""
        while (block := file.read(_PIECE)) and block.isascii():
            before = block
        if not block:
            return b""
        block = before.rpartition(b"\n")[2] + block
        block += file.read(BLOCK) + file.readline(BLOCK)
    return b"\n".join(line for line in block.splitlines() if not line.isascii())


def read_head(file: IO[str], origin: str) -> str:
    """The first lines."""
    lines: list[str] = []
    size = 0
    while (
        len(lines) < HEAD_LINES and (size < BLOCK // 8 or len(lines) < 40) and (line := _line(file, origin))
    ):
        lines.append(line)
        size += len(line)
    head = "".join(lines)
    require(10 * head.count("\0") <= len(head), not_text(origin))
    return head.removeprefix("\ufeff")


def find_separator(head: str) -> str:
    """Of the separators that most lines hold, the one that yields the most numbers."""
    if declared := re.match(r'"?sep=(.)"?\n', head):
        return declared[1]
    lines = [line[:2000] for line in re.sub(r'"[^"]*"', "0", head).split("\n") if line.strip()][:200]
    if len(lines) > 1 and "," not in lines[0] and all(re.fullmatch(r"-?\d+,\d+", line) for line in lines[1:]):
        return ";"  # one named column with a decimal comma
    # Where the header shows that another mark parts the columns, spaces lie inside the cells.
    spaced = _is_even(lines, None) or not any(_is_even(lines, mark) for mark in "\t;|,")
    lines = lines[len(lines) // 2 :][-30:]
    common = [mark for mark in "\t;|," if 2 * sum(mark in line for line in lines) > len(lines)]
    if spaced and 2 * sum(sum(map(is_number, line.split())) > 1 for line in lines) > len(lines):
        common.append(" ")
    if len(common) == 1:
        return common[0]
    cells = {mark: [cell for line in lines for cell in line.split(mark)] for mark in common}
    return max(common, key=lambda mark: sum(map(_numbers_in, cells[mark])), default=",")


def _is_even(lines: list[str], mark: str | None) -> bool:
    """Whether a mark, or else white space, parts every line into the same number of cells, two or more."""
    counts = {len(line.split(mark)) for line in lines}
    return len(counts) == 1 and counts != {1}


def _numbers_in(cell: str) -> int:
    """A date such as `5 Mar 2024` counts for each of its parts, or its spaces would pass for separators."""
    parts = len(cell.split())
    return parts if parts > 2 and is_date(cell.strip()) else is_number(cell)


def grids(
    head: str, file: IO[str], origin: str, separator: str, *, row: int = 1, arff: bool = False
) -> Iterator[RawRows]:
    """The head, whose first row has the number `row`, and then the rest of the file."""
    gathered: list[RawRows] = []
    # Arrow is lenient about quotes, so a head that has any is left to the strict parser.
    width = 0 if arff or '"' in head else len(head.partition("\n")[0].split(separator.strip(" ") or None))
    check_width(width, origin)
    room = 0
    for piece in _pieces(head, file, origin, separator, lambda: width):  # noqa: B023
        if arff and "%" in piece:
            piece = re.sub(r"(?m)^[ \t]*%.*", "", piece)
        quote = "'" if arff and re.search(r"(?m)(^|,) *'", piece) else '"'
        table = None if arff and "\\" in piece else _evenly(piece, separator, quote, width)
        if table is not None:
            lengths = np.broadcast_to(width, len(table))
        else:
            rows = _unevenly(piece, origin, row, separator, quote, escape="\\" if arff else None)
            table, lengths = text_table(rows, origin), np.array([len(cells) for cells in rows], dtype=int)
            width = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
        if len(table):
            gathered.append(RawRows(table, np.arange(row, row + len(table)), lengths))
        row, room = row + len(lengths), room - len(piece)
        if room <= 0 and gathered:
            yield _joined(gathered)
            gathered, room = [], min(BLOCK, MAX_BLOCK)
    if gathered:
        yield _joined(gathered)


def _joined(parts: list[RawRows]) -> RawRows:
    if len(parts) == 1:
        return parts[0]
    tables, rows, lengths = zip(*parts, strict=True)
    table = pa.concat_tables(tables, promote_options="default")
    return RawRows(table, np.concatenate(rows), np.concatenate(lengths))


def cells_by_row(head: str, file: IO[str], origin: str, separator: str) -> Iterator[pa.Array]:
    """The cells of each row, which is the quick way through a few very long ones."""
    row = 1
    for block in _pieces(head, file, origin, separator, lambda: 0):
        if '"' in block:
            rows = pa.array(_unevenly(block, origin, row, separator, '"', escape=None), pa.list_(pa.string()))
        else:
            rows = pc.split_pattern(pa.array(block.removesuffix("\n").split("\n")), separator)
        yield from (cells.values for cells in rows)
        row += len(rows)


def _pieces(head: str, file: IO[str], origin: str, separator: str, width: Callable[[], int]) -> Iterator[str]:
    """Whole rows, more of them at a time where the `width` found so far is great."""
    piece, blank = head, 0
    while piece:
        piece = _close_quotes(piece, file, origin, separator)
        blank = blank + len(piece) if piece.isspace() else 0
        require(blank < BLOCK, f"{origin} is blank for over {BLOCK:,} characters on end. Is it a table?")
        if separator == " ":
            piece = "\n".join(" ".join(line.removeprefix("# ").split()) for line in piece.split("\n"))
        yield piece
        size = min(max(min(_PIECE, BLOCK), width() * _FOR_EACH_COLUMN), MAX_BLOCK)
        parts = [file.read(min(_PIECE, size - start)) for start in range(0, size, _PIECE)]
        piece = "".join([*parts, _line(file, origin)])


def _evenly(block: str, separator: str, quote: str, width: int) -> pa.Table | None:
    """Arrow's fast parser, which takes only blocks with one row of `width` cells on each line."""
    quoted = quote in block
    if not width or (quoted and f"{separator} {quote}" in block):
        return None
    names = [str(index) for index in range(width)]
    data = block.encode()
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator, quote_char=quote if quoted else False, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return None if quoted and len(table) != _count(block, "\n") + (not block.endswith("\n")) else table


def _unevenly(
    block: str, origin: str, row: int, separator: str, quote: str, *, escape: str | None
) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        rows.extend(
            csv.reader(
                io.StringIO(block),
                delimiter=separator,
                quotechar=quote,
                escapechar=escape,
                skipinitialspace=f"{separator} {quote}" in block,
                strict=True,
            )
        )
    except csv.Error as error:
        bad = BadRowsError(
            f"{origin}, row {row + len(rows)}: a cell's quotes do not pair up, or it is too long ({error}). "
            "Mend that row."
        )
        bad.rows, bad.flaw = [row + len(rows)], UNPAIRED
        raise bad from None
    return rows


def _count(block: str, character: str) -> int:
    """As `str.count`, but several times sooner."""
    return int(np.count_nonzero(np.frombuffer(block.encode(), np.uint8) == ord(character)))


def _line(file: IO[str], origin: str) -> str:
    line = file.readline(MAX_LINE)
    require(
        len(line) < MAX_LINE, f"{origin} has a line past the limit of {MAX_LINE:,} characters. Is it a table?"
    )
    return line


def _close_quotes(block: str, file: IO[str], origin: str, separator: str) -> str:
    """Extend a block that ends inside a quoted cell."""
    more: list[str] = []
    inside = _ends_in_quotes(block, separator, inside=False)
    while inside and len(more) < 1000 and (line := _line(file, origin)):
        more.append(line)
        inside = _ends_in_quotes(line, separator, inside=True)
    return block + "".join(more)


def _ends_in_quotes(lines: str, separator: str, *, inside: bool) -> bool:
    """Whether a quoted cell is open after these lines, given whether one was before them.

    A quote where a cell could start opens or closes one. After any other, none is open: it closed one, or
    it is an inch mark. So the lines are read backwards as far as the last of those.
    """
    changed = False
    for quote in _LONE_QUOTE.finditer(lines[: lines.rfind('"') + 1][::-1]):
        if quote[2] not in (separator, "\n", "") and not quote[1].startswith(separator):
            return changed
        changed = not changed
    return changed != inside
