"""A recording that is stored as arrays: those of one length and one sampling rate are its channels."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from qexp.data.formats.arrays import Arrays, Lazy, Variable, same_rate, stated_rate
from qexp.data.tabular.cells import Cells, row_numbers
from qexp.data.tabular.names import column_names, name_key, some
from qexp.data.tabular.options import FileOptions, check_size
from qexp.errors import UserError, require

MAX_CHANNELS = 1000
_BLOCK = 250_000  # values in a chunk
_CWRU_PREFIX = re.compile(r"X(\d+)_(?=(DE|FE|BA)_time$)")


class _Signal(NamedTuple):
    """An array as channels with these `names`, whose samples run along its `axis`."""

    names: list[str]
    values: Any
    axis: int
    rate: float | None

    @property
    def length(self) -> int:
        return self.values.shape[self.axis]

    def read(self, rows: slice) -> list[np.ndarray]:
        block = self.values[(slice(None),) * self.axis + (rows,)]
        if block.dtype.names:
            return [block[field].reshape(-1) for field in _single_fields(block.dtype)]
        return list(np.moveaxis(block, self.axis, -1).reshape(len(self.names), -1))


def array_channels(
    arrays: Arrays, origin: str, options: FileOptions, wanted: Sequence[str], *, whole: bool
) -> Iterator[Cells]:
    """A column for each channel.

    Args:
        arrays: The open file.
        origin: Its name.
        options: What the user has settled.
        wanted: Names of channels. The first that is there sets the length and the rate; else the longest.
        whole: Whether to give one chunk, within the limit for a fit, and not chunks of bounded size.
    """
    variables = _own_variables(arrays.variables, PurePath(origin).stem)
    aliases = _shown_names(variables)
    signals = [signal for each in variables if (signal := _signal(aliases[each.name], each))]
    if not signals:
        held = some(f"{each.name or 'one'} of shape {each.values.shape}" for each in variables) or "a header"
        raise UserError(
            f"{origin} holds no array of samples, only {held}. Save real numbers as (samples,) or (samples, "
            f"channels), with at most {MAX_CHANNELS:,} channels; only MATLAB reads its own objects."
        )
    by_key = {name_key(name): signal for signal in signals for name in signal.names}
    keys = (name_key(each) for name in wanted for each in spellings(name, aliases))
    longest = max(signals, key=lambda signal: signal.length)
    leader = next((by_key[key] for key in keys if key in by_key), longest)
    require(
        leader.values.dtype.kind != "c",
        f"'{leader.names[0]}' in {origin} holds complex numbers. Save their magnitudes or their parts.",
    )
    rate = next(
        (each.rate for each in (leader, *signals) if each.rate and each.length == leader.length), None
    )
    unread = {
        name: why for each in signals if (why := _misfit(each, leader.length, rate)) for name in each.names
    }
    taken = [signal for signal in signals if not _misfit(signal, leader.length, rate)]
    names = column_names(name for signal in taken for name in signal.names)
    # A lone variable is often named after its file, so it may be matched by position.
    named = len(signals) > 1 or bool(leader.values.dtype.names) or any(each.title for each in variables)
    rate = rate or stated_rate({each.name: each.values for each in variables if each.values.size == 1})
    if whole:  # before anything is unpacked
        check_size(origin, cells=leader.length * len(names))
    size = max(leader.length if whole else _BLOCK // len(names), 1)
    for start in range(0, leader.length, size):
        rows = slice(start, min(start + size, leader.length))
        yield Cells(
            table=pa.table([_arrow(column) for signal in taken for column in signal.read(rows)], names=names),
            rows=row_numbers(start, rows.stop),
            origin=origin,
            options=options,
            named=named,
            total=leader.length,
            rate=rate,
            aliases=aliases,
            unread=unread,
        )


def spellings(name: str, aliases: Mapping[str, str]) -> list[str]:
    """What a channel may be called, given the name that a user typed or that another file had."""
    dotted = name.lstrip("/").replace("/", ".")
    bare = name.partition(".")[2] or name
    known = [aliases[each] for each in (name, dotted, bare) if each in aliases]
    return [*known, name, _CWRU_PREFIX.sub("", name), bare]


def _own_variables(variables: list[Variable], stem: str) -> list[Variable]:
    """Some of CWRU's files also hold a second recording; a few hold theirs under another number."""
    numbers = {
        each.name: match[1].lstrip("0") for each in variables if (match := _CWRU_PREFIX.match(each.name))
    }
    own = set(numbers.values()) & {stem.lstrip("0")} or set(numbers.values())
    if len(own) != 1:
        return variables
    kept = [each for each in variables if numbers.get(each.name, *own) in own]
    return [each._replace(path=(_CWRU_PREFIX.sub("", each.path[0]), *each.path[1:])) for each in kept]


def _shown_names(variables: list[Variable]) -> dict[str, str]:
    """For each full name, one that other files would share: its title, or its path below a lone group."""
    lone = len({each.path[0] for each in variables}) == 1 and len(variables[0].path) > 1
    shown: dict[str, str] = {}
    for each in variables:
        short = ".".join(each.path[1:] if lone else each.path)
        titled = each.title and each.title not in shown.values()
        shown[each.name] = shown[short] = each.title if titled else short
    return shown


def _signal(name: str, variable: Variable) -> _Signal | None:
    """The array as channels along its longer side, or as the fields of its records; None if it is neither."""
    values = variable.values
    sides = [axis for axis, size in enumerate(values.shape or ()) if size != 1]
    if not sides:
        return None
    axis = max(sides, key=lambda axis: values.shape[axis])
    count = values.size // max(values.shape[axis], 1)
    readable = values.dtype.kind in "biufcUM" or isinstance(values, Lazy)  # TDMS gives text as objects
    if values.dtype.names and count == 1:
        names = [f"{name}.{field}".lstrip(".") for field in _single_fields(values.dtype)]
    elif readable and len(sides) <= 2 and 0 < count <= MAX_CHANNELS:
        names = [f"{name}.{index}".lstrip(".") for index in range(count)] if count > 1 else [name or "0"]
    else:
        return None
    return _Signal(names, values, axis, variable.rate)


def _single_fields(kind: np.dtype) -> list[str]:
    return [field for field in kind.names or () if not kind[field].shape]


def _misfit(signal: _Signal, length: int, rate: float | None) -> str | None:
    """What a signal has that keeps it from standing beside channels of this length and rate."""
    if signal.length != length:
        return f"{signal.length:,} samples, not {length:,}"
    if signal.rate and rate and not same_rate(rate, signal.rate):
        return f"a rate of {signal.rate:.6g} Hz, not {rate:.6g}"
    return "complex numbers" if signal.values.dtype.kind == "c" else None


def _arrow(column: np.ndarray) -> pa.Array:
    if column.dtype.kind not in "biuf":
        return pa.array(column.astype(str) if column.dtype.kind == "S" else column, from_pandas=True)
    # A mapped file is copied, or it would stay open for as long as its samples are held.
    return pa.array(np.array(column, np.float64, order="C", copy=isinstance(column, np.memmap) or None))
