"""`qsvc`: qiskit-machine-learning's kernel SVM on a ZZ feature map."""

from typing import Any

from qexp.engines.base import Engine
from qexp.learning.kernels import ZZ, KernelSvm


class Qsvc(KernelSvm):
    """A class-weighted `KernelSvm` on fidelities, with a qubit for each component times `bandwidth`."""

    kernel, gamma_factor, class_weight = "fidelity", 1.0, "balanced"

    def __init__(
        self,
        *,
        C: float = 1.0,
        bandwidth: float = 0.05,
        landmarks: int | None = None,
        entangle: bool = True,
        train: bool = True,
        engine: Engine | None = None,
        random_state: Any = None,
    ) -> None:
        self.C, self.bandwidth, self.landmarks = C, bandwidth, landmarks
        self.entangle, self.train, self.engine, self.random_state = entangle, train, engine, random_state

    def _feature_map(self) -> ZZ:
        return ZZ(bandwidth=self.bandwidth)
