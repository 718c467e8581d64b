"""What `qae_density` and `qkernel_adaptive` share: their settings, their kernels and their cost."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from qexp.arrays import Floats
from qexp.engines.base import Engine
from qexp.errors import require, unknown
from qexp.job import Control
from qexp.learning.kernels.base import KernelEstimator
from qexp.learning.kernels.feature_maps import Linear, RandomLayers, made_isotropic
from qexp.learning.kernels.landmarks import Landmarks
from qexp.learning.kernels.similarity import FidelityKernel, GaussianKernel, ProjectedKernel
from qexp.learning.kernels.views import View

KERNELS = ("fidelity", "projected", "gaussian")
QUBITS = 8
MEASURED_QUBITS, MEASURED_LANDMARKS = 5, 16
"""The sizes where each fidelity costs a circuit. Five qubits fit the smallest devices."""
_MOST_ISOTROPIC_QUBITS = 16  # A state is simulated for each column.


class MultiViewEstimator(KernelEstimator):
    """A kernel model that looks at each row in several views, each with landmarks of its own.

    Attributes:
        views: Names of the views, or None for all the usual ones.
        kernel: `fidelity`, `projected`, or `gaussian` for the classical twin, which runs no circuit.
        landmarks: The most landmarks in each view. None is hundreds where fidelities are exact, and 16
            where each must be measured.
        qubits: None is 8 where fidelities are exact, and 5 where they must be measured.
        layers: None gives each column an angle.
        shots: The shots with which rows will be scored. The fit then keeps their noise from being magnified.
        most_rows: More training rows than this are thinned at random; None keeps all.
        entangle: False removes the entangling gates, as a control.
        train: False solves nothing and scores by mean similarity, as a control.
        engine: Runs the circuits; None for the batched one.
    """

    _known_views: ClassVar[tuple[str, ...]]
    _usual_views: ClassVar[tuple[str, ...]]
    _exact_landmarks: ClassVar[int]

    def __init__(
        self,
        *,
        views: Sequence[str] | None = None,
        kernel: str = "fidelity",
        landmarks: int | None = None,
        qubits: int | None = None,
        layers: int | None = None,
        shots: int | None = None,
        most_rows: int | None = 20_000,
        entangle: bool = True,
        train: bool = True,
        engine: Engine | None = None,
        random_state: Any = None,
    ) -> None:
        self.views, self.kernel, self.landmarks = views, kernel, landmarks
        self.qubits, self.layers, self.shots, self.most_rows = qubits, layers, shots, most_rows
        self.entangle, self.train, self.engine, self.random_state = entangle, train, engine, random_state

    def sized_for(self, engine: Engine) -> tuple[Self, list[str]]:
        """An unfitted copy whose unset sizes suit the engine that will score, with notes for the user."""
        self._check()
        # A clone's own copy of the engine would repeat the same shots.
        sized = clone(self).set_params(engine=self.engine)
        if self.kernel == "gaussian":
            return sized.set_params(landmarks=self.landmarks or self._exact_landmarks), []
        usual = {"qubits": QUBITS, "landmarks": self._exact_landmarks}
        small = {"qubits": MEASURED_QUBITS, "landmarks": MEASURED_LANDMARKS}
        if self.kernel == "projected":
            small["landmarks"] = usual["landmarks"]
        unset = {
            name: size for name, size in (usual if engine.exact else small).items() if not getattr(self, name)
        }
        sized.set_params(**unset, shots=self.shots or engine.shots)
        smaller = [name for name, size in unset.items() if size != usual[name]]
        if not smaller:
            return sized, []
        note = (
            "With shots, noise or a device every circuit must be run, so the model is a smaller one: "
            f"{' '.join(f'model.{name}={small[name]}' for name in smaller)}. An exact run has "
            f"{' '.join(f'model.{name}={usual[name]}' for name in smaller)}."
        )
        return sized, [note]

    def under_control(self, control: Control) -> Self:
        """See `KernelEstimator.under_control`."""
        require(
            self.kernel != "gaussian" or control != "no_entanglement",
            "A Gaussian kernel has no circuit to take entangling gates from: use model.kernel=fidelity.",
        )
        return super().under_control(control)

    def circuit_counts(self, rows: int, features: int, classes: int) -> tuple[int, int]:
        """The most circuits that a fit on so many rows runs, and that scoring one row then runs."""
        rows = min(rows, self.most_rows or rows)
        landmarks = min(rows, self.sized_for(self._engine())[0].landmarks or rows)
        views = len(self._views())
        if self.kernel == "fidelity":
            return views * (rows * landmarks + landmarks * (landmarks + 1) // 2), views * landmarks
        if self.kernel == "projected":
            return views * 3 * (rows + landmarks), views * 3
        return 0, 0

    def _views(self) -> list[str]:
        if isinstance(self.views, str):
            return [self.views]
        return list(self._usual_views if self.views is None else self.views)

    def _check(self) -> None:
        if self.kernel not in KERNELS:
            raise unknown("kernel", self.kernel, KERNELS)
        require(self._views(), f"model.views is empty: name some of {', '.join(self._known_views)}.")
        for name in self._views():
            if name not in self._known_views:
                raise unknown("view", name, self._known_views)
        self._check_counts("landmarks", "qubits", "layers", "shots", "most_rows")
        require(
            self.kernel != "gaussian" or not (self.qubits or self.layers or self.shots),
            "A Gaussian kernel runs no circuit: leave model.qubits, model.layers and model.shots at null.",
        )

    def _holds_every_direction(self, columns: int) -> bool:
        """Whether a fidelity can be made to fall equally fast along so many directions."""
        qubits = self.qubits or QUBITS
        if self.kernel == "projected" or qubits > _MOST_ISOTROPIC_QUBITS:
            return False
        if self.layers and columns > 2 * qubits * self.layers:
            return False
        return columns <= 2 ** min(qubits, QUBITS)

    def _landmarks(
        self, view: View, points: Floats, generator: np.random.Generator, *, isotropic: bool = False
    ) -> Landmarks:
        """These points with a kernel that is near `exp(-squared distance)` in the view.

        With `isotropic`, a fidelity follows that formula closely round the view's origin.
        """
        if self.kernel == "gaussian":
            return Landmarks(view, GaussianKernel(), points)
        qubits, layers = self.qubits or QUBITS, self.layers
        if self.kernel == "projected":
            # Each further layer entangles more, and leaves less of the row in any one qubit.
            layers = layers or min(ceil(points.shape[1] / (2 * qubits)), 2)
        # A generator of its own leaves later draws, and so the landmarks, the same as in the twin.
        embedding = RandomLayers(qubits=qubits, layers=layers).embed(points, generator.spawn(1)[0])
        if isotropic:
            embedding = made_isotropic(embedding)
        if not self.entangle:
            embedding = embedding.without_entanglers()
        if self.kernel == "fidelity":
            return Landmarks(view, FidelityKernel(embedding), points)
        assert isinstance(embedding.feed, Linear)
        # The angles spread by a third of a radian, so none wraps, and gamma restores the view's distances.
        variance = max(points.var(axis=0).sum(), 1e-12)
        shrink = np.sqrt(len(embedding.inputs) / (4 * variance)) / 3
        embedding = replace(embedding, feed=replace(embedding.feed, factors=embedding.feed.factors * shrink))
        projections = ProjectedKernel(embedding).describe(points, self._engine())
        gamma = variance / max(projections.var(axis=0).sum(), 1e-12)
        return Landmarks(view, ProjectedKernel(embedding, float(gamma)), points, projections)
