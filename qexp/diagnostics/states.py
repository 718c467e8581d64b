"""Measures of a set of pure states, given as (states, 2**qubits) amplitudes."""

import numpy as np
from scipy.special import xlogy

from qexp.arrays import Floats
from qexp.engines.base import States

BINS = 20


def fidelity_shares(states: States) -> Floats:
    """(BINS,) the share of all pairs of states whose fidelity falls in each bin, lowest first.

    The bins are equally likely for uniformly random (Haar) states. Bins of equal width would put nearly
    every pair in the first one, from about six qubits on.
    """
    fidelities = np.abs(states @ states.conj().T)[np.triu_indices(len(states), 1)] ** 2
    haar_quantiles = 1 - (1 - fidelities.clip(0, 1)) ** (states.shape[1] - 1)
    return np.histogram(haar_quantiles, BINS, (0, 1))[0] / len(fidelities)


def expressibility(states: States) -> float:
    """The Kullback-Leibler divergence of the states' fidelities from those of uniformly random states.

    It is 0 for states that cover the whole space evenly, and log(BINS) for states that all lie close
    together (Sim, Johnson and Aspuru-Guzik, arXiv 1905.10876).

    Example:
        >>> round(expressibility(np.tile([1.0 + 0j, 0], (5, 1))), 2)
        3.0
    """
    shares = fidelity_shares(states)
    return float(xlogy(shares, BINS * shares).sum())


def entanglement(states: States) -> Floats:
    """(states,) Meyer-Wallach measures: 0 for a product state, and 1 where no qubit alone holds anything.

    Example:
        >>> entanglement(np.array([[1, 0, 0, 0], [1, 0, 0, 1] / np.sqrt(2)], complex)).round(6)
        array([0., 1.])
    """
    qubits = states.shape[1].bit_length() - 1
    purities = np.zeros(len(states))
    for qubit in range(qubits):
        split = states.reshape(len(states), -1, 2, 2**qubit)
        reduced = np.einsum("shal,shbl->sab", split, split.conj())
        purities += (np.abs(reduced) ** 2).sum(axis=(1, 2))
    return (2 * (1 - purities / qubits)).clip(0, 1)


def random_entanglement(qubits: int) -> float:
    """The mean of `entanglement` over uniformly random states."""
    return (2**qubits - 2) / (2**qubits + 1)
