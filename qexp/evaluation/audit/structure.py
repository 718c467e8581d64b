"""Asks which rows belong together, where the score depends on the answer."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.tabular.names import shorten
from qexp.evaluation.audit.answers import as_machines, listing
from qexp.evaluation.audit.probe import ROWS, sampled, trial
from qexp.evaluation.splitting.layout import partition_of
from qexp.evaluation.splitting.likeness import centred, crossed, drifts, measurements
from qexp.questions import Answer, Question

# Only the columns with the strongest marks are tried, which bounds the time.
MOST_TRIED = 3
# A mark counts if it makes up this much of one input's variance, or as much over several.
_FAINTEST_MARK = 0.1
_MARKED_ROWS, _MARKED_INPUTS = 5000, 64
# A sample of a large table keeps so many values whole, or it would hardly hold two rows of one.
_SAMPLED_VALUES, _SAMPLED_MACHINES = 100, 10


def unit_questions(data: Dataset, skip: Collection[str], *, anomaly: bool) -> dict[str, Question]:
    """For each column whose values act as machines do: rows are easier if their value was trained on."""
    if data.ungrouped:
        return {}
    questions = {}
    for name, column in _most_marking(data, skip):
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        count = codes.max() + 1
        kept = np.random.default_rng(0).permutation(count) < max(_SAMPLED_VALUES, count * ROWS / len(data))
        rows = sampled(data, np.flatnonzero(kept[codes]), anomaly=anomaly)
        mixed = data.take(rows)
        mixed = replace(mixed, X=mixed.X.drop(columns=name, errors="ignore"))
        found = trial(mixed, replace(mixed, keys={**mixed.all_keys, name: codes[rows]}), anomaly=anomaly)
        if found.falls:
            questions[name] = Question(
                f"'{shorten(name)}' has {count:,} values, and the score depends on them: a small model has "
                f"{found.worded('on values that it has seen', 'on new ones')}.",
                (
                    as_machines(data, name),
                    Answer("If new rows will have the same values", listing("keep", name)),
                ),
            )
    return questions


def side_by_side_questions(data: Dataset, *, anomaly: bool) -> list[Question]:
    """Whether undated logs share their moments, if a model could then look a row up on another machine."""
    machines = data.machines if data.machines is not None else next(iter(data.all_keys.values()), None)
    said = data.side_by_side is not None or data.dated or data.ordered is False
    if machines is None or said or data.recording is not None or not np.ptp(machines):
        return []
    machines = pd.factorize(machines)[0]
    times = np.arange(len(data), dtype=float) if data.time is None else data.time
    ages = pd.Series(times).groupby(machines).rank(method="first").to_numpy()
    # A sample keeps the rows that are equally far into their logs together.
    rows = np.flatnonzero(machines % (machines.max() // _SAMPLED_MACHINES + 1) == 0)
    rows = rows if len(data) > ROWS else np.arange(len(data))
    rows = rows[ages[rows] % -(-len(rows) // ROWS) == 0]
    rows = sampled(data, rows, anomaly=anomaly)
    apart = replace(data.take(rows), side_by_side=False)
    together = replace(apart, side_by_side=True)
    labels = np.zeros_like(rows) if apart.y is None else apart.y
    if not len(rows) or not drifts(measurements(apart), crossed(machines[rows]), ages[rows]):
        return []
    found = trial(apart, together, anomaly=anomaly)
    scores = found.worded("if each had its own time", "if they ran side by side")
    finding = f"The machines' logs have no dates, and a small model has {scores}."
    if not found.falls:
        everything = np.arange(len(rows))
        before, after = (
            partition_of(each, each.X, labels).units.in_one_period(labels, everything)
            for each in (apart, together)
        )
        if before or not after:
            return []
        finding = "The machines' logs have no dates, and most faults lie equally far into them."
    answers = (
        Answer("If their first rows are from one moment", ("dataset.side_by_side=true",)),
        Answer("If each has a time of its own, such as its age", ("dataset.side_by_side=false",)),
    )
    return [Question(finding, answers)]


def _most_marking(data: Dataset, skip: Collection[str]) -> list[tuple[str, pd.Series]]:
    """The columns whose values repeat and leave the strongest marks on the other inputs."""
    rows = np.sort(np.random.default_rng(0).permutation(len(data))[:_MARKED_ROWS])
    sample = data.take(rows)
    labels = np.zeros(len(rows), dtype=int) if sample.y is None else sample.y
    numbers = sample.X.select_dtypes("number")
    numbers = numbers.iloc[:, :: numbers.shape[1] // _MARKED_INPUTS + 1]
    values = centred(measurements(replace(sample, X=numbers)), labels)
    values = np.ascontiguousarray(values / np.maximum(values.std(axis=0), 1e-9))
    own = {name: index for index, name in enumerate(numbers)}
    kept_apart = [*sample.all_keys.values()]
    if sample.time is not None:
        kept_apart.append(pd.factorize(sample.time)[0])
    marks = {}
    for name, column in _columns(sample):
        if name in skip:
            continue
        numeric = pd.api.types.is_numeric_dtype(column)
        codes = pd.factorize(column, sort=numeric, use_na_sentinel=False)[0]
        # Two values cannot both train and test. Values that each come once are no units.
        if not 2 <= codes.max(initial=0) < len(rows) * (1 - len(rows) / len(data) / 2):
            continue
        if not any(crossed(codes, key).max() == codes.max() for key in kept_apart):
            marks[name] = _mark(values, labels, codes, own.get(name), numeric=numeric)
    best = sorted((name for name in marks if marks[name] > _FAINTEST_MARK), key=lambda name: -marks[name])
    columns = dict(_columns(data)) if best else {}
    return [(name, columns[name]) for name in best[:MOST_TRIED]]


def _columns(data: Dataset) -> Iterator[tuple[str, pd.Series]]:
    for table in data.ids, data.aside, data.X:
        yield from ((str(name), column) for name, column in table.items())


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
    if not used.any():
        return 0.0
    # Neighbouring differences share their means, which about halves their degrees of freedom.
    chance = fdtrc(max(comparable.sum() / 2, 1), len(order) - len(starts), ragged[used] / within[used])
    if used.sum() * chance.min() > 0.001:
        return 0.0
    shares = (ragged - within)[used] * comparable.sum() / (weights.sum() * squares.sum())
    return float(shares.clip(max=1).sum())
