"""Measures a trainable circuit at random weights: its gradients, and the states that it reaches."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from qexp.architectures import Blueprint
from qexp.architectures.base import Context
from qexp.architectures.hybrid import Hybrid
from qexp.arrays import Floats
from qexp.engines import BatchedEngine
from qexp.engines.base import States
from qexp.errors import UserError
from qexp.learning.estimators import NetworkEstimator
from qexp.learning.scorers import padded

DEPTHS = (1, 2, 4, 8, 16)
# A sweep's other widths stop here, which keeps it to seconds.
MOST_SWEPT_QUBITS, MOST_SWEPT_COMPONENTS = 10, 32


@dataclass(frozen=True, eq=False)
class Probe:
    """An untrained model on some rows.

    Attributes:
        rows: (rows, components), as the network takes them.
        start: The weights that training would start from, classical ones included.
    """

    network: Blueprint
    context: Context
    rows: Floats
    start: Floats

    @classmethod
    def of(cls, estimator: NetworkEstimator, rows: Floats, rng: np.random.Generator) -> "Probe":
        """The estimator's network for these rows. Two of them stand in for any class centroids."""
        architecture = estimator.part("architecture")
        network, rows = estimator.network(rows.shape[1], 2), padded(rows, estimator.width(rows.shape[1]))
        assert isinstance(network, Blueprint)
        centroids = rows[[0, -1]] if architecture.task == "classification" else rows.mean(0, keepdims=True)
        start = architecture.first_weights(network, centroids, rng)
        return cls(
            network.fitted_to(rows), Context(BatchedEngine(), estimator.encoding, centroids), rows, start
        )

    def gradient_variances(self, samples: int, rng: np.random.Generator) -> Floats:
        """(circuit weights,) the variance of the output's derivative in each weight.

        Each sample takes one row, and draws every circuit weight from [0, 2 pi]. Where a model has several
        outputs, they are added with random signs, which gives the mean of their variances.
        """
        encoded = self.network.encode(self.rows, self.context)
        bind, count = self.network.compile(self.context), len(self.network.weights)
        gradients = np.empty((samples, count))
        for sample in range(samples):
            weights = np.concatenate([rng.uniform(0, 2 * np.pi, count), self.start[count:]])
            outputs, pullback = bind(encoded[rng.integers(len(encoded), size=1)]).vjp(weights)
            cotangent = np.zeros(outputs.shape)
            # Of two class scores, the second is one less the first.
            read = cotangent[..., :1] if len(self.context.centroids) == 2 else cotangent
            read[:] = rng.choice([-1, 1], read.shape) / np.sqrt(read.size)
            gradients[sample] = pullback(cotangent)[:count]
        return np.mean(gradients**2, axis=0)  # the signs make the mean 0

    def states_over_weights(self, samples: int, rng: np.random.Generator) -> States:
        """(samples, 2**qubits) states of one row, with the circuit's weights drawn from [0, 2 pi]."""
        batch, count = (
            self.network.program(self.context.engine).bind(self._angles()[:1]),
            len(self.network.weights),
        )
        return np.concatenate([batch.states(rng.uniform(0, 2 * np.pi, count)) for _ in range(samples)])

    def states_over_rows(self) -> States:
        """(rows, 2**qubits) states at the starting weights; where a row has several circuits, the first."""
        return (
            self.network.program(self.context.engine)
            .bind(self._angles())
            .states(self.start[: len(self.network.weights)])
        )

    def _angles(self) -> Floats:
        network, angles = self.network, self.network.encode(self.rows, self.context)
        if isinstance(network, Hybrid) and (before := network.before(self.context)):
            angles = before(angles, self.start[len(network.weights) :][: network.sizes[0]])[0]
        return angles.reshape(len(self.rows), -1)[:, : len(network.inputs)]


def at_other_widths(estimator: NetworkEstimator, rows: Floats, rng: np.random.Generator) -> Iterator[Probe]:
    """The model once for each number of qubits that it can have, on the rows cut or repeated to suit."""
    seen = set()
    estimator = clone(estimator).set_params(components=None)
    for components in range(1, MOST_SWEPT_COMPONENTS + 1):
        try:
            probe = Probe.of(estimator, resized(rows, components), rng)
        except UserError:  # the model does not take this many components
            continue
        if probe.network.qubits > MOST_SWEPT_QUBITS:
            return
        if probe.network.qubits not in seen and probe.network.weights:
            seen.add(probe.network.qubits)
            yield probe


def at_other_depths(
    estimator: NetworkEstimator, rows: Floats, rng: np.random.Generator
) -> Iterator[tuple[int, Probe]]:
    """The model with each of `DEPTHS` as its `layers`; nothing if it has no such setting."""
    architecture: Any = estimator.part("architecture")
    if is_dataclass(architecture) and "layers" in {field.name for field in fields(architecture)}:
        for layers in DEPTHS:
            yield layers, Probe.of(clone(estimator).set_params(architecture__layers=layers), rows, rng)


def resized(rows: Floats, components: int) -> Floats:
    """The first so many components. Past the last they start again, each time with the rows shifted."""
    rounds = -(-components // rows.shape[1])
    return np.hstack([np.roll(rows, shift, axis=0) for shift in range(rounds)])[:, :components]
