"""Protocols: which rows train, which choose, and which test."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from qexp.arrays import Ints
from qexp.errors import UserError, require
from qexp.evaluation.partition import Partition
from qexp.evaluation.seeds import derive
from qexp.evaluation.splits import Problem, Split

VALIDATION_FOLDS = 5
_NONE = np.empty(0, dtype=int)


@dataclass(frozen=True, kw_only=True)
class Protocol(ABC):
    """Tests on one part in `folds`, `repeats` times over."""

    folds: int = 5
    repeats: int = 1
    leaking: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require(self.folds >= 2, f"protocol.folds={self.folds}: give 2 or more.")
        require(self.repeats >= 1, f"protocol.repeats={self.repeats}: give 1 or more.")

    @abstractmethod
    def split(self, problem: Problem) -> Iterator[Split]:
        """The folds, one at a time. One with no test rows comes last, to fit the detector on."""

    def count(self) -> int:
        """How many folds `split` yields."""
        return self.repeats + (not self.leaking)

    def check_sizes(self, problem: Problem) -> None:
        """Refuse a class that is too small to split."""
        needed = problem.data.classes[:1] if problem.normal_only else problem.data.classes
        other = "use an anomaly model such as model=qae_fidelity, which needs no faults"
        if len(needed) > 2:
            other = f"set the normal class against all the others with dataset.negative={needed[0]}"
        for name, count in zip(needed, np.bincount(problem.labels, minlength=len(needed)), strict=False):
            fewer = f"Set protocol.folds={count}, add" if count >= 2 else "Add"
            require(
                count >= self.folds,
                f"Class '{name}' has {count} rows, too few to split into {self.folds} folds. {fewer} rows "
                f"of it, or {other}.",
            )


@dataclass(frozen=True, kw_only=True)
class CrossValidation(Protocol):
    """Every row is tested once a repeat. A fifth of each training part is cut off for validation."""

    def count(self) -> int:
        return self.folds * self.repeats + 1

    def split(self, problem: Problem) -> Iterator[Split]:
        self.check_sizes(problem)
        partition = Partition(problem.data, problem.table, problem.labels, self.folds)
        for repeat in range(self.repeats):
            rng = np.random.default_rng(derive(problem.seed, "split", repeat))
            for number, test in enumerate(
                self.tests(partition, rng, _needed(partition, problem), shift=repeat > 0)
            ):
                yield _fold((repeat, number), test, partition, problem)
        yield _fold((self.repeats, 0), _NONE, partition, problem)

    def tests(
        self, partition: Partition, rng: np.random.Generator, needed: Ints, *, shift: bool
    ) -> list[Ints]:
        """The test rows of each fold. Training needs the `needed` classes."""
        folds = partition.folds(np.arange(len(partition.labels)), self.folds, rng, shift=shift)
        filled, what = np.unique(folds), "separate groups, times or distinct rows"
        require(len(filled) > 1, f"The data cannot be split: it needs at least two {what}.")
        if len(filled) < self.folds:
            partition.notes.append(f"The data has only enough {what} for {len(filled)} folds.")
        return [np.flatnonzero(folds == fold) for fold in filled]


@dataclass(frozen=True, kw_only=True)
class Holdout(CrossValidation):
    """The data set's published split, or else the last fold that tests every class, or several that do."""

    def count(self) -> int:
        return self.repeats + 1

    def tests(
        self, partition: Partition, rng: np.random.Generator, needed: Ints, *, shift: bool
    ) -> list[Ints]:
        if partition.data.test_rows is not None:
            return [partition.data.test_rows]
        tests, labels = super().tests(partition, rng, needed, shift=shift), partition.labels
        test = _cover(tests[::-1], labels, lambda held: np.isin(needed, np.delete(labels, held)).all())
        require(
            len(np.unique(labels[test])) > labels.any(),
            "No holdout split can both train on each class and test it: a class lies in one group or "
            "period. Add rows of it from another, or use an anomaly model such as model=qae_fidelity.",
        )
        return [test]


@dataclass(frozen=True, kw_only=True)
class Paper(Protocol):
    """Resamples all rows, splits them at random, and chooses on the test rows. It leaks, by design."""

    leaking = True

    def split(self, problem: Problem) -> Iterator[Split]:
        """All rows, once a repeat: they are parted only after resampling, by `Preparation.leaking_fold`."""
        self.check_sizes(problem)
        everything = np.arange(len(problem.labels))
        for repeat in range(self.repeats):
            yield Split((repeat, 0), everything, everything, everything)


def _fold(place: tuple[int, int], test: Ints, partition: Partition, problem: Problem) -> Split:
    """Cut validation rows from what the test rows leave, so that both parts hold each class if they can."""
    labels, rng = problem.labels, np.random.default_rng(derive(problem.seed, "validation", *place))
    rest = partition.apart(np.delete(np.arange(len(labels)), test), test)
    needed = _needed(partition, problem)
    if len(lost := np.setdiff1d(needed, labels[rest])):
        raise UserError(
            f"Class '{partition.data.classes[lost[0]]}' cannot be split: all its rows are in one group or "
            "period, or are copies of test rows. Add rows of it from another, or use an anomaly model "
            "such as model=qae_fidelity."
        )
    folds = partition.folds(rest, VALIDATION_FOLDS, rng)

    def left(held: Ints) -> Ints:
        return partition.apart(rest[~np.isin(rest, held)], held)

    parts = [rest[folds == fold] for fold in rng.permutation(VALIDATION_FOLDS)]
    validation = _cover(parts, labels, lambda held: np.isin(needed, labels[left(held)]).all())
    train = left(validation)
    prepared = Split(place, train, validation, test)
    prepared.notes.extend(partition.notes)
    if len(train) + len(validation) + len(test) < 0.8 * len(labels):
        prepared.notes.append("Over a fifth of the rows copy or overlap a held-out row, and did not train.")
    return prepared


def _needed(partition: Partition, problem: Problem) -> Ints:
    return np.arange(1 if problem.normal_only else len(partition.data.classes))


def _cover(parts: list[Ints], labels: Ints, allowed: Callable[[Ints], object]) -> Ints:
    """The first part with the most classes, joined by others for those that it lacks, where `allowed`."""
    held = _NONE
    for part in sorted(parts, key=lambda part: -len(np.unique(labels[part]))):
        if not np.isin(labels[part], labels[held]).all() and allowed(joined := np.union1d(held, part)):
            held = joined
    return held
