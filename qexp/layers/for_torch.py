"""A circuit as a PyTorch module."""

from collections.abc import Sequence
from math import tau
from typing import Any

import torch
from qiskit.circuit import Parameter, QuantumCircuit
from torch.autograd import forward_ad

from qexp.arrays import Floats
from qexp.engines.base import Engine
from qexp.errors import UserError
from qexp.layers.function import CircuitFunction


class TorchLayer(torch.nn.Module):
    """Maps (..., inputs) angles to (..., observables) expectation values, with gradients in both.

    The circuit runs on the CPU in float64. The result has the device and the type of the tensors.

    Args:
        circuit: It is copied, so later edits do not reach the layer.
        inputs: The parameters that take the last axis of the input, in order.
        weights: The parameters to train.
        observables: One or several, such as `["ZI", SparsePauliOp(["XX", "YY"])]`.
        initial_weights: By default they are drawn from [0, 2π) with PyTorch's generator.
        engine: By default the exact batched one.

    Attributes:
        weight: (weights,) the trainable parameter.

    Example:
        >>> x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(1)
        >>> _ = circuit.ry(w * x, 0)
        >>> layer = TorchLayer(circuit, [x], [w], ["Z"], initial_weights=[0.5])
        >>> layer(torch.tensor([[2.0]])).sum().backward()
        >>> layer.weight.grad
        tensor([-1.6829])
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        inputs: Sequence[Parameter],
        weights: Sequence[Parameter],
        observables: Any,
        *,
        initial_weights: Any = None,
        engine: Engine | None = None,
    ) -> None:
        super().__init__()
        self._function = CircuitFunction(circuit, inputs, weights, observables, engine)
        if initial_weights is None:
            initial_weights = tau * torch.rand(self._function.weights)
        start = torch.as_tensor(initial_weights, dtype=torch.get_default_dtype())
        self._function.check([self._function.inputs], start.shape)
        self.weight = torch.nn.Parameter(start.detach().clone())

    def forward(self, rows: torch.Tensor | None = None) -> torch.Tensor:
        """(..., observables) for (..., inputs). A circuit with no inputs needs no argument."""
        function, weight = self._function, self.weight
        rows = weight.new_empty(0) if rows is None else rows
        # Either would take the result of the NumPy call below for a constant, and say nothing.
        if torch.jit.is_tracing():
            raise UserError("torch.jit.trace cannot record a TorchLayer: call the model as it is.")
        if any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in (rows, weight)):
            raise UserError(
                "TorchLayer has no forward-mode derivative: use backward() in place of forward_ad."
            )
        function.check(rows.shape, weight.shape)
        if torch.is_grad_enabled() and (rows.requires_grad or weight.requires_grad):
            return _Expectations.apply(function, rows, weight)
        return _result(function.values(_array(rows), _array(weight)), rows, weight)

    def extra_repr(self) -> str:
        function = self._function
        return f"inputs={function.inputs}, weights={function.weights}, observables={function.outputs}"


class _Expectations(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, function: CircuitFunction, rows: torch.Tensor, weight: torch.Tensor
    ) -> torch.Tensor:
        values, ctx.pullback = function.vjp(_array(rows), _array(weight), inputs=ctx.needs_input_grad[1])
        ctx.devices = rows.device, weight.device
        return _result(values, rows, weight)

    @staticmethod
    def backward(ctx: Any, cotangent: torch.Tensor) -> tuple[None, torch.Tensor | None, torch.Tensor]:
        if torch.is_grad_enabled():  # PyTorch would take the gradient for a constant, and say nothing.
            raise UserError("TorchLayer has no second derivative: leave out create_graph=True.")
        by_weight, by_input = ctx.pullback(_array(cotangent))
        of_rows = _tensor(by_input, cotangent.dtype, ctx.devices[0]) if ctx.needs_input_grad[1] else None
        return None, of_rows, _tensor(by_weight, cotangent.dtype, ctx.devices[1])


def _array(tensor: torch.Tensor) -> Floats:
    return tensor.detach().to("cpu", torch.float64).numpy()


def _tensor(array: Floats, dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(array).to(device, dtype)


def _result(values: Floats, rows: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return _tensor(values, torch.promote_types(rows.dtype, weight.dtype), rows.device)
