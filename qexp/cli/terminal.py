"""What the terminal shows. Users' text is never read as markup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from qexp import progress

if TYPE_CHECKING:
    from qexp.tracking.outcome import Outcome


output = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True)
if not output.is_terminal:
    output.width = 1000


def say(*lines: str) -> None:
    """Print lines, and leave their wrapping to the terminal."""
    output.print("\n".join(lines), soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table whose cells wrap rather than lose text; intervals stay on one line."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in header:
        table.add_column(name, overflow="fold", no_wrap="[95 %]" in name)
    for row in rows:
        table.add_row(*row)
    output.print(table)


@contextmanager
def counter(total: int, sweep: bool) -> Iterator[Callable[["Outcome"], None]]:
    """One bar for a whole sweep or, where the output is a log, a line for each job."""
    if not sweep:
        yield lambda outcome: None
        return
    numbers = iter(range(1, 10**9))
    with progress.bar("Jobs", total) as advance:

        def count(outcome: "Outcome") -> None:
            advance(1)
            if not errors.is_terminal:
                errors.print(
                    f"[{next(numbers)}/{total}] {outcome.name}{' failed' * bool(outcome.error)}",
                    soft_wrap=True,
                )

        yield count
