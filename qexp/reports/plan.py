"""The cells that sweeps were meant to run, and those among them that have no record."""

from collections.abc import Mapping, Sequence
from itertools import product

from qexp.evaluation.summary import Record
from qexp.reports.naming import natural

Axes = Mapping[str, Sequence[str]]
"""For each swept setting, its values. Every combination of them was meant to run."""

_OPTIONAL = ("encoding", "optimizer", "resampling", "engine")


def missing(grids: Sequence[Axes], records: Sequence[Record]) -> list[dict[str, str]]:
    """The planned cells, each once, that none of the records fills."""
    gaps = {frozenset(cell.items()): cell for grid in grids if grid for cell in _missing(grid, records)}
    return list(gaps.values())


def _missing(grid: Axes, records: Sequence[Record]) -> list[dict[str, str]]:
    spellings = {key: {_plain(value): value for value in values} for key, values in grid.items()}

    def covers(record: Record, key: str) -> Sequence[str]:
        value = _plain(record.params.get(key, "none"))
        if value in spellings[key]:
            return [spellings[key][value]]
        # A model that has no such setting stands for all its values.
        lacks = key not in record.params or (value == "none" and key in _OPTIONAL)
        return grid[key] if lacks else []

    done = {cell for record in records for cell in product(*(covers(record, key) for key in grid))}
    return [dict(zip(grid, cell, strict=True)) for cell in product(*grid.values()) if cell not in done]


def _plain(value: str) -> str | float:
    """Equal for two spellings of a number or of a list."""
    kind, number, _ = natural(value)
    return value.replace(" ", "") if kind else number
