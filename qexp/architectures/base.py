"""What a model is: an `Architecture` holds its settings and designs the `Network` that is trained."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from qexp.arrays import Floats
from qexp.circuits.encodings import ENCODINGS
from qexp.circuits.readouts import Pullback
from qexp.engines.base import Engine
from qexp.errors import require
from qexp.storable import Storable

Task = Literal["classification", "anomaly"]
LossName = Literal["cross_entropy", "squared", "linear"]
ClassWeight = Literal["balanced"] | None


class Bound(NamedTuple):
    """A network with its rows bound: functions of the weights alone.

    Attributes:
        outputs: The (rows, outputs) values that the loss sees.
        vjp: The outputs, and the map from their cotangent to the gradient in the weights.
        scores: What a fitted model reports. For most networks these are the outputs.
    """

    outputs: Callable[[Floats], Floats]
    vjp: Callable[[Floats], tuple[Floats, Pullback]]
    scores: Callable[[Floats], Floats]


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

    def encode(self, rows: Floats, context: Context) -> Floats:
        """The work on (rows, components) that no weight touches. A fit does it once for each row."""
        return rows

    @abstractmethod
    def compile(self, context: Context) -> Callable[[Floats], Bound]:
        """The function that binds encoded rows."""

    def prepare(self, context: Context) -> Callable[[Floats], Bound]:
        """Compile, and return the function that encodes and binds (rows, components)."""
        bind = self.compile(context)
        return lambda rows: bind(self.encode(rows, context))

    def fitted_to(self, rows: Floats) -> Self:
        """The network with what it takes straight from its training rows, such as their range."""
        return self

    def as_classifier(self, classes: int) -> Self:
        """The network with outputs that are scores from 0 to 1, one for each class."""
        return self

    @abstractmethod
    def resources(self) -> dict[str, int]:
        """Counts of what the network is made of."""

    @property
    def qubits(self) -> int:
        """The width of its circuit; 0 with none."""
        return 0

    def penalty(self, weights: Floats) -> tuple[float, Floats] | None:
        """A term added to the loss, and its gradient; None where there is none."""
        return None

    def traceable(self) -> Self | None:
        """A network with the same outputs, if these can be traced: see `qexp.engines.reading.tracing`.

        Its trace is remembered, so it is hashable, and the same for all fits of one design. A network has
        none if it has a penalty, if its outputs depend on the centroids, or if they come from a user's code.
        """
        return None


class Architecture(ABC):
    """A model's settings. Subclass it as a frozen dataclass, and write `design`.

    Attributes:
        task: An `anomaly` model trains on normal rows alone.
        multiclass: It can design for over two classes; otherwise each is trained against the rest.
        reconstructs: An anomaly model's outputs are a reconstruction, rather than the score itself.
        encodes: Its components pass through the chosen encoding.
        pads: Rows with fewer features than the estimator's `components` are padded to that many.
        loss: What a classifier minimises. Declare it as a field to make it a setting.
        class_weight: `balanced` makes all classes count alike in that loss, and None all rows.
    """

    task: ClassVar[Task] = "classification"
    multiclass: ClassVar[bool] = False
    reconstructs: ClassVar[bool] = True
    encodes: ClassVar[bool] = True
    pads: ClassVar[bool] = True
    loss: LossName = "cross_entropy"
    class_weight: ClassWeight = "balanced"

    @abstractmethod
    def design(self, components: int, classes: int) -> Network:
        """The network for rows of this width."""

    def blueprint(self, components: int, classes: int = 2) -> Network:
        """`design`, made ready for the task."""
        if self._is_fixed():
            return _remembered_design(self, components, classes)
        return _ready_design(self, components, classes)

    def _is_fixed(self) -> bool:
        """Whether nothing can change its designs. A user's class may read a circuit that is being edited."""
        plain = all(isinstance(value, int | float | str | None) for value in vars(self).values())
        return plain and is_built_in(self)

    def width(self, features: int) -> int:
        """How many components rows with this many features are padded to."""
        return features

    def components_needed(self) -> int | None:
        """How many components preprocessing gives it unless told otherwise; None for the usual number."""
        return None

    def untrained(self) -> Self | None:
        """The model with its circuit left untrained, if it has a read-out that must still be trained."""
        return None

    def twin(self) -> "Architecture | None":
        """A classical model of the same size and method, if it has one."""
        return None

    def first_weights(self, network: Network, centroids: Floats, rng: np.random.Generator) -> Floats:
        """The weights that training starts from; by default the network's own."""
        return network.start(centroids, rng)


def is_built_in(thing: object) -> bool:
    """Whether a function, or an object's class, is qexp's own."""
    return thing.__module__.startswith("qexp.")


def _ready_design(architecture: Architecture, components: int, classes: int) -> Network:
    network = architecture.design(components, classes)
    require(
        isinstance(network, Network),
        f"{type(architecture).__name__}.design returned {type(network).__name__}: return a Blueprint.",
    )
    return network.as_classifier(classes) if architecture.task == "classification" else network


# Building a circuit takes as long as a short fit, and a job asks for the same one on every fold.
_remembered_design = lru_cache(maxsize=64)(_ready_design)
