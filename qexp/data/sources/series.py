"""`dataset=series`: one series in each row."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qexp.arrays import Floats
from qexp.cache import file_key
from qexp.data.dataset import Dataset
from qexp.data.roles.columns import IDENTIFIER, IDENTIFYING, few_classes, interpret, looks_like_label
from qexp.data.sources.base import GROUP, TIME, FileSource, label_hint
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import one_column, read_cells
from qexp.data.tabular.names import name_key, some
from qexp.errors import UserError, require

CHANNELS = ("value",)


@dataclass(frozen=True, kw_only=True)
class Series(FileSource):
    """Series of one channel, which may differ in length.

    Attributes:
        label_path: A second file with a row for each series. `label` then names a column of it, and
            `group` and `time` may.
        normalise: Whether to scale each series to [-1, 1].
    """

    label_path: str | None = None
    normalise: bool = False

    def load(self) -> Dataset:
        """Read the file."""
        cells = read_cells(self.path, self, expected=self._expected)
        require(len(cells.names) > 1, one_column(cells))
        if self.label_path is None and str(self.label).strip() == "-1" and ends_unevenly(cells):
            cells = align_last(cells)
        side = cells if self.label_path is None else self._label_file(cells, self.label_path)
        homes = {"group": self._home(self.group, cells, side), "time": self._home(self.time, cells, side)}
        own = [option for option, home in {"label": side, **homes}.items() if home is cells]
        roles = self._roles(cells, *own)
        labels = None
        if self.label is None and side is cells:
            self._no_labels()
        else:
            labels = self._labels(side, side.find(self.label or "0", "dataset.label"))
        kept = np.arange(len(cells)) if labels is None else labels.kept
        samples, left_out, suspects = _samples(cells, roles)
        require(len(samples) > 1, f"{cells.origin} has under two columns of samples. Is it a dataset=table?")
        signals = stack(list(samples.values()), normalise=self.normalise)
        if (empty := np.isnan(np.fmax.reduce(signals, axis=2))[kept, 0]).any():
            raise UserError(
                f"{cells.origin}, row {cells.rows[kept[empty.argmax()]]} has no samples. Remove it."
            )
        identifying = [name for name, reason in left_out.items() if reason in (*IDENTIFYING, GROUP, TIME)]
        ids = cells.texts(identifying).iloc[kept].reset_index(drop=True)
        reader = self._reader(cells, roles)
        label = reader["label"]
        reader |= {
            "kind": "series",
            "columns": list(samples),
            "ids": identifying,
            "normalise": self.normalise,
            "label_file": self.label_path and file_key(self.label_path),
            "ragged": bool(np.isnan(signals[:, 0, -1]).any()),
            "labels": [] if label is None else list(cells.categories(label).categories),
        }
        left_out.pop(label, None)
        notes = label_hint(suspects) if labels is None else labels.notes
        return Dataset(
            X=pd.DataFrame(index=pd.RangeIndex(len(kept))),
            signals=signals if len(kept) == len(signals) else signals[kept],
            channels=CHANNELS,
            y=None if labels is None else labels.y,
            classes=Dataset.classes if labels is None else labels.classes,
            ids=ids,
            groups=self._groups(homes["group"], kept),
            time=self._times(homes["time"], kept),
            left_out=left_out,
            notes=(*cells.notes, *notes, *self._hints(left_out, ids)),
            reader=reader,
        )

    def _label_file(self, cells: Cells, path: str) -> Cells:
        """The second file's rows, in the order of the series."""
        options = replace(self, format=None, sheet=None, header=None, separator=None)
        side = read_cells(path, options, expected=self._expected)
        if side.named and len(side) == len(cells) - 1 and self.label in (None, "0", "-1"):
            side = read_cells(path, replace(options, header=0))  # the first label passed for a name
        require(
            self.label is not None or len(side.names) == 1,
            f"{side.origin} has the columns {some(side.names)}. Choose one with dataset.label.",
        )
        for name in side.names if side.named and cells.named else ():
            own = cells.match(name)
            if own and name != side.find(self.label or "0", "dataset.label"):
                keys, wanted = pd.Index(side.text(name).str.strip()), cells.text(own).str.strip()
                if keys.is_unique and isinstance(interpret(cells, own), str):
                    if ((rows := keys.get_indexer(wanted)) < 0).any():
                        raise UserError(f"{cells.where(own, (rows < 0).argmax())} is not in {side.origin}.")
                    return side.take(rows)
        require(
            len(side) == len(cells),
            f"{cells.origin} has {len(cells):,} series, but {side.origin} has {len(side):,} rows. "
            "Give one label for each series, with NA where it is unknown.",
        )
        return side

    @staticmethod
    def _home(name: str | None, cells: Cells, side: Cells) -> Cells:
        """The file that a column is in: the series' own only if its header says so."""
        return cells if name is None or (cells.named and cells.match(name)) else side


def stack(samples: Sequence[Floats], *, normalise: bool) -> Floats:
    """(rows, 1, samples) from the (rows,) columns. A constant series is normalised to zeros."""
    signals = np.empty((len(samples[0]), len(samples)))
    for start in range(0, len(samples), 64):  # a few columns at a time stay in cache
        signals[:, start : start + 64] = np.array(samples[start : start + 64]).T
    return (min_max(signals) if normalise else signals)[:, None, :]


def min_max(signals: Floats) -> Floats:
    """Each series along the last axis scaled to [-1, 1]; a constant one becomes zeros."""
    low, high = (end.reduce(signals, axis=-1, keepdims=True) for end in (np.fmin, np.fmax))
    scaled = signals - low
    scaled /= np.where(high > low, (high - low) / 2, 1)
    scaled -= high > low
    return scaled


def ends_unevenly(cells: Cells) -> bool:
    """Whether rows without a header stop at different columns."""
    last = [column.is_null().to_numpy() for column in cells.table.columns[-2:]]
    return not cells.named and bool((last[0] & last[1]).any() or last[1].mean() > 0.2)


def align_last(cells: Cells) -> Cells:
    """Move the last cell of each row, its label, to the last column."""
    columns = cells.table.columns
    last = pc.coalesce(*reversed(columns))
    seen = np.zeros(len(cells), dtype=bool)
    for index in reversed(range(len(columns))):
        filled = columns[index].is_valid().to_numpy()
        columns[index] = pc.if_else(filled & ~seen, pa.scalar(None, pa.string()), columns[index])
        seen |= filled
    return replace(cells, table=pa.table([*columns[:-1], last], names=cells.names))


def _samples(cells: Cells, roles: dict[str, str]) -> tuple[dict[str, Floats], dict[str, str], list[str]]:
    """The columns of samples, why each other column is none, and those that look like a label."""
    names = [name for name in cells.names if name not in roles]
    stems = {name: re.sub(r"[-+]?\d+([.,]\d+)?", "0", name_key(name)) for name in names}
    stem, count = Counter(stems.values()).most_common(1)[0] if names else ("", 0)
    numbered = cells.named and count > max(2, len(names) / 2)
    reasons, samples, suspects = dict(roles), {}, []
    for index, name in enumerate(names):
        at_end = index in (0, len(names) - 1)
        # Samples are never identifiers or text, so a bad cell among them is an error.
        inside = stems[name] == stem if numbered else not cells.named and 2 < index < len(names) - 3
        column = cells.numbers(name) if inside else interpret(cells, name)
        if isinstance(column, str):
            reasons[name] = column
            continue
        if looks_like_label(name, column) or (at_end and not cells.named and few_classes(column)):
            suspects.append(name)
        if isinstance(column, pd.Categorical):
            reasons[name] = IDENTIFIER if len(column.categories) == len(column) else "text"
        elif (numbered and not inside) or (name in suspects and cells.named):
            reasons[name] = "not named like the samples"
        else:
            samples[name] = column
    numbers = [re.findall(r"-?\d+(?:\.\d+)?", name) for name in samples]
    if numbered and all(len(found) == 1 and found[0][0] != "-" for found in numbers):
        # Some tools sort columns as text: t1, t10, t2.
        order = dict(zip(samples, (float(found[0]) for found in numbers), strict=True))
        samples = {name: samples[name] for name in sorted(samples, key=order.__getitem__)}
    return samples, {name: reasons[name] for name in cells.names if name in reasons}, suspects
