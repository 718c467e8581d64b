"""Runs gates on Aer's C++ controller, at many angles in one call.

`AerSimulator.run` ends in the same controller, but for small circuits it spends longer on converting
them, and on a result object for each row, than on the simulation.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit_aer.backends.controller_wrappers import AerCircuit, AerConfig, aer_controller_execute

from qexp.arrays import Floats
from qexp.engines.gates import Angle, Gate
from qexp.engines.shift import NOISE, Skeleton
from qexp.environment import cores
from qexp.progress import bar

Matrix = NDArray[np.complex128]
Channels = Mapping[tuple[str, tuple[int, ...]], Matrix]
"""The superoperator that follows a gate or a marker, by its name and qubits."""

# Up to this many amplitudes, one dense matrix is quicker than a run of gates.
_FUSED_AMPLITUDES = {"statevector": 16, "density_matrix": 64}
# From this width Aer's own fusion of gates and channels, which it repeats for each row, pays.
_SELF_FUSED_QUBITS = 6
# Amplitude updates: fewer than the first do not repay waking threads; the second take about a second.
_THREADED_WORK, _CALL_WORK = 2**24, 2**28


def simulate(
    skeleton: Skeleton, angles: Floats, live: NDArray[np.bool_], channels: Channels, measured: Sequence[int]
) -> Floats:
    """Exact (circuits, 2**len(measured)) probabilities.

    Args:
        skeleton: The gates.
        angles: (circuits, slots).
        live: (slots,) those to bind at run time, besides any that differ between circuits.
        channels: With any, Aer evolves a density matrix, since its default follows one random trajectory.
        measured: The qubit behind each bit of an outcome, least significant first.
    """
    gates = [gate for gate in skeleton.gates if gate.name != NOISE or gate[:2] in channels]
    gates = gates if channels else _paired(gates)
    work = max(1, len(gates)) * (4 if channels else 2) ** skeleton.qubits
    threads = cores() if len(angles) * work >= _THREADED_WORK else 1
    size = threads * max(1, _CALL_WORK // work)

    def call(part: Floats) -> Floats:
        circuit = _assemble(skeleton.qubits, gates, part, live, channels)
        results = np.array(circuit.probabilities(measured, threads))
        # With nothing to bind Aer runs one circuit, which stands for all.
        return results if circuit.bindings else results.repeat(len(part), axis=0)

    if len(angles) <= size:
        return call(angles)
    parts = []  # Short calls let progress show, and let Ctrl-C through.
    with bar("Simulating circuits", len(angles)) as advance:
        for start in range(0, len(angles), size):
            parts.append(call(angles[start : start + size]))
            advance(len(parts[-1]))
    return np.vstack(parts)


def _paired(gates: Iterable[Gate]) -> list[Gate]:
    """Write an RY and the RZ just before or after it as one `u`, since a small gate costs only overhead."""
    result: list[Gate] = []
    for gate in gates:
        names = (result[-1].name, gate.name) if result and result[-1].qubits == gate.qubits else ()
        if names == ("ry", "rz"):
            gate = Gate("u", gate.qubits, (*result.pop().angles, *gate.angles, Angle(0.0)))
        elif names == ("rz", "ry"):
            gate = Gate("u", gate.qubits, (*gate.angles, Angle(0.0), *result.pop().angles))
        result.append(gate)
    return result


def _assemble(
    qubits: int, gates: Sequence[Gate], angles: Floats, live: NDArray[np.bool_], channels: Channels
) -> "_Circuit":
    """Bind the gates that vary, and have Aer multiply each run of the others into one matrix."""
    bound = np.flatnonzero(live | (angles != angles[0]).any(axis=0)).tolist()
    columns = dict(zip(bound, angles[:, bound].T.tolist(), strict=True))
    first, fused = angles[0].tolist(), dict[tuple, Matrix]()
    circuit = _Circuit(qubits, channels)
    narrow = (4 if channels else 2) ** qubits <= _FUSED_AMPLITUDES[circuit.method]

    def values(gate: Gate) -> tuple[float, ...]:
        return tuple(offset if slot is None else first[slot] for offset, _, slot in gate.angles)

    for varies, group in groupby(gates, lambda gate: any(slot in columns for *_, slot in gate.angles)):
        run = list(group)
        if varies or len(run) < 4 or not narrow:
            for gate in run:
                varying = [None if a.parameter is None else columns.get(a.parameter) for a in gate.angles]
                circuit.gate(gate.name, gate.qubits, values(gate), varying)
            continue
        fixed = tuple((gate.name, gate.qubits, values(gate)) for gate in run)
        if fixed not in fused:  # A recurrent model repeats one run.
            block = _Circuit(qubits, channels)
            for step in fixed:
                block.gate(*step)
            fused[fixed] = block.matrix()
        circuit.dense(fused[fixed])
    return circuit


class _Circuit:
    """An `AerCircuit`, and the values that its angles take in each experiment."""

    def __init__(self, qubits: int, channels: Channels) -> None:
        self.method = "density_matrix" if channels else "statevector"
        self.bindings: list[tuple[tuple[int, int], list[float]]] = []
        self._qubits, self._channels, self._length = qubits, channels, 0
        self._circuit = AerCircuit()
        self._circuit.num_qubits = qubits

    def gate(
        self,
        name: str,
        qubits: tuple[int, ...],
        values: Sequence[float],
        columns: Sequence[list[float] | None] = (),
    ) -> None:
        if name != NOISE:
            self._circuit.gate(name, qubits, values, [], -1, None, name)
            self.bindings += [((self._length, i), column) for i, column in enumerate(columns) if column]
            self._length += 1
        if (name, qubits) in self._channels:
            self._circuit.superop(qubits, self._channels[name, qubits], -1, None)
            self._length += 1

    def dense(self, matrix: Matrix) -> None:
        if self._channels:
            self._circuit.superop(range(self._qubits), matrix, -1, None)
        else:
            self._circuit.unitary(range(self._qubits), matrix, -1, None, "unitary")
        self._length += 1

    def matrix(self) -> Matrix:
        method = "superop" if self._channels else "unitary"
        self._circuit.save_state(range(self._qubits), f"save_{method}", "single", "saved")
        return self._execute(method, threads=1)[0]

    def probabilities(self, measured: Sequence[int], threads: int) -> list[Floats]:
        self._circuit.save_state(measured, "save_probabilities", "average", "saved")
        return self._execute(self.method, threads=threads)

    def _execute(self, method: str, *, threads: int) -> list[Any]:
        config = AerConfig()
        config.method, config.n_qubits, config.shots, config.enable_truncation = (
            method,
            self._qubits,
            1,
            False,
        )
        config.max_parallel_threads = config.max_parallel_experiments = threads
        config.fusion_enable = method == "density_matrix" and self._qubits >= _SELF_FUSED_QUBITS
        config.fusion_threshold = 1
        if self.bindings:
            config.runtime_parameter_bind_enable, config.parameterizations = True, [self.bindings]
        output = aer_controller_execute().execute([self._circuit], {}, config)
        if not output["success"]:
            raise RuntimeError(f"Aer failed: {output['status'][:300]}")
        return [result["data"]["saved"] for result in output["results"]]
