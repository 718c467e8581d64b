"""A fitted `qsvc` as detectors of format 1 hold it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qexp.arrays import Floats
from qexp.engines.base import Engine
from qexp.learning.kernels import ZZ, FidelityKernel, KernelScorer
from qexp.learning.kernels.landmarks import Landmarks
from qexp.learning.kernels.margins import Expansion
from qexp.learning.kernels.svm import Machine
from qexp.learning.kernels.views import View


@dataclass(frozen=True, eq=False)
class KernelExpansion(KernelScorer):
    """Margins as weighted fidelities with the `support` rows: (support, margins) `coefficients`."""

    support: Floats
    coefficients: Floats
    intercepts: Floats
    bandwidth: float

    def __post_init__(self) -> None:
        self.landmarks()

    def landmarks(self) -> list[Landmarks]:
        return self._machine.landmarks()

    def block_scores(self, rows: Floats, engine: Engine) -> Floats:
        return self._machine.block_scores(rows, engine)

    @cached_property
    def _machine(self) -> Machine:
        kernel = FidelityKernel(ZZ(bandwidth=self.bandwidth).embed(self.support, np.random.default_rng(0)))
        return Machine(Expansion(Landmarks(View(), kernel, self.support), self.coefficients, self.intercepts))
