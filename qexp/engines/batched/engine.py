"""The engine, its programs and its batches: checks, memory and chunks round the kernels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines.base import Batch, Engine
from qexp.engines.batched import noisy, pure
from qexp.engines.batched.angles import bind_rows
from qexp.engines.batched.compiler import compile_plan
from qexp.engines.batched.lanes import LANES
from qexp.engines.batched.threads import run_chunks
from qexp.engines.gates import GateList, checked, parse
from qexp.engines.shots import Shots
from qexp.environment import cores
from qexp.errors import require

MOST_QUBITS = 20
MOST_NOISY_QUBITS = 10

_CHUNK_COST = 2**20  # About half a millisecond, which repays waking a thread.
_FUSED_GATES = 2**16  # Tiles' gates that a batch may hold, 16 MB; past this each call composes them.
_KEPT_BYTES = 2**26  # Final states that a pullback may hold; past this it computes them again.
_TAPE_BYTES = 2**28  # Mixed states that one thread may tape for a gradient.
_SCRATCH_BYTES = 2**31  # The working memory of all threads together.

_NO_TILES, _ALL = np.empty((0, 0, 2, LANES)), slice(None)


@dataclass(frozen=True, kw_only=True)
class BatchedEngine(Engine):
    """An exact simulator, vectorised over rows, with adjoint gradients.

    It takes 20 qubits, or 10 with noise after every gate. With `shots` the probabilities are sampled,
    and the gradient remains that of the exact ones.
    """

    def compile(
        self, circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]
    ) -> "BatchedProgram":
        """Prepare a circuit of standard gates whose angles are constant or linear in one parameter."""
        qubits = circuit.num_qubits
        require(
            qubits <= MOST_QUBITS,
            f"The circuit has {qubits} qubits, and the batched engine takes {MOST_QUBITS}: use fewer.",
        )
        require(
            qubits <= MOST_NOISY_QUBITS or not _is_mixed(self.noise),
            f"The circuit has {qubits} qubits, and the batched engine takes {MOST_NOISY_QUBITS} with "
            "noise.placement=gate: use fewer, or noise.placement=readout.",
        )
        return BatchedProgram(parse(circuit, inputs, weights), self.noise, self._shots)

    @cached_property
    def _shots(self) -> Shots:
        return Shots(self.shots, self.seed)


def _is_mixed(noise: Noise | None) -> bool:
    return noise is not None and noise.placement == "gate"


def _read_only(array: Floats) -> Floats:
    """A view of one type whatever the caller's array, since Numba compiles a kernel again for each type."""
    view = array.view()
    view.setflags(write=False)
    return view


class BatchedProgram:
    """A compiled circuit."""

    def __init__(self, circuit: GateList, noise: Noise | None, shots: Shots) -> None:
        self.circuit, self.shots, self.mixed = circuit, shots, _is_mixed(noise)
        self.plan, cost = compile_plan(circuit, noise)
        self.outcomes = 2**circuit.qubits
        self.state_shape = self.outcomes + 1, 2, LANES  # with room to start on a cache line
        self.folds = not self.mixed and shots.shots is None  # whether the kernel can sum marginals itself
        self.state_bytes = 8 * LANES * self.outcomes * (self.outcomes if self.mixed else 2)
        taped = np.count_nonzero(self.plan.steps["has_inputs"] | self.plan.steps["has_weights"])
        self.room = int(max(1, min(taped, _TAPE_BYTES // self.state_bytes))) if self.mixed else 1
        # Chunks depend on the circuit alone, so sums have one order whatever the number of threads.
        self.chunk_tiles = max(2, int(_CHUNK_COST / (LANES * (cost + self.outcomes))))

    @cached_property
    def threads(self) -> int:
        """As many as there are cores, and as fit in memory."""
        return max(1, min(cores(), _SCRATCH_BYTES // ((3 + self.room) * self.state_bytes)))

    def bind(self, X: Floats) -> "BatchedBatch":
        """Take the cosine and sine of each distinct angle of the (rows, inputs) X."""
        return BatchedBatch(self, _read_only(self.circuit.check_inputs(X)))


class BatchedBatch(Batch):
    """A circuit with its rows bound. Results are fresh arrays, and threads may share a batch."""

    def __init__(self, program: BatchedProgram, X: Floats) -> None:
        self._program, self._rows = program, len(X)
        self._table = np.empty((-(-len(X) // LANES), program.plan.bound, 2, LANES))
        self._fused, self._used = _NO_TILES, False
        self._chunks = -(-len(self._table) // program.chunk_tiles)
        self._each_chunk(lambda _, tiles, rows: bind_rows(program.plan, X[rows], self._table[tiles]))

    def probabilities(self, weights: Floats) -> Floats:
        """(rows, 2**qubits) outcome probabilities, in Qiskit's bit order."""
        return self._forward(self._own(weights), _NO_TILES, self._program.outcomes)

    def marginals(self, weights: Floats) -> Floats:
        """(rows, qubits) each qubit's probability of reading 1, with no table of outcomes in between."""
        if not self._program.folds:
            return super().marginals(weights)
        return self._forward(self._own(weights), _NO_TILES, self._program.circuit.qubits)

    def marginals_vjp(self, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """As `vjp`, for the `marginals`."""
        if not self._program.folds:
            return super().marginals_vjp(weights)
        marginals, pullback = self._vjp(weights, self._program.circuit.qubits, input_rows=0)
        return marginals, lambda cotangent: pullback(cotangent)[0]

    def vjp(self, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The probabilities, and the map from their cotangent to the gradient in the weights."""
        probabilities, pullback = self._vjp(weights, self._program.outcomes, input_rows=0)
        return probabilities, lambda cotangent: pullback(cotangent)[0]

    def vjp_with_inputs(self, weights: Floats) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats]]]:
        """As `vjp`, but the pullback also returns the (rows, inputs) gradient in the inputs."""
        return self._vjp(weights, self._program.outcomes, input_rows=self._rows)

    def _own(self, weights: Floats) -> Floats:
        """A copy: optimisers update theirs in place, and a read-only array would compile a new kernel."""
        return self._program.circuit.check_weights(weights).copy()

    def _each_chunk(self, work: Callable[[int, slice, slice], None]) -> None:
        """Call `work` with each chunk's index, tiles and rows."""
        if self._chunks == 1:
            work(0, _ALL, _ALL)
            return

        def run(chunk: int) -> None:
            start, stop = chunk * self._program.chunk_tiles, (chunk + 1) * self._program.chunk_tiles
            work(chunk, slice(start, stop), slice(start * LANES, stop * LANES))

        run_chunks(run, self._chunks, self._program.threads)

    def _forward(self, weights: Floats, states: Floats, width: int) -> Floats:
        program, plan, table, fused = self._program, self._program.plan, self._table, self._fused
        probabilities, ready = np.empty((self._rows, width)), fused is not _NO_TILES
        # A second call means a fit, which repays keeping the gates that depend on inputs alone.
        if self._used and not ready and not program.mixed and len(table) * plan.fused <= _FUSED_GATES:
            fused = np.empty((len(table), plan.fused, 4, LANES))

        def work(chunk: int, tiles: slice, rows: slice) -> None:
            if program.mixed:
                noisy.forward(plan, table[tiles], weights, probabilities[rows])
            else:
                pure.forward(
                    plan, table[tiles], fused[tiles], ready, weights, probabilities[rows], states[tiles]
                )

        self._each_chunk(work)
        self._fused, self._used = fused, True
        return program.shots.sample(probabilities)

    def _vjp(
        self, weights: Floats, width: int, *, input_rows: int
    ) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats]]]:
        program, plan, weights = self._program, self._program.plan, self._own(weights)
        keeps = not program.mixed and len(self._table) * program.state_bytes <= _KEPT_BYTES
        kept = np.empty((len(self._table), *program.state_shape)) if keeps else _NO_TILES

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            cotangent = _read_only(checked(cotangent, "cotangents", (self._rows, width)))
            by_weight = np.zeros((self._chunks, len(weights)))
            by_input = np.zeros((input_rows, program.circuit.inputs))

            def work(chunk: int, tiles: slice, rows: slice) -> None:
                table, fused, states = self._table[tiles], self._fused[tiles], kept[tiles]
                gradients = by_weight[chunk], by_input[rows]
                if program.mixed:
                    ring = np.empty((program.room, program.outcomes**2, LANES))  # NumPy asks for huge pages.
                    noisy.backward(plan, table, weights, cotangent[rows], ring, *gradients)
                    return
                if not keeps:
                    states = np.empty((len(table), *program.state_shape))
                    pure.forward(plan, table, fused, len(fused) > 0, weights, np.empty((0, width)), states)
                pure.backward(plan, table, fused, weights, cotangent[rows], states, *gradients)

            self._each_chunk(work)
            return by_weight[0] if self._chunks == 1 else by_weight.sum(axis=0), by_input

        return self._forward(weights, kept, width), pullback
