"""Misread bits: what a device reports of them, how they change outcomes, and how that is undone.

A *confusion* is a (qubits, 2, 2) array: each qubit's probability of reading [column] from the state [row].
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qexp.arrays import Floats
from qexp.engines.extrapolation import nearest_distribution
from qexp.errors import require

# Mitigation divides by this difference, so below it the result would be shot noise alone.
_LEAST_CONTRAST = 0.05


def reported_confusion(backend: Any, qubits: Sequence[int]) -> Floats:
    """The confusion of these qubits in a back end's calibration. One that has none is read rightly."""
    from qiskit_aer.noise.device import basic_device_readout_errors  # Aer loads only for a device.

    # The properties come first, as in a fake device's `run`: a target forgets that 1 is misread more than 0.
    properties = backend.properties() if hasattr(backend, "properties") else None
    source = {"target": backend.target} if properties is None else {"properties": properties}
    misread = {qubit: error.probabilities for (qubit,), error in basic_device_readout_errors(**source)}
    return np.array([misread.get(qubit, np.eye(2)) for qubit in qubits], dtype=float)


def misread(probabilities: Floats, confusion: Floats) -> Floats:
    """(circuits, outcomes) after qubit i's bit has passed through `confusion[i]`."""
    shape = probabilities.shape
    # Each step turns the lowest bit and moves it to the top, so that all are back in place at the end.
    for matrix in confusion:
        probabilities = (probabilities.reshape(-1, 2) @ matrix).reshape(shape[0], -1, 2).swapaxes(1, 2)
    return probabilities.reshape(shape)


def check_mitigation(confusion: Floats) -> None:
    """Refuse a calibration that leaves nothing to undo, or that cannot be undone."""
    require(
        np.any(confusion != np.eye(2)),
        "engine.mitigate_readout=true, but this back end reports no read-out error: leave it false.",
    )
    for qubit, contrast in enumerate(np.linalg.det(confusion)):
        require(
            abs(contrast) >= _LEAST_CONTRAST,
            f"The circuit's qubit {qubit} is read on a qubit that hardly tells 0 from 1, which no mitigation "
            "mends: choose another engine.layout.",
        )


def mitigated(frequencies: Floats, confusion: Floats) -> Floats:
    """(circuits, outcomes) probabilities before the misreading.

    Inverting the confusion can leave a sampled outcome below 0. The result is then the nearest distribution.

    Example:
        >>> mitigated(np.array([[0.55, 0.45], [0.95, 0.05]]), np.array([[[0.9, 0.1], [0.2, 0.8]]])).round(3)
        array([[0.5, 0.5],
               [1. , 0. ]])
    """
    return nearest_distribution(misread(frequencies, np.linalg.inv(confusion).astype(float)))
