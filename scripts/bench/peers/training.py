"""Optimisers that hand an estimator's whole objective to JAX: the same rows, start and minibatches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import sympy
from qiskit.circuit import Parameter, ParameterExpression
from scipy.optimize import minimize

from qexp.architectures import Blueprint, PauliReadout
from qexp.architectures.standard.circuit_centric import Biased
from qexp.architectures.standard.dressed import BetweenLayers
from qexp.architectures.standard.reuploading import WeightedOutcomes
from qexp.arrays import Floats
from qexp.engines.reading.parsing import parse
from qexp.learning import losses
from qexp.learning.dense import Dense
from qexp.learning.objective import Objective
from qexp.learning.optimizers import Adam, Cobyla, Found, Optimizer
from scripts.bench.peers.on_jax import JaxPeer

_LINKS: dict[str, Callable] = {
    "identity": lambda values: values,
    "binary": lambda values: jnp.hstack([1 - values, values]),
    "normalise": lambda values: values / values.sum(axis=1, keepdims=True),
    "softmax": jax.nn.softmax,
}
# Each is a sum over the rows.
_LOSSES: dict[losses.Loss, Callable] = {
    losses.negative_log_likelihood: lambda outputs, targets: -(targets * jnp.log(outputs + 1e-12)).sum(),
    losses.squared_class_error: lambda outputs, targets: (
        (targets.sum(axis=1, keepdims=True) * (outputs - (targets > 0)) ** 2).sum() / 2
    ),
    losses.missed_probability: lambda outputs, targets: (targets * (1 - outputs)).sum(),
    losses.squared_error: lambda outputs, targets: ((outputs - targets) ** 2).mean(axis=1).sum(),
    losses.total_output: lambda outputs, targets: outputs.sum(),
}

Model = Callable[[Any, Any], Any]
"""(weights, encoded rows) -> the outputs that the loss sees."""


def _dense(network: Dense) -> Model:
    def outputs(weights: Any, values: Any) -> Any:
        *hidden, (matrix, bias) = _layers(network.widths, weights)
        for layer in hidden:
            values = jax.nn.relu(values @ layer[0] + layer[1])
        values = values @ matrix + bias
        return np.pi * jnp.tanh(values) if network.reconstructs else _LINKS["binary"](jax.nn.sigmoid(values))

    return outputs


def _quantum(network: Blueprint, simulator: type[JaxPeer]) -> Model:
    probabilities, readout, count = _simulated(network, simulator), network.readout, len(network.weights)
    table = readout.operators.settings[0].values if isinstance(readout, PauliReadout) else readout.observables

    def outputs(weights: Any, encoded: Any) -> Any:
        angles, classical = encoded.reshape(-1, encoded.shape[-1]), weights[count:]
        if isinstance(network, BetweenLayers):
            first, classical = jnp.split(classical, [network.qubits**2])
            angles = np.pi / 2 * jnp.tanh(angles @ first.reshape(network.qubits, -1))
        values = (probabilities(angles, weights[:count]) @ table).reshape(len(encoded), -1)
        if isinstance(network, BetweenLayers):
            return jax.nn.softmax(values @ classical.reshape(network.qubits, -1))
        if isinstance(network, Biased):
            return _LINKS["binary"]((1 + values + classical) / 2)
        if isinstance(network, WeightedOutcomes):
            return jnp.stack([1 - values.T, 1 + values.T], axis=-1) / 2 * classical.reshape(-1, 1, 2)
        return _LINKS[readout.link](values)

    return outputs


def _simulated(network: Blueprint, simulator: type[JaxPeer]) -> Callable[[Any, Any], Any]:
    """(angles, weights) -> probabilities. JAX works out each formula, which the peer takes as an input."""
    circuit, formulas = network.circuit.copy_empty_like(), dict[ParameterExpression, Parameter]()
    for instruction in network.circuit.data:
        angle = instruction.params[0] if instruction.is_standard_gate() and instruction.params else None
        if isinstance(angle, ParameterExpression) and angle.num_parameters > 1:
            lifted = formulas.setdefault(angle, Parameter(f"formula{len(formulas)}"))
            circuit.append(instruction.operation.base_class(lifted), instruction.qubits)
        else:
            circuit.append(instruction)
    peer = simulator(parse(circuit, [*network.inputs, *formulas.values()], network.weights).gates)
    if not formulas:
        return peer.in_blocks
    symbols = [[p.sympify() for p in parameters] for parameters in (network.inputs, network.weights)]
    evaluate = sympy.lambdify(symbols, [formula.sympify() for formula in formulas], "jax")
    return lambda angles, weights: peer.in_blocks(
        jnp.column_stack([angles, *evaluate(angles.T, weights)]), weights
    )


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
    """Stands in for an `Objective`. qexp encodes the rows, which spares the peer that work."""

    def __init__(self, objective: Objective, loss: Callable) -> None:
        self.loss = loss
        self.data = jax.device_put(
            (objective.network.encode(objective.rows, objective.context), objective.targets)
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
    It serves one model, whose loss it builds at the first fit and keeps, so that JAX compiles it once.
    """

    own: Optimizer
    simulator: type[JaxPeer] | None
    scipy: bool = False
    kept: list[Callable] = field(default_factory=list)

    def __post_init__(self) -> None:
        """Its fields are not numbers to check."""

    def rows_run(self, rows: int) -> tuple[int, int]:
        return self.own.rows_run(rows)

    def minimise(self, objective: Objective, start: Floats, rng: np.random.Generator) -> Found:
        if not self.kept:
            network: Any = objective.network
            model, loss = (
                _quantum(network, self.simulator) if self.simulator else _dense(network),
                objective.loss,
            )
            self.kept.append(
                lambda weights, rows, targets: _LOSSES[loss](model(weights, rows), targets) / len(rows)
            )
        compiled: Any = _Compiled(objective, self.kept[0])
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
