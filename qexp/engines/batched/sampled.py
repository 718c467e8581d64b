"""The batched engine under shots, where a gradient is sampled as a device would sample it.

An adjoint gradient has no shot noise. So the shifted circuits of the parameter-shift rule are run, each
with shots of its own, as further rows of a program in which every slot is an input.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qexp.arrays import Floats
from qexp.engines.base import Program
from qexp.engines.reading.gates import NOISE, GateList
from qexp.engines.shift import Runner, ShiftBatch, ShiftProgram, Slots

_CHUNK_VALUES = 2**18


class SampledProgram(ShiftProgram):
    """A `Program` with gradients by parameter shift.

    Args:
        prepare: Makes the program that samples the outcomes of a list of gates.
        gate_noise: Whether that program applies a channel after each gate.
    """

    def __init__(self, source: GateList, prepare: Callable[[GateList], Program], *, gate_noise: bool) -> None:
        super().__init__(source, lambda slots: _Runner(slots, prepare, gate_noise))
        self.unshifted = prepare(source)

    def bind(self, X: Floats) -> ShiftBatch:
        """Check and keep the (rows, inputs) angles."""
        return _SampledBatch(self.slots, self.runner, self.slots.source.check_inputs(X).copy(), self)


@dataclass(frozen=True, eq=False)
class _SampledBatch(ShiftBatch):
    program: SampledProgram

    def probabilities(self, weights: Floats) -> Floats:
        """From the program in which all rows share the weights, which is quicker."""
        return self.program.unshifted.bind(self.X).probabilities(weights)


class _Runner(Runner):
    def __init__(self, slots: Slots, prepare: Callable[[GateList], Program], gate_noise: bool) -> None:
        self._slots, self._prepare, self._gate_noise = slots, prepare, gate_noise
        self.chunk = max(1, _CHUNK_VALUES // max(2**slots.skeleton.qubits, slots.skeleton.slots))

    def run(self, chunks: Iterable[Floats], circuits: int) -> Iterator[Floats]:
        for angles in chunks:
            yield self._program.bind(angles).probabilities(np.empty(0))

    @cached_property
    def _program(self) -> Program:
        source, skeleton = self._slots.source, self._slots.skeleton
        before_basis = skeleton.gates[: len(skeleton.gates) - len(source.basis)]
        gates = tuple(gate for gate in before_basis if self._gate_noise or gate.name != NOISE)
        return self._prepare(source._replace(inputs=skeleton.slots, weights=0, gates=gates))
