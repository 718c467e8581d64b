"""Qiskit's primitives and an estimator gradient, on the batched engine.

Example:
    >>> from qiskit.circuit import Parameter, QuantumCircuit
    >>> circuit = QuantumCircuit(1)
    >>> _ = circuit.ry(Parameter("angle"), 0)
    >>> Estimator().run([(circuit, "Z", [[0.0], [1.0]])]).result()[0].data.evs.round(4)
    array([1.    , 0.5403])
"""

from qexp.primitives.estimator import Estimator
from qexp.primitives.gradient import AdjointGradient
from qexp.primitives.sampler import Sampler

__all__ = ["AdjointGradient", "Estimator", "Sampler"]
