"""Progress bars: silent in the library, shown while the command line has called `display`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from qexp.escapes import visible

# The one terminal belongs to the process, so a bar deep in the library finds it here.
_displays: list[Progress] = []


@contextmanager
def display(console: Console) -> Iterator[None]:
    """Show every `bar` that is opened inside the block."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    shown = Progress(*columns, TimeElapsedColumn(), console=console, transient=True, refresh_per_second=4)
    shown.disable = not console.is_terminal
    _displays.append(shown)
    try:
        with shown:
            yield
    finally:
        _displays.pop()


@contextmanager
def bar(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield `advance(steps)`, which is cheap enough to call for each step of an optimiser."""
    if not _displays or _displays[-1].disable or total == 0:
        yield lambda steps: None
        return
    shown = _displays[-1]
    task = shown.add_task(visible(description), total=total)
    try:
        yield lambda steps: shown.advance(task, steps)
    finally:
        shown.remove_task(task)
