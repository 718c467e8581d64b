"""From a sweep's command line, and the study that it names, to the settings of each job."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from omegaconf import OmegaConf

from qexp.cli.config.overrides import MOST_JOBS, Override, without_spaces
from qexp.cli.config.request import Cell, Request, last_of_each
from qexp.cli.config.settings import leaves
from qexp.errors import require
from qexp.wording import counted

# Planning this many jobs takes long enough to be announced.
_MANY_JOBS = 200


@dataclass(frozen=True)
class SweepPlan:
    """Every job of one sweep.

    Attributes:
        grids: The cells of each grid. A grid is every combination of its overrides' values.
        axes: The keys that tell the jobs apart.
    """

    grids: list[list[Cell]]
    axes: list[str]

    @property
    def cells(self) -> list[Cell]:
        """Those of all grids."""
        return [cell for grid in self.grids for cell in grid]


def expand(request: Request, params: Any) -> SweepPlan:
    """Count the jobs, and then compose each. A word of the command line replaces a study's axis.

    Args:
        params: The axes in `hydra.sweeper.params`, if any.
    """
    shared = _axes(params, "hydra.sweeper.params")
    extras = request.first.settings.get("grids") or [{}]
    require(
        isinstance(extras, list), "A study's `grids` must be a list, each item with its KEY: VALUES lines."
    )
    grids = []
    for extra in extras:
        axes = shared | _axes(extra, "Each of `grids`")
        planned = [request.parse(f"{key}={without_spaces(text)}", sweep=True) for key, text in axes.items()]
        grids.append(last_of_each([*planned, *request.overrides]))
    _count(grids)
    cells, number = [], 0
    for overrides in grids:
        combinations = product(*([(override, value) for value in override.values] for override in overrides))
        cells.append([request.cell(picks, index) for index, picks in enumerate(combinations, number)])
        number += len(cells[-1])
    request.check_all_applied()
    return SweepPlan(cells, _differing(grids))


def _axes(node: Any, where: str) -> dict[str, str]:
    """Each key with its values in Hydra's grammar. A command line nests the parts of a dotted key."""
    if OmegaConf.is_config(node):
        node = OmegaConf.to_container(node)
    require(isinstance(node, dict | None), f"{where} must hold KEY: VALUES lines.")
    return {key: _grammar(values) for key, values in leaves(node or {})}


def _grammar(values: Any) -> str:
    """An axis is written as on the command line, but YAML has already read a lone number, list or mapping."""
    if isinstance(values, dict):
        return "{" + ",".join(f"{key}:{_grammar(item)}" for key, item in values.items()) + "}"
    if isinstance(values, list):
        return (
            "[" + ",".join(repr(item) if isinstance(item, str) else _grammar(item) for item in values) + "]"
        )
    return "null" if values is None else str(values)


def _count(grids: Sequence[Sequence[Override]]) -> None:
    for override in (override for overrides in grids for override in overrides):
        require(
            override.values,
            f"{override.key}={override.sweep} has no list of values: list them, or add hydra/sweeper=optuna.",
        )
    count = sum(prod(len(override.values) for override in overrides) for overrides in grids)
    require(count <= MOST_JOBS, f"This sweep has {count:,} jobs: give at most {MOST_JOBS:,}.")
    if count >= _MANY_JOBS:
        print(f"Planning {counted(count, 'job')} ...", file=sys.stderr, flush=True)


def _differing(grids: Sequence[Sequence[Override]]) -> list[str]:
    given = [{override.key: override.values for override in overrides} for overrides in grids]
    keys = dict.fromkeys(key for grid in given for key in grid)
    return [
        key
        for key in keys
        if any(len(grid.get(key, ())) != 1 or grid[key] != given[0].get(key) for grid in given)
    ]
