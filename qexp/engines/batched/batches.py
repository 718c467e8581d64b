"""Programs and batches of pure states: the checks, the memory and the chunks round the kernels."""

import cmath
from collections.abc import Callable
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines.base import NO_STATES, Batch, Gradients, States
from qexp.engines.batched import expectations, pure
from qexp.engines.batched.angles import tile_rows
from qexp.engines.batched.compiler import compile_plan, global_phase
from qexp.engines.batched.jit import undispatched
from qexp.engines.batched.lanes import LANES
from qexp.engines.batched.plan import (
    AMPLITUDES,
    EXPECTATIONS,
    MARGINALS,
    PROBABILITIES,
    READINGS,
    TERM,
    Table,
)
from qexp.engines.batched.readings import kept_length
from qexp.engines.batched.threads import run_chunks
from qexp.engines.observables import Observables
from qexp.engines.reading.gates import GateList, checked, shaped
from qexp.engines.shots import Shots
from qexp.environment import cores
from qexp.errors import require

CHUNK_COST = 2**20  # About half a millisecond, which repays waking a thread.
_KEPT_GATE_BYTES = (
    2**25
)  # Cosines, sines and gates that a batch may hold; past this each call works them out.
_CACHE_BYTES = 2**20  # So many are quicker to keep than to work out twice, even for one gradient.
KEPT_STATE_BYTES = 2**26  # States that a pullback may hold; past this it computes them again.
SCRATCH_BYTES = 2**31  # The working memory of all threads together.

_NO_TILES, _NO_TERMS, _NO_ROWS = np.empty((0, 0, LANES)), np.empty(0, TERM), np.empty((0, 0))
_TILE_ROWS = undispatched(tile_rows)
_FORWARD, _BACKWARD = undispatched(pure.forward), undispatched(pure.backward)


def tiled(circuit: GateList, X: Floats) -> tuple[Floats, int]:
    """The checked (rows, inputs) X as (tiles, inputs, LANES), and how many rows it has."""
    X = shaped(X, "input angles", (None, circuit.inputs))
    tiles = np.empty((-(-len(X) // LANES), circuit.inputs, LANES))
    if not _TILE_ROWS(X, tiles):
        circuit.check_inputs(X)  # names the value that is not finite
    return tiles, len(X)


def keep_freed_memory() -> None:
    """Have glibc reuse arrays of some MB, which it would hand back to the system and fault in again.

    Its limit for that rises to the largest block, of up to 32 MB, that has ever been freed. This spares a
    third of the time on tens of thousands of rows, and costs nothing, as the block is never touched.
    """
    np.empty(2**25 - 2**16, np.uint8)


class BatchedProgram:
    """A compiled circuit, with noise at most at its read-out. A `whole` one gives states too."""

    def __init__(self, circuit: GateList, noise: Noise | None, shots: Shots, *, whole: bool = False) -> None:
        self.circuit, self.noise, self.shots = circuit, noise, shots
        self.plan, cost = compile_plan(circuit, noise, whole=whole)
        self.outcomes = 2**circuit.qubits
        # A tile's kept states for each reading, with room to start on a cache line.
        self.state_lanes = [kept_length(self.plan, reading) + 1 for reading in READINGS]
        self._room = pure.room_for(self.plan, circuit.inputs)
        self.kept_bytes = 8 * LANES * self.plan.kept
        self.folds = shots.shots is None  # whether the kernel can sum marginals itself
        self.exact = noise is None and shots.shots is None
        # Chunks depend on the circuit alone, so sums have one order whatever the number of threads.
        self.quick_tiles = int(CHUNK_COST / (LANES * (cost + self.outcomes)))
        self.chunk_tiles = max(2, self.quick_tiles)
        keep_freed_memory()
        self._bases: dict[str, BatchedProgram] = {}
        self._terms: WeakKeyDictionary[Observables, Table] = WeakKeyDictionary()

    @cached_property
    def threads(self) -> int:
        """As many as there are cores, and as fit in memory."""
        state_bytes = (6 if self.plan.transformed else 4) * 2 * 8 * LANES * self.outcomes
        return max(1, min(cores(), SCRATCH_BYTES // state_bytes))

    @cached_property
    def whole(self) -> "BatchedProgram":
        """The same circuit with the last phases that no outcome's probability shows."""
        return BatchedProgram(self.circuit, self.noise, self.shots, whole=True)

    def room(self, width: int) -> Floats:
        """Working memory for a kernel that reads so many values."""
        return np.empty((self._room + width, LANES))

    def in_basis(self, basis: str) -> "BatchedProgram":
        """The same circuit, with qubit i measured along `basis[i]`."""
        if basis not in self._bases:
            self._bases[basis] = BatchedProgram(self.circuit.in_basis(basis), self.noise, self.shots)
        return self._bases[basis]

    def terms(self, observables: Observables) -> Table:
        """The observables as the kernels read them."""
        if (terms := self._terms.get(observables)) is None:
            terms = self._terms[observables] = expectations.tabulate(observables, self.plan)
        return terms

    def bind(self, X: Floats) -> "BatchedBatch":
        """Check the (rows, inputs) X, and copy it into tiles."""
        return BatchedBatch(self, *tiled(self.circuit, X))


class BatchedBatch(Batch):
    """A circuit with its rows bound. Results are fresh arrays, and threads may share a batch."""

    def __init__(self, program: BatchedProgram, tiles: Floats, rows: int) -> None:
        self._program, self._tiles, self._rows = program, tiles, rows
        self._kept, self._used = _NO_TILES, False
        self._chunks = -(-len(tiles) // program.chunk_tiles)

    def probabilities(self, weights: Floats) -> Floats:
        return self._forward(self._own(weights), PROBABILITIES, _NO_TERMS, self._program.outcomes)

    def vjp(self, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        probabilities, pullback = self._vjp(weights, PROBABILITIES, _NO_TERMS, self._program.outcomes, False)
        return probabilities, lambda cotangent: pullback(cotangent)[0]

    def vjp_with_inputs(self, weights: Floats) -> tuple[Floats, Gradients]:
        return self._vjp(weights, PROBABILITIES, _NO_TERMS, self._program.outcomes, True)

    def marginals(self, weights: Floats) -> Floats:
        if not self._program.folds:
            return super().marginals(weights)
        return self._forward(self._own(weights), MARGINALS, _NO_TERMS, self._program.circuit.qubits)

    def _marginals_vjp(self, weights: Floats, *, inputs: bool) -> tuple[Floats, Gradients]:
        if not self._program.folds:
            return super()._marginals_vjp(weights, inputs=inputs)
        return self._vjp(weights, MARGINALS, _NO_TERMS, self._program.circuit.qubits, inputs)

    def states(self, weights: Floats) -> States:
        program, weights = self._program, self._own(weights)
        require(program.exact, NO_STATES)
        states = self._whole._forward(weights, AMPLITUDES, _NO_TERMS, 2 * program.outcomes).view(complex)
        constant, slopes = global_phase(program.circuit)
        inputs = program.circuit.inputs
        phase = constant + slopes[inputs:] @ weights
        if np.count_nonzero(slopes[:inputs]):
            states *= np.exp(1j * ((slopes[:inputs] @ self._tiles).reshape(-1, 1)[: self._rows] + phase))
        elif phase:
            states *= cmath.exp(1j * phase)
        return states

    def expectations(self, weights: Floats, observables: Any) -> Floats:
        if not self._program.exact:
            return super().expectations(weights, observables)
        read = self._own_observables(observables)
        if (sums := read.of_marginals) is not None:
            return self.marginals(weights).dot(sums[0]) + sums[1]
        batch = self if read.diagonal else self._whole
        return batch._forward(self._own(weights), EXPECTATIONS, batch._program.terms(read), read.count)

    def expectations_vjp(
        self, weights: Floats, observables: Any, *, inputs: bool = True
    ) -> tuple[Floats, Gradients]:
        if not self._program.exact:
            return super().expectations_vjp(weights, observables, inputs=inputs)
        read = self._own_observables(observables)
        if (sums := read.of_marginals) is not None:
            marginals, pullback = self._marginals_vjp(weights, inputs=inputs)
            (matrix, offset), shape = sums, (self._rows, read.count)
            values = marginals.dot(matrix) + offset
            return values, lambda cotangent: pullback(checked(cotangent, "cotangents", shape).dot(matrix.T))
        batch = self if read.diagonal else self._whole
        return batch._vjp(weights, EXPECTATIONS, batch._program.terms(read), read.count, inputs)

    def _own_observables(self, observables: Any) -> Observables:
        return Observables.of(observables).on(self._program.circuit.qubits)

    def _in_basis(self, basis: str) -> "BatchedBatch":
        return BatchedBatch(self._program.in_basis(basis), self._tiles, self._rows)

    @cached_property
    def _whole(self) -> "BatchedBatch":
        return BatchedBatch(self._program.whole, self._tiles, self._rows)

    def _own(self, weights: Floats) -> Floats:
        """A copy, since optimisers update theirs in place."""
        return shaped(weights, "weights", (self._program.circuit.weights,)).copy()

    def _each_chunk(self, work: Callable[[int, slice, slice], None]) -> None:
        run_chunks(work, self._chunks, self._program.chunk_tiles, self._program.threads)

    def _forward(
        self, weights: Floats, reading: int, terms: Table, width: int, states: Floats = _NO_TILES
    ) -> Floats:
        program, plan, tiles, kept = self._program, self._program.plan, self._tiles, self._kept
        results, ready = np.empty((self._rows, width)), kept is not _NO_TILES
        if not ready:
            # A second call means a fit, which repays keeping what depends on the inputs alone.
            room = _KEPT_GATE_BYTES if self._used else 0 if states is _NO_TILES else _CACHE_BYTES
            if len(tiles) * program.kept_bytes <= room:
                kept = np.empty((len(tiles), plan.kept + 1, LANES))
        if self._chunks == 1:  # A minibatch is over so soon that slicing would show.
            if not _FORWARD(
                plan, tiles, kept, ready, weights, reading, terms, results, states, program.room(width)
            ):
                program.circuit.check_weights(weights)  # names the one that is not finite
        else:

            def work(chunk: int, part: slice, rows: slice) -> None:
                reads = reading, terms, results[rows], states[part], program.room(width)
                _FORWARD(plan, tiles[part], kept[part], ready, weights, *reads)

            program.circuit.check_weights(weights)
            self._each_chunk(work)
        self._kept, self._used = kept, True
        return program.shots.sample(results)

    def _vjp(
        self, weights: Floats, reading: int, terms: Table, width: int, inputs: bool
    ) -> tuple[Floats, Gradients]:
        program, plan, weights = self._program, self._program.plan, self._own(weights)
        lanes = program.state_lanes[reading]
        keeps = len(self._tiles) * (lanes - 1) * 8 * LANES <= KEPT_STATE_BYTES
        final = np.empty((len(self._tiles), lanes, LANES)) if keeps else _NO_TILES

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            cotangent = shaped(cotangent, "cotangents", (self._rows, width))
            by_input = np.empty((self._rows, program.circuit.inputs)) if inputs else _NO_ROWS
            if keeps and self._chunks == 1:
                total, tiles, kept = np.empty(len(weights)), self._tiles, self._kept
                if _BACKWARD(
                    plan,
                    tiles,
                    kept,
                    weights,
                    reading,
                    terms,
                    cotangent,
                    final,
                    total,
                    by_input,
                    program.room(width),
                ):
                    return total, by_input
            by_weight = np.empty((self._chunks, len(weights)))

            def work(chunk: int, part: slice, rows: slice) -> None:
                tiles, kept, states = self._tiles[part], self._kept[part], final[part]
                gradients = by_weight[chunk], by_input[rows]
                room = program.room(width)
                if not keeps:
                    states, unread = np.empty((len(tiles), lanes, LANES)), np.empty((0, width))
                    _FORWARD(plan, tiles, kept, len(kept) > 0, weights, reading, terms, unread, states, room)
                _BACKWARD(
                    plan, tiles, kept, weights, reading, terms, cotangent[rows], states, *gradients, room
                )

            self._each_chunk(work)
            total = by_weight.sum(axis=0)
            if inputs or not np.isfinite(total).all():  # Otherwise a pass over the cotangent is spared.
                checked(cotangent, "cotangents", (self._rows, width))
            return total, by_input

        return self._forward(weights, reading, terms, width, final), pullback
