"""Optimisers that hand an estimator's whole objective to JAX: the same rows, start and minibatches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.optimize import minimize

from qexp.architectures.blueprint import Blueprint
from qexp.arrays import Floats
from qexp.engines.gates import parse
from qexp.learning import losses
from qexp.learning.objective import Objective
from qexp.learning.optimizers import Adam, Cobyla, Found, Optimizer
from scripts.bench.peers.on_jax import JaxPeer

_LINKS: dict[str, Callable] = {
    "identity": lambda values: values,
    "binary": lambda values: jnp.hstack([1 - values, values]),
    "normalise": lambda values: values / values.sum(axis=1, keepdims=True),
    "softmax": jax.nn.softmax,
}
_LOSSES: dict[losses.Loss, Callable] = {
    losses.negative_log_likelihood: lambda outputs, targets: (
        -(targets * jnp.log(outputs + 1e-12)).sum(axis=1)
    ),
    losses.squared_error: lambda outputs, targets: ((outputs - targets) ** 2).mean(axis=1),
    losses.total_output: lambda outputs, targets: outputs,
}


@cache
def _mean_loss(simulator: type[JaxPeer] | None, network: Any, loss: losses.Loss) -> Callable:
    """(weights, (rows, copies, inputs), targets) -> the loss. `network` is a blueprint or dense widths."""
    peer = simulator(parse(network.circuit, network.inputs, network.weights)) if simulator else None

    def outputs(weights: Any, inputs: Any) -> Any:
        values = inputs.reshape(-1, inputs.shape[-1])
        if peer is None:
            *hidden, (matrix, bias) = _layers(network[0], weights)
            for layer in hidden:
                values = jax.nn.relu(values @ layer[0] + layer[1])
            values = values @ matrix + bias
            return np.pi * jnp.tanh(values) if network[1] else _LINKS["binary"](jax.nn.sigmoid(values))
        values = peer.in_blocks(values, weights) @ network.readout.observables
        return _LINKS[network.readout.link](values.reshape(len(inputs), -1))

    return lambda weights, inputs, targets: _LOSSES[loss](outputs(weights, inputs), targets).mean()


def _layers(widths: Sequence[int], weights: Any) -> Iterator[tuple[Any, Any]]:
    for wide, out in pairwise(widths):
        table, weights = weights[: (wide + 1) * out].reshape(-1, out), weights[(wide + 1) * out :]
        yield table[:-1], table[-1]


_jitted = cache(jax.jit)
_with_gradient = cache(lambda loss: jax.jit(jax.value_and_grad(loss)))


@cache
def _adam_steps(loss: Callable, learning_rate: float) -> Callable:
    """Takes a step for each row of (batches, rows) indices, in one compiled loop."""

    def steps(carried: Any, batches: Any, inputs: Any, targets: Any) -> Any:
        def step(carried: Any, batch: Any) -> Any:
            value, gradient = jax.value_and_grad(loss)(carried[0], inputs[batch], targets[batch])
            updates, state = optax.adam(learning_rate).update(gradient, carried[1])
            return (optax.apply_updates(carried[0], updates), state), value * len(batch)

        return jax.lax.scan(step, carried, batches)

    return jax.jit(steps)


class _Compiled:
    """Stands in for an `Objective`. qexp computes the angles, which spares the peer that work."""

    def __init__(self, objective: Objective, simulator: type[JaxPeer] | None) -> None:
        network: Any = objective.network
        if isinstance(network, Blueprint):
            inputs = network.feed.angles(objective.rows, objective.context)
        else:
            inputs, network = objective.rows, (tuple(network.widths), network.reconstructs)
        self.loss = _mean_loss(simulator, network, objective.loss)
        self.data = jax.device_put(
            (inputs.reshape(len(objective.rows), -1, inputs.shape[1]), objective.targets)
        )

    def value(self, weights: Floats) -> float:
        return float(_jitted(self.loss)(weights, *self.data))

    def gradient(self, weights: Floats) -> tuple[float, Floats]:
        value, gradient = _with_gradient(self.loss)(weights, *self.data)
        return float(value), np.asarray(gradient)


@dataclass(frozen=True)
class OnJax(Optimizer):
    """The `own` optimiser's work on a simulator; None for a dense network.

    Adam is optax's. COBYLA is SciPy's with `scipy`; otherwise the optimiser is qexp's own.
    """

    own: Optimizer
    simulator: type[JaxPeer] | None
    scipy: bool = False

    def __post_init__(self) -> None:
        """Its fields are not numbers to check."""

    def passes(self) -> tuple[int, int]:
        return self.own.passes()

    def minimise(self, objective: Objective, start: Floats, rng: np.random.Generator) -> Found:
        compiled: Any = _Compiled(objective, self.simulator)
        if isinstance(self.own, Adam):
            return _optax(self.own, compiled, start, rng)
        if isinstance(self.own, Cobyla) and self.scipy:
            return _scipy(self.own, compiled, start)
        return self.own.minimise(compiled, start, rng)


def _scipy(own: Cobyla, compiled: _Compiled, start: Floats) -> Found:
    history = []

    def loss(weights: Floats) -> float:
        history.append(compiled.value(weights))
        return history[-1]

    options = {"maxiter": own.evaluations, "rhobeg": own.step, "tol": 1e-6}
    return minimize(loss, start, method="COBYLA", options=options).x, history


def _optax(own: Adam, compiled: _Compiled, start: Floats, rng: np.random.Generator) -> Found:
    steps, rows, history = _adam_steps(compiled.loss, own.learning_rate), len(compiled.data[0]), []
    carried = jnp.asarray(start), optax.adam(own.learning_rate).init(jnp.asarray(start))
    for _ in range(own.epochs):
        whole, rest = np.split(rng.permutation(rows), [rows - rows % own.batch_size])
        history.append(0.0)
        for batches in (each for each in (whole.reshape(-1, own.batch_size), rest[None]) if each.size):
            carried, totals = steps(carried, batches, *compiled.data)
            history[-1] += float(np.sum(np.asarray(totals))) / rows
    return np.asarray(carried[0]), history
