"""Runs gates on Aer's C++ controller, at many angles in one call.

`AerSimulator.run` ends in the same controller, but spends several times longer than a small
simulation takes on converting the circuit and on a result object for each row.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit_aer.backends.controller_wrappers import AerCircuit, AerConfig, aer_controller_execute

from qexp.arrays import Floats
from qexp.engines.shift import NOISE, Skeleton
from qexp.environment import cores

Matrix = NDArray[np.complex128]
Channels = Mapping[tuple[str, tuple[int, ...]], Matrix]
"""The superoperator that follows a gate or a marker, by its name and qubits."""

# Up to this many amplitudes, one dense matrix is quicker than a run of gates.
_FUSED_AMPLITUDES = {"statevector": 16, "density_matrix": 64}
# Below this many amplitude updates, waking threads costs more than they save.
_THREADED_WORK = 2**24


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
    method = "density_matrix" if channels else "statevector"
    amplitudes = (4 if channels else 2) ** skeleton.qubits
    bound = set(np.flatnonzero(live | (angles != angles[0]).any(axis=0)).tolist())
    gates = [gate for gate in skeleton.gates if gate.name != NOISE or gate[:2] in channels]
    first, fused = angles[0].tolist(), dict[tuple, Matrix]()

    circuit = _Circuit(skeleton.qubits, channels)
    for varies, group in groupby(gates, lambda gate: any(angle.parameter in bound for angle in gate.angles)):
        run = tuple(
            (name, qubits, _values(gate_angles, first), gate_angles) for name, qubits, gate_angles in group
        )
        if varies or len(run) < 4 or amplitudes > _FUSED_AMPLITUDES[method]:
            for name, qubits, values, gate_angles in run:
                columns = {
                    i: angles[:, a.parameter] for i, a in enumerate(gate_angles) if a.parameter in bound
                }
                circuit.gate(name, qubits, values, columns)
            continue
        fixed = tuple(step[:3] for step in run)
        if fixed not in fused:  # A recurrent model repeats one run.
            fused[fixed] = _fuse(skeleton.qubits, fixed, channels)
        circuit.dense(fused[fixed])

    threads = cores() if len(angles) * len(gates) * amplitudes >= _THREADED_WORK else 1
    results = np.array(circuit.execute(method, "save_probabilities", measured, threads))
    # With nothing to bind Aer runs one circuit, which stands for all.
    return results if circuit.bindings else results.repeat(len(angles), axis=0)


def _values(angles: Sequence, slots: Sequence[float]) -> tuple[float, ...]:
    return tuple(offset if slot is None else slots[slot] for offset, _, slot in angles)


def _fuse(qubits: int, run: Sequence[tuple], channels: Channels) -> Matrix:
    """Have Aer multiply fixed gates, and their channels, into one matrix."""
    circuit = _Circuit(qubits, channels)
    for name, wires, values in run:
        circuit.gate(name, wires, values, {})
    method = "superop" if channels else "unitary"
    return circuit.execute(method, f"save_{method}", range(qubits), 1)[0]


class _Circuit:
    """An `AerCircuit`, and the values that its angles take in each experiment."""

    def __init__(self, qubits: int, channels: Channels) -> None:
        self.bindings: list[tuple[tuple[int, int], list[float]]] = []
        self._qubits, self._channels, self._length = qubits, channels, 0
        self._circuit = AerCircuit()
        self._circuit.num_qubits = qubits

    def gate(
        self, name: str, qubits: tuple[int, ...], values: Sequence[float], columns: Mapping[int, Floats]
    ) -> None:
        if name != NOISE:
            self._circuit.gate(name, qubits, values, [], -1, None, name)
            self.bindings += [((self._length, i), column.tolist()) for i, column in columns.items()]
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

    def execute(self, method: str, save: str, qubits: Sequence[int], threads: int) -> list[Any]:
        self._circuit.save_state(
            qubits, save, "average" if save == "save_probabilities" else "single", "saved"
        )
        config = AerConfig()
        config.method, config.n_qubits, config.shots = method, self._qubits, 1
        config.max_parallel_threads = config.max_parallel_experiments = threads
        config.fusion_enable = config.enable_truncation = False
        if self.bindings:
            config.runtime_parameter_bind_enable, config.parameterizations = True, [self.bindings]
        output = aer_controller_execute().execute([self._circuit], {}, config)
        if not output["success"]:
            raise RuntimeError(f"Aer failed: {output['status'][:300]}")
        return [result["data"]["saved"] for result in output["results"]]
