"""A diagnosis as the sections of a page: findings, figures and their numbers."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure as Plot
from matplotlib.ticker import MaxNLocator, NullFormatter

from qexp.diagnostics import findings, states
from qexp.diagnostics.diagnosis import IDLE, CircuitDiagnosis, KernelDiagnosis
from qexp.reports.blocks import Figure, ReportTable, Section, Value
from qexp.reports.canvas import drawn, grid
from qexp.reports.style import COLOURS, MUTED


def sections(found: CircuitDiagnosis | KernelDiagnosis) -> list[Section]:
    """Two sections, each with one finding."""
    if isinstance(found, KernelDiagnosis):
        return [_concentration(found), _gaussian(found)]
    return [_gradients(found), _states(found)]


def _gradients(found: CircuitDiagnosis) -> Section:
    section = Section(
        "Gradients",
        "Training follows the slope of the output in each weight. If that slope is near 0 almost everywhere, "
        "which is called a barren plateau, an optimiser has nothing to follow. The variance is over "
        f"{found.samples} draws of a row and of weights from [0, 2π].",
        findings=[findings.gradients(found)],
    )
    if (found.variances > IDLE).any():
        note = (
            "Other widths use the same rows, with components dropped or repeated. Idle weights are left out."
        )
        rows: list[list[Value]] = [["qubits", count, f"{v:.3g}"] for count, v in found.by_qubits.items()]
        rows += [["layers", count, f"{v:.3g}"] for count, v in found.by_layers.items()]
        section.blocks.append(Figure("Gradient variance", partial(_plot_gradients, found), note))
        section.blocks.append(
            ReportTable("Mean variance", ["Varied", "Number", "Variance"], rows, folded=True)
        )
    return section


def _states(found: CircuitDiagnosis) -> Section:
    note = (
        "Entanglement is the Meyer-Wallach measure. At random weights it is for one row, and at the starting "
        "weights it is over the rows."
    )
    return Section(
        "States",
        "Expressibility says how evenly the circuit's states cover all states as its weights change. It is "
        "the Kullback-Leibler divergence of their fidelities from those of uniformly random states.",
        [Figure("Fidelities and entanglement", partial(_plot_states, found), note)],
        [findings.reach(found)],
    )


def _concentration(found: KernelDiagnosis) -> Section:
    rows: list[list[Value]] = [[qubits, f"{value:.3g}"] for qubits, value in found.by_qubits.items()]
    return Section(
        "Concentration",
        "A kernel gives the similarity of two rows. It has concentrated when all pairs of different rows get "
        "nearly the same value.",
        [
            Figure("Kernel values", partial(_plot_values, found)),
            ReportTable("Deviation of the values", ["Qubits", "Deviation"], rows, folded=True),
        ],
        [findings.concentration(found)],
    )


def _gaussian(found: KernelDiagnosis) -> Section:
    note = (
        "The Gaussian kernel is exp(-bandwidth · squared distance / total variance), on the same rows. The "
        "difference is left out where that kernel is too smooth to fit what the quantum one fits."
    )
    return Section(
        "Against a Gaussian kernel",
        "The geometric difference bounds how much harder any labels can be for a classical kernel than for "
        "the quantum one. A small value rules an advantage out. A large one does not prove one.",
        [Figure("Distance from Gaussian kernels", partial(_plot_gaussian, found), note)],
        [findings.advantage(found)],
    )


@drawn
def _plot_gradients(found: CircuitDiagnosis) -> Plot:
    sweeps = {"Qubits": found.by_qubits, "Layers": found.by_layers}
    sweeps = {name: values for name, values in sweeps.items() if len(values) > 1}
    figure, (each, *others) = grid(1 + len(sweeps), 1 + len(sweeps), 2.4, leaking=False, gap=0.9)
    active = np.flatnonzero(found.variances > IDLE)
    each.plot(active, found.variances[active], "o", ms=3, c=COLOURS[0])
    each.set(title="For each weight", xlabel="Weight", ylabel="Variance", yscale="log")
    _plain_labels(each.yaxis)
    each.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    for ax, (name, values) in zip(others, sweeps.items(), strict=True):
        _trend(ax, values, title=f"Mean, against {name.lower()}", xlabel=name)
    # One scale of whole decades, so that a flat trend looks flat.
    shown = np.log10([*found.variances[active], *(v for own in sweeps.values() for v in own.values() if v)])
    for ax in each, *others:
        ax.set_ylim(10 ** np.floor(shown.min()), 10 ** np.ceil(shown.max() + 1e-9))
        ax.grid(axis="y")
    return figure


@drawn
def _plot_states(found: CircuitDiagnosis) -> Plot:
    panels = 1 if found.fidelity_shares is None else 2
    figure, axes = grid(panels, panels, 2.4, leaking=False, gap=0.9)
    if found.fidelity_shares is not None:
        edges = np.linspace(0, 100, states.BINS + 1)
        axes[0].stairs(found.fidelity_shares, edges, fill=True, color=COLOURS[0], label="this circuit")
        axes[0].axhline(1 / states.BINS, c=MUTED, ls=":", label="random states")
        axes[0].set(xlabel="Fidelity of a pair, as a percentile of random states'", ylabel="Share of pairs")
    for colour, (when, values) in zip(COLOURS, found.entanglements.items(), strict=False):
        shares = np.full(len(values), 1 / len(values))
        axes[-1].hist(values, 20, range=(0, 1), weights=shares, color=colour, alpha=0.65, label=when)
    axes[-1].axvline(states.random_entanglement(found.qubits), c=MUTED, ls=":", label="random states' mean")
    axes[-1].set(xlabel="Entanglement", ylabel="Share of states")
    for ax in axes:
        top = 1.45 * ax.get_ylim()[1]  # room for the legend
        ax.set(yticks=[tick for tick in MaxNLocator(6).tick_values(0, top) if 0 <= tick <= 1], ylim=(0, top))
        ax.legend(loc="upper left")
    return figure


@drawn
def _plot_values(found: KernelDiagnosis) -> Plot:
    figure, (spread, trend) = grid(2, 2, 2.4, leaking=False, gap=0.9)
    shares = np.full(len(found.values), 1 / len(found.values))
    spread.hist(found.values.clip(0, 1), 40, range=(0, 1), weights=shares, color=COLOURS[0])
    spread.set(title="Between different rows", xlabel="Kernel value", ylabel="Share of pairs")
    _trend(trend, found.by_qubits, title="Deviation of the values, against qubits", xlabel="Qubits")
    trend.set_ylim(min(0.01, max(min(found.by_qubits.values()), 1e-12) / 2), 1)
    trend.grid(axis="y")
    return figure


@drawn
def _plot_gaussian(found: KernelDiagnosis) -> Plot:
    figure, (gaps, differences) = grid(2, 2, 2.4, leaking=False, gap=0.9)
    gaps.plot(found.bandwidths, found.gaps, c=COLOURS[0])
    gaps.set(title="Gap between the values", ylabel="Root mean square", ylim=(0, None))
    differences.plot(found.bandwidths, found.differences, ".-", c=COLOURS[0])
    differences.axhline(np.sqrt(found.rows), c=MUTED, ls=":", label="what an advantage needs")
    differences.set(title="Geometric difference", ylim=(0, None))
    for ax in gaps, differences:
        ax.axvline(found.bandwidths[found.gaps.argmin()], c=COLOURS[1], lw=1, label="nearest Gaussian kernel")
        ax.set(xlabel="Gaussian bandwidth", xscale="log", xlim=found.bandwidths[[0, -1]])
        _plain_labels(ax.xaxis)
    differences.legend()
    return figure


def _trend(ax: Axes, values: dict[int, float], **labels: str) -> None:
    ax.plot(list(values), list(values.values()), "o-", c=COLOURS[0], mfc="none")
    ax.set(xticks=list(values), yscale="log", **labels)
    _plain_labels(ax.yaxis)


def _plain_labels(axis: Axis) -> None:
    """A logarithmic axis writes its labels in TeX, which the report's style does not read."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
