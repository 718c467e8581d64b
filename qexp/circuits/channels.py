"""One-qubit noise channels as Kraus operators, and where they act."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from qexp.errors import require, unknown

Kraus = NDArray[np.complex128]
Placement = Literal["readout", "gate"]

_I, _X, _Y, _Z = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])


def _paulis(*paulis: Kraus) -> Callable[[float], list]:
    return lambda eta: [np.sqrt(1 - eta) * _I, *(np.sqrt(eta / len(paulis)) * pauli for pauli in paulis)]


def _damping(jump: list[list[int]]) -> Callable[[float], list]:
    return lambda eta: [np.diag([1, np.sqrt(1 - eta)]), np.sqrt(eta) * np.array(jump)]


CHANNELS = {
    "bit_flip": _paulis(_X),
    "phase_flip": _paulis(_Z),
    "bit_phase_flip": _paulis(_Y),
    "depolarizing": _paulis(_X, _Y, _Z),
    "amplitude_damping": _damping([[0, 1], [0, 0]]),
    "phase_damping": _damping([[0, 0], [0, 1]]),
}


@dataclass(frozen=True, eq=False)
class Noise:
    """A channel on each qubit before measurement (`readout`), or on a gate's qubits after it (`gate`).

    Attributes:
        kraus: (operators, 2, 2), with the sum of K†K equal to the identity.
    """

    kraus: Kraus
    placement: Placement = "readout"

    def __post_init__(self) -> None:
        if self.placement not in get_args(Placement):
            raise unknown("noise.placement", self.placement, get_args(Placement))
        kraus = np.asarray(self.kraus, dtype=complex)
        require(kraus.shape[1:] == (2, 2), f"Kraus operators must be 2x2 matrices, not {kraus.shape[1:]}.")
        total = np.einsum("kji,kjl->il", kraus.conj(), kraus)
        require(
            np.allclose(total, _I, rtol=0, atol=1e-3),
            f"These Kraus operators lose probability: the sum of K†K is {np.round(total, 4).tolist()}, "
            "and must be the identity.",
        )
        # Operators typed with a few digits become an exact channel: K (sum of K†K)^(-1/2).
        values, vectors = np.linalg.eigh(total)
        object.__setattr__(self, "kraus", kraus @ (vectors / np.sqrt(values)) @ vectors.conj().T)

    @classmethod
    def named(cls, channel: str, strength: float, placement: Placement = "readout") -> "Noise":
        """One of `CHANNELS` at a strength from 0 to 1."""
        if channel not in CHANNELS:
            raise unknown("noise channel", channel, CHANNELS)
        _check_strength(strength)
        return cls(np.array(CHANNELS[channel](strength)), placement)

    def measurement(self) -> tuple[Kraus | None, NDArray[np.float64]]:
        """The channel just before a measurement, as a unitary (if one is needed) and [true, read] chances.

        The effects of reading 0 and 1 add up to the identity, so one basis makes both diagonal. Measuring
        in that basis and misreading the bit is exact for any channel, and needs no density matrix.
        """
        effect = self.kraus[:, 0].conj().T @ self.kraus[:, 0]
        unitary, zero = None, effect.diagonal().real
        if abs(effect[0, 1]) > 1e-15:
            zero, vectors = np.linalg.eigh(effect)
            unitary = vectors.conj().T
        return unitary, np.column_stack([zero, 1 - zero]).clip(0, 1)

    def diluted(self, strength: float) -> "Noise":
        """This channel with probability `strength`, and otherwise nothing."""
        _check_strength(strength)
        kraus = [np.sqrt(1 - strength) * _I, *np.sqrt(strength) * self.kraus]
        return Noise(np.array(kraus), self.placement)


def _check_strength(strength: float) -> None:
    require(0 <= strength <= 1, f"Noise strength {strength} is no probability: choose one from 0 to 1.")
