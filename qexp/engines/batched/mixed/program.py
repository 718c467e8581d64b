"""Programs and batches of mixed states: the noise, the checks and the memory round the kernels."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines.base import NO_MIXED_STATES, NO_STATES, Gradients, OnePullback, States
from qexp.engines.batched.batches import CHUNK_COST, KEPT_STATE_BYTES, SCRATCH_BYTES, keep_freed_memory, tiled
from qexp.engines.batched.jit import undispatched
from qexp.engines.batched.lanes import LANES
from qexp.engines.batched.mixed import kernels
from qexp.engines.batched.mixed.packing import Packed, pack
from qexp.engines.batched.mixed.schedule import MixedSchedule
from qexp.engines.batched.threads import run_chunks
from qexp.engines.deferring import Applied, check_wires, deferred
from qexp.engines.hardware.readout_errors import check_mitigation, misread, mitigated
from qexp.engines.observables import Observables
from qexp.engines.reading.gates import Angle, Gate, GateList, checked
from qexp.engines.shift import Slots, slotted
from qexp.engines.shots import Shots
from qexp.environment import cores
from qexp.errors import UserError, require

if TYPE_CHECKING:
    from qexp.engines.hardware.devices import Device, Placed

MOST_MIXED_QUBITS = 10
"""The widest density matrix, of which a tile takes 64 MB."""

_GRADIENT_BYTES = 2**32
_LANES_BYTES = 8 * LANES
_NO_TILES, _NO_ROWS = np.empty((0, 0, LANES)), np.empty((0, 0))
_FORWARD, _BACKWARD = undispatched(kernels.forward), undispatched(kernels.backward)


class MixedProgram:
    """A compiled circuit whose state is a density matrix.

    Args:
        mitigate: Undo the device's read-out error, after any shots are drawn.
        history: In place of the outcome probabilities, give each qubit's ⟨Z⟩ at each barrier and at the
            end, as (rows, (barriers + 1) * qubits) values. It takes no noise, shots or device.
    """

    def __init__(
        self,
        circuit: GateList,
        noise: Noise | None,
        shots: Shots,
        device: "Device | None" = None,
        *,
        mitigate: bool = False,
        history: bool = False,
    ) -> None:
        self.circuit, self.noise, self.shots = circuit, noise, shots
        self.device, self.mitigate = device, mitigate
        self.packed, self.confusion = _compiled(circuit, noise, device, history)
        if mitigate and self.confusion is not None:
            check_mitigation(self.confusion)
        # Chunks depend on the circuit alone, so sums have one order whatever the number of threads.
        self.chunk_tiles = max(1, 2 * CHUNK_COST // (LANES * self.packed.cost))
        self.gradient_bytes = _LANES_BYTES * (self.packed.room + self.packed.tape + self.packed.checkpoints)
        keep_freed_memory()
        self._bases: dict[str, MixedProgram] = {}

    @cached_property
    def threads(self) -> int:
        """As many as there are cores, and as fit in memory."""
        return max(1, min(cores(), SCRATCH_BYTES // self.gradient_bytes))

    def in_basis(self, basis: str) -> "MixedProgram":
        """The same circuit, with qubit i measured along `basis[i]`."""
        if basis not in self._bases:
            self._bases[basis] = MixedProgram(
                self.circuit.in_basis(basis), self.noise, self.shots, self.device, mitigate=self.mitigate
            )
        return self._bases[basis]

    def bind(self, X: Floats) -> "MixedBatch":
        """Check the (rows, inputs) X, and copy it into tiles."""
        return MixedBatch(self, *tiled(self.circuit, X))


class MixedBatch(OnePullback):
    """A circuit with its rows bound. Results are fresh arrays, and threads may share a batch."""

    def __init__(self, program: MixedProgram, tiles: Floats, rows: int) -> None:
        self._program, self._tiles, self._rows = program, tiles, rows
        self._chunks = -(-len(tiles) // program.chunk_tiles)

    def probabilities(self, weights: Floats) -> Floats:
        return self._forward(self._own(weights), _NO_TILES)

    def states(self, weights: Floats) -> States:
        raise UserError(NO_MIXED_STATES if self._program.circuit.dynamic else NO_STATES)

    def _own_observables(self, observables: Any) -> Observables:
        return Observables.of(observables).on(self._program.circuit.qubits)

    def _in_basis(self, basis: str) -> "MixedBatch":
        return MixedBatch(self._program.in_basis(basis), self._tiles, self._rows)

    def _own(self, weights: Floats) -> Floats:
        """A copy, since optimisers update theirs in place."""
        return self._program.circuit.check_weights(weights).copy()

    def _each_chunk(self, work: Callable[[int, slice, slice], None]) -> None:
        run_chunks(work, self._chunks, self._program.chunk_tiles, self._program.threads)

    def _forward(self, weights: Floats, checkpoints: Floats) -> Floats:
        program, packed = self._program, self._program.packed
        results = np.empty((self._rows, packed.results))

        def work(chunk: int, part: slice, rows: slice) -> None:
            room = np.empty((packed.room, LANES))
            _FORWARD(packed.plan, self._tiles[part], weights, results[rows], checkpoints[part], room)

        self._each_chunk(work)
        if not packed.plan.transformed or not self._rows:
            return results
        np.maximum(results, 0, out=results)  # Rounding must not hand a logarithm -1e-17.
        if program.confusion is None:
            return program.shots.sample(results)
        frequencies = program.shots.sample(misread(results, program.confusion))
        return mitigated(frequencies, program.confusion) if program.mitigate else frequencies

    def _probabilities_vjp(self, weights: Floats, *, inputs: bool) -> tuple[Floats, Gradients]:
        program, packed, weights = self._program, self._program.packed, self._own(weights)
        require(
            program.gradient_bytes <= _GRADIENT_BYTES,
            f"This circuit's gradient needs {program.gradient_bytes / 2**30:.1f} GB of density matrices, and "
            f"the limit is {_GRADIENT_BYTES >> 30} GB: use fewer qubits or gates.",
        )
        keeps = len(self._tiles) * packed.checkpoints * _LANES_BYTES <= KEPT_STATE_BYTES
        kept = np.empty((len(self._tiles), packed.checkpoints, LANES)) if keeps else _NO_TILES

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            cotangent = checked(cotangent, "cotangents", (self._rows, packed.results))
            if program.confusion is not None and not program.mitigate and self._rows:
                cotangent = np.ascontiguousarray(misread(cotangent, program.confusion.swapaxes(1, 2)))
            by_input = np.empty((self._rows, program.circuit.inputs)) if inputs else _NO_ROWS
            by_weight = np.empty((self._chunks, len(weights)))

            def work(chunk: int, part: slice, rows: slice) -> None:
                plan, tiles, checkpoints = packed.plan, self._tiles[part], kept[part]
                room, tape = np.empty((packed.room, LANES)), np.empty((packed.tape, LANES))
                if not keeps:
                    checkpoints = np.empty((len(tiles), packed.checkpoints, LANES))
                    _FORWARD(plan, tiles, weights, np.empty((0, packed.results)), checkpoints, room)
                gradients = by_weight[chunk], by_input[rows]
                _BACKWARD(plan, tiles, weights, cotangent[rows], checkpoints, room, tape, *gradients)

            self._each_chunk(work)
            return by_weight.sum(axis=0), by_input

        return self._forward(weights, kept), pullback


@lru_cache(maxsize=64)
def _compiled(
    circuit: GateList, noise: Noise | None, device: "Device | None", history: bool
) -> tuple[Packed, Floats | None]:
    """The plan, and the confusion of the device's final read-out, which the plan leaves out."""
    slots = slotted(circuit)
    placed = None if device is None else device.place(slots.skeleton)
    skeleton = slots.skeleton if placed is None else placed.skeleton
    measured = range(circuit.qubits) if placed is None else placed.measured
    if noise is not None and noise.placement == "readout":
        skeleton = skeleton.with_noise_at_measurements(measured)
    wires, operations = deferred(skeleton, noise, placed)
    check_wires(wires, skeleton.qubits, MOST_MIXED_QUBITS)
    schedule, terms = MixedSchedule(), _terms(slots, placed)
    for operation in operations:
        if isinstance(operation, Applied):
            schedule.add(operation)
        elif operation.name != "barrier":
            for gate in _unslotted(operation, terms):
                schedule.add(gate)
        elif history:
            schedule.read(measured, strings=False)
    schedule.read(measured, strings=not history)
    confusion = None if placed is None else placed.confusion
    return pack(schedule, circuit.inputs, transformed=not history), confusion


def _terms(slots: Slots, placed: "Placed | None") -> list[list[Angle]]:
    """Each slot as a sum of angles in the circuit's parameters. A transpiler adds up neighbouring ones."""
    own = [*map(Angle, slots.offset.tolist(), slots.slope.tolist(), slots.parameter.tolist())]
    if placed is None:
        return [[angle] for angle in own]
    terms, slopes = [[Angle(offset)] for offset in placed.offsets.tolist()], placed.slopes.tocoo()
    for device_slot, slot, slope in zip(slopes.row, slopes.col, slopes.data.tolist(), strict=True):
        terms[device_slot].append(own[slot].scaled(slope))
    return terms


def _unslotted(gate: Gate, terms: list[list[Angle]]) -> Iterator[Gate]:
    """A rotation by a slot as a rotation for each of its terms; any other gate as it is."""
    if not gate.angles or (slot := gate.angles[0].parameter) is None:
        yield gate
        return
    for term in terms[slot]:
        yield Gate(gate.name, gate.qubits, (term.scaled(gate.angles[0].slope),))
