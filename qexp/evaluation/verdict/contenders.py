"""A model or a reference, with its scores in one run or in several that differ in their seed alone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Self, TypeVar

import numpy as np

from qexp.evaluation.scores.intervals import corrected_interval
from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.scores.values import Score
from qexp.evaluation.summary import Estimate, Scorecard, Summary
from qexp.grouping import K, grouped
from qexp.wording import listing

NOT_CLASSICAL = ("constant", "untrained")
"""The references that are not classical rivals."""

METHODS = {
    "logistic": "logistic regression",
    "boosting": "gradient boosting",
    "knn": "the nearest-neighbour distance",
    "mahalanobis": "the Mahalanobis distance",
    "forecast": "a ridge forecast's error",
}


_OTHERS = {
    "mean_square": "the mean square of the components",
    "twin": "its classical twin",
    "minirocket": "MiniRocket with a ridge classifier",
}

C = TypeVar("C", bound="Contender")


@dataclass(frozen=True, eq=False, kw_only=True)
class Contender:
    """What a verdict speaks of.

    Attributes:
        cards: Each run's scores: its model's, or in one of its `views` those of another scorer.
        is_reference: It was scored beside a model, and is no run of its own.
    """

    runs: Sequence[Summary]
    cards: Sequence[Scorecard]
    model: str
    quantum: bool
    is_reference: bool = False

    @staticmethod
    def of(summary: Summary) -> "Contender":
        """The model of one run."""
        return Contender(runs=[summary], cards=[summary.model], model="the model", quantum=summary.quantum)

    def name(self) -> str:
        """As a table or a figure calls it."""
        return f"{self.model} (reference)" if self.is_reference else self.model

    def called(self) -> str:
        """As a sentence calls it."""
        return reference_name(self.model) if self.is_reference else self.name()

    @property
    def summary(self) -> Summary:
        """The first run, for what all have in common."""
        return self.runs[0]

    @cached_property
    def scores(self) -> dict[str, Score]:
        """Each metric that all runs define, over all their folds."""
        names = [name for name in self.cards[0].metrics if all(name in card.metrics for card in self.cards)]
        return {name: self._pooled(name) for name in names}

    def mean(self, metric: str) -> float | None:
        """A metric's mean, if it is defined."""
        return self.scores[metric].mean if metric in self.scores else None

    def by_split(self, metric: str) -> dict[str, Estimate]:
        """The mean estimate of the runs on each split.

        Seeds that share a split, as with data in time order, test the same rows and so count once.
        """
        splits = grouped(zip(self.runs, self.cards, strict=True), lambda pair: pair[0].split_hash)
        return {split: _mean([card.metrics[metric] for _, card in own]) for split, own in splits.items()}

    def views(self, cards: Callable[[Summary], Mapping[K, Scorecard]]) -> dict[K, Self]:
        """The same runs, seen through each of their other scorecards that all of them have."""
        each = [cards(run) for run in self.runs]
        shared = [key for key in each[0] if all(key in own for own in each)]
        return {key: replace(self, cards=[own[key] for own in each]) for key in shared}

    @cached_property
    def references(self) -> dict[str, Self]:
        """The scorers that were run beside the model, on the same folds."""
        views = self.views(lambda run: run.references)
        return {
            name: replace(cell, model=name, quantum=False, is_reference=True) for name, cell in views.items()
        }

    def baseline(self, metric: str) -> Self | None:
        """The best of its classical references."""
        rivals = [cell for name, cell in self.references.items() if name not in NOT_CLASSICAL]
        return best_of(rivals, metric)

    def _pooled(self, metric: str) -> Score:
        """The corrected t interval over all splits' folds, but no narrower than the surest run's.

        More seeds bring no more rows, so they cannot shrink the uncertainty that the rows' number sets.
        """
        own = [card.metrics[metric] for card in self.cards]
        mean = fmean(estimate.mean for estimate in own)
        below, above = min(e.mean - e.low for e in own), min(e.high - e.mean for e in own)
        if len(own) > 1:
            values = np.concatenate([estimate.folds for estimate in self.by_split(metric).values()])
            if len(values) > 1:
                low, high = corrected_interval(values, self.summary.test_train_ratio)
                below, above = max(below, (high - low) / 2), max(above, (high - low) / 2)
        return Score(mean, max(mean - below, METRICS[metric].least), min(mean + above, 1))


def _mean(estimates: Sequence[Estimate]) -> Estimate:
    if len(estimates) == 1:
        return estimates[0]
    names = ("mean", "low", "high", "folds", "influence")
    means = {name: np.mean([getattr(one, name) for one in estimates], axis=0).tolist() for name in names}
    return estimates[0].model_copy(update=means)


def best_of(cells: Iterable[C], metric: str) -> C | None:
    """The cell with the best mean, of those that define the metric."""
    pick = min if METRICS[metric].lower_is_better else max
    scored = [cell for cell in cells if metric in cell.scores]
    return pick(scored, key=lambda cell: cell.scores[metric].mean) if scored else None


def headline_metric(summary: Summary) -> str:
    """What models are compared by. An anomaly model's threshold is set without faults, so not by F1."""
    if "roc_auc" not in summary.model.metrics:
        return "f1" if "f1" in summary.model.metrics else "false_alarm_rate"
    return "roc_auc" if summary.task == "anomaly" else "f1"


def metric_name(contender: Contender, metric: str) -> str:
    """A metric's name, which with over two classes says that it is a macro mean."""
    macro = len(contender.summary.classes) > 2 and METRICS[metric].macro
    return f"macro {METRICS[metric].label}" if macro else METRICS[metric].label


def reference_name(name: str) -> str:
    """A reference, as it is called in a sentence.

    Example:
        >>> reference_name("boosting"), reference_name("logistic_reduced")
        ('gradient boosting on all inputs', 'logistic regression on the same components')
    """
    method = name.removesuffix("_reduced")
    if method not in METHODS:
        return _OTHERS.get(name, name)
    return f"{METHODS[method]} on {'all inputs' if method == name else 'the same components'}"


def who(some: Sequence[Contender], among: Sequence[Contender]) -> str:
    """Some of the contenders, in few words: a model stands for all its variants, a long list by its gaps."""

    def family(one: Contender) -> str:
        return one.called() if one.is_reference else one.model

    def names(chosen: Sequence[Contender]) -> list[str]:
        found = []
        for model, variants in grouped(chosen, family).items():
            found += [model] if len(variants) == len(everyone[model]) else [one.name() for one in variants]
        return found

    everyone, members = grouped(among, family), set(some)
    inside, outside = names(some), names([one for one in among if one not in members])
    if len(inside) > 3 and len(outside) < min(len(inside), 6):
        return f"all but {listing(outside)}" if outside else f"all {len(inside)}"
    return listing(inside)
