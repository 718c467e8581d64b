"""Runs one circuit at many angles through `AerSimulator.run`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit_aer import AerError, AerSimulator

from qexp.arrays import Floats
from qexp.environment import cores
from qexp.errors import UserError, require, unknown
from qexp.progress import bar

# Amplitude updates: fewer than the first do not repay waking threads; the second take about a second.
_THREADED_WORK, _CALL_WORK = 2**24, 2**28
# From this width it pays to fuse gates and channels, which Aer does again for each row.
_FUSED_DENSITY_QUBITS = 6

_METHODS = ("statevector", "density_matrix", "matrix_product_state", "tensor_network")  # the exact ones
_REFUSED = {
    "shots": "set engine.shots",
    "seed_simulator": "set seed",
    "noise_model": "use noise= or engine.device, or give engine=sampler a sampler that has this model",
    "executor": "Aer cannot bind parameters under one, so set QEXP_THREADS",
}


def check_options(options: Mapping[str, Any], *, mixed: bool) -> None:
    """Refuse options that Aer does not know, or that it would ignore or answer with one random trajectory."""
    known = sorted(set(AerSimulator().options) - set(_REFUSED)) if options else []
    for name in options:
        if name in _REFUSED:
            raise UserError(f"engine.options.{name} does not apply to exact probabilities: {_REFUSED[name]}.")
        if name not in known:
            raise unknown("option of Aer", name, known)
    if "method" in options:
        method = options["method"]
        available = [name for name in _METHODS if name in AerSimulator().available_methods()]
        if method not in available:
            raise unknown("engine.options.method", method, available)
        require(
            method == "density_matrix" or not mixed,
            f"engine.options.method={method} would follow one random trajectory of the noise or resets: use "
            "density_matrix, or leave it out.",
        )


def simulate(circuit: QuantumCircuit, angles: Floats, options: Mapping[str, Any]) -> np.ndarray:
    """All that the circuit saves, side by side, for each row of (circuits, slots) angles.

    Args:
        circuit: Slot i is its parameter whose `index` is i. Its labels are rising numbers.
        angles: At least one row.
        options: For `AerSimulator`, with its `method`.
    """
    density = options["method"] == "density_matrix"
    work = len(circuit) * (4 if density else 2) ** circuit.num_qubits
    threads = cores() if len(angles) * work >= _THREADED_WORK else 1
    defaults = {
        "runtime_parameter_bind_enable": options["method"] in ("statevector", "density_matrix"),
        "max_parallel_threads": threads,
        "max_parallel_experiments": threads,
        "enable_truncation": False,
        "fusion_enable": density and circuit.num_qubits >= _FUSED_DENSITY_QUBITS,
        "fusion_threshold": 1,
    }
    size, parts = threads * max(1, _CALL_WORK // work), []
    try:
        simulator = AerSimulator(**defaults | dict(options))
        if len(angles) <= size:
            return _call(simulator, circuit, angles)
        with bar("Simulating circuits", len(angles)) as advance:
            for start in range(0, len(angles), size):  # Short calls let progress show, and Ctrl-C through.
                parts.append(_call(simulator, circuit, angles[start : start + size]))
                advance(len(parts[-1]))
    except (AerError, RuntimeError, TypeError, ValueError) as error:
        message = " ".join(str(error).split())[:200]
        raise UserError(f"Aer failed with {dict(options)}: check engine.options. ({message})") from error
    return np.vstack(parts)


def _call(simulator: AerSimulator, circuit: QuantumCircuit, angles: Floats) -> np.ndarray:
    # Aer builds a bound gate's matrix again for each row, so angles that all rows share are assigned.
    varies = (angles != angles[0]).any(axis=0)
    slots: Sequence[Any] = circuit.parameters
    shared = {slot: angles[0, slot.index] for slot in slots if not varies[slot.index]}
    binds = {slot: angles[:, slot.index].tolist() for slot in slots if varies[slot.index]}
    assigned = circuit.assign_parameters(shared, flat_input=True)
    result = simulator.run(assigned, parameter_binds=[binds] if binds else None, shots=1).result()
    if not result.success:
        raise AerError(result.status)
    rows = [experiment.data.to_dict() for experiment in result.results]
    labels = sorted(rows[0], key=int)
    saved = np.array([np.concatenate([row[label] for label in labels]) for row in rows])
    return saved if binds else saved.repeat(len(angles), axis=0)
