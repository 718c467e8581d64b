"""The report's kinds of figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from qexp.arrays import Floats
from qexp.reports.canvas import LETTER, WIDTH, grid, svg
from qexp.reports.cells import Cell
from qexp.reports.statistics import Friedman
from qexp.reports.style import COLOURS, INK, METRICS, MUTED, one_line

_MARKERS = "osD^vP"
_GREY = "#aab2bd"


@dataclass(frozen=True)
class Line:
    """A curve, with a band between `low` and `high` if they are given.

    Attributes:
        series: Lines of one series share a look and a legend entry.
        hue: Series of one hue share a colour. Without one, each has its own.
    """

    series: str
    x: Sequence[float] | Floats
    y: Sequence[float] | Floats
    low: Sequence[float] | Floats | None = None
    high: Sequence[float] | Floats | None = None
    dashed: bool = False
    hue: str | None = None


@dataclass(frozen=True)
class Panel:
    """Lines on one pair of axes.

    Attributes:
        title: Its lines of text.
        ticks: Names for the positions 0, 1, 2 and so on, if x is not a quantity.
        chance: A grey line for what a model that knows nothing scores.
        shares: The y axis runs from 0 to 1.
        log_from: Beyond this x, the axis is logarithmic.
    """

    title: Sequence[str]
    x: str
    y: str
    lines: Sequence[Line]
    ticks: Sequence[str] = field(default_factory=list)
    chance: Line | None = None
    shares: bool = True
    log_from: float | None = None


def _hues(panels: Sequence[Panel]) -> list[str]:
    return list(dict.fromkeys(line.hue or line.series for panel in panels for line in panel.lines))


def _draw(ax: Axes, panel: Panel, hues: Sequence[str], columns: int) -> dict[str, Line2D]:
    """Draw a panel, colouring each series by its place among `hues`, and give a legend key for each."""
    keys = {}
    if panel.chance:
        ax.plot(panel.chance.x, panel.chance.y, color=MUTED, linewidth=1, linestyle=":")
    for line in panel.lines:
        place = hues.index(line.hue or line.series)
        colour = COLOURS[place % len(COLOURS)]
        # Hollow markers of different shapes keep lines that coincide visible.
        marker = _MARKERS[place % len(_MARKERS)] if len(line.x) <= 12 else ""
        style = "--" if line.dashed else "-"
        (keys[line.series],) = ax.plot(
            line.x, line.y, c=colour, ls=style, lw=1.3, marker=marker, mfc="none", ms=5
        )
        if line.low is not None and line.high is not None:
            ax.fill_between(line.x, line.low, line.high, color=colour, alpha=0.12, linewidth=0)
    ax.set(title=_heading(panel.title, columns), xlabel=one_line(panel.x, 40), ylabel=panel.y)
    ax.grid(axis="y")
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5]))
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    if panel.log_from:
        ax.set_xscale("symlog", linthresh=panel.log_from, linscale=0.4)
        decades = [tick for tick in ax.get_xticks() if 0 <= tick <= max(panel.lines[0].x) / 2]
        ticks = [*decades, max(panel.lines[0].x)]
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    if panel.shares:
        ax.set_ylim(-0.03, 1.03)
    if panel.ticks:
        ax.set_xticks(range(len(panel.ticks)), [one_line(tick, 14) for tick in panel.ticks])
    return keys


def _heading(title: Sequence[str], columns: int) -> str:
    return "\n".join(one_line(part, int(WIDTH / columns / LETTER)) for part in title)


@svg
def lines(panels: Sequence[Panel], *, leaking: bool) -> Figure:
    """Panels of curves over one legend."""
    columns = {1: 1, 2: 2, 3: 3, 5: 3, 6: 3, 9: 3}.get(len(panels), 4)
    names = list(dict.fromkeys(line.series for panel in panels for line in panel.lines))
    labels = [one_line(name, 60) for name in names]
    across = max(1, min(7, int(WIDTH / (0.5 + LETTER * sum(map(len, labels)) / len(labels)) - 0.5)))
    footer = 0.15 + 0.2 * ceil(len(names) / across)
    figure, axes = grid(len(panels), columns, 2.9 - 0.3 * columns, leaking=leaking, gap=0.7, footer=footer)
    keys: dict[str, Line2D] = {}
    for ax, panel in zip(axes, panels, strict=True):
        keys |= _draw(ax, panel, _hues(panels), columns)
    figure.legend(handles=[keys[name] for name in names], labels=labels, loc="lower center", ncols=across)
    return figure


@svg
def keyed_lines(rows: Sequence[Sequence[Panel]], *, leaking: bool) -> Figure:
    """Rows of panels in which each column has its own series, and under it its own legend."""
    count, columns = len(rows[0]), max(len(rows[0]), 2)
    footer = 0.1 + 0.19 * max(len(panel.lines) for panel in rows[0])
    figure, axes = grid(len(rows) * columns, columns, 1.8, leaking=leaking, gap=0.5, above=0.3, footer=footer)
    for place, ax in enumerate(axes):
        row, column = divmod(place, columns)
        if column >= count:
            ax.remove()
            continue
        panel = rows[row][column]
        keys = _draw(ax, replace(panel, y="") if column else panel, _hues([panel]), columns)
        if row == len(rows) - 1:
            labels = [one_line(name, int(WIDTH / columns / LETTER) - 6) for name in keys]
            ax.legend(keys.values(), labels, loc="upper center", bbox_to_anchor=(0.5, -0.25))
    return figure


@svg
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
        ax.set(title=METRICS[metric], xlim=(0, 1.005), ylim=(len(cells) - 0.3, -0.7), yticks=[])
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


@svg
def matrices(panels: Sequence[tuple[Sequence[str], Cell]], *, columns: int) -> Figure:
    """Confusion matrices under their titles, shaded by each count's share of its true class."""
    first = panels[0][1]
    size = len(first.confusion)
    classes = [one_line(name, 16) for name in [*first.summary.classes, "flagged"][:size]]
    margin, slanted = 0.45 + LETTER * max(map(len, classes)), size > 3
    figure, axes = grid(
        len(panels),
        columns,
        min(0.8 + 0.25 * size, 4),
        leaking=first.leaking,
        left=margin,
        gap=margin,
        below=margin if slanted else 0.5,
    )
    for ax, (title, cell) in zip(axes, panels, strict=True):
        counts = cell.confusion
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
        ax.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.15)
        for (row, column), count in np.ndenumerate(counts):
            if count or not slanted:
                colour = "white" if shares[row, column] > 0.6 else INK
                ax.text(
                    column + 0.5, row + 0.5, f"{round(count, 1):.10g}", ha="center", va="center", color=colour
                )
        ax.set_xticks(np.arange(size) + 0.5, classes, rotation=90 * slanted)
        ax.set_yticks(np.arange(size) + 0.5, classes)
        ax.set(title=_heading(title, columns), xlabel="Predicted", ylabel="True", ylim=(size, 0))
        ax.spines[:].set_visible(False)
    return figure


@svg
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
