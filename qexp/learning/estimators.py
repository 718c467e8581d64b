"""The two scikit-learn estimators that fit every architecture."""

from dataclasses import is_dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, OutlierMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from qexp.architectures import Architecture, Blueprint, FidelityAutoencoder, QsvmRqnnV1
from qexp.architectures.base import Context, Network
from qexp.architectures.hybrid import Hybrid
from qexp.arrays import Floats, Ints
from qexp.circuits.encodings import ENCODINGS
from qexp.engines import BatchedEngine
from qexp.engines.base import Engine
from qexp.errors import UserError, require, unknown
from qexp.job import Control
from qexp.learning import losses
from qexp.learning.arguments import generator, labelled_rows, training_rows
from qexp.learning.base import EngineEstimator
from qexp.learning.objective import Objective
from qexp.learning.optimizers import Adam, Cobyla, Lbfgs, Optimizer, Untrained
from qexp.learning.scorers import OneAgainstRest, Scorer, Trained, padded

_V1, _FIDELITY, _COBYLA, _ADAM, _BATCHED = (
    QsvmRqnnV1(),
    FidelityAutoencoder(),
    Cobyla(),
    Adam(),
    BatchedEngine(),
)
_KINDS = {"architecture": Architecture, "optimizer": Optimizer, "engine": Engine}


class NetworkEstimator(EngineEstimator):
    """Trains an architecture's network.

    Attributes:
        architecture: The model; None for the estimator's default. So too `optimizer` and `engine`.
        encoding: The map from components to angles, one of `ENCODINGS`.
        components: The most features that rows may have. For the papers' models, fewer are padded with
            zeros to this width.
        entangle: False removes the entangling gates, as a control.
        scorer_: The fitted model.
        weights_: Its trained weights, the circuit's first and in the order of its parameters. Where each
            class is trained against the rest, there is a row for each class.
        losses_: The loss history of each network in it.
    """

    architecture: Architecture | None
    encoding: str
    optimizer: Optimizer | None
    engine: Engine | None
    components: int | None
    entangle: bool
    random_state: Any
    scorer_: Scorer
    _defaults: dict[str, Any]

    def part(self, name: str) -> Any:
        """The architecture, optimizer or engine in use."""
        part, kind = getattr(self, name) or self._defaults[name], _KINDS[name]
        if not isinstance(part, kind):
            raise UserError(f"{name}={part!r}: give an {kind.__name__}, such as {self._defaults[name]}.")
        return part

    def set_params(self, **params: Any) -> Self:
        """Also takes a part's settings, such as `architecture__layers`, which makes them searchable."""
        super().set_params(**{key: value for key, value in params.items() if "__" not in key})
        for key, value in params.items():
            name, _, setting = key.partition("__")
            if setting:
                known = name in self._defaults and is_dataclass(self.part(name))
                require(known and hasattr(self.part(name), setting), f"Invalid parameter '{key}' for {self}.")
                setattr(self, name, replace(self.part(name), **{setting: value}))
        return self

    def network(self, features: int, classes: int) -> Network:
        """The network that `fit` trains on rows with this many features."""
        architecture = self.part("architecture")
        task = self._defaults["architecture"].task
        if architecture.task != task:
            raise UserError(f"{type(self).__name__} cannot fit {architecture}: it is not for {task}.")
        if self.encoding not in ENCODINGS:
            raise unknown("encoding", self.encoding, ENCODINGS)
        network = architecture.blueprint(self.width(features), classes)
        if self.entangle:
            return network
        require(isinstance(network, Blueprint), "This model has no circuit to take entangling gates from.")
        return network.without_entanglers()

    @property
    def weights_(self) -> Floats:
        """(weights,) trained weights, or (classes, weights) for one network against the rest."""
        check_is_fitted(self, "scorer_")
        weights = np.array([member.weights for member in self.scorer_.networks()])
        return weights[0] if len(weights) == 1 else weights

    def under_control(self, control: Control) -> Self:
        """An unfitted copy with `no_entanglement`, or one that stays `untrained`."""
        if control == "no_entanglement":
            return clone(self).set_params(entangle=False)
        if (reservoir := self.part("architecture").untrained()) is not None:
            return clone(self).set_params(architecture=reservoir)
        return clone(self).set_params(optimizer=Untrained())

    def circuit_counts(self, rows: int, features: int, classes: int) -> tuple[int, int]:
        """The circuits that fitting takes, and that scoring one row takes."""
        members = 1
        if classes > 2 and not self.part("architecture").multiclass:
            classes, members = 2, classes
        network, optimizer = self.network(features, classes), self.part("optimizer")
        if not isinstance(network, Blueprint):
            return 0, 0
        forward, gradient = network.circuit_counts()
        trains = network.weights or isinstance(network, Hybrid)
        plain, differentiated = optimizer.rows_run(rows) if trains else (0, 0)
        copies, fed = network.feed.copies(classes), network.circuits_to_encode()
        fitting, scoring = copies * (plain * forward + differentiated * gradient), copies * forward + fed
        if plain or differentiated:
            fitting += fed * rows
        if classes == 1:  # an autoencoder ends by scoring its training rows
            fitting += scoring * rows
        return members * fitting, members * scoring

    def width(self, features: int) -> int:
        """How many components the network takes, for rows with this many features."""
        architecture = self.part("architecture")
        if self.components is None:
            return architecture.width(features)
        require(
            features <= self.components,
            f"The rows have {features} features, which is over components={self.components}.",
        )
        return self.components if architecture.pads else architecture.width(features)

    def _begin(self, X: Floats, classes: int) -> tuple[Network, Floats, np.random.Generator]:
        network, rows = self.network(X.shape[1], classes), padded(X, self.width(X.shape[1]))
        self.losses_: list[list[float]] = []
        return network.fitted_to(rows), rows, generator(self.random_state)

    def _train(
        self, network: Network, rows: Floats, centroids: Floats, loss: losses.Loss, targets: Floats, rng: Any
    ) -> Trained:
        weights, history = self.part("architecture").first_weights(network, centroids, rng), []
        if len(weights):
            context = Context(self.part("engine"), self.encoding, centroids)
            objective = Objective(network, context, rows, loss, targets)
            with np.errstate(all="ignore"):  # the objective says in words what NumPy would warn of
                weights, history = self.part("optimizer").minimise(objective, weights, rng)
        self.losses_.append(history)
        return Trained(network, weights, self.encoding, centroids, loss is losses.squared_error)

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "scorer_")
        return self.scorer_.scores(validate_data(self, X, dtype=np.float64, reset=False), self.part("engine"))


class QuantumClassifier(ClassifierMixin, NetworkEstimator):
    """Minimises its architecture's loss on labelled rows. By default: `QsvmRqnnV1` with `Cobyla`.

    Example:
        >>> rows = np.random.default_rng(0).normal(size=(40, 4))
        >>> QuantumClassifier(random_state=0).fit(rows, rows[:, 0] > 0).weights_.shape
        (12,)
    """

    _defaults = {"architecture": _V1, "optimizer": _COBYLA, "engine": _BATCHED}  # noqa: RUF012

    def __init__(
        self,
        architecture: Architecture | None = None,
        *,
        encoding: str = "arctan",
        optimizer: Optimizer | None = None,
        engine: Engine | None = None,
        components: int | None = None,
        entangle: bool = True,
        random_state: Any = None,
    ) -> None:
        self.architecture, self.encoding, self.optimizer, self.engine = (
            architecture,
            encoding,
            optimizer,
            engine,
        )
        self.components, self.entangle, self.random_state = components, entangle, random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on (rows, components) and their labels."""
        rows, given = labelled_rows(self, X, y)
        self.classes_, labels = np.unique(given, return_inverse=True)
        count = len(self.classes_)
        require(count > 1, "The training rows hold only one class, and a classifier needs two.")
        architecture = self.part("architecture")
        if architecture.loss not in losses.CLASS_LOSSES:
            raise unknown("loss", architecture.loss, losses.CLASS_LOSSES)
        if architecture.class_weight not in ("balanced", None):
            raise unknown("class_weight", architecture.class_weight, ["balanced", None])
        native = count == 2 or architecture.multiclass
        network, rows, rng = self._begin(rows, count if native else 2)

        def train(labels: Ints, classes: int) -> Trained:
            centroids = np.array([rows[labels == label].mean(axis=0) for label in range(classes)])
            targets = losses.class_targets(labels, classes, balanced=architecture.class_weight == "balanced")
            return self._train(network, rows, centroids, losses.CLASS_LOSSES[architecture.loss], targets, rng)

        if native:
            self.scorer_ = train(labels, count)
        else:
            self.scorer_ = OneAgainstRest([train((labels == label).astype(int), 2) for label in range(count)])
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(rows, classes) probabilities."""
        return self._scores(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class of each row."""
        likeliest = self._scores(X).argmax(axis=1)
        return self.classes_[likeliest]


class QuantumAutoencoder(OutlierMixin, NetworkEstimator):
    """Learns what normal rows look like. By default: `FidelityAutoencoder`.

    Attributes:
        contamination: The share of the training rows that `predict` flags.

    Example:
        >>> normal = np.random.default_rng(0).normal(size=(100, 4))
        >>> QuantumAutoencoder(random_state=0).fit(normal).predict([[0, 0, 0, 0], [0, 0, 9, 0]])
        array([ 1, -1])
    """

    _defaults = {"architecture": _FIDELITY, "optimizer": _ADAM, "engine": _BATCHED}  # noqa: RUF012

    def __init__(
        self,
        architecture: Architecture | None = None,
        *,
        encoding: str = "raw",
        optimizer: Optimizer | None = None,
        engine: Engine | None = None,
        components: int | None = None,
        entangle: bool = True,
        contamination: float = 0.05,
        random_state: Any = None,
    ) -> None:
        self.architecture, self.encoding, self.optimizer, self.engine = (
            architecture,
            encoding,
            optimizer,
            engine,
        )
        self.components, self.entangle, self.random_state = components, entangle, random_state
        self.contamination = contamination

    def part(self, name: str) -> Any:
        """The default optimiser is `Adam` for a model that reconstructs, and otherwise a short `Lbfgs`."""
        if name == "optimizer" and self.optimizer is None and not self.part("architecture").reconstructs:
            return Lbfgs(evaluations=20, starts=1)
        return super().part(name)

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit on (rows, components), all of them normal; `y` is ignored."""
        require(0 < self.contamination <= 0.5, f"contamination={self.contamination} is not in (0, 0.5].")
        network, rows, rng = self._begin(training_rows(self, X), 1)
        loss = losses.squared_error if self.part("architecture").reconstructs else losses.total_output
        self.scorer_ = self._train(network, rows, rows.mean(axis=0, keepdims=True), loss, rows, rng)
        # The quantile, for which `np.quantile` takes a tenth of a short fit.
        scores = np.sort(self.scorer_.scores(rows, self.part("engine")), axis=None)
        self.offset_ = -np.interp(
            (1 - self.contamination) * (len(scores) - 1), np.arange(len(scores)), scores
        )
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """Minus the anomaly score: as scikit-learn has it, lower is odder."""
        return -self._scores(X)[:, 0]

    def decision_function(self, X: ArrayLike) -> Floats:
        """Negative for the rows that `predict` flags."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Ints:
        """-1 for an anomaly and 1 for a normal row."""
        return np.where(self.decision_function(X) < 0, -1, 1)
