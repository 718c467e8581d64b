"""What the measurements mean, in plain sentences."""

from math import ceil, log

import numpy as np

from qexp.diagnostics import states
from qexp.diagnostics.diagnosis import IDLE, CircuitDiagnosis, KernelDiagnosis, mean_variance
from qexp.reports.blocks import Finding
from qexp.wording import counted

# A factor for each added qubit under this is called exponential decay. A fully random circuit has 0.5 for
# a variance. From 5 qubits to 10, dividing by their number gives 0.87, and by its square 0.76.
STEEP = 0.7


def decay_per_qubit(by_qubits: dict[int, float]) -> float | None:
    """The factor by which each added qubit multiplies the value; None with under three widths.

    It is fitted to the wider half of them, since among few qubits a power of their number falls steeply too.

    Example:
        >>> round(decay_per_qubit({2: 0.4, 4: 0.1, 6: 0.025}), 6)
        0.5
    """
    positive = {qubits: value for qubits, value in by_qubits.items() if value > 0}
    if len(positive) < 3:
        return None
    widths = sorted(positive)[-max(3, len(positive) // 2 + 1) :]
    return float(np.exp(np.polyfit(widths, np.log([positive[width] for width in widths]), 1)[0]))


def gradients(found: CircuitDiagnosis) -> Finding:
    """Whether the circuit's weights can be trained, at this size and at others."""
    subject, variance = "Will it train?", mean_variance(found.variances)
    if not len(found.variances):
        return Finding(subject, ["The circuit has no weights, so there is nothing to train."])
    if variance == 0:
        advice = "Check that the qubits that are measured come after the weights' gates."
        return Finding(subject, [f"No weight can move the output, so training will change nothing. {advice}"])
    sentences = [
        f"At random weights, the output's slope in a weight has a variance of {variance:.2g}. "
        f"Telling such a slope from shot noise takes about {_rounded(1 / variance)} shots a circuit."
    ]
    factor = decay_per_qubit(found.by_qubits)
    if factor is None:
        sentences.append("The model has too few possible widths to show a trend with its qubits.")
    elif factor < STEEP:
        sentences.append(
            f"Each added qubit multiplies the variance by about {factor:.2f}. That is a barren plateau: "
            "a wider model will be hard to train from random weights. Use fewer components or fewer layers."
        )
    else:
        sentences.append(
            f"Each added qubit multiplies the variance by about {factor:.2f}, so there is no sign of a "
            f"barren plateau up to {max(found.by_qubits)} qubits."
        )
    if found.by_layers:
        (few, shallow), *_, (many, deep) = found.by_layers.items()
        sentences.append(
            f"The variance is {shallow:.2g} with {counted(few, 'layer')} and {deep:.2g} with {many}."
        )
    if idle := int((found.variances <= IDLE).sum()):
        sentences.append(f"{idle} of its {counted(len(found.variances), 'weight')} cannot move the output.")
    return Finding(subject, sentences)


def reach(found: CircuitDiagnosis) -> Finding:
    """How much of the space of states the circuit covers, and whether it entangles."""
    sentences = []
    if found.expressibility is not None:
        if found.expressibility < 0.05:
            meaning = "It spreads over all states about evenly, which on many qubits flattens gradients."
        elif found.expressibility < 1:
            meaning = "It covers a good part of all states, unevenly."
        else:
            meaning = "It stays within a small part of all states."
        sentences.append(
            f"Its expressibility is {found.expressibility:.2f}, where 0 is uniformly random states and "
            f"{log(states.BINS):.1f} is states that all lie close together. {meaning}"
        )
    means = {when: float(values.mean()) for when, values in found.entanglements.items()}
    if max(means.values()) < 1e-9:
        sentences.append(
            "It never entangles, so a classical computer can run it qubit by qubit at any width."
        )
    else:
        listed = " and ".join(f"{mean:.2f} {when}" for when, mean in means.items())
        sentences.append(
            f"Its entanglement is {listed}, where 0 is none and random states have "
            f"{states.random_entanglement(found.qubits):.2f}. To see whether that helps, run the model with "
            "control=no_entanglement."
        )
    return Finding("What states does it reach?", sentences)


def concentration(found: KernelDiagnosis) -> Finding:
    """Whether the kernel tells pairs of rows apart."""
    mean, spread = found.values.mean(), found.values.std()
    sentences = [f"Between different rows the kernel averages {mean:.2g}, with a deviation of {spread:.2g}."]
    if spread < 0.02 and mean > 0.5:
        sentences.append("All rows look nearly alike to it, so it is close to linear. Try larger angles.")
    elif spread < 0.05 and mean < 0.05:
        sentences.append(
            "It has concentrated: each row looks unlike all the others, so it can memorise the training rows "
            "and say little of new ones. Try smaller angles or fewer components."
        )
    else:
        sentences.append("It has not concentrated: some pairs are far more alike than others.")
    if spread > 1e-12:
        shots = max(mean * (1 - mean), spread**2) / (spread / 10) ** 2
        sentences.append(f"Measuring it to a tenth of that deviation takes about {_rounded(shots)} shots.")
    if (factor := decay_per_qubit(found.by_qubits)) is not None:
        trend = "so wider versions will concentrate" if factor**2 < STEEP else "which is no exponential decay"
        sentences.append(f"Each added qubit multiplies the deviation by about {factor:.2f}, {trend}.")
    return Finding("Does the kernel tell rows apart?", sentences)


def advantage(found: KernelDiagnosis) -> Finding:
    """Whether a Gaussian kernel can stand in for the quantum one."""
    nearest, needed = int(found.gaps.argmin()), np.sqrt(found.rows)
    difference = np.nanmin(found.differences)
    sentences = [
        f"The nearest Gaussian kernel has bandwidth {found.bandwidths[nearest]:.2g}, and its values differ "
        f"from this kernel's by {found.gaps[nearest]:.2g} (root mean square).",
        f"The least geometric difference from a Gaussian kernel is {difference:.1f}. An advantage would need "
        f"about {needed:.0f}, the square root of the {found.rows} rows.",
    ]
    if difference < needed / 2:
        sentences.append(
            "So a Gaussian kernel should learn about as well on these rows, whatever the labels."
        )
    else:
        sentences.append(
            "So an advantage is not ruled out. Whether your labels give one, a run beside model=svm shows."
        )
    return Finding("Could it beat a Gaussian kernel?", sentences)


def _rounded(count: float) -> str:
    """A count to one significant figure, as these are orders of size."""
    return f"{ceil(float(f'{count:.1g}')):,}"
