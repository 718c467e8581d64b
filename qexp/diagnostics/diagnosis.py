"""Will it train? Measures an unfitted model's signal against shot noise, at its own width and at others."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier

from qexp.architectures import Blueprint
from qexp.arrays import Floats, Ints
from qexp.diagnostics.circuits import MANY_SHOTS, Probe, at_other_widths, expressibility, resized
from qexp.engines import BatchedEngine, SamplerEngine
from qexp.errors import UserError, require
from qexp.learning.estimators import NetworkEstimator
from qexp.learning.kernels.base import KernelEstimator
from qexp.learning.kernels.landmarks import KernelScorer
from qexp.preprocessing.seeding import seeded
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
# A kernel's shot noise is measured on the pairs of this many rows.
_NOISY_ROWS = 25
# A signal that takes more shots than a sampler's default is called hard to train on.
USUAL_SHOTS = SamplerEngine.shots
# A kernel has concentrated where a typical row is less like its nearest than this.
_UNLIKE = 0.1


class Signal(NamedTuple):
    """What a model has to learn from at one width: a circuit's slopes, or a kernel's values.

    Attributes:
        variance: Of the slopes, as a mean over the weights that are not idle, or of the values.
        shots: How many a circuit takes before the signal is as large as its shot noise. None where there
            is no signal, or a device cannot measure it.
        nearest: For a kernel, the median over the rows of a row's largest value with another.
    """

    variance: float
    shots: float | None = None
    nearest: float = 1.0

    @property
    def memorises(self) -> bool:
        """Whether the kernel finds a typical row unlike all the others."""
        return self.nearest < _UNLIKE

    @property
    def suffices(self) -> bool:
        """Whether the model can be trained on it."""
        return self.variance > IDLE and not self.memorises and (self.shots or 0) <= USUAL_SHOTS


@dataclass(frozen=True, kw_only=True, eq=False)
class Trainability:
    """A model's signal at its own number of `qubits`, and at each other that it can have."""

    qubits: int
    signals: dict[int, Signal]

    @property
    def own(self) -> Signal:
        """The signal at its own width."""
        return self.signals[self.qubits]

    @property
    def by_qubits(self) -> dict[int, float]:
        """The signal's variance at each width."""
        return {qubits: signal.variance for qubits, signal in self.signals.items()}


@dataclass(frozen=True, kw_only=True, eq=False)
class CircuitTrainability(Trainability):
    """A circuit at random weights.

    Attributes:
        variances: (weights,) the variance of the output's slope in each of the circuit's weights.
        expressibility: None for a circuit without weights, or with no pure state.
    """

    variances: Floats
    expressibility: float | None


@dataclass(frozen=True, kw_only=True, eq=False)
class KernelTrainability(Trainability):
    """A kernel on some rows, with its `values` for each pair of different ones."""

    values: Floats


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
        >>> found.qubits, found.own.suffices
        (3, True)
    """
    check_samples(samples)
    check_model(estimator)
    rng = np.random.default_rng(seed)
    chosen = some_of_each_class(labels, _MOST_ROWS, rng)
    if isinstance(estimator, NetworkEstimator):
        require(isinstance(estimator.network(rows.shape[1], 2), Blueprint), NO_CIRCUIT)
        return _circuit(estimator, rows[chosen], samples, rng)
    return _kernel(seeded(estimator, seed), rows[chosen], labels[chosen], seed)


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
    qubits, reach, variances = own.network.qubits, None, np.empty(0)
    signals = {qubits: Signal(0.0)}
    if own.network.weights:
        signals[qubits], variances = _slope_signal(own, samples, rng)
    if signals[qubits].variance:
        with suppress(UserError):  # A reset or a measurement on the way leaves no pure state.
            reach = expressibility(own.states(samples, rng))
        with bar("Other widths", None) as advance:
            for probe in at_other_widths(estimator, rows, _MOST_SWEPT_QUBITS, rng):
                if probe.network.qubits != qubits:
                    signals[probe.network.qubits] = _slope_signal(probe, samples, rng)[0]
                advance(1)
    return CircuitTrainability(
        qubits=qubits, signals=dict(sorted(signals.items())), variances=variances, expressibility=reach
    )


def _slope_signal(probe: Probe, samples: int, rng: np.random.Generator) -> tuple[Signal, Floats]:
    """With the (weights,) variances of the slopes, whose mean is 0."""
    slopes, noise = probe.slopes_and_noise(samples, rng)
    variances = np.mean(slopes**2, axis=0)
    if not (active := variances > IDLE).any():
        return Signal(0.0), variances
    # A slope by parameter shift is half the difference of two outputs, so it has half an output's variance.
    shots = noise / 2 / np.mean(slopes[:, active] ** 2, axis=1).clip(IDLE)
    # The median, since an output that is a ratio has rare draws whose noise outweighs that of all the rest.
    return Signal(float(variances[active].mean()), float(np.median(shots))), variances


def _kernel(estimator: KernelEstimator, rows: Floats, labels: Ints, seed: int) -> KernelTrainability:
    own = fitted_kernel(estimator, rows, labels)
    require("qubits" in own.resources(), "This model's kernel is classical, so it has no shot noise to beat.")
    qubits, (signal, values) = own.resources()["qubits"], _kernel_signal(own, rows, seed)
    signals, widths = {qubits: signal}, range(2, _MOST_SWEPT_QUBITS + 1, 2)
    with bar("Other widths", len(widths)) as advance:
        for width in widths:
            sized, taken = estimator, resized(rows, width)
            if "qubits" in estimator.get_params():
                sized, taken = clone(estimator).set_params(qubits=width), rows
            with suppress(UserError):  # Its feature map does not take this many components.
                other = fitted_kernel(sized, taken, labels)
                if other.resources()["qubits"] not in signals:
                    signals[other.resources()["qubits"]] = _kernel_signal(other, taken, seed)[0]
            advance(1)
    return KernelTrainability(qubits=qubits, signals=dict(sorted(signals.items())), values=values)


def _kernel_signal(kernel: KernelScorer, rows: Floats, seed: int) -> tuple[Signal, Floats]:
    """With the kernel's value for each pair of different rows."""
    gram, few, shots = kernel.gram(rows, BatchedEngine()), slice(_NOISY_ROWS), None
    values = _between_rows(gram)
    if values.var() > IDLE:
        with suppress(UserError):  # A fidelity cannot be measured where the feature map has no inverse.
            errors = kernel.gram(rows[few], BatchedEngine(shots=MANY_SHOTS, seed=seed)) - gram[few, few]
            shots = float(MANY_SHOTS * np.mean(_between_rows(errors) ** 2) / values.var())
    nearest = np.median((gram - np.diag(gram.diagonal())).max(axis=1))
    return Signal(float(values.var()), shots, float(nearest)), values


def _between_rows(gram: Floats) -> Floats:
    return gram[np.triu_indices(len(gram), 1)]
