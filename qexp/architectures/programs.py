"""Compiles the circuits of models, and keeps those that can be shared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

from qiskit.circuit import Parameter, QuantumCircuit

from qexp import engines
from qexp.engines.base import Engine, Program


@dataclass(frozen=True, eq=False)
class Parametrised:
    """A circuit that nobody changes, with its parameters in their two roles."""

    circuit: QuantumCircuit
    inputs: Sequence[Parameter]
    weights: Sequence[Parameter]

    @cached_property
    def origin(self) -> Self:
        """Itself; but a shallow copy, made once this has been read, keeps the object that it came from."""
        return self

    def program(self, engine: Engine) -> Program:
        """The circuit, compiled."""
        if is_exact_batched(engine):
            return _exact_program(self.origin)
        return engine.compile(self.circuit, self.inputs, self.weights)


def is_exact_batched(engine: Engine) -> bool:
    """Whether it is the batched engine itself, with no noise or shots."""
    return engine.exact and type(engine) is engines.BatchedEngine


@lru_cache(maxsize=16)
def _exact_program(source: Parametrised) -> Program:
    """Without noise or shots a program has no state, so every fit and score of a model can share one."""
    return engines.BatchedEngine().compile(source.circuit, source.inputs, source.weights)
