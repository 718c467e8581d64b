"""The text files of LabVIEW and of oscilloscopes, which put their settings above or beside the samples."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from qexp.data.tabular.delimited import BLOCK, open_bytes, open_text
from qexp.data.tabular.names import column_names
from qexp.data.tabular.options import MAX_LINE, FileOptions

# Each maker starts the first line in a fixed way.
_SIGNATURES = {
    "lvm": rb"LabVIEW Measurement",
    "rigol": rb"[\w ,]*,Start,Increment,?\s",
    "tektronix": rb'"?Record Length"?,[^,\n]*,[^,\n]*,[^,\n]*\d,',
}
FORMATS = tuple(_SIGNATURES)
_HEAD_LINES = 1000
_SETTINGS = re.compile(r"\n[A-Za-z*][^\n]*")


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Where an export has its samples.

    Attributes:
        skip: Lines above the first sample.
        columns: The name of each column of samples, by its index.
        step: Seconds between samples, as written.
        separator: The character between cells.
        decimal: The decimal mark.
        segments: Whether settings may come again further down.
    """

    skip: int
    columns: dict[int, str]
    step: str = ""
    separator: str = ","
    decimal: str = "."
    segments: bool = False

    @property
    def rate(self) -> float | None:
        """Samples a second, if the settings say."""
        step = float(self.step.replace(",", ".") or 0)
        return 1 / step if step > 0 else None


def maker(path: Path) -> str | None:
    """The one of `FORMATS` that the file's first line declares."""
    with open_bytes(path) as file:
        start = file.read(300).removeprefix(b"\xef\xbb\xbf")
    return next((form for form, signature in _SIGNATURES.items() if re.match(signature, start)), None)


def layout(path: Path, form: str, options: FileOptions) -> Layout:
    """Read the settings of an export in one of `FORMATS`."""
    with open_text(path, options.encoding) as file:
        lines = [line.rstrip("\n") for line in islice(iter(lambda: file.readline(MAX_LINE), ""), _HEAD_LINES)]
    return {"lvm": _labview, "rigol": _rigol, "tektronix": _tektronix}[form](lines)


def blocks(path: Path, found: Layout, options: FileOptions) -> Iterator[dict[str, np.ndarray]]:
    """The samples of each column, a block at a time."""
    names = column_names(found.columns.values())
    with open_text(path, options.encoding) as file:
        for _ in range(found.skip):
            file.readline()
        while text := file.read(BLOCK) + file.readline(MAX_LINE):
            if found.segments:
                text = _SETTINGS.sub("", "\n" + text)
            if not text.strip():
                continue
            table = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=found.separator,
                decimal=found.decimal,
                header=None,
                names=range(max(found.columns) + 1),
                usecols=list(found.columns),
                index_col=False,
                dtype=float,
            )
            if found.segments:
                table = table.dropna(how="all")  # the line of separators before each segment
            yield {name: table[index].to_numpy() for name, index in zip(names, found.columns, strict=True)}


def _labview(lines: list[str]) -> Layout:
    separator = "," if lines[0].startswith("LabVIEW Measurement,") else "\t"
    rows = [line.split(separator) for line in lines]
    header = next((index for index, row in enumerate(rows) if row[0] == "X_Value"), None)
    if header is None:
        raise ValueError("it has no row of names that starts with X_Value")
    settings = {row[0]: row[1] for row in reversed(rows[:header]) if len(row) > 1}
    comma = separator == "\t" and "," in settings.get("Decimal_Separator", settings.get("Delta_X", ""))
    return Layout(
        skip=header + 1,
        columns={i: name for i, name in enumerate(rows[header]) if name not in ("X_Value", "Comment", "")},
        # Single readings are written with a step of 1, however far apart they are.
        step="" if settings.get("Samples") == "1" else settings.get("Delta_X", ""),
        separator=separator,
        decimal="," if comma else ".",
        segments=True,
    )


def _rigol(lines: list[str]) -> Layout:
    names, units = (line.split(",") for line in lines[:2])
    columns = {index: name for index, name in enumerate(names[: names.index("Start")]) if name != "X"}
    return Layout(skip=2, columns=columns, step=units[names.index("Increment")])


def _tektronix(lines: list[str]) -> Layout:
    """Each channel has six columns: a setting's name, value and unit, then the time, the sample and a gap."""
    rows = [line.replace('"', "").split(",") for line in lines[:20]]
    starts = [index for index, cell in enumerate(rows[0]) if cell == "Record Length"]
    settings = [{row[start]: row[start + 1] for row in rows if len(row) > start + 1} for start in starts]
    columns = {
        start + 4: own.get("Source") or f"CH{number}"
        for number, (start, own) in enumerate(zip(starts, settings, strict=True), start=1)
    }
    return Layout(skip=0, columns=columns, step=settings[0].get("Sample Interval", ""))
