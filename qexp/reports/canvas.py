"""A grid of Matplotlib panels that becomes SVG.

Panels are placed by hand, in inches: a layout engine would draw each figure twice.
"""

import warnings
from collections.abc import Callable
from functools import wraps
from io import BytesIO
from math import ceil
from typing import ParamSpec

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qexp.reports.style import GRID, INK, LEAK, LEAK_WARNING, MUTED

P = ParamSpec("P")

WIDTH = 10.4
LETTER = 0.075  # inches, a little more than the mean
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "qexp",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.titlesize": 9,
    "axes.titley": 1.0,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "legend.frameon": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}


def svg(plot: Callable[P, Figure]) -> Callable[P, bytes]:
    """Make a plotting function draw in the report's style, whatever the user's, and return the file."""

    @wraps(plot)
    def draw(*args: P.args, **kwargs: P.kwargs) -> bytes:
        file = BytesIO()
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            # Text is stored as text, so the reader's fonts supply any letter that Matplotlib's lack.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            plot(*args, **kwargs).savefig(file, format="svg", metadata={"Date": None, "Creator": None})
        return file.getvalue()

    return draw


def grid(
    count: int,
    columns: int,
    height: float,
    *,
    leaking: bool,
    left: float = 0.65,
    gap: float = 0.6,
    above: float = 0.45,
    below: float = 0.5,
    footer: float = 0,
) -> tuple[Figure, list[Axes]]:
    """`count` panels of a height, with space `above` and `below` each row and a `footer` under all."""
    banner, pitch = 0.3 * leaking, above + height + below
    total = banner + ceil(count / columns) * pitch + footer
    width = (WIDTH - left - 0.25 - (columns - 1) * gap) / columns
    figure = Figure(figsize=(WIDTH, total))
    if leaking:
        figure.text(0.5, 1 - 0.2 / total, LEAK_WARNING, color=LEAK, ha="center", weight="bold")
    axes = []
    for place in range(count):
        row, column = divmod(place, columns)
        x, y = left + column * (width + gap), total - banner - row * pitch - above - height
        axes.append(figure.add_axes((x / WIDTH, y / total, width / WIDTH, height / total)))
    return figure, axes
