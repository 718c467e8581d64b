"""Will it train? Measures an unfitted model's signal against shot noise, at its own width and at others."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone, is_classifier

from qexp.architectures import Blueprint
from qexp.arrays import Floats, Ints
from qexp.diagnostics.circuits import MANY_SHOTS, Probe, at_other_widths, expressibility, resized
from qexp.engines import BatchedEngine
from qexp.errors import UserError, require
from qexp.learning.estimators import NetworkEstimator
from qexp.learning.kernels.base import KernelEstimator
from qexp.learning.kernels.landmarks import KernelScorer
from qexp.progress import bar

NO_CIRCUIT = (
    "This model has no circuit, so there is nothing to diagnose. Name a quantum one, as in "
    "`qexp diagnose model=qsvm_rqnn_v1`."
)
# A variance under this is rounding: the weight cannot move the output.
IDLE = 1e-24
# Every measure is over draws or pairs of rows, so a few hundred rows make it steady.
_MOST_ROWS = 200
# Other widths stop here, which keeps their sweep to seconds.
_MOST_SWEPT_QUBITS = 10
# Shot noise is measured on about this many shifted circuits, or on the pairs of this many rows.
_NOISY_CIRCUITS, _NOISY_ROWS = 3000, 25


@dataclass(frozen=True, kw_only=True, eq=False)
class Trainability:
    """How much a model has to learn from. Its *signal* is a circuit's slopes, or a kernel's values.

    Attributes:
        shots: How many a circuit takes before the signal is as large as its shot noise. None where there
            is no signal, or a device cannot measure it.
        by_qubits: The variance of the signal, for each width that the model can have.
    """

    qubits: int
    shots: float | None
    by_qubits: dict[int, float]


@dataclass(frozen=True, kw_only=True, eq=False)
class CircuitTrainability(Trainability):
    """A circuit at random weights. The signal is that of the median weight, of those that are not idle.

    Attributes:
        variances: (weights,) the variance of the output's slope in each of the circuit's weights.
        expressibility: None for a circuit without weights, or with no pure state.
    """

    variances: Floats
    expressibility: float | None


@dataclass(frozen=True, kw_only=True, eq=False)
class KernelTrainability(Trainability):
    """A kernel on some rows.

    Attributes:
        values: Its value for each pair of different rows.
        nearest: The median, over the rows, of a row's largest value with another.
    """

    values: Floats
    nearest: float


def diagnose(
    estimator: object, rows: Floats, labels: Ints, *, samples: int = 200, seed: int = 0
) -> Trainability:
    """Measure whether an unfitted quantum model can be trained on (rows, components).

    Args:
        estimator: A `QuantumClassifier`, a `QuantumAutoencoder` or a kernel model.
        rows: Training rows, of which at most 200 are used.
        labels: (rows,) their classes. Only a kernel classifier reads them.
        samples: How many sets of random weights each measurement draws.
        seed: Seeds the draws.

    Example:
        >>> from qexp import QuantumClassifier
        >>> rows = np.random.default_rng(0).normal(size=(20, 4))
        >>> found = diagnose(QuantumClassifier(), rows, np.arange(20) % 2, samples=20)
        >>> found.qubits, found.shots < 1000
        (3, True)
    """
    check_samples(samples)
    check_model(estimator)
    rng = np.random.default_rng(seed)
    chosen = some_of_each_class(labels, _MOST_ROWS, rng)
    if isinstance(estimator, NetworkEstimator):
        require(isinstance(estimator.network(rows.shape[1], 2), Blueprint), NO_CIRCUIT)
        return _circuit(estimator, rows[chosen], samples, rng)
    return _kernel(clone(estimator).set_params(random_state=seed), rows[chosen], labels[chosen], seed)


def check_samples(samples: int) -> None:
    """Refuse a number of draws that would be unsteady or slow."""
    require(20 <= samples <= 5000, f"--samples {samples}: give 20 to 5000.")


def check_model(estimator: object) -> None:
    """Refuse a model that is neither a network nor one of qexp's kernels."""
    require(isinstance(estimator, KernelEstimator | NetworkEstimator), NO_CIRCUIT)


def some_of_each_class(labels: Ints, most: int, rng: np.random.Generator) -> Ints:
    """Up to so many rows at random, among which are a few of even the rarest class."""
    order = rng.permutation(len(labels))
    firsts = np.concatenate([order[labels[order] == label][:3] for label in np.unique(labels)])
    rest = order[~np.isin(order, firsts)]
    return np.concatenate([firsts, rest])[: max(most, len(firsts))]


def fitted_kernel(estimator: KernelEstimator, rows: Floats, labels: Ints) -> KernelScorer:
    """The kernel model as it is fitted to these rows, so that a kernel which learns is measured as learnt."""
    return clone(estimator).fit(rows, labels if is_classifier(estimator) else None).scorer_


def _circuit(
    estimator: NetworkEstimator, rows: Floats, samples: int, rng: np.random.Generator
) -> CircuitTrainability:
    own = Probe.of(estimator, rows, rng)
    qubits, shots, reach, by_qubits = own.network.qubits, None, None, {}
    variances = own.gradient_variances(samples, rng) if own.network.weights else np.empty(0)
    if (active := variances > IDLE).any():
        draws = int(np.clip(_NOISY_CIRCUITS // own.network.circuit_counts()[1], 1, samples))
        by_qubits[qubits] = _typical(variances)
        shots = own.shots_for_slopes(active, draws, int(rng.integers(2**31)))
        shots *= variances[active].mean() / by_qubits[qubits]  # from the mean weight to the median one
        with suppress(UserError):  # A reset or a measurement on the way leaves no pure state.
            reach = expressibility(own.states(samples, rng))
        with bar("Other widths", None) as advance:
            for probe in at_other_widths(estimator, rows, _MOST_SWEPT_QUBITS, rng):
                if probe.network.qubits != qubits:
                    by_qubits[probe.network.qubits] = _typical(probe.gradient_variances(samples, rng))
                advance(1)
    return CircuitTrainability(
        qubits=qubits,
        shots=shots,
        by_qubits=dict(sorted(by_qubits.items())),
        variances=variances,
        expressibility=reach,
    )


def _typical(variances: Floats) -> float:
    active = variances[variances > IDLE]
    return float(np.median(active)) if len(active) else 0.0


def _kernel(estimator: KernelEstimator, rows: Floats, labels: Ints, seed: int) -> KernelTrainability:
    own = fitted_kernel(estimator, rows, labels)
    require("qubits" in own.resources(), "This model's kernel is classical, so it has no shot noise to beat.")
    qubits, gram = own.resources()["qubits"], own.gram(rows, BatchedEngine())
    values = _between_rows(gram)
    by_qubits, shots = {qubits: float(values.var())}, None
    if values.var() > IDLE:
        few = slice(_NOISY_ROWS)
        with suppress(UserError):  # A fidelity cannot be measured where the feature map has no inverse.
            errors = own.gram(rows[few], BatchedEngine(shots=MANY_SHOTS, seed=seed)) - gram[few, few]
            shots = float(MANY_SHOTS * np.mean(_between_rows(errors) ** 2) / values.var())
    widths = range(2, _MOST_SWEPT_QUBITS + 1, 2)
    with bar("Other widths", len(widths)) as advance:
        for width in widths:
            sized, taken = estimator, resized(rows, width)
            if "qubits" in estimator.get_params():
                sized, taken = clone(estimator).set_params(qubits=width), rows
            with suppress(UserError):  # Its feature map does not take this many components.
                other = fitted_kernel(sized, taken, labels)
                variance = float(_between_rows(other.gram(taken, BatchedEngine())).var())
                by_qubits.setdefault(other.resources()["qubits"], variance)
            advance(1)
    return KernelTrainability(
        qubits=qubits,
        shots=shots,
        by_qubits=dict(sorted(by_qubits.items())),
        values=values,
        nearest=float(np.median((gram - np.diag(gram.diagonal())).max(axis=1))),
    )


def _between_rows(gram: Floats) -> Floats:
    return gram[np.triu_indices(len(gram), 1)]
