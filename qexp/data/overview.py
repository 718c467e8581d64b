"""The data summary that is printed before each fit."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from qexp.data.dataset import Dataset
from qexp.data.tabular.names import shorten, some
from qexp.wording import counted

_LISTED = 30


def describe(dataset: Dataset) -> list[str]:
    """A few lines of text: size, inputs, classes, gaps, the other columns, and how rows hang together."""
    lines = [
        _size(dataset),
        *_inputs(dataset),
        _classes(dataset),
        _gaps(dataset),
        *_placing(dataset),
        *_left_out(dataset),
        *_structure(dataset),
    ]
    return [*lines, *dataset.notes]


def _size(dataset: Dataset) -> str:
    parts = []
    if dataset.signals is not None:
        channels, samples = dataset.signals.shape[1:]
        shortest = _lengths(dataset).min(initial=samples)
        length = counted(samples, "sample") if shortest == samples else f"{shortest:,} to {samples:,} samples"
        named = f" in {channels} channels ({some(dataset.channels, 4)})" if channels > 1 else ""
        parts.append(f"each a signal of {length}{named}")
    if width := dataset.X.shape[1]:
        parts.append(counted(width, "input"))
    return ", ".join([counted(len(dataset), "row"), *parts]) + "."


def _inputs(dataset: Dataset) -> list[str]:
    """Every input of a table that a person could check, so that a column that should not be one is seen."""
    if not dataset.X.shape[1]:
        return []
    names = [
        f"{name} (category)" if isinstance(kind, pd.CategoricalDtype) else str(name)
        for name, kind in dataset.X.dtypes.items()
    ]
    if len(names) <= _LISTED:
        return [f"Inputs: {some(names, _LISTED)}."]
    # Numbered columns are summed up, so that they do not hide the others.
    families = defaultdict(list)
    for name in names:
        families[re.sub(r"\d+", "0", name)].append(name)
    shown = []
    for family in families.values():
        shown += family if len(family) < 4 else [f"{family[0]} to {family[-1]} ({len(family):,})"]
    return [f"Inputs: {some(shown, _LISTED)}."]


def _classes(dataset: Dataset) -> str:
    if dataset.y is None:
        return "No labels: every row is taken as healthy."
    counts = np.bincount(dataset.y, minlength=len(dataset.classes))
    names = [f"'{shorten(name)}'" for name in dataset.classes]
    if len(names) == 2:
        share = counts[1] / max(len(dataset), 1)
        normal, fault = (
            f"{name}, {counted(count, 'row')}" for name, count in zip(names, counts, strict=True)
        )
        return f"Normal: {normal}. Fault: {fault} ({share:.1%})."
    faults = [f"{name} {count:,}" for name, count in zip(names[1:], counts[1:], strict=True)]
    return f"{len(names)} classes. Normal: {names[0]} {counts[0]:,}. Faults: {some(faults, 12)}."


def _lengths(dataset: Dataset) -> np.ndarray:
    """(rows, channels) each signal's length without its padding."""
    assert dataset.signals is not None
    return dataset.signals.shape[2] - (~np.isnan(dataset.signals[:, :, ::-1])).argmax(axis=2)


def _gaps(dataset: Dataset) -> str:
    parts = []
    counts = dataset.X.isna().sum()
    if counts.any():
        worst = counts[counts > 0].sort_values(ascending=False, kind="stable")
        listing = some((f"{name} {count:,}" for name, count in worst.items()), 5)
        parts.append(f"{counted(int(counts.sum()), 'cell')} ({listing}), to be filled from training rows")
    if dataset.signals is not None:
        inside = _lengths(dataset) - (~np.isnan(dataset.signals)).sum(axis=2)
        if inside.any():
            parts.append(
                f"{counted(int(inside.sum()), 'sample')} in {counted(int(inside.any(axis=1).sum()), 'row')}"
            )
    return f"Gaps: {'; '.join(parts) or 'none'}."


def _placing(dataset: Dataset) -> list[str]:
    if (plan := dataset.plan) is None:
        return []
    machines = list(dict.fromkeys(filter(None, [plan.machine, *dataset.keys])))
    parts = [f"Clock: {some(plan.clock)}."] if plan.clock else []
    parts += [f"Machine: {some(machines)}."] if plan.machine else []
    return [" ".join(parts)] if parts else []


def _left_out(dataset: Dataset) -> list[str]:
    placing = [*dataset.plan.clock, dataset.plan.machine, *dataset.keys] if dataset.plan else []
    by_reason = defaultdict(list)
    for name, reason in dataset.left_out.items():
        if name not in placing:
            by_reason[reason].append(name)
    return [f"Left out ({reason}): {some(names, 12)}." for reason, names in by_reason.items()]


def _structure(dataset: Dataset) -> list[str]:
    parts = []
    for name, codes in dataset.all_keys.items():
        if (count := len(np.unique(codes))) < len(dataset):
            parts.append(f"in {counted(count, 'group')} by '{shorten(name)}' that no split divides")
    if dataset.recording is not None:
        overlap = f", each overlapping the next {dataset.overlap}" if dataset.overlap else ""
        parts.append(f"cut in order from {counted(len(np.unique(dataset.recording)), 'recording')}{overlap}")
    if dataset.time is not None or dataset.ordered:
        parts.append("ordered in time")
    if not parts and dataset.ordered is False:
        parts.append("taken as independent of each other")
    lines = [f"Rows are {'; '.join(parts)}."] if parts else []
    if dataset.test_rows is not None:
        lines.append(f"Set aside for testing: {counted(len(dataset.test_rows), 'row')}.")
    return lines
