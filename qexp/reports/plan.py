"""The cells that sweeps were meant to run, and those among them that have no record."""

import json
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from qexp.evaluation.summary import Record
from qexp.reports.naming import typed

Axes = Mapping[str, Sequence[str]]
"""For each swept setting, its values. Every combination of them was meant to run."""

_OPTIONAL = ("encoding", "optimizer", "resampling", "engine")


def missing(grids: Sequence[Axes], records: Sequence[Record]) -> list[dict[str, str]]:
    """The planned cells, each once, that none of the records fills."""
    gaps = {frozenset(cell.items()): cell for grid in grids for cell in _missing(_literal(grid), records)}
    return list(gaps.values())


def _literal(grid: Axes) -> Axes:
    """Without the settings whose values follow from other ones, such as `${model.timesteps}`."""
    return {key: values for key, values in grid.items() if not any("${" in value for value in values)}


def _missing(grid: Axes, records: Sequence[Record]) -> list[dict[str, str]]:
    if not grid:
        return []
    spellings = {key: {_plain(value): value for value in values} for key, values in grid.items()}

    def covers(record: Record, key: str) -> Sequence[str]:
        if key in record.params and (own := _plain(record.params[key])) in spellings[key]:
            return [spellings[key][own]]
        # A model that has no such setting stands for all its values.
        lacks = key not in record.params or (record.params[key] == "none" and key in _OPTIONAL)
        return grid[key] if lacks else []

    done = {cell for record in records for cell in product(*(covers(record, key) for key in grid))}
    return [dict(zip(grid, cell, strict=True)) for cell in product(*grid.values()) if cell not in done]


def _plain(text: str) -> Any:
    """Equal for two spellings of a number or of a list, and hashable."""
    value = typed(text)
    return json.dumps(value, sort_keys=True) if isinstance(value, list | dict) else value
