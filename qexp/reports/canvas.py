"""A grid of Matplotlib panels that becomes SVG and PDF, or PNG.

Panels are placed by hand, in inches: a layout engine would draw each figure twice.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from io import BytesIO
from math import ceil
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qexp.reports.blocks import Drawing
from qexp.reports.style import GRID, INK, LEAK, LEAK_WARNING, MUTED

P = ParamSpec("P")

# Inches. Set across a journal's page, or at half the width in its column, text comes out at about 7 points.
WIDTH = 9.6
LETTER = 0.075  # a little more than the mean
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "qexp",
    "pdf.fonttype": 42,  # TrueType: many journals refuse Type 3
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


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the report's style, whatever the user's Matplotlib settings are."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # SVG stores text as text, so there the reader's fonts supply any letter that Matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def drawn(plot: Callable[P, Figure]) -> Callable[P, Drawing]:
    """Make a function that returns a Matplotlib figure draw in the report's style, and return the files.

    Example:
        >>> @drawn
        ... def diagonal():
        ...     figure, (ax,) = grid(1, 1, 2.0, leaking=False)
        ...     ax.plot([0, 1], [0, 1])
        ...     return figure
        >>> diagonal().pdf[:4]
        b'%PDF'
    """

    @wraps(plot)
    def draw(*args: P.args, **kwargs: P.kwargs) -> Drawing:
        svg, pdf = BytesIO(), BytesIO()
        with styled():
            figure = plot(*args, **kwargs)
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return Drawing(svg.getvalue(), pdf.getvalue())

    return draw


def png(figure: Figure) -> bytes:
    """The figure as a picture. Call it within `styled`."""
    file = BytesIO()
    figure.savefig(file, format="png", dpi=110, pil_kwargs={"compress_level": 2})
    return file.getvalue()


def grid(
    count: int,
    columns: int,
    height: float,
    *,
    leaking: bool,
    width: float = WIDTH,
    left: float = 0.65,
    gap: float = 0.6,
    above: float = 0.45,
    below: float = 0.5,
    footer: float = 0,
) -> tuple[Figure, list[Axes]]:
    """`count` panels of a height, with space `above` and `below` each row and a `footer` under all.

    Args:
        leaking: Write a warning across the top.
        width: Of the whole figure.
    """
    banner, pitch = 0.3 if leaking else 0, above + height + below
    total = banner + ceil(count / columns) * pitch + footer
    across = (width - left - 0.25 - (columns - 1) * gap) / columns
    figure = Figure(figsize=(width, total))
    if leaking:
        figure.text(0.5, 1 - 0.2 / total, LEAK_WARNING, color=LEAK, ha="center", weight="bold")
    axes = []
    for place in range(count):
        row, column = divmod(place, columns)
        x, y = left + column * (across + gap), total - banner - row * pitch - above - height
        axes.append(figure.add_axes((x / width, y / total, across / width, height / total)))
    return figure, axes
