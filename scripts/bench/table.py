"""The results, ranked by their distance from the best peer or the floor."""

import math
import platform
from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.table import Table

from qexp.environment import cores
from scripts.bench.harness import Figures, Goal

HEADS = "Suite", "Case", "qexp", "Best peer or floor", "Its figure", "Ratio", "Target", "Note"


@dataclass(frozen=True)
class Row:
    """One line of the table. `lead` is 0 for a case that failed, so that it comes first."""

    lead: float
    cells: tuple[str, ...]

    @classmethod
    def of(cls, suite: str, goal: Goal, figures: Figures) -> "Row":
        """Judge the figures against the best of the peers."""
        peer, theirs = min(figures.peers.items(), key=lambda item: item[1])
        lead, verdict = theirs / figures.ours, ""
        if goal.target:
            verdict = f"{goal.target:g}x faster: {'met' if lead >= goal.target else 'MISSED'}"
        elif goal.limit:
            verdict = f"at most {goal.limit:.3g}x: {'met' if 1 / lead <= goal.limit else 'MISSED'}"
        multiple = f"{1 / lead:.3g}x as {'large' if goal.memory else 'long'}"
        ratio = multiple if goal.limit or lead < 1 else f"{lead:,.1f}x faster"
        ours, its = (amount(value, memory=goal.memory) for value in (figures.ours, theirs))
        return cls(lead, (suite, goal.name, ours, peer, its, ratio, verdict, figures.note))

    @classmethod
    def failure(cls, suite: str, name: str, error: BaseException) -> "Row":
        """A case that raised."""
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:160]
        return cls(0, (suite, name, "", "", "", "", "FAILED", cause))


def amount(value: float, *, memory: bool) -> str:
    """Bytes or seconds, to about three digits."""
    if memory:
        return f"{value / 1e6:,.0f} MB"
    value, unit = (value, "s") if value >= 1 else (1000 * value, "ms")
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f} {unit}"


def show(rows: Sequence[Row]) -> None:
    """Print the table."""
    table = Table(*HEADS, title=_conditions())
    for cells in _ranked(rows):
        table.add_row(*cells)
    Console(width=230, highlight=False, markup=False).print(table)


def markdown(rows: Sequence[Row]) -> str:
    """The table as Markdown."""
    lines = [HEADS, ("---",) * len(HEADS), *_ranked(rows)]
    body = "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)
    return f"{_conditions()}\n\n{body}"


def _ranked(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    return [row.cells for row in sorted(rows, key=lambda row: row.lead)]


def _conditions() -> str:
    return (
        f"{cores()} {platform.machine()} cores. Commands and tsfresh use all of them and the rest one; "
        "float64; compile time left out; smallest lead first."
    )
