"""Angles in which parameters have cancelled, as they do when a circuit is pruned."""

import numpy as np
import pytest
import sympy
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from qexp.engines import AerEngine, BatchedEngine
from qexp.engines.reading import formulas
from qexp.errors import UserError
from qexp.primitives import Estimator

ANGLES = {
    "pruned": lambda w, x, b: (w * x + b).bind({w: 0}),
    "cancelled": lambda w, x, b: x - x + b,
    "divided": lambda w, x, b: x / x * b,
}


def rotation(angle):
    """RY(b), written with x. Which parameter Qiskit lists first differs from one build to the next."""
    w, x, b = map(Parameter, "wxb")
    circuit = QuantumCircuit(1)
    circuit.ry(ANGLES[angle](w, x, b), 0)
    return circuit, x, b


@pytest.mark.parametrize("engine", [BatchedEngine(), AerEngine()], ids=["batched", "aer"])
@pytest.mark.parametrize("angle", ANGLES)
def test_an_angle_that_simplifies_to_one_parameter_is_that_parameter(engine, angle):
    for _ in range(12):
        circuit, x, b = rotation(angle)
        batch = engine.compile(circuit, [x], [b]).bind(np.array([[2.0]]))
        values, pullback = batch.expectations_vjp(np.array([0.3]), ["Z"])
        by_weight, by_input = pullback(np.ones((1, 1)))
        assert (values.item(), by_weight.item(), by_input.item()) == pytest.approx(
            (np.cos(0.3), -np.sin(0.3), 0)
        )


def test_the_estimator_reads_a_pruned_angle():
    for _ in range(12):
        circuit, x, b = rotation("pruned")
        result = Estimator().run([(circuit, "Z", {x: 2.0, b: 0.3})]).result()
        assert result[0].data.evs == pytest.approx(np.cos(0.3))


def test_aer_does_not_share_a_misreading(monkeypatch):
    circuit, x, b = rotation("pruned")
    monkeypatch.setattr(formulas, "_tree", lambda expression: x)
    aer, ours = (
        engine.compile(circuit, [x], [b]).bind(np.array([[2.0]])).expectations(np.array([0.3]), ["Z"]).item()
        for engine in (AerEngine(), BatchedEngine())
    )
    assert (aer, ours) == pytest.approx((np.cos(0.3), np.cos(2)))


def test_a_formula_that_differs_from_qiskits_value_is_refused():
    x, b = map(Parameter, "xb")
    expression = x * b
    with pytest.raises(UserError, match="has another value"):
        formulas._check_reading(sympy.Symbol("x"), expression)
