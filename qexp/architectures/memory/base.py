"""What the circuit with memory and its classical twin share: all but the step from one state to the next."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from qexp.architectures.base import Architecture, ClassWeight, Context
from qexp.architectures.feeds import Feed
from qexp.architectures.hybrid import ToBoth
from qexp.arrays import Floats
from qexp.circuits.readouts import softmax
from qexp.errors import require
from qexp.storable import Storable


def stretches(length: int, count: int) -> Floats:
    """The (length, count) matrix that averages a series over so many stretches of about equal length."""
    member = np.arange(length)[:, None] * count // length == np.arange(count)
    return member / member.sum(axis=0)


@dataclass(frozen=True, eq=False)
class SeriesFeed(Feed):
    """An angle from -pi/2 to pi/2 for each step: the arctangent of a stretch's standardised mean.

    All samples share one mean and one deviation, so that the series keeps its shape.
    """

    steps: int
    mean: float = 0.0
    deviation: float = 1.0

    def fitted_to(self, rows: Floats) -> Self:
        return replace(self, mean=float(rows.mean()), deviation=float(rows.std()) or 1.0)

    def angles(self, rows: Floats, context: Context | None = None) -> Floats:
        return np.arctan((rows @ stretches(rows.shape[1], self.steps) - self.mean) / self.deviation)


@dataclass(frozen=True, eq=False)
class LinearReadout(Storable):
    """Class probabilities from a linear map of each unit's mean in each of some windows of the steps.

    Attributes:
        strength: Of the penalty on the squares of the map's weights.
        centre: The windows' means over the training rows.
        spread: One deviation for them all, so that a unit that hardly moves is not amplified.
    """

    units: int
    windows: int
    classes: int
    strength: float
    centre: Floats | float = 0.0
    spread: float = 1.0

    @property
    def size(self) -> int:
        """How many weights it has: the map's, and then a bias for each class."""
        return (self.units * self.windows + 1) * self.classes

    def fitted_to(self, states: Floats) -> Self:
        """The read-out with the scale of these (rows, steps * units) states."""
        means = self._means(states)
        centre = means.mean(axis=0)
        return replace(self, centre=centre, spread=float(np.std(means - centre)) or 1.0)

    def __call__(self, states: Floats, weights: Floats) -> tuple[Floats, ToBoth]:
        """(rows, classes) probabilities of (rows, steps * units) states, and their pullback."""
        matrix, biases = weights[: -self.classes].reshape(-1, self.classes), weights[-self.classes :]
        features = (self._means(states) - self.centre) / self.spread
        shares, to_logits = softmax(features @ matrix + biases)

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            by_logit = to_logits(cotangent)
            by_mean = (by_logit @ matrix.T / self.spread).reshape(len(states), self.windows, self.units)
            by_state = (self._windows(states) @ by_mean).reshape(states.shape)
            return by_state, np.append(features.T @ by_logit, by_logit.sum(axis=0))

        return shares, pullback

    def penalty(self, weights: Floats) -> tuple[float, Floats]:
        """The penalty and its gradient, for a network's weights, of which its own are the last."""
        own, gradient = slice(len(weights) - self.size, -self.classes), np.zeros_like(weights)
        gradient[own] = self.strength * weights[own]
        return float(gradient @ weights) / 2, gradient

    def _windows(self, states: Floats) -> Floats:
        return stretches(states.shape[1] // self.units, self.windows)

    def _means(self, states: Floats) -> Floats:
        windows = self._windows(states)
        means = windows.T @ states.reshape(len(states), len(windows), self.units)
        return means.reshape(len(states), self.windows * self.units)


@dataclass(frozen=True, kw_only=True)
class WithMemory(Architecture):
    """A classifier that takes a row's components in their order, as the samples of a series.

    Attributes:
        steps: A longer series is averaged down to this many.
        windows: The read-out sees each unit's mean in this many windows of the steps.
        penalty: On the squares of the read-out's weights.
        draw: Seeds the numbers of the recurrent step, before any training.
    """

    steps: int = 64
    windows: int = 16
    penalty: float = 0.003
    draw: int = 0
    class_weight: ClassWeight = "balanced"
    multiclass = True
    encodes = False
    pads = False

    def __post_init__(self) -> None:
        for name, least in {"steps": 1, "windows": 1, "penalty": 0, "draw": 0}.items():
            require(
                getattr(self, name) >= least, f"model.{name}={getattr(self, name)}: give {least} or more."
            )

    def _ends(self, samples: int, units: int, classes: int) -> tuple[SeriesFeed, LinearReadout]:
        steps = min(self.steps, samples)
        return SeriesFeed(steps), LinearReadout(units, min(self.windows, steps), classes, self.penalty)
