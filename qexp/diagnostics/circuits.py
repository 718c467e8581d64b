"""Measures a trainable circuit at random weights: its slopes, their shot noise, and the states it reaches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import xlogy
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

# So many that shot noise is a small disturbance, whose variance falls as one over the shots.
MANY_SHOTS = 2**24
BINS = 20
_MOST_SWEPT_COMPONENTS = 32
# How often each draw is measured, to see its shot noise.
_REPEATS = 8


@dataclass(frozen=True, eq=False)
class Probe:
    """An untrained model on some rows.

    Attributes:
        encoded: The rows, as the network has encoded them.
        start: The weights that training would start from, classical ones included, but none of them 0.
    """

    network: Blueprint
    context: Context
    encoded: Floats
    start: Floats

    @classmethod
    def of(cls, estimator: NetworkEstimator, rows: Floats, rng: np.random.Generator) -> "Probe":
        """The estimator's network for (rows, components). Two of them stand in for any class centroids."""
        architecture = estimator.part("architecture")
        network, rows = estimator.network(rows.shape[1], 2), padded(rows, estimator.width(rows.shape[1]))
        assert isinstance(network, Blueprint)
        centroids = rows[[0, -1]] if architecture.task == "classification" else rows.mean(0, keepdims=True)
        start = architecture.first_weights(network, centroids, rng)
        # A classical read-out that starts at 0 would hide every slope until its own first step.
        start = np.where(start == 0, rng.normal(size=len(start)), start)
        network, context = network.fitted_to(rows), Context(BatchedEngine(), estimator.encoding, centroids)
        return cls(network, context, network.encode(rows, context), start)

    def slopes_and_noise(self, samples: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draws of one row and of weights from [0, 2 pi].

        Returns:
            (samples, circuit weights) slopes of the output. Several outputs are added with random signs,
            which gives the mean of their squares. And (samples,) the output's variance with one shot.
        """
        sampling = BatchedEngine(shots=MANY_SHOTS, seed=int(rng.integers(2**31)))
        exact, sampled = map(self.network.compile, (self.context, replace(self.context, engine=sampling)))
        count = len(self.network.weights)
        slopes, noise = np.empty((samples, count)), np.empty(samples)
        for sample in range(samples):
            weights = np.concatenate([rng.uniform(0, 2 * np.pi, count), self.start[count:]])
            row = self.encoded[rng.integers(len(self.encoded), size=1)]
            outputs, pullback = exact(row).vjp(weights)
            cotangent = np.zeros(outputs.shape)
            # Of two class scores, the second is one less the first.
            read = cotangent[..., :1] if len(self.context.centroids) == 2 else cotangent
            read[:] = rng.choice([-1, 1], read.shape) / np.sqrt(read.size)
            slopes[sample] = pullback(cotangent)[:count]
            errors = sampled(row.repeat(_REPEATS, axis=0)).outputs(weights) - outputs
            noise[sample] = MANY_SHOTS * np.mean(errors**2)
        return slopes, noise

    def states(self, samples: int, rng: np.random.Generator) -> States:
        """(samples, 2**qubits) states of one row at random weights."""
        angles = input_angles(self.network, self.context, self.encoded[:1], self.start)
        batch, count = self.network.program(self.context.engine).bind(angles), len(self.network.weights)
        return np.concatenate([batch.states(rng.uniform(0, 2 * np.pi, count)) for _ in range(samples)])


def input_angles(network: Blueprint, context: Context, encoded: Floats, weights: Floats) -> Floats:
    """(rows, inputs) of each encoded row's first circuit, after any classical layer that comes before it."""
    angles = encoded
    if isinstance(network, Hybrid) and (before := network.before(context)):
        angles = before(encoded, weights[len(network.weights) :][: network.sizes[0]])[0]
    return angles.reshape(len(encoded), -1)[:, : len(network.inputs)]


def at_other_widths(
    estimator: NetworkEstimator, rows: Floats, most_qubits: int, rng: np.random.Generator
) -> Iterator[Probe]:
    """The model once for each number of qubits that it can have, on the rows cut or repeated to suit."""
    seen = set()
    estimator = clone(estimator).set_params(components=None)
    for components in range(1, _MOST_SWEPT_COMPONENTS + 1):
        try:
            probe = Probe.of(estimator, resized(rows, components), rng)
        except UserError:  # the model does not take this many components
            continue
        if probe.network.qubits > most_qubits:
            return
        if probe.network.qubits not in seen and probe.network.weights:
            seen.add(probe.network.qubits)
            yield probe


def resized(rows: Floats, components: int) -> Floats:
    """The first so many components. Past the last they start again, each time with the rows shifted."""
    rounds = -(-components // rows.shape[1])
    return np.hstack([np.roll(rows, shift, axis=0) for shift in range(rounds)])[:, :components]


def expressibility(states: States) -> float:
    """The Kullback-Leibler divergence of the states' fidelities from those of uniformly random states.

    It is 0 for (states, 2**qubits) that cover the whole space evenly, and log(BINS) for states that all lie
    close together (Sim, Johnson and Aspuru-Guzik, arXiv 1905.10876). The bins are equally likely for random
    states, since bins of equal width would put nearly every pair in the first, from about six qubits on.

    Example:
        >>> round(expressibility(np.tile([1.0 + 0j, 0], (5, 1))), 2)
        3.0
    """
    fidelities = np.abs(states @ states.conj().T)[np.triu_indices(len(states), 1)] ** 2
    quantiles = 1 - (1 - fidelities.clip(0, 1)) ** (states.shape[1] - 1)
    shares = np.histogram(quantiles, BINS, (0, 1))[0] / len(fidelities)
    return float(xlogy(shares, BINS * shares).sum())
