"""Takes every measurement that suits a model."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone, is_classifier

from qexp.architectures import Blueprint
from qexp.arrays import Floats, Ints
from qexp.diagnostics import gram, states
from qexp.diagnostics.circuits import Probe, at_other_depths, at_other_widths, resized
from qexp.engines import BatchedEngine
from qexp.errors import UserError, require
from qexp.learning.estimators import NetworkEstimator
from qexp.learning.kernels.base import KernelEstimator
from qexp.progress import bar

# Every measure is over pairs of rows or states, so a few hundred make it steady.
MOST_ROWS = 200
# A variance under this is rounding: the weight cannot move the output.
IDLE = 1e-24
_KERNEL_WIDTHS = (2, 4, 6, 8, 10)


@dataclass(frozen=True, kw_only=True, eq=False)
class CircuitDiagnosis:
    """A trainable circuit at random weights.

    Attributes:
        variances: (weights,) the variance of the output's derivative in each of the circuit's weights.
        by_qubits: The mean of that over the weights that are not idle, for each width that it can have.
        by_layers: The same for several values of its `layers`, if it has that setting.
        fidelity_shares: See `states.fidelity_shares`; None for a circuit without weights.
        entanglements: Meyer-Wallach measures, `at random weights` and `at the starting weights`.
    """

    qubits: int
    samples: int
    variances: Floats
    by_qubits: dict[int, float]
    by_layers: dict[int, float]
    fidelity_shares: Floats | None
    expressibility: float | None
    entanglements: dict[str, Floats]


@dataclass(frozen=True, kw_only=True, eq=False)
class KernelDiagnosis:
    """A quantum kernel on some rows.

    Attributes:
        values: Its value for each pair of different rows.
        by_qubits: The standard deviation of those values, for several widths.
        bandwidths: Of the Gaussian kernels that it is compared with.
        differences: Its geometric difference from each.
        gaps: The root mean square of the gap between its values and each one's.
    """

    qubits: int
    rows: int
    values: Floats
    by_qubits: dict[int, float]
    bandwidths: Floats
    differences: Floats
    gaps: Floats


def diagnose(
    estimator: object, rows: Floats, labels: Ints, *, samples: int = 200, seed: int = 0
) -> CircuitDiagnosis | KernelDiagnosis:
    """Measure an unfitted quantum model on (rows, components), on the exact engine.

    Args:
        estimator: A `QuantumClassifier`, a `QuantumAutoencoder` or a kernel model.
        rows: Training rows, of which at most `MOST_ROWS` are used.
        labels: (rows,) their classes. Only a kernel classifier reads them.
        samples: How many sets of random weights each measurement draws.
        seed: Seeds the draws.

    Example:
        >>> from qexp import QuantumClassifier
        >>> rows = np.random.default_rng(0).normal(size=(20, 4))
        >>> found = diagnose(QuantumClassifier(), rows, np.arange(20) % 2, samples=20)
        >>> found.qubits, list(found.by_layers)
        (3, [1, 2, 4, 8, 16])
    """
    require(20 <= samples <= 5000, f"--samples {samples}: give 20 to 5000.")
    rng = np.random.default_rng(seed)
    chosen = _some_of_each_class(labels, rng)
    if isinstance(estimator, KernelEstimator):
        return _kernel(clone(estimator).set_params(random_state=seed), rows[chosen], labels[chosen])
    if isinstance(estimator, NetworkEstimator) and isinstance(estimator.network(rows.shape[1], 2), Blueprint):
        return _circuit(estimator, rows[chosen], samples, rng)
    raise UserError(
        "This model has no circuit, so there is nothing to diagnose. Name a quantum one, as in "
        "`qexp diagnose model=qsvm_rqnn_v1`."
    )


def mean_variance(variances: Floats) -> float:
    """The mean over the weights that can move the output; 0 if none can."""
    active = variances[variances > IDLE]
    return float(active.mean()) if len(active) else 0.0


def _some_of_each_class(labels: Ints, rng: np.random.Generator) -> Ints:
    """Up to `MOST_ROWS` rows at random, among which are a few of even the rarest class."""
    order = rng.permutation(len(labels))
    firsts = np.concatenate([order[labels[order] == label][:3] for label in np.unique(labels)])
    rest = order[~np.isin(order, firsts)]
    return np.concatenate([firsts, rest])[: max(MOST_ROWS, len(firsts))]


def _circuit(
    estimator: NetworkEstimator, rows: Floats, samples: int, rng: np.random.Generator
) -> CircuitDiagnosis:
    own = Probe.of(estimator, rows, rng)
    trainable = len(own.network.weights) > 0
    entanglements, variances = {}, np.empty(0)
    by_qubits: dict[int, float] = {}
    by_layers: dict[int, float] = {}
    if trainable:
        reached, variances = own.states_over_weights(samples, rng), own.gradient_variances(samples, rng)
        entanglements["at random weights"] = states.entanglement(reached)
        by_qubits[own.network.qubits] = mean_variance(variances)
        with bar("Other widths and depths", None) as advance:
            for probe in at_other_widths(estimator, rows, rng):
                if probe.network.qubits not in by_qubits:
                    by_qubits[probe.network.qubits] = mean_variance(probe.gradient_variances(samples, rng))
                advance(1)
            for layers, probe in at_other_depths(estimator, rows, rng):
                by_layers[layers] = mean_variance(probe.gradient_variances(samples, rng))
                advance(1)
    entanglements["at the starting weights"] = states.entanglement(own.states_over_rows())
    return CircuitDiagnosis(
        qubits=own.network.qubits,
        samples=samples,
        variances=variances,
        by_qubits=dict(sorted(by_qubits.items())),
        by_layers=by_layers,
        fidelity_shares=states.fidelity_shares(reached) if trainable else None,
        expressibility=states.expressibility(reached) if trainable else None,
        entanglements=entanglements,
    )


def _kernel(estimator: KernelEstimator, rows: Floats, labels: Ints) -> KernelDiagnosis:
    qubits, own = _gram(estimator, rows, labels)
    by_qubits = {qubits: float(gram.between_rows(own).std())}
    with bar("Other widths", len(_KERNEL_WIDTHS)) as advance:
        for width in _KERNEL_WIDTHS:
            try:
                if "qubits" in estimator.get_params():
                    count, other = _gram(clone(estimator).set_params(qubits=width), rows, labels)
                else:
                    count, other = _gram(estimator, resized(rows, width), labels)
            except UserError:  # its feature map does not take this many components
                continue
            by_qubits.setdefault(count, float(gram.between_rows(other).std()))
            advance(1)
    bandwidths, differences, gaps = gram.gaussian_differences(rows, own)
    return KernelDiagnosis(
        qubits=qubits,
        rows=len(rows),
        values=gram.between_rows(own),
        by_qubits=dict(sorted(by_qubits.items())),
        bandwidths=bandwidths,
        differences=differences,
        gaps=gaps,
    )


def _gram(estimator: KernelEstimator, rows: Floats, labels: Ints) -> tuple[int, Floats]:
    """The qubits and the Gram matrix of the kernel that the estimator fits to these rows."""
    scorer = clone(estimator).fit(rows, labels if is_classifier(estimator) else None).scorer_
    require(
        "qubits" in scorer.resources(), "This model's kernel is classical, so there is nothing to diagnose."
    )
    return scorer.resources()["qubits"], scorer.gram(rows, BatchedEngine())
