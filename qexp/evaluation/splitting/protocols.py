"""Protocols: which rows train, which choose, and which test."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.dataset import Dataset
from qexp.errors import UserError, require
from qexp.evaluation.seeds import derive
from qexp.evaluation.splitting.blocks import Blocks
from qexp.evaluation.splitting.splits import Problem, Split, forward_splits, is_healthy_log, parts
from qexp.wording import counted

_NONE = np.empty(0, dtype=int)
_SEPARATE = "separate groups, times or distinct rows"
_ANOMALY_MODEL = "use an anomaly model such as model=qae_fidelity"


@dataclass(frozen=True, kw_only=True)
class Protocol(ABC):
    """Tests on one part in `folds`, `repeats` times over."""

    folds: int = 5
    repeats: int = 1
    name: ClassVar[str]
    leaking: ClassVar[bool] = False
    pools: ClassVar[bool] = False  # whether the test rows of all folds are scored as one

    def __post_init__(self) -> None:
        require(self.folds >= 2, f"protocol.folds={self.folds}: give 2 or more.")
        require(self.repeats >= 1, f"protocol.repeats={self.repeats}: give 1 or more.")

    def resolve(self, data: Dataset) -> "Protocol":
        """The protocol that splits these rows: this one, unless it leaves the choice to the data."""
        return self

    @abstractmethod
    def split(self, problem: Problem) -> Iterator[Split]:
        """The folds, one at a time. One with no test rows may come last, to fit the detector on."""

    def saves(self, problem: Problem) -> bool:
        """Whether a run ends with a detector."""
        return not self.leaking

    def check_sizes(self, problem: Problem) -> None:
        """Refuse a class that is too small to split."""
        needed = [problem.data.classes[label] for label in problem.needed]
        other = f"{_ANOMALY_MODEL}, which needs no faults"
        if len(needed) > 2:
            other = f"set the normal class against all the others with dataset.negative={needed[0]}"
        for name, count in zip(needed, np.bincount(problem.labels, minlength=len(needed)), strict=False):
            fewer = f"Set protocol.folds={count}, add" if count >= 2 else "Add"
            require(
                count >= self.folds,
                f"Class '{name}' has {counted(count, 'row')}, too few to split into {self.folds} folds. "
                f"{fewer} rows of it, or {other}.",
            )


@dataclass(frozen=True, kw_only=True)
class SoundProtocol(Protocol):
    """A protocol in which no test row influences the fit.

    Attributes:
        validation_folds: One part in this many of the other rows is cut off to choose settings and the
            threshold. With 0, they all train.
        train_rows: Learn from only this many rows, the validation rows among them, for a learning curve.
            The test rows stay the same, and a larger number adds to the rows of a smaller one.
    """

    validation_folds: int = 5
    train_rows: int | None = None
    forward: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.validation_folds == 0 or self.validation_folds >= 2,
            f"protocol.validation_folds={self.validation_folds}: give 2 or more, or 0 for no validation.",
        )
        require(
            self.train_rows is None or self.train_rows >= 4,
            f"protocol.train_rows={self.train_rows}: give 4 or more, or null for all.",
        )

    def split(self, problem: Problem) -> Iterator[Split]:
        self.check_sizes(problem)
        units, description = problem.partition(self.folds).units, self.described(problem)
        for repeat in range(self.repeats):
            folds = self.tests(problem, repeat)
            notes = self.notes(problem, folds)
            for number, (rest, test) in enumerate(folds):
                split = self._validated((repeat, number), rest, test, problem)
                ratio = len(test) / (len(rest) if self.forward else len(problem.labels) - len(test))
                yield replace(
                    split, notes=notes, units=units, description=description, test_train_ratio=ratio
                )
        if self.refits(problem):
            yield self._validated((self.repeats, 0), np.arange(len(problem.labels)), _NONE, problem)

    def refits(self, problem: Problem) -> bool:
        """Whether the detector is fitted anew from all the rows. Otherwise it is the last that was tested."""
        return True

    @abstractmethod
    def tests(self, problem: Problem, repeat: int) -> list[tuple[Ints, Ints]]:
        """For each fold of one repeat, the rows that may be learnt from and the rows that test."""

    def described(self, problem: Problem) -> str:
        """How the rows are split, in words."""
        return problem.partition(self.folds).described(forward=self.forward)

    def notes(self, problem: Problem, folds: list[tuple[Ints, Ints]]) -> list[str]:
        """What a user should know about these folds."""
        if problem.data.test_rows is None:
            return []
        return [
            f"protocol={self.name} mixes the data's own test rows with the others. To test on those alone, "
            "set protocol=holdout."
        ]

    def validates_forward(self, problem: Problem) -> bool:
        """Whether settings and the threshold are chosen on rows that are later than those that train."""
        return self.forward

    def _validated(self, place: tuple[int, int], rest: Ints, test: Ints, problem: Problem) -> Split:
        """Cut validation rows from the rest, so that both parts hold each class if they can."""
        partition, labels = problem.partition(self.folds), problem.labels
        rng = np.random.default_rng(derive(problem.seed, "validation", *place))
        if len(lost := np.setdiff1d(problem.needed, labels[rest])):
            raise UserError(
                f"Class '{problem.data.classes[lost[0]]}' cannot be split: all its rows are in one group or "
                f"period, or are copies of test rows. Add rows of it from another, or {_ANOMALY_MODEL}."
            )
        rest = self._thinned(rest, problem, place)
        train, validation = rest, _NONE

        def left(held: Ints) -> Ints:
            return partition.apart(rest[~np.isin(rest, held)], held)

        forward = self.validates_forward(problem)
        if self.validation_folds and forward:
            for earlier, latest in forward_splits(partition, rest, 1, 1 - 1 / self.validation_folds):
                if problem.can_train_on(earlier):
                    train, validation = earlier, latest
        if self.validation_folds and not len(validation):
            held = parts(partition, rest, self.validation_folds, rng)
            held = [held[fold] for fold in rng.permutation(len(held))]
            validation = _cover(held, labels, lambda rows: problem.can_train_on(left(rows)))
            train = left(validation)
        return Split(place, train, validation, test, rest, forward)

    def _thinned(self, rows: Ints, problem: Problem, place: tuple[int, int]) -> Ints:
        """`train_rows` of the rows, with the classes in proportion. An anomaly model counts normal rows."""
        if self.train_rows is None:
            return rows
        rng = np.random.default_rng(derive(problem.seed, "train rows", *place))
        rows = rng.permutation(rows)
        by_class = pd.Series(rows).groupby(problem.labels[rows])
        rank = by_class.cumcount().to_numpy()
        # Two rows of each class come first: one to train and one to validate.
        lateness = np.where(rank < 2, rank - 2, rank / by_class.transform("size").to_numpy())
        rows = rows[np.argsort(lateness, kind="stable")]
        learnt = np.cumsum(np.isin(problem.labels[rows], problem.needed))
        require(
            len(problem.needed) <= self.train_rows <= learnt[-1],
            f"protocol.train_rows={self.train_rows}: a fold has {counted(learnt[-1], 'row')} to learn from. "
            f"Give from {max(len(problem.needed), 4)} to that many, or null for all.",
        )
        return np.sort(rows[learnt <= self.train_rows])


@dataclass(frozen=True, kw_only=True)
class CrossValidation(SoundProtocol):
    """Every row is tested once a repeat."""

    name = "cv"

    def described(self, problem: Problem) -> str:
        said = super().described(problem)
        if isinstance(problem.partition(), Blocks) and not problem.data.order_unknown:
            return f"{said} Later rows train too; protocol=forward tests on later rows only."
        return said

    def tests(self, problem: Problem, repeat: int) -> list[tuple[Ints, Ints]]:
        folds = self._dealt(problem, repeat, shift=repeat > 0)
        if repeat and not all(problem.can_train_on(rest) for rest, _ in folds):
            return self._dealt(problem, repeat, shift=False)
        return folds

    def notes(self, problem: Problem, folds: list[tuple[Ints, Ints]]) -> list[str]:
        notes = super().notes(problem, folds)
        if len(folds) < self.folds:
            notes.append(f"The data has only enough {_SEPARATE} for {len(folds)} folds.")
        return notes + _left_out(problem, folds)

    def _dealt(self, problem: Problem, repeat: int, *, shift: bool) -> list[tuple[Ints, Ints]]:
        partition, rows = problem.partition(self.folds), np.arange(len(problem.labels))
        rng = np.random.default_rng(derive(problem.seed, "split", repeat))
        folds = partition.test_folds(self.folds, rng, shift=shift)
        tests = [rows[folds == fold] for fold in np.unique(folds)]
        require(len(tests) > 1, f"The data cannot be split: it needs at least two {_SEPARATE}.")
        return [(partition.apart(np.delete(rows, test), test), test) for test in tests]


@dataclass(frozen=True, kw_only=True)
class Holdout(CrossValidation):
    """The data set's own test rows, or else the last fold that tests every class, or several that do."""

    name = "holdout"

    def described(self, problem: Problem) -> str:
        if problem.data.test_rows is None:
            return SoundProtocol.described(self, problem)
        return f"The data's own {counted(len(problem.data.test_rows), 'test row')} were held out."

    def refits(self, problem: Problem) -> bool:
        """The data's own test rows stay unseen, so the detector scores them as the run did."""
        return problem.data.test_rows is None

    def validates_forward(self, problem: Problem) -> bool:
        """A healthy log gets the threshold that it would get without its test file."""
        return problem.data.test_rows is not None and is_healthy_log(problem.data)

    def tests(self, problem: Problem, repeat: int) -> list[tuple[Ints, Ints]]:
        partition, labels = problem.partition(self.folds), problem.labels
        rows, test = np.arange(len(labels)), problem.data.test_rows
        if test is not None:
            rest = partition.distinct(np.delete(rows, test), test)
            require(
                problem.can_train_on(rest),
                "A class has no row outside the data's own test rows, or only copies of them. Add some, "
                f"{_ANOMALY_MODEL}, or split all the rows afresh with protocol=cv.",
            )
            return [(rest, test)]
        folds = [held for _, held in reversed(super().tests(problem, repeat))]
        test = _cover(folds, labels, lambda held: problem.can_train_on(np.delete(rows, held)))
        require(
            len(np.unique(labels[test])) > labels.any(),
            "No holdout split can both train on each class and test it: a class lies in one group or "
            f"period. Add rows of it from another, or {_ANOMALY_MODEL}.",
        )
        return [(partition.apart(np.delete(rows, test), test), test)]

    def notes(self, problem: Problem, folds: list[tuple[Ints, Ints]]) -> list[str]:
        (rest, test), groups, notes = folds[0], problem.partition().machines, []
        if groups is not None and np.isin(groups[test], groups[rest]).any():
            notes.append(
                "The data's own test rows come from machines that also train, so a new machine may be "
                "harder. protocol=cv tests on machines that were left out."
            )
        return notes + _left_out(problem, folds)


@dataclass(frozen=True, kw_only=True)
class Forward(SoundProtocol):
    """Tests on later rows only: each of `folds` blocks is scored by a model of the rows before it.

    Attributes:
        start: The share of the rows that comes before the first test block.
    """

    start: float = 0.4
    name = "forward"
    forward = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.start < 1, f"protocol.start={self.start}: give a share between 0 and 1.")

    def tests(self, problem: Problem, repeat: int) -> list[tuple[Ints, Ints]]:
        data, labels = problem.data, problem.labels
        require(
            data.ordered is not False or data.time is not None or data.recording is not None,
            "protocol=forward needs rows in time order, and these have none. Name the column that holds "
            "the time with dataset.time=COLUMN, or use protocol=cv.",
        )
        folds = forward_splits(problem.partition(self.folds), np.arange(len(labels)), self.folds, self.start)
        folds = [(earlier, test) for earlier, test in folds if len(test) and problem.can_train_on(earlier)]
        tested = np.unique(labels[np.concatenate([_NONE, *(test for _, test in folds)])])
        require(
            len(tested) > (not problem.normal_only) and tested[0] == 0,
            "protocol=forward found no later rows to test: each class must occur before a test block, and "
            f"again in one. Use protocol=cv, or {_ANOMALY_MODEL}.",
        )
        return folds

    def notes(self, problem: Problem, folds: list[tuple[Ints, Ints]]) -> list[str]:
        notes = super().notes(problem, folds)
        if len(folds) < self.folds:
            notes.append(
                f"Only {len(folds)} of the {self.folds} blocks could be tested: an episode stays whole, and "
                "the rows before a block must hold each class that the model needs."
            )
        if problem.labels.any() and not any(problem.labels[test].any() for _, test in folds):
            notes.append("Every fault comes before the first test block. protocol=cv tests them all.")
        return notes


@dataclass(frozen=True, kw_only=True)
class Auto(SoundProtocol):
    """`holdout` for data with test rows of its own, `forward` for a healthy log, and otherwise `cv`."""

    name = "auto"

    def resolve(self, data: Dataset) -> SoundProtocol:
        if data.test_rows is not None:
            return Holdout(**asdict(self))
        if is_healthy_log(data):
            return Forward(**asdict(self))
        return CrossValidation(**asdict(self))

    def split(self, problem: Problem) -> Iterator[Split]:
        return self.resolve(problem.data).split(problem)

    def tests(self, problem: Problem, repeat: int) -> list[tuple[Ints, Ints]]:
        return self.resolve(problem.data).tests(problem, repeat)


@dataclass(frozen=True, kw_only=True)
class Paper(Protocol):
    """Resamples all rows, splits them at random, and chooses on the test rows. It leaks, by design."""

    name = "paper"
    leaking = True

    def split(self, problem: Problem) -> Iterator[Split]:
        """All rows, once a repeat: they are parted only after resampling."""
        self.check_sizes(problem)
        rows, ratio = np.arange(len(problem.labels)), 1 / (self.folds - 1)
        for repeat in range(self.repeats):
            yield Split((repeat, 0), rows, rows, rows, rows, test_train_ratio=ratio)


def _left_out(problem: Problem, folds: list[tuple[Ints, Ints]]) -> list[str]:
    """A note if a fold uses few of the rows, for a reason that the description of the split does not give."""
    used = min(len(rest) + len(test) for rest, test in folds)
    if used >= 0.8 * len(problem.labels) or problem.partition().across:
        return []
    return ["Over a fifth of the rows copy or overlap a held-out row, and did not train."]


def _cover(parts: list[Ints], labels: Ints, allowed: Callable[[Ints], object]) -> Ints:
    """The first part with the most classes, joined by others for those that it lacks, where `allowed`."""
    held = _NONE
    for part in sorted(parts, key=lambda part: -len(np.unique(labels[part]))):
        if not np.isin(labels[part], labels[held]).all() and allowed(joined := np.union1d(held, part)):
            held = joined
    return held
