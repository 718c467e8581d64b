"""Asks whether a column names machines, where the score depends on the answer."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.tabular.names import shorten
from qexp.evaluation.audit.answers import as_machines, listing
from qexp.evaluation.audit.columns import MOST_CODES, SLIPS
from qexp.evaluation.audit.probe import ROWS, Trial, sampled, trial
from qexp.evaluation.splitting.layout import partition_of
from qexp.evaluation.splitting.likeness import (
    MOST_COLUMNS,
    beyond_chance,
    centred,
    crossed,
    labels_of,
    measurements,
)
from qexp.questions import Answer, Question

# Only the columns with the strongest marks are tried, which bounds the time.
MOST_TRIED = 3
# A mark counts if it makes up this much of one input's variance, or as much over several.
_FAINTEST_MARK = 0.1
# Marks are measured on so many rows, and for so many pairs of a column and an input.
_MARKED_ROWS, _MOST_MARKS = 5000, 10_000
# A sample of a large table keeps so many values whole, or it would hardly hold two rows of one.
_SAMPLED_VALUES = 100


def unit_questions(data: Dataset, skip: Collection[str], *, anomaly: bool) -> dict[str, Question]:
    """For each column whose values act as machines do: rows are easier if their value was trained on."""
    if data.ungrouped:
        return {}
    if name := _within_moments(data, skip):
        return {name: _asked(data, name, "tells apart the rows that share a time.")}
    questions = {}
    for name, column in _most_marking(data, skip):
        codes = pd.factorize(column)[0]
        count = codes.max() + 1
        kept = np.random.default_rng(0).permutation(count) < max(_SAMPLED_VALUES, count * ROWS / len(data))
        rows = sampled(data, np.flatnonzero(kept[codes] & _nameable(codes)), anomaly=anomaly)
        found = _unit_trial(data.take(rows), name, codes[rows], anomaly=anomaly)
        if found is not None and found.falls:
            scores = found.worded("on values that it has seen", "on new ones")
            finding = f"has {count:,} values, and the score depends on them: a small model has {scores}."
            questions[name] = _asked(data, name, finding)
    return questions


def _asked(data: Dataset, name: str, finding: str) -> Question:
    ordinary = Answer("If new rows will have the same values", listing("keep", name))
    return Question(f"'{shorten(name)}' {finding}", (as_machines(data, name), ordinary))


def _within_moments(data: Dataset, skip: Collection[str]) -> str | None:
    """The column that has each of its values once at each time, where the rows' machines are not known."""
    if data.time is None or data.keys or (data.machines is not None and data.machines.any()):
        return None
    rows = np.argsort(data.time, kind="stable")[:_MARKED_ROWS]
    moments = pd.factorize(data.time[rows])[0]
    sizes = np.bincount(moments)
    if not 1 < len(sizes) <= len(rows) / 2:
        return None
    for name, column in chain(data.aside.items(), data.X.items()):
        codes = pd.factorize(column.iloc[rows])[0]
        fits = name not in skip and codes.max() < 2 * sizes.max()
        if fits and crossed(moments, codes).max() + 1 >= (1 - SLIPS) * len(rows):
            return str(name)
    return None


def _unit_trial(data: Dataset, name: str, codes: Ints, *, anomaly: bool) -> Trial | None:
    """The probe with the (rows,) codes mixed and kept apart; None if the verdict stays open either way."""
    if not anomaly and partition_of(data, data.X, labels_of(data)).units.confined:
        return None
    keys = {**data.all_keys, name: codes}
    without = replace(data, X=data.X.drop(columns=name, errors="ignore"))
    found = trial(without, replace(without, keys=keys), anomaly=anomaly)
    if found.falls or anomaly:
        return found
    # A small forest misses a faint mark, or one among many idle inputs, that a better model would read.
    return trial(data, replace(data, keys=keys), anomaly=False, codes=codes)


def _most_marking(data: Dataset, skip: Collection[str]) -> list[tuple[str, pd.Series]]:
    """The columns whose values repeat and leave the strongest marks on the other inputs."""
    sample = data.take(np.sort(np.random.default_rng(0).permutation(len(data))[:_MARKED_ROWS]))
    candidates = _repeating(sample, skip, share=len(sample) / len(data))
    if not candidates:
        return []
    labels, numbers = labels_of(sample), sample.X.select_dtypes("number")
    most = min(MOST_COLUMNS, _MOST_MARKS // len(candidates) + 1)
    numbers = numbers.iloc[:, :: numbers.shape[1] // most + 1]
    values = centred(measurements(replace(sample, X=numbers)), labels)
    values = np.ascontiguousarray(values / np.maximum(values.std(axis=0), 1e-9))
    own, marks = {name: index for index, name in enumerate(numbers)}, {}
    for name, codes in candidates.items():
        named, numeric = _nameable(codes), pd.api.types.is_numeric_dtype(_column(sample, name))
        marks[name] = _mark(values[named], labels[named], codes[named], own.get(name), numeric=numeric)
    best = sorted((name for name in marks if marks[name] > _FAINTEST_MARK), key=lambda name: -marks[name])
    return [(name, _column(data, name)) for name in best[:MOST_TRIED]]


def _column(data: Dataset, name: str) -> pd.Series:
    return data.X[name] if name in data.X else data.aside[name]


def _repeating(sample: Dataset, skip: Collection[str], share: float) -> dict[Any, Ints]:
    """The (rows,) codes of each column that could name machines, in this share of a table's rows."""
    kept_apart, found = [*sample.all_keys.values()], {}
    if sample.time is not None:
        kept_apart.append(pd.factorize(sample.time)[0])
    for name, column in chain(sample.aside.items(), sample.X.items()):
        if name in skip:
            continue
        numeric = pd.api.types.is_numeric_dtype(column)
        codes, distinct = pd.factorize(column, sort=numeric)
        if len(distinct) > len(sample) * (1 - share / 2):
            continue  # most values come once
        fractions = numeric and len(distinct) > MOST_CODES and (np.asarray(distinct) % 1).any()
        if fractions and np.bincount(codes[codes >= 0]).min() == 1:
            continue  # a measurement, whose rarest values come once
        sizes = np.bincount(codes[_nameable(codes)])
        # It takes three values of some weight to show that the score depends on which.
        if not len(sizes) or sizes.sum() ** 2 < 2.5 * (sizes @ sizes):
            continue
        if not any(crossed(codes + 1, key).max() == crossed(codes + 1).max() for key in kept_apart):
            found[name] = codes
    return found


def _nameable(codes: Ints) -> np.ndarray:
    """(rows,) which may name a unit. A gap names none, nor does a value at which most rows rest."""
    return (codes >= 0) & (2 * np.bincount(codes + 1)[codes + 1] <= len(codes))


def _mark(values: Floats, labels: Ints, codes: Ints, own: int | None, *, numeric: bool) -> float:
    """The summed shares of the inputs' variances that change from one code to the next; 0 if chance could.

    Only rows of one class are compared. Along a number such as a speed the inputs change smoothly, which
    second differences cancel, whereas machines' levels are ragged.

    Args:
        values: (rows, inputs), each with a variance of 1.
        own: The input that the codes themselves were made from.
    """
    joint = labels * (codes.max() + 1) + codes
    order = np.argsort(joint, kind="stable")
    starts = np.flatnonzero(np.diff(joint[order], prepend=-1))
    sizes, classes, steps = np.diff(starts, append=len(order)), labels[order[starts]], 2 if numeric else 1
    comparable = classes[steps:] == classes[:-steps]
    if not comparable.any() or len(starts) == len(order):
        return 0.0
    means = np.add.reduceat(values[order], starts) / sizes[:, None]
    total = np.einsum("ij,ij->j", values, values)
    within = np.maximum(total - sizes @ means**2, 1e-9) / (len(order) - len(starts))
    squares = np.diff(np.eye(steps + 1), steps)[:, 0] ** 2
    weights = comparable / np.convolve(1 / sizes, squares, "valid")
    ragged = weights @ np.diff(means, steps, axis=0) ** 2 / comparable.sum()
    used = total > 0
    if own is not None:
        used[own] = False
    # Neighbouring differences share their means, which about halves their degrees of freedom.
    if not beyond_chance(ragged[used] / within[used], max(comparable.sum() / 2, 1), len(order) - len(starts)):
        return 0.0
    shares = (ragged - within)[used] * comparable.sum() / (weights.sum() * squares.sum())
    return float(shares.clip(max=1).sum())
