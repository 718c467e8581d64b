"""Other simulators, each given any `GateList` and set up as fast as we could make it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines.reading.gates import Angle, GateList


class Peer(ABC):
    """A circuit on another simulator, optionally with a channel after every gate.

    Given a qubit to `read`, the JAX peers and Qulacs give its (rows, 1) expectation of Z where they would
    give probabilities.
    """

    name: ClassVar[str]

    def __init__(self, circuit: GateList, noise: Noise | None = None, read: int | None = None) -> None:
        self.circuit, self.noise, self.read = circuit, noise, read

    def place(self, array: Floats) -> Any:
        """The array in the simulator's own memory, so that copying it there is not timed."""
        return array

    @abstractmethod
    def probabilities(self, X: Floats, weights: Floats) -> Floats:
        """(rows, 2**qubits), in Qiskit's bit order."""

    def gradient(self, X: Floats, weights: Floats, cotangent: Floats) -> tuple[Floats, Floats]:
        """The probabilities, and the gradient in the weights of their sum weighted by the cotangent."""
        raise NotImplementedError(f"{type(self).__name__} has no gradient")


def value(angle: Angle, parameter: Callable[[int], Any]) -> Any:
    """An angle from a look-up of parameters, with no idle arithmetic for a peer to trace."""
    if angle.parameter is None:
        return angle.offset
    scaled = parameter(angle.parameter) if angle.slope == 1 else angle.slope * parameter(angle.parameter)
    return scaled + angle.offset if angle.offset else scaled
