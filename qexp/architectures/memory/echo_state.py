"""An echo-state network (Jaeger, GMD Report 148, 2001): the classical twin of the circuit with memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from qexp.architectures.base import Bound, Context, Network
from qexp.architectures.memory.base import LinearReadout, SeriesFeed, WithMemory
from qexp.arrays import Floats
from qexp.circuits.readouts import Pullback
from qexp.errors import require


@dataclass(frozen=True, eq=False)
class Reservoir(Network):
    """Tanh units with fixed connections, and a trained linear read-out.

    Attributes:
        connections: (units + 2, units) weights from the units, from the sample, and from a constant 1.
    """

    feed: SeriesFeed
    linear: LinearReadout
    connections: Floats

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        return np.zeros(self.linear.size)

    def fitted_to(self, rows: Floats) -> Self:
        fed = replace(self, feed=self.feed.fitted_to(rows))
        return replace(fed, linear=self.linear.fitted_to(fed.encode(rows)))

    def encode(self, rows: Floats, context: Context | None = None) -> Floats:
        """The (rows, steps * units) states."""
        among, from_sample, bias = self.connections[:-2], *self.connections[-2:]
        state, states = np.zeros((len(rows), len(bias))), []
        for sample in self.feed.angles(rows).T:
            state = np.tanh(state @ among + sample[:, None] * from_sample + bias)
            states.append(state)
        return np.hstack(states)

    def compile(self, context: Context) -> Callable[[Floats], Bound]:
        def bind(states: Floats) -> Bound:
            def outputs(weights: Floats) -> Floats:
                return self.linear(states, weights)[0]

            def vjp(weights: Floats) -> tuple[Floats, Pullback]:
                shares, to_both = self.linear(states, weights)
                return shares, lambda cotangent: to_both(cotangent)[1]

            return Bound(outputs, vjp, outputs)

        return bind

    def penalty(self, weights: Floats) -> tuple[float, Floats]:
        return self.linear.penalty(weights)

    def resources(self) -> dict[str, int]:
        return {"classical_parameters": self.linear.size}


@dataclass(frozen=True, kw_only=True)
class EchoState(WithMemory):
    """Random recurrent units, of which only the read-out is trained.

    Attributes:
        radius: The largest size of an eigenvalue of the connections among the units.
        gain: The largest weight from the sample to a unit.
    """

    units: int = 5
    radius: float = 0.9
    gain: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.units <= 2000, f"model.units={self.units}: give 1 to 2,000.")

    def design(self, components: int, classes: int) -> Reservoir:
        connections = np.random.default_rng(self.draw).uniform(-1, 1, (self.units + 2, self.units))
        connections[:-2] *= self.radius / np.abs(np.linalg.eigvals(connections[:-2])).max()
        connections[-2] *= self.gain
        return Reservoir(*self._ends(components, self.units, classes), connections)
