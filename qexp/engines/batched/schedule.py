"""Turns rotations and CX gates into few steps: CX relabels addresses, and what lies between is fused."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

from qexp.engines.batched.dense import SIZE
from qexp.engines.batched.plan import (
    ABOUT_X,
    ABOUT_Z,
    DENSE,
    GROW,
    LEADING_X,
    PAIRED,
    PHASES,
    REAL,
    ROW_PHASES,
    TURN,
    X,
    Y,
    Z,
)
from qexp.engines.reading.gates import Angle

# The time that a step takes for each address, relative to a general one-qubit gate.
_COSTS = {
    GROW: 0.5,
    TURN: 1.0,
    ABOUT_Z: 1.0,  # These three are quicker only going forwards.
    ABOUT_X: 1.0,
    LEADING_X: 1.0,
    REAL: 0.65,
    PAIRED: 0.35,
    PHASES: 0.7,
    ROW_PHASES: 6.0,
    DENSE: 3.2,
}
_HADAMARD_COST = 0.25  # for each qubit


class Factor(NamedTuple):
    """A rotation. Among phases, it turns the parity of the address bits in `mask`."""

    axis: int
    angle: Angle = Angle(0.0)
    mask: int = 0


class Local(NamedTuple):
    """A factor on one qubit."""

    qubit: int
    factor: Factor


class CX(NamedTuple):
    """A controlled NOT."""

    control: int
    target: int


class Twisted(NamedTuple):
    """A rotation of a qubit about X, which goes the other way where the qubit `by` is 1."""

    qubit: int
    by: int
    angle: Angle


Operation = Local | CX | Twisted


@dataclass(frozen=True)
class Fused:
    """A step before it is packed into tables; `plan.STEP` describes the fields."""

    kind: int
    size: int
    factors: list[Factor]
    flip: int = 0
    mask: int = 0
    twist: int = 0
    members: tuple["Fused", ...] = ()


class Schedule:
    """The steps for a list of operations.

    Args:
        operations: The circuit.
        qubits: Its width.
        inputs: How many of its parameters are inputs.
        phases: Gather Z rotations that all rows share into diagonal steps, across CX gates.
        layers: Once the state has its full size, gather them from both ends of a gate, so that what is
            left of a layer of gates is real.
        row_phases: Gather those of inputs too, into steps of their own.
        dense: Keep gates on inputs apart from those that all rows share, and make runs of these dense.
        hadamard: End with a Hadamard gate on each qubit.
        whole: Keep the last Z rotations, which change no outcome's probability.
        loaded: The qubits whose starting state is given, least significant first.

    Attributes:
        flips: For each qubit, the address of the outcome in which it alone is 1.
    """

    def __init__(
        self,
        operations: Iterable[Operation],
        qubits: int,
        inputs: int,
        *,
        phases: bool = False,
        layers: bool = False,
        row_phases: bool = False,
        dense: bool = False,
        hadamard: bool = False,
        whole: bool = False,
        loaded: tuple[int, ...] = (),
    ) -> None:
        self.steps: list[Fused] = []
        self.flips, self._masks = [0] * qubits, [0] * qubits
        self._sizes = [1] * qubits  # The state's size when each qubit last took part in a CX.
        self._pending: list[list[Factor]] = [[] for _ in range(qubits)]
        self._phases: list[Factor] = []
        self._size, self._inputs, self._gathers, self._dense = 1, inputs, phases, dense
        self._layers, self._row_phases, self._full = layers, row_phases, 2**qubits
        self.transformed = hadamard
        self.loaded = 2 ** len(loaded) if loaded else 0
        for bit, qubit in enumerate(loaded):
            self.flips[qubit] = self._masks[qubit] = 1 << bit
            self._size = self._sizes[qubit] = self.loaded
        for operation in operations:
            if isinstance(operation, Local):
                self._push(*operation)
            elif isinstance(operation, CX):
                self._relabel(*operation)
            else:
                self._twist(*operation)
        for chain in self._pending:
            while not (hadamard or whole) and chain and chain[-1].axis == Z:
                chain.pop()
        self._flush_all(range(qubits))
        self.steps.sort(key=lambda step: step.size)
        if dense:
            self.steps = list(self._with_matrices())
        if hadamard or whole:
            self._flush_phases()
        self._mark_real()
        self._mark_axial()
        if hadamard:
            self.flips = self._masks

    @property
    def cost(self) -> float:
        """An estimate of one row's time, in units of one amplitude passing through a general gate."""
        # A gate that mixes inputs and weights is composed again for each tile.
        mixed = [
            s
            for s in self.steps
            if s.kind <= PAIRED and len({self._is_input(factor) for factor in s.factors}) == 2
        ]
        moving = sum(_COSTS[s.kind] * s.size for s in self.steps)
        if self.transformed:
            moving += _HADAMARD_COST * len(self.flips) * self._size
        return moving + 2 * sum(len(step.factors) for step in mixed)

    def _push(self, qubit: int, factor: Factor) -> None:
        chain, angle = self._pending[qubit], factor.angle
        if angle.parameter is None:
            if chain and chain[-1].axis == factor.axis and chain[-1].angle.parameter is None:
                factor = Factor(factor.axis, Angle(chain.pop().angle.offset + angle.offset))
            if factor.angle.offset == 0:
                return
        if (
            self._dense
            and self.flips[qubit]
            and self._is_input(factor)
            and not any(map(self._is_input, chain))
        ):
            self._flush(qubit)
        self._pending[qubit].append(factor)

    def _relabel(self, control: int, target: int) -> None:
        self._flush_all((control, target))
        self._sizes[control] = self._sizes[target] = self._size
        self.flips[control] ^= self.flips[target]
        self._masks[target] ^= self._masks[control]

    def _twist(self, qubit: int, by: int, angle: Angle) -> None:
        self._flush_all((qubit, by))
        self._flush_phases()
        self._sizes[qubit] = self._sizes[by] = self._size
        place = self.flips[qubit], self._masks[qubit], self._masks[by]
        self.steps.append(Fused(ABOUT_X, self._size, [Factor(X, angle)], *place))

    def _flush_all(self, qubits: Iterable[int]) -> None:
        if self._dense:  # Gates on inputs go first, whatever their qubit, so as not to break up the next run.
            for qubit, chain in enumerate(self._pending):
                end = max(
                    (index + 1 for index, factor in enumerate(chain) if self._is_input(factor)), default=0
                )
                self._pending[qubit] = chain[:end]
                self._flush(qubit)
                self._pending[qubit] = chain[end:]
        for qubit in qubits:
            self._flush(qubit)

    def _flush(self, qubit: int) -> None:
        chain, self._pending[qubit] = self._pending[qubit], []
        layered = self._layers and (self._size if self._gathers else self._sizes[qubit]) == self._full
        phases = []
        while (self._gathers or layered) and chain and self._is_phase(chain[-1]):
            phases.append(chain.pop())
        if not self.flips[qubit]:
            # A qubit gets its address bit when first needed, so that early steps are small.
            bit = self.flips[qubit] = self._masks[qubit] = self._size
            self._size *= 2
            self.steps.append(Fused(GROW, self._size, chain, bit, bit))
        elif chain:
            flip, mask = self.flips[qubit], self._masks[qubit]
            # A gate commutes with all since its qubit's last CX, so it can run before later qubits join.
            size = self._size if self._gathers or self._dense else self._sizes[qubit]
            if layered and chain[-1].axis == Y:
                chain = self._without_first_phases(chain, flip, mask)
            if any(_anticommute(phase.mask, flip) for phase in self._phases):
                self._flush_phases()
            self.steps.append(Fused(TURN, size, chain, flip, mask))
        self._phases += [phase._replace(mask=self._masks[qubit]) for phase in phases]

    def _without_first_phases(self, chain: list[Factor], flip: int, mask: int) -> list[Factor]:
        """Move a gate's first Z rotations into a diagonal step before it, if the rest of it is real."""
        count = next(at for at, factor in enumerate(chain) if factor.axis != Z or self._is_input(factor))
        if not count or any(factor.axis != Y for factor in chain[count:]):
            return chain
        phases = [factor._replace(mask=mask) for factor in chain[:count]]
        if not any(_anticommute(phase.mask, flip) for phase in self._phases):
            for step in reversed(self.steps):
                if step.kind == PHASES and step.size == self._full:
                    step.factors.extend(phases)
                    return chain[count:]
                if _anticommute(mask, step.flip):
                    break
        self._phases += phases
        return chain[count:]

    def _flush_phases(self) -> None:
        of_rows = [phase for phase in self._phases if self._is_input(phase)]
        shared = [phase for phase in self._phases if not self._is_input(phase)]
        for kind, factors in (ROW_PHASES, of_rows), (PHASES, shared):
            if factors:
                self.steps.append(Fused(kind, self._size, factors))
        self._phases = []

    def _mark_real(self) -> None:
        steps = self.steps
        for at, step in enumerate(steps):
            if step.kind != TURN or any(factor.axis != Y for factor in step.factors):
                continue
            steps[at], last = replace(step, kind=REAL), steps[at - 1]
            free = at > 0 and last.kind == REAL and (at == 1 or steps[at - 2].kind != PAIRED)
            apart = not _anticommute(last.mask, step.flip) and not _anticommute(step.mask, last.flip)
            if free and apart and last.size == step.size:
                steps[at - 1] = replace(last, kind=PAIRED)

    def _mark_axial(self) -> None:
        steps = self.steps
        for at, step in enumerate(steps):
            axes = {factor.axis for factor in step.factors}
            if step.kind == TURN and axes in ({X}, {Z}):
                steps[at] = replace(step, kind=ABOUT_X if X in axes else ABOUT_Z)
        for at, (step, after) in enumerate(pairwise(steps)):
            together = (step.size, step.flip, step.mask) == (after.size, after.flip, after.mask)
            if step.kind == ABOUT_X and not step.twist and after.twist and together:
                steps[at] = replace(step, kind=LEADING_X)

    def _is_phase(self, factor: Factor) -> bool:
        return factor.axis == Z and (self._row_phases or not self._is_input(factor))

    def _with_matrices(self) -> Iterator[Fused]:
        def joins(step: Fused) -> bool:
            return step.kind == TURN and step.size == SIZE and not any(map(self._is_input, step.factors))

        for joined, group in groupby(self.steps, joins):
            run = tuple(group)
            yield from [Fused(DENSE, SIZE, [], members=run)] if joined and len(run) > _COSTS[DENSE] else run

    def _is_input(self, factor: Factor) -> bool:
        return factor.angle.parameter is not None and factor.angle.parameter < self._inputs


def _anticommute(mask: int, flip: int) -> bool:
    """Whether flipping these address bits changes the parity of those in the mask."""
    return (mask & flip).bit_count() % 2 == 1
