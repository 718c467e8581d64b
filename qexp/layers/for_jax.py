"""A circuit as a JAX function."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.arrays import Floats
from qexp.engines.base import Engine
from qexp.layers.function import CircuitFunction


def jax_function(
    circuit: QuantumCircuit,
    inputs: Sequence[Parameter],
    weights: Sequence[Parameter],
    observables: Any,
    *,
    engine: Engine | None = None,
) -> Callable[[Any, Any], jax.Array]:
    """`f(rows, weights)`, from (..., inputs) and (weights,) to (..., observables) expectation values.

    It works under `jit`, `vmap`, `grad` and `jacrev`, in both arguments. The circuit runs on the CPU in
    float64, and the result has the type of the arguments.

    Args:
        circuit: It is copied, so later edits do not reach the function.
        inputs: The parameters that take the last axis of the rows, in order.
        weights: The parameters that all rows share.
        observables: One or several, such as `["ZI", SparsePauliOp(["XX", "YY"])]`.
        engine: By default the exact batched one. JAX may repeat or drop a call, so give none that costs
            money.

    Example:
        >>> x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(1)
        >>> _ = circuit.ry(w * x, 0)
        >>> f = jax_function(circuit, [x], [w], ["Z"])
        >>> round(float(jax.grad(lambda w: f(jnp.array([[2.0]]), w).sum())(jnp.array([0.5]))[0]), 4)
        -1.6829
    """
    function = CircuitFunction(circuit, inputs, weights, observables, engine)
    # Under `vmap` every argument gains the same leading axes, of length 1 where it is not mapped.
    callback = partial(jax.pure_callback, vmap_method="expand_dims")
    values, gradients = partial(_values, function), partial(_gradients, function)

    @jax.custom_vjp
    def expectations(rows: jax.Array, weights: jax.Array) -> jax.Array:
        shape = jax.ShapeDtypeStruct((*rows.shape[:-1], function.outputs), rows.dtype)
        return callback(values, shape, rows, weights)

    def backward(arguments: tuple[jax.Array, jax.Array], cotangent: jax.Array) -> Any:
        shapes = tuple(jax.ShapeDtypeStruct(each.shape, each.dtype) for each in arguments)
        return callback(gradients, shapes, *arguments, cotangent)

    expectations.defvjp(lambda *arguments: (expectations(*arguments), arguments), backward)

    def run(rows: Any, weights: Any) -> jax.Array:
        rows, weights = jnp.asarray(rows), jnp.asarray(weights)
        function.check(rows.shape, weights.shape)
        dtype = jnp.result_type(rows, weights, float)
        return expectations(rows.astype(dtype), weights.astype(dtype))

    return run


def _values(function: CircuitFunction, *arguments: jax.Array) -> Any:
    rows, weights = (np.asarray(each, dtype=float) for each in arguments)
    if weights.size == function.weights:
        values = function.values(rows, weights.ravel())
    else:
        values = function.row_by_row.values(_joined(rows, weights, rows.shape[:-1]), np.empty(0))
    return values.astype(arguments[0].dtype)


def _gradients(function: CircuitFunction, *arguments: jax.Array) -> tuple[Any, Any]:
    rows, weights, cotangent = (np.asarray(each, dtype=float) for each in arguments)
    if weights.ndim == 1:
        by_weight, by_input = function.vjp(rows, weights, inputs=True)[1](cotangent)
    else:  # `vmap` wants a gradient in the weights for each of its elements.
        joined = _joined(rows, weights, cotangent.shape[:-1])
        pullback = function.row_by_row.vjp(joined, np.empty(0), inputs=True)[1]
        by_both = pullback(np.broadcast_to(cotangent, (*joined.shape[:-1], function.outputs)))[1]
        by_input = by_both[..., : function.inputs]
        by_weight = by_both[..., function.inputs :].sum(axis=tuple(range(weights.ndim - 1, rows.ndim - 1)))
    return by_input.astype(arguments[0].dtype), by_weight.astype(arguments[0].dtype)


def _joined(rows: Floats, weights: Floats, axes: tuple[int, ...]) -> Floats:
    """(..., inputs + weights) each row with its weights, broadcast against these leading axes."""
    weights = np.expand_dims(weights, tuple(range(weights.ndim - 1, rows.ndim - 1)))
    leading = np.broadcast_shapes(rows.shape[:-1], weights.shape[:-1], axes)
    return np.concatenate([np.broadcast_to(part, (*leading, part.shape[-1])) for part in (rows, weights)], -1)
