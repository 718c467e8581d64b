"""Writes that leave either the whole result or nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or a new folder to; it becomes `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
        draft = Path(scratch) / target.name
        yield draft
        draft.replace(target)
