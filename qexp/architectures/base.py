"""What a model is: an `Architecture` holds its settings and designs the `Network` that is trained."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Literal

import numpy as np

from qexp.arrays import Floats
from qexp.circuits.encodings import ENCODINGS
from qexp.circuits.readouts import Pullback
from qexp.engines.base import Engine
from qexp.storable import Storable

Task = Literal["classification", "anomaly"]


@dataclass(frozen=True)
class Bound:
    """A network with its rows bound: functions of the weights alone."""

    outputs: Callable[[Floats], Floats]
    vjp: Callable[[Floats], tuple[Floats, Pullback]]


@dataclass(frozen=True, eq=False)
class Context:
    """What a network needs beside its rows.

    Attributes:
        centroids: (classes, components) means of the training rows.
    """

    engine: Engine
    encoding: str
    centroids: Floats

    def angles(self, components: Floats) -> Floats:
        """The components as rotation angles."""
        return ENCODINGS[self.encoding].angles(components)


class Network(Storable, ABC):
    """A differentiable map from rows to class probabilities, a reconstruction, or one anomaly score."""

    @abstractmethod
    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        """Weights to start training from."""

    @abstractmethod
    def prepare(self, context: Context) -> Callable[[Floats], Bound]:
        """Compile, and return the function that binds (rows, components)."""

    @abstractmethod
    def resources(self) -> dict[str, int]:
        """Counts of what the network is made of."""

    @property
    def qubits(self) -> int:
        """The width of its circuit; 0 with none."""
        return 0

    def penalty(self, weights: Floats) -> tuple[float, Floats | float]:
        """A term added to the loss, and its gradient."""
        return 0.0, 0.0


class Architecture(ABC):
    """A model's settings. Subclass it as a frozen dataclass, and write `design`.

    Attributes:
        task: An `anomaly` model trains on normal rows alone.
        multiclass: It can design for over two classes; otherwise each is trained against the rest.
        reconstructs: An anomaly model's outputs are a reconstruction, rather than the score itself.
        encodes: Its components pass through the chosen encoding.
    """

    task: ClassVar[Task] = "classification"
    multiclass: ClassVar[bool] = False
    reconstructs: ClassVar[bool] = True
    encodes: ClassVar[bool] = True

    @abstractmethod
    def design(self, components: int, classes: int) -> Network:
        """The network for rows of this width."""

    def width(self, features: int) -> int:
        """How many components rows with this many features are padded to."""
        return features

    def blueprint(self, components: int, classes: int = 2) -> Network:
        """`design`, built once, so that an engine compiles it once for all folds."""
        return _design(self, components, classes)


@lru_cache(maxsize=64)
def _design(architecture: Architecture, components: int, classes: int) -> Network:
    return architecture.design(components, classes)
