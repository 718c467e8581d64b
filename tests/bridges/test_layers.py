import copy
import pickle
import sys

import numpy as np
import pytest

from qexp import layers
from qexp.engines import AerEngine
from qexp.errors import UserError
from tests.bridges.circuits import OBSERVABLES, differences, expectations, model

RNG = np.random.default_rng(0)
ROWS, W, COTANGENT = RNG.uniform(-2, 2, (4, 2)), RNG.uniform(-2, 2, 3), RNG.normal(size=(4, 2))
VALUES = expectations(ROWS, W)
JACOBIAN = differences(lambda weights: expectations(ROWS, weights), W)
BY_WEIGHT = np.einsum("ro,row->w", COTANGENT, JACOBIAN)
BY_INPUT = differences(lambda rows: np.sum(expectations(rows, W) * COTANGENT), ROWS)


def assert_close(found, wanted):
    assert found.shape == np.shape(wanted)
    np.testing.assert_allclose(np.asarray(found), wanted, atol=1e-5)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.mark.parametrize(
    ("dtype", "engine"), [("float32", None), ("float64", None), ("float64", AerEngine())]
)
def test_a_torch_layer_has_exact_values_and_gradients(torch, dtype, engine):
    layer = layers.TorchLayer(*model(), OBSERVABLES, initial_weights=W, engine=engine)
    rows = torch.tensor(ROWS, dtype=getattr(torch, dtype), requires_grad=True)
    values = layer(rows.reshape(2, 2, 2))
    values.backward(torch.tensor(COTANGENT).reshape(2, 2, 2))
    assert values.dtype == rows.dtype
    assert_close(values.detach(), VALUES.reshape(2, 2, 2))
    assert_close(layer.weight.grad, BY_WEIGHT)
    assert_close(rows.grad, BY_INPUT)


def test_a_torch_layer_is_an_ordinary_module(torch):
    circuit, inputs, weights = model()
    layer, rows = layers.TorchLayer(circuit, inputs, weights, OBSERVABLES), torch.tensor(ROWS)
    circuit.x(0)
    layer.load_state_dict({"weight": torch.tensor(W)})
    with torch.no_grad():
        for same in layer, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
            assert_close(same(rows), VALUES)
        assert_close(layer(rows[0]), VALUES[0])
    assert layer(rows[:0]).shape == (0, 2)
    with pytest.raises(UserError, match=r"shape \(2, 4\): give \(..., 2\)"):
        layer(rows.T)
    circuit, inputs, weights = model()
    alone = layers.TorchLayer(circuit, [], inputs + weights, OBSERVABLES, initial_weights=[*ROWS[0], *W])
    assert_close(alone().detach(), VALUES[0])


def test_a_second_derivative_in_torch_is_an_error_and_not_zero(torch):
    layer = layers.TorchLayer(*model(), OBSERVABLES)
    rows = torch.tensor(ROWS, requires_grad=True)
    values = layer(rows).sum()
    with pytest.raises(UserError, match="second derivative"):
        torch.autograd.grad(values, rows, create_graph=True)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("recording", [True, False])
def test_forward_mode_and_tracing_are_errors_and_not_constants(torch, recording):
    layer, rows = layers.TorchLayer(*model(), OBSERVABLES), torch.tensor(ROWS)
    forward_ad = torch.autograd.forward_ad
    with torch.set_grad_enabled(recording):
        with forward_ad.dual_level(), pytest.raises(UserError, match="forward-mode"):
            layer(forward_ad.make_dual(rows, torch.ones_like(rows)))
        with pytest.raises(UserError, match=r"torch\.jit\.trace"):
            torch.jit.trace(layer, rows)


def test_a_jax_function_has_exact_values_and_gradients_under_jit_and_vmap(jax):
    function = layers.jax_function(*model(), OBSERVABLES)
    for each in function, jax.vmap(function, (0, None)):
        loss = jax.value_and_grad(lambda x, w, each=each: (each(x, w) * COTANGENT).sum(), (0, 1))
        value, (by_input, by_weight) = jax.jit(loss)(ROWS, W)
        assert_close(value, np.sum(VALUES * COTANGENT))
        assert_close(by_input, BY_INPUT)
        assert_close(by_weight, BY_WEIGHT)
    assert_close(jax.jacrev(function, 1)(ROWS, W), JACOBIAN)
    assert_close(jax.vmap(jax.jacrev(function, 1), (0, None))(ROWS, W), JACOBIAN)
    assert_close(jax.vmap(function, (None, 0))(ROWS, np.stack([W, -W])), [VALUES, expectations(ROWS, -W)])
    with pytest.raises(UserError, match="weights have shape"):
        function(ROWS, W[:2])


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match="pip install torch"):
        _ = layers.TorchLayer
