"""A cell of a report: the runs that differ in their seed alone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qexp.arrays import Floats
from qexp.evaluation.verdict.contenders import Contender, headline_metric
from qexp.grouping import grouped
from qexp.reports.naming import Params, describe, typed, under


@dataclass(frozen=True, eq=False, kw_only=True)
class Cell(Contender):
    """Repeats of one experiment.

    Attributes:
        params: Their settings, without the seed.
        data: A name that no other data in the report has; `protocol` likewise.
        shown: The settings that tell it from other cells of that data and protocol.
        chosen_metric: What the reader asked to have models judged by.
    """

    params: Params
    data: str
    protocol: str
    shown: Params = field(default_factory=dict)
    chosen_metric: str | None = None

    def value(self, key: str) -> Any:
        """A setting such as `model.layers`, with its own type.

        It is None if there is no such setting, or if the environment gave it, so that no run has its value.
        """
        text = self.params.get(key, "null")
        return None if "${oc.env:" in text else typed(text)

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
            return super().name()
        return describe(self.model, {key: v for key, v in self.shown.items() if not under(key, without)})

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
