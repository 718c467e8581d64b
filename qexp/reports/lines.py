"""Panels of curves, each with its intervals, the best classical baseline and the level of chance."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator
from matplotlib.transforms import offset_copy

from qexp.arrays import Floats
from qexp.reports.canvas import LETTER, WIDTH, grid
from qexp.reports.style import COLOURS, INK, MUTED, one_line

_MARKERS = "osD^vP"
# More bands than this would hide one another, so intervals become bars. More points get no markers.
_MOST_BANDS, _MOST_MARKERS = 3, 12


@dataclass(frozen=True)
class Line:
    """A curve, with an interval between `low` and `high` if they are given.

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
        baseline: A black line for what the best classical method scores.
        chance: A dotted line for what a model that knows nothing scores.
        shares: The y axis runs from 0 to 1.
        log_from: Beyond this x, the axis is logarithmic.
        log_ticks: The x axis is logarithmic, with ticks at these values.
    """

    title: Sequence[str]
    x: str
    y: str
    lines: Sequence[Line]
    ticks: Sequence[str] = field(default_factory=list)
    baseline: Line | None = None
    chance: Line | None = None
    shares: bool = True
    log_from: float | None = None
    log_ticks: Sequence[float] = ()


def panel_grid(panels: Sequence[Panel], *, leaking: bool) -> Figure:
    """Panels over one legend. A single one is half as wide, to suit a journal's column."""
    columns = {1: 1, 2: 2, 3: 3, 5: 3, 6: 3, 9: 3}.get(len(panels), 4)
    width = WIDTH / 2 if columns == 1 else WIDTH
    entries = [line for panel in panels for line in panel.lines]
    entries += [line for panel in panels for line in (panel.baseline, panel.chance) if line]
    names = list(dict.fromkeys(line.series for line in entries if line.series))
    labels = [one_line(name, 54) for name in names]
    across = max(1, min(len(names), int(width / (0.6 + LETTER * 0.9 * max(map(len, labels))))))
    footer = 0.15 + 0.19 * ceil(len(names) / across)
    height = 2.9 - 0.3 * columns
    figure, axes = grid(len(panels), columns, height, leaking=leaking, width=width, gap=0.7, footer=footer)
    keys: dict[str, Line2D] = {}
    for ax, panel in zip(axes, panels, strict=True):
        keys |= _draw(ax, panel, _hues(panels), width / columns)
    figure.legend([keys[name] for name in names], labels, loc="lower center", ncols=across)
    return figure


def keyed_panel_grid(rows: Sequence[Sequence[Panel]], *, leaking: bool) -> Figure:
    """Rows of panels in which each column has its own series, and under it its own legend."""
    columns = len(rows[0])
    width = WIDTH / 2 if columns == 1 else WIDTH
    footer = 0.1 + 0.19 * max(len(panel.lines) + 2 * bool(panel.chance) for panel in rows[0])
    figure, axes = grid(
        len(rows) * columns, columns, 2.0, leaking=leaking, width=width, gap=0.5, above=0.3, footer=footer
    )
    for place, ax in enumerate(axes):
        row, column = divmod(place, columns)
        panel = rows[row][column]
        keys = _draw(ax, replace(panel, y="") if column else panel, _hues([panel]), width / columns)
        if row == len(rows) - 1:
            named = {one_line(name, int(width / columns / LETTER) - 6): keys[name] for name in keys if name}
            ax.legend(named.values(), named.keys(), loc="upper center", bbox_to_anchor=(0.5, -0.22))
    return figure


def heading(title: Sequence[str], width: float) -> str:
    """The lines of a title, each cut to fit so many inches."""
    return "\n".join(one_line(part, int(width / LETTER)) for part in title)


def _hues(panels: Sequence[Panel]) -> list[str]:
    return list(dict.fromkeys(line.hue or line.series for panel in panels for line in panel.lines))


def _draw(ax: Axes, panel: Panel, hues: Sequence[str], width: float) -> dict[str, Line2D]:
    """Draw a panel, colouring each series by its place among `hues`, and give a legend key for each."""
    keys = {}
    for number, line in enumerate(panel.lines):
        place, few = hues.index(line.hue or line.series), len(line.x) <= _MOST_MARKERS
        colour = COLOURS[place % len(COLOURS)]
        # Hollow markers of different shapes keep lines that coincide visible.
        marker = _MARKERS[place % len(_MARKERS)] if few else ""
        style = "--" if line.dashed else "-"
        (keys[line.series],) = ax.plot(
            line.x, line.y, c=colour, ls=style, lw=1.3, marker=marker, mfc="none", ms=5, zorder=3
        )
        if line.low is None or line.high is None:
            continue
        if few and (len(panel.lines) > _MOST_BANDS or len(line.x) == 1):
            bars = ax.vlines(line.x, line.low, line.high, colour, linewidth=0.8, alpha=0.7)
            aside = 1.4 * (number - (len(panel.lines) - 1) / 2)  # points, so that no bar hides another
            bars.set_transform(offset_copy(ax.transData, ax.figure.figure, x=aside, units="points"))
        else:
            ax.fill_between(line.x, line.low, line.high, color=colour, alpha=0.12, linewidth=0)
    if line_of_best := panel.baseline:
        (keys[line_of_best.series],) = ax.plot(line_of_best.x, line_of_best.y, c=INK, lw=1.1, ls="-.")
        if line_of_best.low is not None and line_of_best.high is not None:
            ax.fill_between(line_of_best.x, line_of_best.low, line_of_best.high, color=INK, alpha=0.07, lw=0)
    if panel.chance:
        (keys[panel.chance.series],) = ax.plot(panel.chance.x, panel.chance.y, c=MUTED, lw=1, ls=":")
    _label(ax, panel, width)
    return keys


def _label(ax: Axes, panel: Panel, width: float) -> None:
    ax.set(title=heading(panel.title, width), xlabel=one_line(panel.x, 40), ylabel=panel.y)
    ax.grid(axis="y")
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5]))
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    if panel.log_from:
        ax.set_xscale("symlog", linthresh=panel.log_from, linscale=0.4)
        largest = float(np.max(panel.lines[0].x))
        ticks = [*(tick for tick in ax.get_xticks() if 0 <= tick <= largest / 2), largest]
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    if panel.log_ticks:
        ax.set_xscale("log")
        ax.set_xticks(panel.log_ticks, [f"{tick:,.0f}" for tick in panel.log_ticks])
        ax.xaxis.set_minor_locator(NullLocator())
    if panel.shares:
        ax.set_ylim(-0.03, 1.03)
    if panel.ticks:
        ax.set_xticks(range(len(panel.ticks)), [one_line(tick, 14) for tick in panel.ticks])
