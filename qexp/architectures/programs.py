"""Compiles the circuits of models, and keeps those that can be shared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from qiskit.circuit import Parameter, QuantumCircuit

from qexp import engines
from qexp.engines.base import Engine, Program


@dataclass(frozen=True, eq=False)
class Parametrised:
    """A circuit that nobody changes, with its parameters in their two roles."""

    circuit: QuantumCircuit
    inputs: Sequence[Parameter]
    weights: Sequence[Parameter]

    def program(self, engine: Engine) -> Program:
        """The circuit, compiled."""
        if engine.exact and type(engine) is engines.BatchedEngine:
            return _exact_program(self)
        return engine.compile(self.circuit, self.inputs, self.weights)


@lru_cache(maxsize=16)
def _exact_program(source: Parametrised) -> Program:
    """Without noise or shots a program has no state, so every fit and score of a model can share one."""
    return engines.BatchedEngine().compile(source.circuit, source.inputs, source.weights)
