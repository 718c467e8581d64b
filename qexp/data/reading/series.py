"""Reads the rows of a plan that has one series in each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qexp.arrays import Floats
from qexp.data.dataset import Dataset
from qexp.data.formats.ts_files import LABEL_COLUMN, TsCells
from qexp.data.plan import Plan, SeriesPlan
from qexp.data.reading.matching import by_name, by_position, holds_label, own_names
from qexp.data.roles.columns import Column
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.names import name_key
from qexp.errors import require
from qexp.wording import counted


def match(plan: Plan, cells: Cells) -> dict[str, str]:
    """The cells' name for each column of the plan. A `.ts` file says for itself which values are samples."""
    if isinstance(cells, TsCells):
        attached = {name: name for name in plan.attached if name in cells.names}
        return attached | ({plan.label or "": LABEL_COLUMN} if cells.labelled else {})
    if plan.named or cells.named:
        return by_name(plan, cells)
    if not _form(plan).ragged:
        return by_position(plan, cells, labelled=holds_label(plan, cells))
    # The width of a ragged file says nothing of whether it has labels, but its values do.
    last, labels = _label_is_last(plan), _form(plan).labels
    aligned, label = (align_last(cells), cells.names[-1]) if last else (cells, str(plan.label))
    labelled = label in cells.names and (aligned.categories(label, labels).codes < len(labels)).mean() > 0.8
    found = by_position(plan, cells, labelled=labelled)
    return found | {str(plan.label): label} if labelled else found


def signals_in(
    plan: Plan, cells: Cells, found: Mapping[str, str], parsed: Mapping[str, Column] | None
) -> Floats:
    """The cells' (rows, channels, samples) series, given what `match` found."""
    channels = cells.channels or len(_form(plan).channels)
    if parsed:
        return stack([parsed[name] for name in plan.inputs], channels=channels)
    if isinstance(cells, TsCells):
        names = [name for name in cells.samples if name not in plan.attached]
    elif _form(plan).ragged and not plan.named and not cells.named:
        if _label_is_last(plan) and plan.label in found:
            cells = align_last(cells)
        others = {found[name] for name in found.keys() - set(plan.inputs)}
        names = [name for name in own_names(plan, cells) if name not in others]
    else:
        names = [found[name] for name in plan.inputs if name in found] + _further(plan, cells, found)
    return stack([cells.numbers(name) for name in names], channels=channels)


def series_rows(plan: Plan, signals: Floats, ids: pd.DataFrame, origin: str) -> Dataset:
    """Rows of these (rows, channels, samples) series, which must be of the plan's channels and length."""
    form = _form(plan)
    require(
        signals.shape[1] == len(form.channels),
        f"{origin} has {counted(signals.shape[1], 'channel')}; the detector needs {len(form.channels)}.",
    )
    length, needed = signals.shape[2], len(plan.inputs) // len(form.channels)
    if length > needed and np.isnan(signals[:, :, needed:]).all():
        signals, length = signals[:, :, :needed], needed
    require(
        length == needed or form.any_length or (form.ragged and length < needed),
        f"{origin} has series of {length:,} samples, but the detector learnt from series of {needed:,}. "
        "Give it series of that length, or fit it again.",
    )
    if length < needed:
        signals = np.pad(signals, [(0, 0), (0, 0), (0, needed - length)], constant_values=np.nan)
    return Dataset(
        X=pd.DataFrame(index=pd.RangeIndex(len(signals))),
        signals=min_max(signals) if form.normalise else signals,
        channels=tuple(form.channels),
        ids=ids,
    )


def _form(plan: Plan) -> SeriesPlan:
    assert plan.series is not None
    return plan.series


def _label_is_last(plan: Plan) -> bool:
    return plan.label == str(plan.width - 1)


def _further(plan: Plan, cells: Cells, found: Mapping[str, str]) -> list[str]:
    """The columns that go on with the numbering of the training file's samples."""
    stems = {stem(name) for name in plan.inputs[-3:]}
    if not cells.named or len(stems) > 1 or len(cells.names) == len(found):
        return []
    known = set(found.values())
    return in_order([name for name in cells.names if name not in known and stem(name) in stems])


def stem(name: str) -> str:
    """A column's name with every number as 0, which the samples of a series have in common."""
    return re.sub(r"[-+]?\d+([.,]\d+)?", "0", name_key(name))


def in_order(names: Sequence[str]) -> list[str]:
    """Numbered columns by their numbers, since some tools sort them as text: t1, t10, t2."""
    numbers = {name: re.findall(r"-?\d+(?:\.\d+)?", name) for name in names}
    if all(len(found) == 1 and found[0][0] != "-" for found in numbers.values()):
        return sorted(names, key=lambda name: float(numbers[name][0]))
    return list(names)


def stack(columns: Sequence[Floats], *, channels: int = 1) -> Floats:
    """(rows, channels, samples) from the (rows,) columns, which hold each moment's samples in turn."""
    require(
        len(columns) % channels == 0, f"{len(columns):,} samples in a row do not make {channels} channels."
    )
    signals = np.empty((len(columns[0]), channels, len(columns) // channels))
    for channel in range(channels):
        own = columns[channel::channels]
        for start in range(0, len(own), 64):  # a few columns at a time stay in cache
            signals[:, channel, start : start + 64] = np.array(own[start : start + 64]).T
    return signals


def min_max(signals: Floats) -> Floats:
    """Each series along the last axis scaled to [-1, 1]; a constant one becomes zeros."""
    low, high = (end.reduce(signals, axis=-1, keepdims=True) for end in (np.fmin, np.fmax))
    scaled = signals - low
    scaled /= np.where(high > low, (high - low) / 2, 1)
    scaled -= high > low
    return scaled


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
