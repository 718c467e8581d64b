"""Turns cells into numbers, whichever way they are written.

Every path ends in Arrow's correctly rounded parser, so a number's value never depends on its spelling.
"""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qexp.arrays import Floats

TEXT_GAPS = frozenset(
    {"", "?", "na", "n/a", "n.a", "n.a.", "nan", "nat", "null", "<na>", "(null)", "\\n", "#n/a", "#na", "#nv"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#wert!"}
)
# These can be real categories: a label "None" means no fault.
GAPS = TEXT_GAPS | {
    "none",
    "nil",
    "missing",
    "-",
    "--",
    "---",
    "\u2013",
    "\u2014",
    ".",
    "-nan",
    "1.#qnan",
    "-1.#ind",
}
GAPS |= {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞", "1.#inf")}
_GROUPING = " '\u2019"


def _pattern(mark: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{_GROUPING}]\d{{3}})+)"
    return rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+| ?%)?$"


_POINT, _COMMA = _pattern(".", ","), _pattern(",", ".")
_IS_POINT, _IS_COMMA = re.compile(_POINT, re.I).match, re.compile(_COMMA, re.I).match
_TRUTH = ["0", "1", "false", "true", "no", "yes"]
_NEGATIVE = r"^\((\d[\d., ]*)\)$|^(\d[\d., ]*)-$"  # as accountants and SAP write it
_EITHER = r"^\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*$"
_TO_FLOAT = pc.CastOptions.unsafe(pa.float64())


class Parsed(NamedTuple):
    """A column as numbers.

    Attributes:
        values: (rows,) NaN for a gap, and for the cells below.
        bad: (rows,) cells that are neither a number nor a gap; None where there are none.
        ambiguous: (rows,) cells such as 1,234 that nothing settles; None where there are none.
    """

    values: Floats
    bad: NDArray[np.bool_] | None = None
    ambiguous: NDArray[np.bool_] | None = None


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    if _IS_POINT(cell):
        return True
    cell = re.sub(_NEGATIVE, r"-\1\2", " ".join(cell.split()).replace("\u2212", "-"))
    return bool(_IS_POINT(cell) or _IS_COMMA(cell))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell proves to be in use."""
    marked = [cell for cell in cells if "." in cell or "," in cell]

    def proves(cell: str, mark: str) -> bool:
        cell = " ".join(cell.split())
        point, comma = bool(_IS_POINT(cell)), bool(_IS_COMMA(cell))
        return point != comma and point == (mark == ".")

    return {mark for mark in ".," if any(proves(cell, mark) for cell in marked if mark in cell)}


def parse(column: pa.ChunkedArray, *, decimal: str | None, plain: bool, gaps: Iterable[str] = ()) -> Parsed:
    """Read a column as numbers.

    Args:
        column: Text, or any numeric type.
        decimal: The file's decimal mark, if it is known.
        plain: Whether 1.234 is a little over one where nothing says otherwise.
        gaps: More spellings of a missing value.
    """
    gaps = [gap.strip().lower() for gap in gaps]
    parsed = _quickly(column, decimal, plain) or _each_once(column, decimal, plain, gaps)
    if not gaps and is_finite(parsed.values):
        return parsed
    missing = np.isinf(parsed.values)
    for gap in filter(is_number, gaps):
        missing |= parsed.values == _carefully(pa.chunked_array([[gap]]), None, True, []).values[0]
    return parsed._replace(values=np.where(missing, np.nan, parsed.values)) if missing.any() else parsed


def is_finite(values: Floats) -> bool:
    """Whether the sum of squares is finite, which is the quickest way to rule out gaps and infinities."""
    flat = values.ravel("K")
    if len(flat) == 1:  # a live row
        return math.isfinite(flat[0])
    with np.errstate(all="ignore"):
        return bool(np.isfinite(flat @ flat))


def _floats(column: pa.Array | pa.ChunkedArray) -> Floats:
    return pc.call_function("cast", [column], _TO_FLOAT).to_numpy(zero_copy_only=False)


def _quickly(column: pa.ChunkedArray, decimal: str | None, plain: bool) -> Parsed | None:
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string())  # Arrow's direct cast is not correctly rounded
    elif not pa.types.is_string(column.type):
        return Parsed(column.to_numpy() if column.type == pa.float64() else _floats(column))
    elif decimal == ",":
        column = pa.chunked_array([_with_points(chunk) for chunk in column.chunks], pa.string())
    elif decimal is None and not plain and pc.any(pc.match_substring_regex(column, _EITHER)).as_py():
        return None
    try:
        if len(column) > 5000:  # a long cast that fails is slow, so text is spotted on a few cells
            _floats(column[:20])
        return Parsed(_floats(column))
    except pa.ArrowInvalid:
        return None


def _with_points(cells: pa.Array) -> pa.Array:
    """Commas and points swapped, all bytes at once. A point, which may mark thousands, becomes unreadable."""
    validity, offsets, data = cells.buffers()
    text = np.frombuffer(b"" if data is None else data, np.uint8)
    marks = (text == ord(",")) | (text == ord("."))
    data = pa.py_buffer(text ^ (marks.view(np.uint8) * np.uint8(ord(",") ^ ord("."))))
    return pa.Array.from_buffers(pa.string(), len(cells), [validity, offsets, data], offset=cells.offset)


def _each_once(column: pa.ChunkedArray, decimal: str | None, plain: bool, gaps: list[str]) -> Parsed:
    """`_carefully`, on the distinct cells alone where they are few, as a category's are."""
    if len(column) < 2000 or len(pc.unique(column[:1000])) > 200:
        return _carefully(column, decimal, plain, gaps)
    coded = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
    parsed, codes = (
        _carefully(pa.chunked_array([coded.dictionary]), decimal, plain, gaps),
        coded.indices.to_numpy(),
    )
    flags = (None if part is None else part.take(codes) for part in (parsed.bad, parsed.ambiguous))
    return Parsed(parsed.values.take(codes), *flags)


def _carefully(column: pa.ChunkedArray, decimal: str | None, plain: bool, gaps: list[str]) -> Parsed:
    text = pc.utf8_trim_whitespace(column)
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")
    text = pc.ascii_lower(text)
    text = pc.if_else(pc.is_in(text, pa.array([*GAPS, *gaps])), pa.scalar(None, pa.string()), text)
    if parsed := _quickly(text, decimal, plain):
        return parsed
    if (truth := pc.index_in(text, pa.array(_TRUTH))).null_count == text.null_count:
        return Parsed(_floats(truth) % 2)
    text = pc.replace_substring_regex(text, _NEGATIVE, r"-\1\2")

    def matches(pattern: str) -> NDArray[np.bool_]:
        return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy()

    point, comma = matches(_POINT), matches(_COMMA)
    bad = text.is_valid().to_numpy() & ~point & ~comma
    if not (point | comma).any():
        return Parsed(np.full(len(text), np.nan), bad)
    either = point & comma & matches("[.,]")
    proven = {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
    marks = proven | ({decimal} if decimal else set())
    mark = marks.pop() if len(marks) == 1 else None
    if decimal and len(proven) == 2:
        mark = decimal
    ambiguous = either if mark is None else np.zeros_like(either)
    if mark is None and plain and "," not in proven and decimal is None:
        ambiguous = either & matches(",")
    with_comma = comma & (~point | (mark == ","))
    swapped = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    text = pc.if_else(with_comma, swapped, text)
    text = pc.replace_substring(pc.replace_substring_regex(text, f"[,{_GROUPING}]", ""), "%", "e-2")
    values = _floats(pc.if_else(bad | ambiguous, pa.scalar(None, pa.string()), text))
    return Parsed(values, bad if bad.any() else None, ambiguous if ambiguous.any() else None)
