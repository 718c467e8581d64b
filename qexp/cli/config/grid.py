"""From a command line, and the study that it names, to the settings of each job."""

import re
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import count, product
from math import prod
from typing import Any

from omegaconf import OmegaConf

from qexp.cli.config.composition import MOST_JOBS
from qexp.cli.config.quoting import key_of, parsed, quoted, spell, unswept, without_spaces
from qexp.cli.config.request import Cell, Request, last_of_each
from qexp.cli.config.settings import leaves
from qexp.errors import require
from qexp.wording import counted

# Planning this many jobs takes long enough to be announced.
_MANY_JOBS = 200
# Models bring their own optimiser and resampler, so in a sweep one's setting may pass over the others.
_OF_SOME_MODELS = ("optimizer.", "resampling.")


@dataclass(frozen=True)
class Grids:
    """The jobs of one command, or of one of a sweeper's batches.

    Attributes:
        grids: The cells of each grid. A grid is every combination of its words' values.
        axes: The keys that tell the jobs apart.
    """

    grids: list[list[Cell]]
    axes: list[str]

    @property
    def cells(self) -> list[Cell]:
        """Those of all grids."""
        return [cell for grid in self.grids for cell in grid]


def expand(request: Request, kept: Callable[[str], bool] = lambda word: True) -> Grids:
    """Count the jobs, and then compose each. A word of the command line replaces a study's axis.

    Args:
        kept: Whether a word is to take part.
    """
    if not request.sweep:
        return Grids([[request.cell(request.words)]], [])
    shared = _axes(request, request.first.config.hydra.sweeper.params, "hydra.sweeper.params")
    extras = request.first.settings.get("grids") or [{}]
    require(
        isinstance(extras, list), "A study's `grids` must be a list, each item with its KEY: VALUES lines."
    )
    grids = [
        last_of_each([*shared, *_axes(request, extra, "Each of `grids`"), *request.words]) for extra in extras
    ]
    grids = [list(filter(kept, grid)) for grid in grids]
    values = [[request.composer.values(word) for word in grid] for grid in grids]
    jobs = sum(prod(map(len, grid)) for grid in values)
    require(jobs <= MOST_JOBS, f"This sweep has {jobs:,} jobs: give at most {MOST_JOBS:,}.")
    if jobs >= _MANY_JOBS:
        print(f"Planning {counted(jobs, 'job')} ...", file=sys.stderr, flush=True)
    differing = [
        key_of(word)
        for grid, axes in zip(grids, values, strict=True)
        for word, axis in zip(grid, axes, strict=True)
        if len(axis) > 1 or not all(word in other for other in grids)
    ]
    return _composed(request, [list(product(*grid)) for grid in values], list(dict.fromkeys(differing)), 0)


def data_and_models(request: Request) -> Grids:
    """A job for each listed data set and model, among which another sweeper will choose."""

    def kept(word: str) -> bool:
        listed = parsed(word).is_choice_sweep() and re.match(r"dataset\b|model$", key_of(word))
        return bool(listed) or not parsed(word).is_sweep_override()

    return expand(request, kept)


def batch(request: Request, jobs: Sequence[Sequence[str]], first: int, given: Collection[str]) -> Grids:
    """The jobs that another sweeper has chosen. What it has not varied is taken as it was typed.

    Args:
        first: The number of the first job.
        given: The keys for which the sweeper was given one value.
    """
    fixed = unswept(request.words)
    settings = request.first.settings
    chosen = [[quoted(word, settings=settings) for word in job if key_of(word) not in given] for job in jobs]
    grid = [last_of_each([*words, *fixed]) for words in chosen]
    return _composed(request, [grid], [key_of(word) for word in chosen[0]], first)


def _composed(
    request: Request, grids: Sequence[Sequence[Sequence[str]]], axes: list[str], first: int
) -> Grids:
    numbers = count(first)
    found = Grids(
        [[request.cell(_suiting(request, words), next(numbers), axes) for words in grid] for grid in grids],
        axes,
    )
    if not first:  # a later batch may well lack the model that a setting is for
        applied = {key_of(word) for cell in found.cells for word in cell.words}
        for words in (words for grid in grids for words in grid):
            if not applied.issuperset(map(key_of, words)):
                request.composer.require_known(words)
    return found


def _suiting(request: Request, words: Sequence[str]) -> list[str]:
    return [
        word
        for word in words
        if not word.removeprefix("~").startswith(_OF_SOME_MODELS) or request.composer.has(words, key_of(word))
    ]


def _axes(request: Request, node: Any, where: str) -> list[str]:
    """The words for a study's KEY: VALUES lines. YAML has already read a lone number, list or mapping."""
    if OmegaConf.is_config(node):
        node = OmegaConf.to_container(node)
    require(isinstance(node, dict | None), f"{where} must hold KEY: VALUES lines.")
    settings = request.first.settings
    texts = {key: text if isinstance(text, str) else spell(text) for key, text in leaves(node or {})}
    return [
        quoted(f"{key}={without_spaces(text)}", sweep=True, settings=settings) for key, text in texts.items()
    ]
