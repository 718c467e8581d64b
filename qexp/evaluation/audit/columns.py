"""Asks about single inputs that would not be known in use, or that would only grow."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import pdtr, xlogy

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset, times_of
from qexp.data.tabular.names import setting, shorten, some
from qexp.evaluation.audit.answers import as_machines, listing
from qexp.evaluation.splitting.likeness import STANDARD_ERRORS
from qexp.questions import Answer, Question
from qexp.wording import counted, percent

# A number with more values is a measurement, which may well tell the classes apart.
MOST_CODES = 30
# An input that moves less often is a setting that was changed a few times.
FEWEST_STEPS = 20
# The share of a column's rows that may be slips of the pen.
SLIPS = 0.02
_MOST_ROWS = 20_000  # of each side, normal and faulty


def rising_questions(data: Dataset, skip: Collection[str], *, anomaly: bool) -> dict[str, Question]:
    """For each input that only rises, or only falls: every later row would lie outside the training rows."""
    if data.ordered is False:
        return {}
    # A classifier that is tested on whole machines may use their ages, since a new one's start again.
    lines = data.lines
    if lines is None or (data.all_keys and not anomaly):
        lines = np.zeros(len(data), dtype=int)
    order = np.lexsort([times_of(data), lines])
    order = order[:: len(order) // _MOST_ROWS + 1]
    numbers = data.X.iloc[order].select_dtypes("number")
    steps = np.diff(numbers.to_numpy(float), axis=0)[np.diff(lines[order]) == 0]
    ups, downs = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    most, least = np.maximum(ups, downs), np.minimum(ups, downs)
    questions = {}
    for index in np.flatnonzero((most >= FEWEST_STEPS) & (least <= SLIPS * most)):
        if (name := str(numbers.columns[index])) in skip:
            continue
        # A count that starts again, such as a tool's wear, comes back to the same values.
        ranks = pd.DataFrame({"value": numbers.iloc[:, index].to_numpy(), "place": np.arange(len(order))})
        if abs(ranks.groupby(lines[order]).rank(pct=True).corr().to_numpy()[0, 1]) < 1 - 2 * SLIPS:
            continue
        answers = [
            Answer("If it is a counter or a running total", listing("drop", name)),
            Answer("If it is a measurement", listing("keep", name)),
        ]
        if data.time is None and ups[index] > downs[index]:
            answers.insert(0, Answer("If it is the time", (setting("dataset.time", name),)))
        if not data.ungrouped and 2 * most[index] < len(order):  # each value stays for a while
            answers.append(as_machines(data, name))
        way = "rises" if ups[index] > downs[index] else "falls"
        finding = f"'{shorten(name)}' only {way}, so later rows would lie outside all that a model has seen."
        questions[name] = Question(finding, tuple(answers))
    return questions


def give_away_questions(data: Dataset, skip: Collection[str]) -> list[Question]:
    """For the inputs that all but restate the label, or that are set on one side of it alone."""
    if data.y is None or data.y.all() or not data.y.any():
        return []
    rng = np.random.default_rng(0)
    sides = [np.flatnonzero(side) for side in (data.y == 0, data.y > 0)]
    rows = np.concatenate([rng.permutation(side)[:_MOST_ROWS] for side in sides])
    fault, table = data.y[rows] > 0, data.X.iloc[rows]
    judge = _Judge(fault, np.array([max(len(side) / _MOST_ROWS, 1) for side in sides]), table.shape[1])
    questions, flags = [], {}
    for key, column in table.items():
        if (name := str(key)) in skip:
            continue
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        coded = isinstance(column.dtype, pd.CategoricalDtype) or codes.max() < MOST_CODES
        if coded and (agrees := judge.restated(codes)):
            several = min(len(np.unique(codes[side])) for side in (fault, ~fault)) > 1 and codes.max() > 2
            extra = [as_machines(data, name)] if several and not data.ungrouped else []
            questions.append(_asked([name], f"all but restates the label: {agrees}", *extra))
        elif column.hasnans and (agrees := judge.restated(column.isna().to_numpy(int))):
            questions.append(_asked([name], f"gives the label away by where it is empty: {agrees}"))
        elif not coded and _numbers_the_classes(data.X[key].to_numpy(float), data.y):
            questions.append(_asked([name], "numbers the rows, and the classes follow its order"))
        elif codes.max() == 1 and _marks_changes(data.X[key], data.y):
            questions.append(_asked([name], "is set only where the label changes"))
        else:
            flags[name] = codes
    # Kinds of fault may each be rare. The other columns of a one-hot label mark nearly all normal rows.
    for side, words, enough in (fault, "faults", 0.1), (~fault, "normal rows", 0.9):
        found = {
            name: marked for name, codes in flags.items() if (marked := judge.only_on(codes, side)).any()
        }
        if found and (share := np.any(list(found.values()), axis=0)[side].mean()) >= enough:
            verb = "is" if len(found) == 1 else "are"
            questions.append(
                _asked(list(found), f"{verb} set only on {words}, and on {percent(share)} of them")
            )
    return questions


class _Judge:
    """Judges a column only where chance cannot explain it, so that small and wide tables keep their inputs.

    Args:
        fault: (rows,) of a sample.
        weights: How many rows each normal and each faulty row of the sample stands for.
        columns: How many are judged.
    """

    def __init__(self, fault: np.ndarray, weights: Floats, columns: int) -> None:
        self.fault, self.weights, self.odds = fault, weights, np.log(1000 * max(columns, 1))

    def restated(self, codes: Ints) -> str:
        """How well the values that lean to faults pick them out, if they do so but for a few slips."""
        counts = np.bincount(2 * codes + self.fault, minlength=2 * codes.max() + 2).reshape(-1, 2)
        totals = counts.sum(axis=0)
        leans = (counts[:, 1] * totals[0] > counts[:, 0] * totals[1]) & (counts.sum(axis=1) > 1)
        picked = counts[leans].sum(axis=0)
        (false_share, recall), (false, hits) = picked / totals, picked * self.weights
        if recall < 0.9 or false_share > 0.05 or hits < 0.6 * (hits + false):
            return ""
        if not self._evident(picked, choices=len(counts)):
            return ""
        return f"it picks out {percent(recall)} of the faults and {percent(false_share)} of the normal rows"

    def only_on(self, codes: Ints, side: np.ndarray) -> np.ndarray:
        """(rows,) where a column leaves the value that it has off this side, if it does so on it alone."""
        marked = codes != np.bincount(codes[~side]).argmax()
        picked = np.bincount(self.fault[marked], minlength=2)
        counts = picked * self.weights
        pure = counts[int(self.fault[side][0])] >= (1 - SLIPS) * counts.sum()
        return marked & (pure and marked[~side].mean() <= SLIPS and self._evident(picked, choices=1))

    def _evident(self, picked: Ints, choices: int) -> bool:
        """By the likelihood ratio of so many normal and faulty rows. Chance is credited with each choice."""
        table = np.array([picked, np.bincount(self.fault) - picked])
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        evidence = xlogy(table, table / np.maximum(expected, 1e-12)).sum()
        return bool(evidence - (choices - 1) * np.log(2) > self.odds)


def _numbers_the_classes(values: Floats, labels: Ints) -> bool:
    """Whether whole numbers lie in runs of a class, and do not repeat where a measurement's surely would."""
    known = np.abs(values) < 2**53
    values, labels = values[known], labels[known]
    distinct = np.unique(values)
    if len(distinct) < max((1 - SLIPS) * len(values), 2) or (values != np.round(values)).any():
        return False
    places = np.ptp(distinct) / np.gcd.reduce(np.diff(distinct).astype(np.int64)) + 1
    expected_repeats = len(values) + places * np.expm1(-len(values) / places)
    if pdtr(len(values) - len(distinct), expected_repeats) > 0.001:
        return False
    labels, by_chance = labels[np.argsort(values)], np.square(np.bincount(labels) / len(labels)).sum()
    beyond = np.mean(labels[1:] == labels[:-1]) - by_chance
    return bool(beyond > (1 - by_chance) * STANDARD_ERRORS / np.sqrt(len(labels)))


def _marks_changes(flag: pd.Series, labels: Ints) -> bool:
    """Whether a column of two values has its rarer one only beside a change of label, where those are few."""
    codes = pd.factorize(flag, use_na_sentinel=False)[0]
    marked, changes = codes != np.bincount(codes).argmax(), np.diff(labels) != 0
    beside = np.append(changes, False) | np.append(False, changes)
    return bool(
        beside[marked].all() and beside.mean() ** marked.sum() < 1e-4 and 2 * marked.sum() >= changes.sum()
    )


def _asked(names: list[str], finding: str, *others: Answer) -> Question:
    subject = (
        f"'{shorten(names[0])}'" if len(names) == 1 else f"{counted(len(names), 'input')} ({some(names, 8)})"
    )
    answers = (
        Answer("If that is known only after the fault", listing("drop", *names)),
        Answer("If it is known beforehand", listing("keep", *names)),
    )
    return Question(f"{subject} {finding}.", (*answers, *others))
