"""Figures of shaded squares: confusion matrices, and a score against two settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from qexp.arrays import Floats
from qexp.evaluation.scores.values import Score
from qexp.reports.canvas import LETTER, WIDTH, grid
from qexp.reports.lines import heading
from qexp.reports.style import INK, MUTED, one_line

# Beyond these many classes there is no room for the counts, and then none for the names.
_MOST_COUNTED, _MOST_NAMED = 12, 30


def confusion_grid(
    panels: Sequence[tuple[Sequence[str], Floats]], classes: Sequence[str], *, columns: int, leaking: bool
) -> Figure:
    """Confusion matrices under their titles, shaded by each count's share of its true class.

    Args:
        panels: Each one's lines of title, and its (true class, predicted class) counts.
    """
    size, columns = len(panels[0][1]), min(columns, len(panels))
    # Unlabelled data names one class, and its rows are still either passed or flagged.
    names = [one_line(name, 16) for name in [*classes, "flagged"][:size]] if size <= _MOST_NAMED else []
    margin, slanted = 0.45 + LETTER * max(map(len, names), default=0), size > 3
    side = min(1.3 + 0.3 * size, 4.6)
    width = min(columns * (margin + max(side, 2.6)) + 0.25, WIDTH)
    below = margin if slanted else 0.5
    figure, axes = grid(
        len(panels), columns, side, leaking=leaking, width=width, left=margin, gap=margin, below=below
    )
    for ax, (title, counts) in zip(axes, panels, strict=True):
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
        ax.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.15)
        for (row, column), count in np.ndenumerate(counts):
            if size <= _MOST_COUNTED and (count or not slanted):
                colour = "white" if shares[row, column] > 0.6 else INK
                words = f"{round(count, 1):.10g}"
                ax.text(column + 0.5, row + 0.5, words, ha="center", va="center", color=colour)
        ax.set_xticks(np.arange(len(names)) + 0.5, names, rotation=90 if slanted else 0)
        ax.set_yticks(np.arange(len(names)) + 0.5, names)
        ax.set(title=heading(title, width / columns), xlabel="Predicted", ylabel="True", ylim=(size, 0))
        ax.spines[:].set_visible(False)
    return figure


@dataclass(frozen=True)
class HeatMap:
    """A score for each pair of values of two settings.

    Attributes:
        title: Its lines of text.
        x: The values of the setting that runs across; `y` those of the one that runs upwards.
        scores: By (x, y). A pair that is absent did not run.
    """

    title: Sequence[str]
    x: Sequence[str]
    y: Sequence[str]
    scores: Mapping[tuple[str, str], Score]


def heat_map_grid(maps: Sequence[HeatMap], labels: tuple[str, str], *, leaking: bool) -> Figure:
    """Heat maps on one scale of colour, with each score and its interval written in its square."""
    across, high = max(len(one.x) for one in maps), max(len(one.y) for one in maps)
    columns = min(len(maps), max(int(WIDTH / (0.7 + 0.8 * across)), 1), 3)
    width = WIDTH if columns > 1 else max(WIDTH / 2, 0.9 + 0.8 * across)
    figure, axes = grid(len(maps), columns, 0.45 * high, leaking=leaking, width=width, gap=0.7, above=0.65)
    means = [score.mean for one in maps for score in one.scores.values()]
    # At least a tenth wide, or differences that mean nothing would span all the colours.
    lowest, span = min(*means, max(means) - 0.1), max(np.ptp(means), 0.1)
    for ax, one in zip(axes, maps, strict=True):
        shades = np.full((len(one.y), len(one.x)), np.nan)
        for row, column in np.ndindex(shades.shape):
            score, centred = one.scores.get((one.x[column], one.y[row])), {"ha": "center", "va": "center"}
            if score is None:
                ax.text(column + 0.5, row + 0.5, "missing", color=MUTED, size=7.5, **centred)  # type: ignore[arg-type]
                continue
            shades[row, column] = (score.mean - lowest) / span
            look = centred | {"color": "white" if shades[row, column] > 0.65 else INK}
            ax.text(column + 0.5, row + 0.64, f"{score.mean:.3f}", **look)  # type: ignore[arg-type]
            ax.text(column + 0.5, row + 0.28, score.interval, size=7, **look)  # type: ignore[arg-type]
        ax.pcolormesh(shades, cmap="Blues", vmin=-0.1, vmax=1.15, edgecolors="white", linewidth=1)
        ax.set_xticks(np.arange(len(one.x)) + 0.5, [one_line(value, 10) for value in one.x])
        ax.set_yticks(np.arange(len(one.y)) + 0.5, [one_line(value, 5) for value in one.y])
        ax.set(title=heading(one.title, width / columns), xlabel=labels[0], ylabel=labels[1])
        ax.spines[:].set_visible(False)
    return figure
