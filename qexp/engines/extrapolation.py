"""Zero-noise extrapolation: run a circuit with its errors amplified, and follow the trend back to none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from qexp.arrays import Floats
from qexp.engines.base import Batch, Engine, Gradients, OnePullback, Program, probabilities_vjp
from qexp.engines.folding import folded_gates
from qexp.engines.observables import Observables
from qexp.engines.reading.gates import GateList, checked

Prepare = Callable[[GateList], Program]


def extrapolating(engine: Engine, prepare: Prepare, *, transpiled: bool) -> Prepare:
    """An engine's way to prepare a list of gates, with its `zne` applied.

    Args:
        transpiled: Whether `prepare` transpiles for a device, whose own gates are then the ones to fold.
    """
    if len(engine.folds) == 1:
        return prepare

    def folded(gates: GateList, factor: int) -> GateList:
        if transpiled:
            return gates._replace(folds=factor)
        return gates._replace(gates=tuple(folded_gates(gates.gates, factor)))

    return lambda gates: _Program([prepare(folded(gates, factor)) for factor in engine.folds], engine)


def richardson(factors: Sequence[int]) -> Floats:
    """(factors,) shares of the results at each factor, in the value at 0 of the polynomial through them.

    Example:
        >>> richardson([1, 3, 5])
        array([ 1.875, -1.25 ,  0.375])
    """
    return np.array([prod(other / (other - own) for other in factors if other != own) for own in factors])


def nearest_distribution(values: Floats) -> Floats:
    """The probabilities that lie nearest to (circuits, outcomes) values, of which some may be below 0.

    The distance is Euclidean (Smolin, Gambetta and Smith, Phys. Rev. Lett. 108, 070502).
    """
    largest_first = -np.sort(-values, axis=1)
    excess = (largest_first.cumsum(axis=1) - 1) / np.arange(1, values.shape[1] + 1)
    return np.maximum(values - excess.max(axis=1, keepdims=True), 0)


@dataclass(frozen=True, eq=False)
class _Program:
    programs: list[Program]
    engine: Engine

    def bind(self, X: Floats) -> "_Batch":
        batches = [program.bind(X) for program in self.programs]
        return _Batch(batches, richardson(self.engine.folds), sampled=self.engine.shots is not None)


@dataclass(frozen=True, eq=False)
class _Batch(OnePullback):
    """A batch for each factor, and their shares in the result."""

    batches: list[Batch]
    shares: Floats
    sampled: bool

    def probabilities(self, weights: Floats) -> Floats:
        return self._extrapolated([batch.probabilities(weights) for batch in self.batches])

    def _own_observables(self, observables: Any) -> Observables:
        return self.batches[0]._own_observables(observables)

    def _differentiating(self, columns: Sequence[int]) -> "_Batch":
        return replace(self, batches=[batch._differentiating(columns) for batch in self.batches])

    def _in_basis(self, basis: str) -> "_Batch":
        return replace(self, batches=[batch._in_basis(basis) for batch in self.batches])

    def _extrapolated(self, results: Sequence[Floats]) -> Floats:
        return nearest_distribution(np.tensordot(self.shares, results, axes=1))

    def _probabilities_vjp(self, weights: Floats, *, inputs: bool) -> tuple[Floats, Gradients]:
        runs = [probabilities_vjp(batch, weights, inputs=inputs) for batch in self.batches]
        probabilities = self._extrapolated([result for result, _ in runs])
        # Shot noise alone puts a rare outcome at 0 in many runs, and its gradient must not vanish in those.
        moving = (probabilities > 0) | self.sampled

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            cotangent = checked(cotangent, "cotangents", probabilities.shape)
            # An outcome that is held at 0 stays there, and the others keep their sum.
            cotangent = moving * (cotangent - cotangent.mean(axis=1, keepdims=True, where=moving))
            parts = [back(share * cotangent) for share, (_, back) in zip(self.shares, runs, strict=True)]
            return np.sum([part[0] for part in parts], 0), np.sum([part[1] for part in parts], 0)

        return probabilities, pullback
