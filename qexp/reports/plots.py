"""The report's kinds of figure."""

from collections.abc import Mapping, Sequence
from math import ceil

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from qexp.evaluation.scores.metrics import METRICS
from qexp.reports.canvas import LETTER, drawn, grid
from qexp.reports.cells import Cell
from qexp.reports.lines import keyed_panel_grid, panel_grid
from qexp.reports.matrices import confusion_grid, heat_map_grid
from qexp.reports.statistics import Friedman
from qexp.reports.style import COLOURS, HEADINGS, INK, MUTED, one_line

_GREY = "#aab2bd"

lines = drawn(panel_grid)
keyed_lines = drawn(keyed_panel_grid)
heat_maps = drawn(heat_map_grid)


@drawn
def bars(cells: Sequence[Cell], chances: Mapping[str, float | None]) -> Figure:
    """For each metric among `chances`, each cell's bar and interval, and a line at that chance level."""
    names = [one_line(cell.name(), 60) for cell in cells]
    left, places = 0.25 + LETTER * max(map(len, names)), np.arange(len(cells))
    height = 0.2 * len(cells) + 0.15
    figure, axes = grid(
        len(chances),
        len(chances),
        height,
        leaking=cells[0].leaking,
        left=left,
        gap=0.4,
        above=0.3,
        below=0.65,
    )
    colours = [COLOURS[5] if cell.quantum else _GREY for cell in cells]
    for ax, (metric, chance) in zip(axes, chances.items(), strict=True):
        scores = [cell.scores.get(metric) for cell in cells]
        mean, low, high = np.transpose([(s.mean, s.low, s.high) if s else [np.nan] * 3 for s in scores])
        ax.hlines(places, 0, mean, colours, linewidth=10)
        ax.hlines(places, low, high, INK, linewidth=1)
        if chance is not None:
            ax.axvline(chance, color=COLOURS[1], linestyle="--", linewidth=1.2)
        ax.set(
            title=HEADINGS[metric],
            xlim=(METRICS[metric].least, 1.005),
            ylim=(len(cells) - 0.3, -0.7),
            yticks=[],
        )
        ax.grid(axis="x")
    for place, name in enumerate(names):
        axes[0].text(-0.015, place, name, ha="right", va="center")
    keys = [
        Patch(color=COLOURS[5]),
        Patch(color=_GREY),
        Line2D([], [], c=INK, lw=1),
        Line2D([], [], c=COLOURS[1], ls="--"),
    ]
    figure.legend(
        keys, ["quantum", "classical", "95 % interval", "constant predictor"], loc="lower center", ncols=4
    )
    return figure


@drawn
def matrices(panels: Sequence[tuple[Sequence[str], Cell]], *, columns: int) -> Figure:
    """The cells' confusion matrices, each under its lines of title."""
    first = panels[0][1]
    counts = [(title, cell.confusion) for title, cell in panels]
    return confusion_grid(counts, first.summary.classes, columns=columns, leaking=first.leaking)


@drawn
def critical_difference(names: Sequence[str], test: Friedman, *, leaking: bool) -> Figure:
    """Demšar's diagram: models on an axis of mean rank, and bars that join those too close to tell apart."""
    order = np.argsort(test.ranks, kind="stable")
    ranks, count, half = test.ranks[order], len(names), ceil(len(names) / 2)
    reach = np.searchsorted(ranks, ranks + test.critical_difference, side="right") - 1
    cliques = [(a, b) for a, b in enumerate(reach) if b > a and (a == 0 or b > reach[a - 1])]
    top = 0.5 * len(cliques) + 1.2
    figure, (ax,) = grid(1, 1, 0.21 * (top + half), leaking=leaking, left=0.25, above=0.55, below=0.05)
    for place, (model, rank) in enumerate(zip(order, ranks, strict=True)):
        better = place < half
        y, edge = top + (place if better else count - 1 - place), 1 if better else count
        ax.plot([rank, rank, edge], [0, y, y], color=MUTED, linewidth=0.9)
        label, side = f"{one_line(names[model], 30)}: {rank:.2f}", "right" if better else "left"
        ax.annotate(
            label, (edge, y), (-4 if better else 4, 0), textcoords="offset points", ha=side, va="center"
        )
    for level, (start, end) in enumerate(cliques):
        ax.plot(ranks[[start, end]], [0.6 + 0.5 * level] * 2, color=COLOURS[0], linewidth=3.5)
    margin = 0.65 * (count - 1)
    ax.set(xlim=(1 - margin, count + margin), ylim=(top + half - 0.3, 0), yticks=[])
    ax.set_xticks(range(1, count + 1, ceil(count / 15)))
    ax.set_xlabel(f"Mean rank, 1 being best. Critical difference: {test.critical_difference:.2f}")
    ax.xaxis.set(ticks_position="top", label_position="top")
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, bounds=(1, count))
    return figure
