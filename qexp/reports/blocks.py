"""What a report is made of, whatever format it is written in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from qexp.evaluation.scores.values import Change, Probability, Score


class Leaking(str):
    """The name of a source of leaking numbers. It says so itself; the page also tints its row or columns."""


Value = str | int | float | Score | None
MISSING = "missing"


def text(value: Value) -> str:
    """A value as a reader sees it. None is a value that is not defined."""
    match value:
        case None:
            return "\N{EN DASH}"
        case Probability():
            return "<0.0001" if value < 0.0001 else f"{value:.4f}"
        case Change():
            return f"{value:+z.3f}"
        case float():
            return f"{value:.3f}"
    return str(value)


@dataclass(frozen=True)
class ReportTable:
    """Rows of values.

    Attributes:
        columns: Each is a name, or (the heading of a group of columns, a name).
        leaking: All its numbers leak. Otherwise any that do are in a row or group named by a `Leaking`.
        folded: The page shows it on a click.
    """

    title: str
    columns: Sequence[str | tuple[str, str]]
    rows: Sequence[Sequence[Value]]
    note: str = ""
    leaking: bool = False
    folded: bool = False

    @property
    def heads(self) -> list[tuple[str, str]]:
        """Each column's group, which may be empty, and name."""
        return [("", column) if isinstance(column, str) else column for column in self.columns]


@dataclass(frozen=True)
class Drawing:
    """The files of a figure."""

    svg: bytes
    pdf: bytes


@dataclass(frozen=True)
class Figure:
    """A figure, which `draw` makes only if the report has room for it. See `qexp.reports.canvas.drawn`."""

    title: str
    draw: Callable[[], Drawing]
    note: str = ""
    leaking: bool = False


@dataclass(frozen=True)
class Finding:
    """A few plain sentences on one subject, for the top of the report."""

    subject: str
    sentences: Sequence[str]
    leaking: bool = False


@dataclass(frozen=True)
class Section:
    """A part of the report. One without tables or figures is left out."""

    title: str
    introduction: str
    blocks: list[ReportTable | Figure] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
