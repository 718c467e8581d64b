"""The `.ts` files of the UCR and UEA archives: a series on each line, with colons between its channels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qexp.data.tabular.cells import Cells
from qexp.data.tabular.delimited import MAX_BLOCK, open_text
from qexp.data.tabular.opening import existing, explained
from qexp.data.tabular.options import MAX_LINE, FileOptions, check_size
from qexp.errors import UserError, require

LABEL_COLUMN = "0"
_UNTIMED = "The timestamps are not read, so the samples count as evenly spaced."


@dataclass(frozen=True, kw_only=True, eq=False)
class TsCells(Cells):
    """Series as a table without a header: any label, then each moment's sample of every channel.

    Attributes:
        labelled: Whether the first column holds the labels.
        regression: Whether the file declares them to be quantities.
    """

    labelled: bool
    regression: bool

    @property
    def samples(self) -> list[str]:
        """The columns of samples."""
        return self.names[self.labelled :]


def is_ts(path: str | Path, form: str | None) -> bool:
    """Whether the file is named as a `.ts` file, and `dataset.format` does not say otherwise."""
    return form is None and Path(path).name.lower().endswith((".ts", ".ts.gz", ".ts.bz2", ".ts.xz"))


def read_ts(path: str | Path, options: FileOptions) -> Iterator[TsCells]:
    """The file's series, a chunk at a time."""
    path = existing(path)
    with explained(path), open_text(path, options.encoding) as file:
        declared, row = _declarations(file, path.name)
        labelled = not declared.isdisjoint({"@classlabel", "@targetlabel"})
        notes: tuple[str, ...] = (_UNTIMED,) if "@timestamps" in declared else ()
        channels = 0
        while block := file.read(MAX_BLOCK // 4) + file.readline(MAX_LINE):
            if "@timestamps" in declared:
                block = re.sub(r"\([^(),]*,([^(),]*)\)", r"\1", block)
            lines = [line.strip() for line in block.removesuffix("\n").split("\n")]
            require(
                max(map(len, lines)) < MAX_LINE,
                f"{path.name} has a line of over {MAX_LINE:,} characters.",
            )
            filled = np.flatnonzero([bool(line) and line[0] not in "#%" for line in lines])
            if len(filled):
                parts = [lines[index].removesuffix("" if labelled else ":").split(":") for index in filled]
                channels = channels or max(1, len(parts[0]) - labelled)
                table = _table(parts, channels, labelled, row + filled, path.name)
                yield TsCells(
                    table=table,
                    rows=row + filled,
                    origin=path.name,
                    options=options,
                    named=False,
                    channels=channels,
                    labelled=labelled,
                    regression="@targetlabel" in declared,
                    notes=notes,
                )
                notes = ()
            row += len(lines)
    require(channels, f"{path.name} has no series. Export it again.")


def _declarations(file: IO[str], origin: str) -> tuple[set[str], int]:
    """The settings that are true, and the number of the line after `@data`."""
    declared: set[str] = set()
    for row, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), start=1):
        key, *values = line.removeprefix("\ufeff").lower().split() or ["#"]
        if key == "@data":
            return declared, row + 1
        if key[0] not in "@#%":
            break
        if values[:1] == ["true"]:
            declared.add(key)
    raise UserError(
        f"{origin} has no @data line above its series, so it is no .ts file. Try dataset.format=csv."
    )


def _table(lines: list[list[str]], channels: int, labelled: bool, rows: np.ndarray, origin: str) -> pa.Table:
    for row, parts in zip(rows, lines, strict=True):
        require(
            len(parts) == channels + labelled,
            f"{origin}, row {row} has {len(parts)} parts between colons, not {channels + labelled}. Mend it.",
        )
    series = pc.split_pattern(pa.array([text for parts in lines for text in parts[:channels]]), ",")
    lengths, cells = pc.list_value_length(series).to_numpy(), pc.list_flatten(series)
    check_size(origin, cells=len(lengths) * int(lengths.max()))
    try:
        values = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(cells)
        values = pc.if_else(pc.is_in(cells, pa.array(["?", ""])), None, cells).cast(pa.float64())
    padded = np.full((len(lengths), lengths.max()), np.nan)
    padded[np.arange(lengths.max()) < lengths[:, None]] = values.to_numpy(zero_copy_only=False).ravel()
    by_moment = padded.reshape(len(lines), channels, -1).transpose(2, 1, 0).reshape(-1, len(lines))
    columns = [pa.array(column) for column in np.ascontiguousarray(by_moment)]
    if labelled:
        columns.insert(0, pa.array([parts[-1].strip() for parts in lines]))
    return pa.table(columns, names=[str(index) for index in range(len(columns))])
