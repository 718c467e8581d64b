"""The figure that stands under each of a diagnosis's answers."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from qexp.detector.decisions import fault_scores
from qexp.diagnostics.diagnosis import (
    IDLE,
    USUAL_SHOTS,
    CircuitTrainability,
    KernelTrainability,
    Trainability,
)
from qexp.diagnostics.findings import fewest_shots, rival_name
from qexp.diagnostics.review import SHOTS, DeviceCost, Imitation
from qexp.evaluation.verdict.contenders import NOT_CLASSICAL, Contender
from qexp.reports.canvas import WIDTH, drawn, grid
from qexp.reports.style import COLOURS, HEADINGS, INK, MUTED

_MOST_POINTS, _MOST_MARKED = 2000, 41


@drawn
def signal(found: Trainability) -> Figure:
    """The slopes' variances or the kernel's values, and beside them the shots that each width takes."""
    widths = {qubits: each.shots for qubits, each in found.signals.items() if each.shots}
    figure, axes = _panels(2 if len(widths) > 1 and found.qubits in widths else 1)
    if isinstance(found, KernelTrainability):
        shares = np.full(len(found.values), 1 / len(found.values))
        axes[0].hist(found.values.clip(0, 1), 40, range=(0, 1), weights=shares, color=COLOURS[0])
        axes[0].set(xlabel="Kernel value of two different rows", ylabel="Share of pairs")
    else:
        assert isinstance(found, CircuitTrainability)
        active = np.flatnonzero(found.variances > IDLE)
        axes[0].plot(active, found.variances[active], "o", ms=3, c=COLOURS[0])
        axes[0].set(xlabel="Weight's number", ylabel="Variance of its slope")
        axes[0].xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        _in_decades(axes[0], found.variances[active].tolist())
    for ax in axes[1:]:
        ax.plot(list(widths), list(widths.values()), "o-", c=COLOURS[0], mfc="none")
        ax.plot(found.qubits, widths[found.qubits], "o", c=COLOURS[0], label="this model")
        ax.axhline(USUAL_SHOTS, c=COLOURS[1], lw=1, ls="--", label="hard above this")
        ax.set(xlabel="Qubits", ylabel="Shots that match the noise", xticks=list(widths))
        ax.legend()
        _in_decades(ax, [*widths.values(), USUAL_SHOTS])
    return figure


@drawn
def imitation(found: Imitation) -> Figure:
    """The surrogate's outputs against the circuit's, and beside them any spectrum."""
    figure, axes = _panels(1 if found.amplitudes is None else 2)
    real, imitated = (fault_scores(np.vstack(own)) for own in (found.outputs, found.imitated))
    step, ends = len(real) // _MOST_POINTS + 1, [real.min(), real.max()]
    axes[0].plot(
        real[::step], imitated[::step], "o", ms=2.5, mew=0, alpha=0.5, c=COLOURS[0], label="a test row"
    )
    axes[0].plot(ends, ends, c=MUTED, lw=1, ls=":", label="exact agreement")
    axes[0].set(xlabel="Circuit's output", ylabel="Surrogate's output")
    axes[0].legend(loc="upper left")
    if found.spectrum is not None and found.amplitudes is not None:
        frequencies, amplitudes = found.amplitudes
        axes[1].plot(
            np.r_[-frequencies[::-1], frequencies], np.r_[amplitudes[::-1], amplitudes], c=COLOURS[0], lw=1
        )
        axes[1].set(
            xlabel="Frequency in an input angle", ylabel="Amplitude", ylim=(0, 1.25 * amplitudes.max())
        )
        each = [found.spectrum.frequencies(place) for place in found.spectrum.slopes]
        listed = [own for own in each if own is not None]
        if len(listed) == len(each) and len(allowed := np.unique(np.hstack(listed).round(6))) <= _MOST_MARKED:
            label = "what the encoding allows"
            axes[1].plot(allowed, np.zeros(len(allowed)), "^", c=COLOURS[1], clip_on=False, ms=5, label=label)
            axes[1].legend(loc="upper right")
    return figure


@drawn
def engineered(model: Contender) -> Figure:
    """The ROC AUC of the kernel and of each classical model."""
    rivals = {rival_name(own): own for name, own in model.references.items() if name not in NOT_CLASSICAL}
    scores = {name: own.scores["roc_auc"] for name, own in {"this kernel": model, **rivals}.items()}
    figure, (ax,) = grid(1, 1, 0.4 * len(scores), leaking=False, width=0.75 * WIDTH, left=3.0, above=0.2)
    for place, score in enumerate(scores.values()):
        colour = INK if place else COLOURS[0]
        ax.plot([score.low, score.high], [place, place], c=colour, lw=1.2)
        ax.plot(score.mean, place, "o", c=colour)
    ax.axvline(0.5, c=MUTED, lw=1, ls=":")
    ax.set_yticks(range(len(scores)), list(scores))
    ax.set(xlabel="ROC AUC on the labels that were made to order", ylabel="Model")
    ax.set(xlim=(0, 1.02), ylim=(len(scores) - 0.5, -0.5))
    return figure


@drawn
def shots(cost: DeviceCost, model: Contender) -> Figure:
    """The score against shots, beside those with endless shots and with no errors."""
    figure, (ax,) = grid(1, 1, 2.4, leaking=False, width=0.75 * WIDTH, left=0.85, above=0.2, footer=0.3)
    scores = [cost.by_shots[count].scores["roc_auc"] for count in SHOTS]
    ax.plot(SHOTS, [score.mean for score in scores], "o-", c=COLOURS[0], mfc="none", label=cost.name)
    ax.fill_between(
        SHOTS, [s.low for s in scores], [s.high for s in scores], color=COLOURS[0], alpha=0.12, lw=0
    )
    ax.axhline(cost.by_shots[None].scores["roc_auc"].mean, c=COLOURS[0], lw=1, ls="--", label="endless shots")
    ax.axhline(model.scores["roc_auc"].mean, c=INK, lw=1, ls="-.", label="no errors")
    if fewest := fewest_shots(cost):
        ax.axvline(fewest, c=COLOURS[1], lw=1, label="fewest that suffice")
    ax.set(xscale="log", xlabel="Shots for each circuit", ylabel=HEADINGS["roc_auc"])
    ax.set_xticks(SHOTS[::2])
    _plain_labels(ax.xaxis, "{x:,.0f}")
    figure.legend(loc="lower center", ncols=4)
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    return grid(count, count, 2.4, leaking=False, width=WIDTH * count / 2, left=0.85, gap=1.0, above=0.2)


def _in_decades(ax: Axes, values: list[float]) -> None:
    """A logarithmic y axis of whole decades, so that a flat trend looks flat."""
    powers = np.log10(values)
    ax.set(yscale="log", ylim=(10 ** np.floor(powers.min() - 0.05), 10 ** np.ceil(powers.max() + 0.05)))
    ax.grid(axis="y")
    _plain_labels(ax.yaxis, "{x:g}")


def _plain_labels(axis: Axis, form: str) -> None:
    """A logarithmic axis writes its labels in TeX, which the report's style does not read."""
    axis.set_major_formatter(form)
    axis.set_minor_formatter(NullFormatter())
