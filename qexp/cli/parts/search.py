"""Settings that are tuned: `{choose: [...]}` and the ranges, and the candidates that they stand for."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np

from qexp.cli.config.settings import SEARCHES, Place, dotted
from qexp.errors import require
from qexp.job import Settings


@dataclass(frozen=True)
class Tuned:
    """One setting and the values that it may take.

    Attributes:
        place: The keys that lead to it.
        kind: One of `SEARCHES`.
        values: The choices, or the two ends of the range.
    """

    place: Place
    kind: str
    values: list[Any]

    def __post_init__(self) -> None:
        if self.kind == "choose":
            require(
                isinstance(self.values, list) and self.values,
                f"'{self.key}' must choose from a list of at least one value, such as {{choose: [1, 10]}}.",
            )
            return
        numbers = int if self.kind == "int" else int | float
        require(
            isinstance(self.values, list)
            and len(self.values) == 2
            and all(isinstance(end, numbers) and np.isfinite(end) for end in self.values)
            and self.values[0] <= self.values[1]
            and (self.kind != "log" or self.values[0] > 0),
            f"'{self.key}' has the range {self.values}. Give its lower and upper end, as in {{log: [0.001, "
            "0.1]}, {uniform: [0, 1]} or {int: [1, 4]}; those of log must be above 0.",
        )

    @property
    def key(self) -> str:
        """Its dotted name."""
        return dotted(self.place)

    @property
    def count(self) -> float:
        """How many values it can take."""
        if self.kind == "choose":
            return len(self.values)
        return self.values[1] - self.values[0] + 1 if self.kind == "int" else np.inf

    def at(self, share: float) -> Any:
        """The value that lies this share of the way through, from 0 up to but not including 1."""
        if self.kind == "choose":
            return self.values[int(share * self.count)]
        low, high = self.values
        if self.kind == "int":
            return low + int(share * self.count)
        return float(low * (high / low) ** share if self.kind == "log" else low + (high - low) * share)


def tuned_settings(node: Any, place: Place = ()) -> Iterator[Tuned]:
    """Every tuned setting under a node, at any depth."""
    if isinstance(node, Mapping):
        if len(node) == 1 and (kind := next(iter(node))) in SEARCHES:
            yield Tuned(place, kind, node[kind])
            return
        for key, value in node.items():
            yield from tuned_settings(value, (*place, key))
    elif isinstance(node, list):
        for index, value in enumerate(node):
            yield from tuned_settings(value, (*place, index))


def candidates(sections: Settings, trials: int, seed: int) -> Iterator[tuple[dict[str, Any], Settings]]:
    """At most `trials` ways to fill in the tuned settings: the chosen values, and the sections with them.

    A grid that is small enough is tried whole. Otherwise the first candidate has each first choice and the
    middle of each range, and the others spread evenly over the space.

    Example:
        >>> [chosen for chosen, _ in candidates({"model": {"layers": {"int": [1, 3]}}}, trials=20, seed=0)]
        [{'model.layers': 1}, {'model.layers': 2}, {'model.layers': 3}]
    """
    tuned = list(tuned_settings(sections))
    for values in _trials(tuned, trials, seed):
        filled = deepcopy(sections)
        for setting, value in zip(tuned, values, strict=True):
            node: Any = filled
            for key in setting.place[:-1]:
                node = node[key]
            node[setting.place[-1]] = value
        yield {setting.key: value for setting, value in zip(tuned, values, strict=True)}, filled


def _trials(tuned: list[Tuned], trials: int, seed: int) -> list[list[Any]]:
    if prod(setting.count for setting in tuned) <= trials:
        axes = [[each.at((step + 0.5) / each.count) for step in range(int(each.count))] for each in tuned]
        return [list(values) for values in product(*axes)]
    from scipy.stats.qmc import Halton

    first = [0.0 if setting.kind == "choose" else 0.5 for setting in tuned]
    distinct: dict[str, list[Any]] = {}
    for shares in [first, *Halton(len(tuned), seed=seed).random(20 * trials)]:
        values = [setting.at(share) for setting, share in zip(tuned, shares, strict=True)]
        distinct.setdefault(repr(values), values)
    return list(distinct.values())[:trials]
