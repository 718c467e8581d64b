"""A recurrent circuit with memory: each step resets qubit 0, turns it by a sample, and applies one block."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.engines import BatchedEngine
from scripts.bench.harness import Case, Contender, Run
from scripts.bench.peers import scanned

_ROWS, _LAYERS = 64, 2


def cases() -> Iterator[Case]:
    """The gradient from raw angles. Peers get fewer rows where they are slow, or quicker for each row so."""
    for qubits, steps, most in (
        (3, 20, 64),
        (3, 1000, 32),
        (4, 100, 16),
        (5, 100, 4),
        (6, 20, 2),
        (6, 1000, 1),
    ):
        yield _case(qubits, steps, most)


def _block(qubits: int) -> scanned.Block:
    """Layers of RY and RZ on each qubit, each followed by a ring of CX."""
    block, weights = list[tuple[str, tuple[int, ...], int | None]](), count()
    for _ in range(_LAYERS):
        block += [(name, (qubit,), next(weights)) for qubit in range(qubits) for name in ("ry", "rz")]
        block += [("cx", (qubit, (qubit + 1) % qubits), None) for qubit in range(qubits)]
    return block


def _case(qubits: int, steps: int, most: int) -> Case:
    block, rng = _block(qubits), np.random.default_rng(0)
    X, weights = rng.uniform(-np.pi, np.pi, (_ROWS, steps)), rng.uniform(-1, 1, 2 * _LAYERS * qubits)
    cotangent = rng.normal(size=(_ROWS, 2**qubits))
    x, w, circuit = ParameterVector("x", steps), ParameterVector("w", len(weights)), QuantumCircuit(qubits)
    for sample in x:
        circuit.reset(0)
        circuit.ry(sample, 0)
        for name, on, weight in block:
            getattr(circuit, name)(*([] if weight is None else [w[weight]]), *on)

    def ours(rows: int) -> Run:
        program = BatchedEngine().compile(circuit, x, w)

        def run() -> tuple:
            probabilities, pullback = program.bind(X[:rows]).vjp(weights)
            return probabilities, pullback(cotangent[:rows])

        return run

    def theirs(make_step: Callable, rows: int) -> Run:
        return scanned.gradient(make_step, block, qubits, X[:rows], weights, cotangent[:rows])

    return Case(
        name=f"Memory gradient, {qubits} qubits, {steps:,} steps, {_ROWS} series",
        size=_ROWS,
        ours=ours,
        peers=[Contender(name, partial(theirs, step), most) for name, step in scanned.STEPS.items()],
        target=20,
    )
