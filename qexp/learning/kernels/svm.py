"""A support vector machine on the fidelity or projected kernel of any feature map."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_is_fitted, validate_data

from qexp.arrays import Floats, Ints
from qexp.engines.base import Engine
from qexp.errors import require, unknown
from qexp.learning.arguments import labelled_rows
from qexp.learning.kernels import margins
from qexp.learning.kernels.base import MOST_LANDMARKS, KernelEstimator, classes_and_labels
from qexp.learning.kernels.feature_maps import ZZ, Embedding, FeatureMap
from qexp.learning.kernels.landmarks import KernelScorer, Landmarks, drawn
from qexp.learning.kernels.margins import Expansion, signs_of
from qexp.learning.kernels.similarity import FidelityKernel, ProjectedKernel
from qexp.learning.kernels.views import View
from qexp.learning.scorers import margins_as_scores

KERNELS = ("fidelity", "projected")
_USUAL_LANDMARKS = 512
_MOST_SIMILARITIES = 2**28  # 2 GB


@dataclass(frozen=True, eq=False)
class Machine(KernelScorer):
    """Class scores from one expansion's margins, with the boundary at 0.5."""

    expansion: Expansion

    def landmarks(self) -> list[Landmarks]:
        return [self.expansion.landmarks]

    def block_scores(self, rows: Floats, engine: Engine) -> Floats:
        return margins_as_scores(self.expansion.margins(rows, engine))


class KernelSvm(ClassifierMixin, KernelEstimator):
    """One margin for two classes, and one for each class against the rest for more.

    Up to 4,096 rows it is qiskit-machine-learning's `QSVC` on the whole kernel matrix. With more rows, or
    fewer `landmarks` than rows, each row is compared with landmarks alone, and the loss is the squared hinge.

    Attributes:
        feature_map: A `FeatureMap`, or a circuit whose parameters, in Qiskit's order, take a row's values.
            None is `ZZ()`.
        kernel: `fidelity`, or `projected` for a Gaussian kernel on each qubit's mean X, Y and Z.
        C: The weight of the loss against the penalty.
        gamma_factor: The projected kernel's gamma is this over (columns * the variance of those values).
        class_weight: `balanced`, None, or a weight for each class.
        landmarks: None is every row up to 4,096 rows, and 512 beyond.
        entangle: False removes the entangling gates, as a control.
        train: False solves nothing and scores by mean similarity, as a control.
        engine: Runs the circuits; None for the batched one.

    Example:
        >>> from qiskit.circuit.library import z_feature_map
        >>> rows = np.random.default_rng(0).uniform(-0.5, 0.5, size=(60, 2))
        >>> model = KernelSvm(z_feature_map(2), kernel="projected").fit(rows, rows[:, 0] > 0)
        >>> model.predict([[0.3, 0.0], [-0.3, 0.0]])
        array([ True, False])
    """

    def __init__(
        self,
        feature_map: FeatureMap | QuantumCircuit | None = None,
        *,
        kernel: str = "fidelity",
        C: float = 1.0,
        gamma_factor: float = 1.0,
        class_weight: str | dict | None = "balanced",
        landmarks: int | None = None,
        entangle: bool = True,
        train: bool = True,
        engine: Engine | None = None,
        random_state: Any = None,
    ) -> None:
        self.feature_map, self.kernel, self.C, self.gamma_factor = feature_map, kernel, C, gamma_factor
        self.class_weight, self.landmarks = class_weight, landmarks
        self.entangle, self.train, self.engine, self.random_state = entangle, train, engine, random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on (rows, columns) and their labels."""
        self._check()
        rows, given = labelled_rows(self, X, y)
        self.classes_, labels = classes_and_labels(given)
        generator, count = self._generator(), self._landmark_count(len(rows))
        require(
            len(rows) * count <= _MOST_SIMILARITIES,
            f"Comparing {len(rows):,} rows with {count:,} landmarks takes over 2 GB. "
            f"Set model.landmarks={_MOST_SIMILARITIES // len(rows)}, or choose model=qkernel_adaptive.",
        )
        embedding = self._embedding(rows, generator)
        chosen = drawn(1 / np.bincount(labels)[labels], count, generator)
        landmarks = self._landmarks(embedding, rows[chosen])
        if not self.train:
            coefficients = margins.mean_difference(signs_of(labels)[chosen])
            expansion = Expansion(landmarks, coefficients, np.zeros(coefficients.shape[1]))
        elif count == len(rows):
            expansion = self._on_all_rows(landmarks, labels)
        else:
            expansion = self._on_landmarks(landmarks, rows, labels)
        self.scorer_ = Machine(expansion)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """(rows,) margins for two classes, else (rows, classes)."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        values = self.scorer_.expansion.margins(rows, self._engine())
        return values[:, 0] if len(self.classes_) == 2 else values

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,) the class with the largest margin."""
        values = self.decision_function(X)
        return self.classes_[(values > 0).astype(int) if values.ndim == 1 else values.argmax(axis=1)]

    def circuit_counts(self, rows: int, features: int, classes: int) -> tuple[int, int]:
        """The most circuits that a fit on so many rows runs, and that scoring one row then runs."""
        count = self._landmark_count(rows)
        others = 0 if count == rows or not self.train else rows
        if self.kernel == "projected":
            return 3 * (others + count), 3
        return (others * count + count * (count + 1) // 2) * self.train, count

    def _feature_map(self) -> FeatureMap | QuantumCircuit:
        return ZZ() if self.feature_map is None else self.feature_map

    def _check(self) -> None:
        require(
            isinstance(self._feature_map(), FeatureMap | QuantumCircuit),
            f"model.feature_map={self._feature_map()!r}: give a QuantumCircuit or a FeatureMap.",
        )
        if self.kernel not in KERNELS:
            raise unknown("kernel", self.kernel, KERNELS)
        for name in "C", "gamma_factor":
            value = getattr(self, name)
            require(
                isinstance(value, int | float | np.number) and 0 < value < np.inf,
                f"model.{name}={value}: give a number above 0.",
            )
        require(
            self.kernel == "projected" or self.gamma_factor == 1,
            "model.gamma_factor belongs to the projected kernel: leave it at 1, or set model.kernel.",
        )
        require(
            isinstance(self.class_weight, dict) or self.class_weight in ("balanced", None),
            f"model.class_weight={self.class_weight}: give balanced, null, or a weight for each class.",
        )
        self._check_counts("landmarks")

    def _landmark_count(self, rows: int) -> int:
        return min(rows, self.landmarks or (rows if rows <= MOST_LANDMARKS else _USUAL_LANDMARKS))

    def _embedding(self, rows: Floats, generator: np.random.Generator) -> Embedding:
        given = self._feature_map()
        embedding = Embedding.of(given) if isinstance(given, QuantumCircuit) else given.embed(rows, generator)
        return embedding if self.entangle else embedding.without_entanglers()

    def _landmarks(self, embedding: Embedding, points: Floats) -> Landmarks:
        if self.kernel == "fidelity":
            return Landmarks(View(), FidelityKernel(embedding), points)
        projections = ProjectedKernel(embedding).describe(points, self._engine())
        gamma = self.gamma_factor / (points.shape[1] * max(projections.var(), 1e-12))
        return Landmarks(View(), ProjectedKernel(embedding, float(gamma)), points, projections)

    def _weights(self, labels: Ints, signs: Floats) -> Floats:
        """(rows,) weights of the losses for one margin."""
        if self.class_weight == "balanced":
            sides = (signs > 0).astype(int)
            return len(sides) / (2 * np.bincount(sides))[sides]
        return compute_sample_weight(self.class_weight, self.classes_[labels])

    def _on_all_rows(self, landmarks: Landmarks, labels: Ints) -> Expansion:
        from qiskit_machine_learning.algorithms import QSVC

        matrix, signs = landmarks.matrix(self._engine()), signs_of(labels)
        coefficients, intercepts = np.zeros_like(signs), np.zeros(signs.shape[1])
        for column, target in enumerate(signs.T):
            machine = QSVC(quantum_kernel="precomputed", C=self.C)  # type: ignore[arg-type]
            machine.fit(matrix, target, sample_weight=self._weights(labels, target))
            coefficients[machine.support_, column] = machine.dual_coef_[0]
            intercepts[column] = machine.intercept_[0]
        support = np.flatnonzero(coefficients.any(axis=1))
        return Expansion(landmarks.take(support), coefficients[support], intercepts)

    def _on_landmarks(self, landmarks: Landmarks, rows: Floats, labels: Ints) -> Expansion:
        engine, signs = self._engine(), signs_of(labels)
        solution = margins.solve(
            landmarks.similarities(rows, engine),
            landmarks.orthonormaliser(engine),
            signs,
            penalties=[1 / (2 * self.C)],
            weights=np.column_stack([self._weights(labels, target) for target in signs.T]),
        )
        return Expansion(landmarks, solution.coefficients, solution.intercepts)
