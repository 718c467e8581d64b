"""Turns labels as people write them into classes, with the normal class first."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.tabular.categories import categorise, count_codes, in_use, recode, spellings_of
from qexp.data.tabular.names import listed, shorten, some, typed, value_key, words
from qexp.data.tabular.numerals import GAPS, is_number
from qexp.errors import UserError, require, unknown
from qexp.questions import Answer, OpenQuestions, Question

MAX_CLASSES = 100
LARGE_MAJORITY = 0.75
_NORMAL = re.compile(
    r"normal|healthy|ok|okay|good|pass(ed)?|none|nominal|baseline|clean|intact|benign|inlier|negative|n|io|gut|safe"
    r"|(fault|defect|error|failure)(free|less)|no(fault|failure|defect|error)|flawless"
)
_FAULT = re.compile(
    r"fault[sy]?|fail(s|ed|ure)?|anomal(y|ous)|abnormal|unhealthy|defect(s|ive)?|bad|broken|damaged?|error|alarm"
    r"|outlier|positive|nok|ng|y|t|f|nio"
)


class Labels(NamedTuple):
    """The classes of the rows that are kept.

    Attributes:
        y: (kept,) indices into `classes`.
        classes: Names, the normal class first.
        kept: (kept,) positions of those rows among all.
        notes: Sentences for the data summary.
        doubt: Set where it is not clear which class is normal. A classifier can do without the answer, but
            a model that learns from the normal class alone cannot.
    """

    y: Ints
    classes: tuple[str, ...]
    kept: Ints
    notes: tuple[str, ...]
    doubt: Question | None = None


def encode_labels(
    raw: Iterable[object],
    *,
    positive: str | Iterable[str] | None = None,
    negative: str | Iterable[str] | None = None,
    normal: str | None = None,
    name: str = "label",
    gaps: Iterable[str] = (),
    where: Callable[[int], str] | None = None,
    deciding: int | None = None,
    exact: bool = False,
    asked: list[Question] | None = None,
) -> Labels:
    """Decide the classes.

    Args:
        raw: (rows,) labels of any type and spelling.
        positive: The labels of faults. Alone, it makes every other label normal.
        negative: The normal labels. Alone, it makes every other label a fault; with `positive`, rows
            with any other label are left out.
        normal: Instead of those two, the normal label, where the others are to stay apart.
        name: The label's name, for messages.
        gaps: More spellings of a missing label.
        where: Describes the cell at a position, for messages.
        deciding: How many of the first rows decide which class is normal; by default all.
        exact: Whether labels that differ only in case are different classes.
        asked: Collects a question about the normal class, which is otherwise raised as `OpenQuestions`.

    Example:
        >>> labels = encode_labels(["OK", "leak", "ok ", "OK"])
        >>> labels.classes, labels.y.tolist()
        (('OK', 'leak'), [0, 1, 0, 0])
    """
    if isinstance(raw, pd.Categorical):
        text = raw.rename_categories(raw.categories.astype("str"))
    else:
        text = spellings_of(pd.Series(raw if hasattr(raw, "__len__") else list(raw)).astype("str"))
    where = where or (lambda position: f"Row {position + 1}, '{name}': '{text[position]}'")
    _refuse_continuous(text, name)
    labels = in_use(categorise(text, gaps=list(gaps), exact=exact))
    dashes = [category for category in labels.categories if value_key(category) in GAPS]
    if dashes and sum(map(is_number, labels.categories)) >= max(2, len(labels.categories) - 2):
        labels = labels.remove_categories(dashes)
    names, codes = list(labels.categories), labels.codes
    if (
        (codes < 0).any()
        and not listed(negative)
        and 0 < len(names) == len(_chosen(positive, names, "dataset.positive"))
    ):
        # A log in which only the faults are written down.
        names, codes = [*names, "(empty)"], np.where(codes < 0, len(names), codes)
    counts = count_codes(codes, len(names))
    require(names, f"The label '{name}' is empty. Choose another dataset.label, or none for healthy data.")
    faults = _chosen(positive, names, "dataset.positive")
    healthy = _chosen(negative, names, "dataset.negative")
    both = some(names[index] for index in faults if index in healthy)
    require(not both, f"{both} is in both dataset.positive and dataset.negative. Keep it in one.")
    require(
        normal is None or not (faults or healthy),
        "dataset.normal keeps all classes apart, so leave out dataset.positive and dataset.negative.",
    )
    declared = _chosen(normal, names, "dataset.normal")
    if not (faults and healthy):
        _refuse_strays(names, counts, codes, {*faults, *healthy, *declared}, where)
    require(
        len(names) > 1,
        f"The label '{name}' has only one class, '{names[0]}'"
        + (
            f", and is empty in {(codes < 0).sum():,} rows. Fill those in, name the fault in dataset.positive"
            if (codes < 0).any()
            else ". Add the other"
        )
        + f", or for healthy data set dataset.drop=[{typed(name)}] in place of dataset.label.",
    )
    notes, doubt = [], None
    if faults or healthy:
        rest = [index for index in range(len(names)) if index not in faults + healthy]
        groups = [healthy or rest, faults or rest]
        require(all(groups), f"Every class of '{name}' is on one side: {some(names)}. List fewer of them.")
    else:
        if declared:
            first = declared[0]
        else:
            first, reason, doubt = _normal_class(
                names, count_codes(codes[:deciding], len(names)), name, asked
            )
            notes.append(reason)
        groups = [[first], *([index] for index in range(len(names)) if index != first)]
    target = np.full(len(names) + 1, -1)
    for index, group in enumerate(groups):
        target[group] = index
    y = recode(codes, target)
    classes = tuple(" + ".join(names[index] for index in group) for group in groups)
    if any(len(group) > 3 for group in groups):
        classes = "normal", "fault"
        notes += [
            f"'{c}' stands for {some(names[i] for i in g)}." for c, g in zip(classes, groups, strict=True)
        ]
    if unlabelled := len(codes) - int(counts.sum()):
        notes.append(f"Rows left out for having no label: {unlabelled:,}.")
    if others := int(counts[target[:-1] < 0].sum()):
        unused = some(label for label, index in zip(names, target, strict=False) if index < 0)
        notes.append(f"Rows left out for being in other classes ({unused}): {others:,}.")
    if not unlabelled and not others:
        return Labels(y, classes, np.arange(len(y)), tuple(notes), doubt)
    return Labels(y[y >= 0], classes, np.flatnonzero(y >= 0), tuple(notes), doubt)


def _chosen(option: str | Iterable[str] | None, names: list[str], what: str) -> list[int]:
    position = {value_key(name): index for index, name in enumerate(names)}
    for value in listed(option):
        if value_key(value) not in position:
            raise unknown(what, value, map(shorten, names))
    return sorted({names.index(v) if v in names else position[value_key(v)] for v in listed(option)})


def _refuse_continuous(text: pd.Categorical, name: str) -> None:
    distinct = text.categories
    keys = {value_key(value) for value in distinct[: 20 * MAX_CLASSES]}
    fractions = any("." in key and is_number(key) for key in keys)
    if len(keys) > MAX_CLASSES or (len(keys) > 10 and (fractions or 2 * len(keys) > len(text))):
        raise UserError(
            f"The label '{name}' has {len(distinct):,} different values ({some(distinct[:3])}, ...), "
            "so it looks continuous or like an identifier. Set dataset.label to a column of classes."
        )


def _refuse_strays(
    names: list[str], counts: Ints, codes: np.ndarray, chosen: set[int], where: Callable[[int], str]
) -> None:
    """A rare word among numbered classes is a slip, not a class."""
    wordy = [index for index, name in enumerate(names) if not is_number(value_key(name))]
    strays = [index for index in wordy if index not in chosen]
    if strays and len(names) - len(wordy) > 1 and counts[wordy].sum() <= max(1, 0.02 * counts.sum()):
        raise UserError(
            f"{where(int(np.isin(codes, strays).argmax()))} is unlike the other labels. Mend or empty "
            "the cell, or name the classes in dataset.positive and dataset.negative."
        )


def leaning(name: str) -> int:
    """1 for a name that reads as a fault, -1 for one that reads as normal, else 0."""
    parts = [part for part in words(name) if len(part) > 1 or len(name) == 1]
    denied = not {"no", "not", "non", "without"}.isdisjoint(parts[:-1]) or parts[-1:] == ["free"]
    sign = -1 if denied else 1
    if any(_FAULT.fullmatch(part) for part in parts):
        return sign
    return -sign if any(_NORMAL.fullmatch(part) for part in parts) else 0


def _leanings(names: list[str], column: str) -> list[int]:
    """Each class's leaning. In a column called `healthy` or `is_ok`, yes is normal."""
    keys = [value_key(name) for name in names]
    for no, yes in ("0", "1"), ("n", "y"), ("f", "t"):
        if set(keys) == {no, yes}:
            normal = yes if leaning(column) < 0 else no
            return [-1 if key == normal else 1 for key in keys]
    return [-1 if key == "0" else leaning(name) for key, name in zip(keys, names, strict=True)]


def _normal_class(
    names: list[str], counts: Ints, column: str, asked: list[Question] | None
) -> tuple[int, str, Question | None]:
    """The normal class, a sentence that says how it was chosen, and `Labels.doubt`."""
    leanings = _leanings(names, column)
    evident = [index for index, sign in enumerate(leanings) if sign < 0]
    if len(names) == 2 and not evident and sum(leanings) == 1:
        evident = [leanings.index(0)]
    first = max(evident or range(len(names)), key=lambda index: counts[index])
    shares, numbered = counts / counts.sum(), all(is_number(value_key(name)) for name in names)
    if len(names) > 2:
        tied = (counts == counts[first]).sum() > 1
        why = "as is usual" if evident else "on a tie" if tied else "as the commonest class"
        reason = f"'{shorten(names[first])}' is taken as normal, {why}; dataset.normal chooses."
    else:
        why = "as is usual" if len(evident) == 1 else "as the rarer class" if np.ptp(counts) else "on a tie"
        reason = f"'{shorten(names[1 - first])}' is taken as the fault, {why}; dataset.positive chooses."
    question = _which_is_normal(names, shares, column)
    outnumbered = shares.argmax() != first and shares.max() > LARGE_MAJORITY
    if outnumbered or (
        len(names) > 2 and not evident and not numbered and (counts == counts[first]).sum() > 1
    ):
        if asked is None:
            raise OpenQuestions([question])
        asked.append(question)
        return first, "Which class is normal is still open.", None
    # A 0 is normal only by custom, unless the column's name says what a 1 means.
    clear = shares[first] > LARGE_MAJORITY or (evident and (leaning(column) or not numbered))
    if clear:
        return first, reason, None
    return first, reason, replace(question, finding=f"{question.finding} An anomaly model needs to know.")


def _which_is_normal(names: list[str], shares: np.ndarray, column: str) -> Question:
    order = np.argsort(-shares, kind="stable")[:6]
    listing = some((f"'{shorten(names[index], 40)}' {shares[index]:.0%}" for index in order), 6)
    setting = "dataset.negative" if len(names) == 2 else "dataset.normal"
    answers = (
        Answer(f"If '{shorten(names[index])}' is normal", (f"{setting}={typed(names[index])}",))
        for index in order
    )
    return Question(
        f"It is not clear which class of '{shorten(column)}' is normal: {listing}.", tuple(answers)
    )
