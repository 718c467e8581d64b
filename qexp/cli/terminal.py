"""What the terminal shows. Users' text is never read as markup, nor obeyed as an escape sequence."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from qexp import progress
from qexp.escapes import visible

if TYPE_CHECKING:
    from qexp.tracking.outcome import Outcome


class _PlainConsole(Console):
    """Rich passes each string that it prints, or lays out in a table, through `render_str`."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(visible(text), **options)


output = _PlainConsole(markup=False, highlight=False, emoji=False)
errors = _PlainConsole(markup=False, highlight=False, emoji=False, stderr=True)
if not output.is_terminal:
    output.width = 1000


def say(*lines: str) -> None:
    """Print lines, and leave their wrapping to the terminal."""
    output.print("\n".join(lines), soft_wrap=True)


def warn(line: str) -> None:
    """Print a line to standard error."""
    errors.print(line, soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table whose cells wrap rather than lose text; intervals stay on one line."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in header:
        table.add_column(name, overflow="fold", no_wrap="[95 %]" in name)
    for row in rows:
        table.add_row(*row)
    output.print(table)


@contextmanager
def counter(total: int, *, start: int = 0) -> Iterator[Callable[["Outcome"], None]]:
    """One bar for a batch of jobs or, where the output is a log, a line for each. `start` came before."""
    numbers = itertools.count(start + 1)
    with progress.bar("Jobs", total) as advance:

        def count(outcome: "Outcome") -> None:
            advance(1)
            if not errors.is_terminal:
                ending = " failed" if outcome.error else ""
                warn(f"[{next(numbers)}/{start + total}] {outcome.name}{ending}")

        yield count
