"""A cell of a report: the runs that differ in their seed alone."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from qexp.arrays import Floats
from qexp.evaluation.scores.intervals import corrected_interval
from qexp.evaluation.summary import Estimate, Scorecard, Summary
from qexp.evaluation.verdict import NOT_CLASSICAL, headline_metric
from qexp.job import Job
from qexp.reports.blocks import Score
from qexp.reports.naming import K, Params, describe, grouped, under
from qexp.reports.settings import setting


@dataclass(frozen=True, eq=False)
class Cell:
    """Repeats of one experiment.

    Attributes:
        params: Their settings, without the seed.
        cards: Each run's scores: its model's, or in one of its `views` those of another scorer.
        data: A name that no other data in the report has; `protocol` likewise.
        shown: The settings that tell it from other cells of that data and protocol.
        job: The typed settings of its first run, unless an earlier release stored that.
        chosen_metric: What the reader asked to have models judged by.
        is_reference: It was scored beside a model, and is no run of its own.
    """

    params: Params
    runs: Sequence[Summary]
    cards: Sequence[Scorecard]
    model: str
    quantum: bool
    data: str
    protocol: str
    shown: Params = field(default_factory=dict)
    job: Job | None = None
    chosen_metric: str | None = None
    is_reference: bool = False

    def value(self, key: str) -> Any:
        """A setting such as `model.layers`, with its own type. It is None if there is no such setting."""
        return setting(self.job, self.params, key)

    @property
    def summary(self) -> Summary:
        """The first run, for what all have in common."""
        return self.runs[0]

    @property
    def leaking(self) -> bool:
        """Whether test rows influenced the fit."""
        return self.summary.leaking

    @property
    def control(self) -> str:
        """How the model was crippled on purpose, or `none`."""
        return self.value("control") or "none"

    @property
    def metric(self) -> str:
        """The metric by which it is judged."""
        return self.metric_or(headline_metric(self.summary))

    def metric_or(self, default: str) -> str:
        """The metric that the reader asked for, where it is defined; or else this one; or false alarms."""
        return next(
            (name for name in (self.chosen_metric, default) if name in self.scores), "false_alarm_rate"
        )

    def name(self, *without: str) -> str:
        """The model and its telling settings, less those named."""
        if self.is_reference:
            return f"{self.model} (reference)"
        return describe(self.model, {key: v for key, v in self.shown.items() if not under(key, without)})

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

    @property
    def confusion(self) -> Floats:
        """(true class, predicted class) counts, as a mean over runs."""
        return np.mean([card.confusion for card in self.cards], axis=0)

    @property
    def encoding(self) -> str | None:
        """The encoding that most folds chose, or the one that was set, if the model has one."""
        counts = Counter(fold["encoding"] for run in self.runs for fold in run.choices if "encoding" in fold)
        encoding = counts.most_common(1)[0][0] if counts else self.params.get("encoding", "none")
        return None if encoding == "none" else encoding

    def views(self, cards: Callable[[Summary], Mapping[K, Scorecard]]) -> dict[K, "Cell"]:
        """The same runs, seen through each of their other scorecards that all of them have."""
        each = [cards(run) for run in self.runs]
        shared = [key for key in each[0] if all(key in own for own in each)]
        return {key: replace(self, cards=[own[key] for own in each]) for key in shared}

    @cached_property
    def references(self) -> dict[str, "Cell"]:
        """The scorers that were run beside the model, on the same folds."""
        views = self.views(lambda run: run.references)
        return {
            name: replace(cell, model=name, quantum=False, shown={}, is_reference=True)
            for name, cell in views.items()
        }

    def baseline(self, metric: str) -> "Cell | None":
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
        return Score(mean, max(mean - below, 0), min(mean + above, 1))


def _mean(estimates: Sequence[Estimate]) -> Estimate:
    if len(estimates) == 1:
        return estimates[0]
    names = ("mean", "low", "high", "folds", "influence")
    means = {name: np.mean([getattr(one, name) for one in estimates], axis=0).tolist() for name in names}
    return estimates[0].model_copy(update=means)


def best_of(cells: Iterable[Cell], metric: str) -> Cell | None:
    """The cell with the best mean, of those that define the metric."""
    pick = min if metric == "false_alarm_rate" else max
    scored = [cell for cell in cells if metric in cell.scores]
    return pick(scored, key=lambda cell: cell.scores[metric].mean) if scored else None


def boards(cells: Iterable[Cell]) -> list[list[Cell]]:
    """The groups of cells that share data and protocol, and so can be ranked."""
    return list(grouped(cells, lambda cell: (cell.data, cell.protocol)).values())


def families(cells: Iterable[Cell], *keys: str) -> list[list[Cell]]:
    """The groups of cells that differ in the named settings or groups alone."""
    settings = {cell: frozenset(cell.params.items()) for cell in cells}
    free = {item for item in set().union(*settings.values()) if under(item[0], keys)}
    return list(grouped(settings, lambda cell: (cell.data, settings[cell] - free)).values())


def contrasts(cells: Iterable[Cell], key: str, base: str) -> list[tuple[Cell, Cell]]:
    """Each cell with its twin that has the value `base` for the setting, and is otherwise the same."""
    pairs = []
    for family in families(cells, key):
        if twin := next((cell for cell in family if cell.params.get(key, base) == base), None):
            pairs += [(cell, twin) for cell in family if cell.params.get(key, base) != base]
    return pairs


def trusted(cells: Sequence[Cell]) -> list[Cell]:
    """The cells to draw findings from: leaking ones only for data that has no others."""
    sound = {cell.data for cell in cells if not cell.leaking}
    return [cell for cell in cells if not cell.leaking or cell.data not in sound]
