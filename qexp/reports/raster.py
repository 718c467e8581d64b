"""Small PNG charts, drawn with Pillow.

Every job logs a few of these. Matplotlib takes longer to import, and to draw one, than a job takes to fit.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from qexp.reports.style import GRID, INK, LEAK, LEAK_WARNING, MUTED, one_line

_OVERSAMPLING = 2  # Pillow does not smooth lines
_LEFT, _TOP, _WIDTH, _HEIGHT = 64, 56, 380, 300


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font, which has far more letters than Pillow's, found without importing it."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    path = Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=1024)
def _lettering(text: str, size: int, upright: bool) -> Image.Image:
    font = _font(size)
    mask = Image.new("L", (int(font.getlength(text)) + 2, sum(font.getmetrics())))
    ImageDraw.Draw(mask).text((0, 0), text, fill=255, font=font)
    return mask.transpose(Image.Transpose.ROTATE_90) if upright else mask


class Picture:
    """A white page with a title, and under it a warning if its numbers leak."""

    def __init__(self, width: int, height: int, title: str, *, leaking: bool) -> None:
        self.image = Image.new("RGB", (width, height), "white")
        self.draw = ImageDraw.Draw(self.image)
        self.text(width / 2, 18, title, size=15)
        if leaking:
            self.text(width / 2, 39, LEAK_WARNING, colour=LEAK)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        *,
        size: int = 12,
        colour: str = INK,
        anchor: tuple[float, float] = (0.5, 0.5),
        upright: bool = False,
    ) -> None:
        """Write a line; `anchor`, in shares of its width and height, is the point that lies at x, y."""
        mask = _lettering(one_line(text), size, upright)
        corner = round(x - anchor[0] * mask.width), round(y - anchor[1] * mask.height)
        self.image.paste(colour, corner, mask)

    def png(self) -> bytes:
        """The picture as a file."""
        file = BytesIO()
        self.image.save(file, "png", compress_level=1)
        return file.getvalue()


class Chart(Picture):
    """Axes from 0 to `right` and from 0 to 1, with room for a legend beside them if `legend` is set."""

    def __init__(
        self, title: str, labels: tuple[str, str], *, leaking: bool, right: float = 1, legend: bool = False
    ) -> None:
        super().__init__(640 if legend else 470, 430, title, leaking=leaking)
        self.right, self.entries = right, 0
        bottom = _TOP + _HEIGHT
        for share in np.linspace(0, 1, 6):
            x, y = _LEFT + share * _WIDTH, bottom - share * _HEIGHT
            self.draw.line([x, _TOP, x, bottom], GRID)
            self.draw.line([_LEFT, y, _LEFT + _WIDTH, y], GRID)
            self.text(x, bottom + 13, f"{share * right:.3g}", colour=MUTED)
            self.text(_LEFT - 6, y, f"{share:.1f}", colour=MUTED, anchor=(1, 0.5))
        self.text(_LEFT + _WIDTH / 2, bottom + 34, labels[0], size=13)
        self.text(18, _TOP + _HEIGHT / 2, labels[1], size=13, upright=True)

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, *, width: float = 2, name: str = "") -> None:
        """Draw a curve, or a dot if it has one point, and add its name, if any, to the legend."""
        margin = 6
        shares = np.column_stack([np.asarray(x) / self.right, 1 - np.asarray(y)])
        points = (shares * (_WIDTH, _HEIGHT) + margin) * _OVERSAMPLING
        mask = Image.new("L", [(side + 2 * margin) * _OVERSAMPLING for side in (_WIDTH, _HEIGHT)])
        pen = ImageDraw.Draw(mask)
        if len(points) == 1:
            pen.circle(points[0].tolist(), width * _OVERSAMPLING, 255)
        else:
            pen.line(points.ravel().tolist(), 255, round(width * _OVERSAMPLING))
        self.image.paste(colour, (_LEFT - margin, _TOP - margin), mask.reduce(_OVERSAMPLING))
        if name:
            left, top = _LEFT + _WIDTH + 16, _TOP + 10 + 22 * self.entries
            self.draw.line([left, top, left + 22, top], colour, round(width))
            self.text(left + 28, top, one_line(name, 20), anchor=(0, 0.5))
            self.entries += 1

    def note(self, text: str) -> None:
        """Write a line under the axes."""
        self.text(self.image.width / 2, 414, text, colour=MUTED)


def heat_map(
    title: str, counts: Sequence[Sequence[int]], classes: Sequence[str], *, leaking: bool
) -> Picture:
    """Counts by true class (rows) and predicted class (columns), shaded by their share of the row."""
    names = [one_line(name, 18) for name in classes]
    side = max(280 // len(names), min(36, 1400 // len(names)), 2)
    span, longest = side * len(names), max(_lettering(name, 12, False).width for name in names)
    upright, left = longest > side, longest + 44
    bottom = _TOP + span + (longest if upright else 16)
    picture = Picture(max(left + span + 30, 400), bottom + 44, title, leaking=leaking)
    shares = np.array(counts) / np.maximum(np.sum(counts, axis=1, keepdims=True), 1)
    shades = (np.array([243, 247, 251]) - shares[..., None] * [243, 157, 93]).astype(np.uint8)
    picture.image.paste(Image.fromarray(shades).resize((span, span), Image.Resampling.NEAREST), (left, _TOP))
    for row, name in enumerate(names if side >= 14 else []):
        middle = (row + 0.5) * side
        picture.text(left - 6, _TOP + middle, name, anchor=(1, 0.5))
        picture.text(left + middle, _TOP + span + 6, name, anchor=(0.5, 0), upright=upright)
        for column, count in enumerate(counts[row] if side >= 28 else []):
            colour = "white" if shares[row, column] > 0.55 else INK if count else MUTED
            size = 16 if side > 70 else 11
            picture.text(left + (column + 0.5) * side, _TOP + middle, str(count), size=size, colour=colour)
    picture.text(left + span / 2, bottom + 24, "Predicted class", size=13)
    picture.text(18, _TOP + span / 2, "True class", size=13, upright=True)
    return picture
