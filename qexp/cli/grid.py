"""From a command line, and the study that it names, to the settings of each job."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from itertools import product
from math import prod
from typing import Any

from qexp.cli.composition import Composed, Composer, leaves, resolved
from qexp.cli.overrides import Override, parse_override
from qexp.errors import UserError, require

MOST_JOBS = 100_000


@dataclass(frozen=True)
class SweepPlan:
    """Every job of one command.

    Attributes:
        axes: The keys that tell the jobs apart.
        planned: The values of every key that was set, for each of the grids that the jobs come from.
        hydra: The words that are for Hydra itself, and the group choices that may change its settings.
    """

    cells: list[Composed]
    axes: list[str]
    planned: list[dict[str, tuple[Any, ...]]]
    sweep: bool
    hydra: list[str]


def expand(composer: Composer, words: Sequence[str], *, sweep: bool) -> SweepPlan:
    """Compose every job. A word replaces the study's axis with the same key."""
    parse = partial(parse_override, loader=composer.loader)
    hydra = [word for word in words if word.lstrip("+~").startswith(("hydra.", "hydra/"))]
    first = [parse(word, sweep=True) for word in words if word not in hydra or "/" in word.split("=")[0]]
    groups = [o for o in first if composer.options(o.key)]
    choices = [composer.choice(o.key, o.values[0], o.prefix) for o in groups]
    require(all(len(o.values) == 1 for o in groups if o.key == "study"), "Give one study at a time.")
    base = composer.compose(choices).settings
    own = base.get("hydra", {})
    sweep = sweep or own.get("mode") == "MULTIRUN" or "hydra.mode=MULTIRUN" in hydra
    given = [parse(word, sweep=sweep) for word in words if word not in hydra]
    launcher = [o for o in groups if o.key.startswith("hydra/")]
    cells, grids, taken = [], [], dict[str, UserError | None]()
    for extra in base.get("grids", [{}]):
        params = own.get("sweeper", {}).get("params", {}) | extra if sweep else {}
        planned = [
            parse(f"{key}={'null' if text is None else text}", sweep=True) for key, text in params.items()
        ]
        overrides = list({override.key: override for override in [*planned, *given, *launcher]}.values())
        count = prod(len(override.values) for override in overrides)
        require(0 < count <= MOST_JOBS, f"This sweep has {count:,} jobs: give one of 1 to {MOST_JOBS:,}.")
        grids.append(
            {
                o.key: o.values
                for o in overrides
                if o not in launcher and o.key not in ("study", "experiment", "launch.tasks")
            }
        )
        for values in product(*(override.values for override in overrides)):
            cells.append(_cell(composer, list(zip(overrides, values, strict=True)), taken))
    if refusals := [error for error in taken.values() if error]:
        raise refusals[0]
    axes = [
        key
        for grid in grids
        for key, values in grid.items()
        if len(values) > 1 or any(key not in other for other in grids)
    ]
    return SweepPlan(cells, list(dict.fromkeys(axes)), grids, sweep, list(dict.fromkeys([*choices, *hydra])))


def _cell(
    composer: Composer, picks: list[tuple[Override, Any]], taken: dict[str, UserError | None]
) -> Composed:
    groups = [composer.choice(o.key, value, o.prefix) for o, value in picks if composer.options(o.key)]
    cell = composer.compose(groups)
    for key in "hydra", "grids":
        cell.settings.pop(key, None)
    for override, value in picks:
        if composer.options(override.key):
            continue
        try:
            _assign(cell, override, value)
            taken[override.key] = None
        except UserError as error:
            # Models bring their own optimiser and resampler, so one's setting may pass over the others.
            if not override.key.startswith(("optimizer.", "resampling.")):
                raise
            taken.setdefault(override.key, error)
    cell.settings = resolved(cell.settings)
    return cell


def _assign(cell: Composed, override: Override, value: Any) -> None:
    *parents, name = override.key.split(".")
    node = cell.settings
    for parent in parents:
        node = node.get(parent) if isinstance(node, dict) else None  # type: ignore[assignment]
    # `+` may add an argument for a class, whose signature then judges it, and nothing else.
    addable = (
        override.prefix.startswith("+")
        and isinstance(node, dict)
        and ("_target_" in node or "choose" in node)
    )
    if not isinstance(node, dict) or (name not in node and not addable):
        raise _unknown_key(cell, override.key)
    if override.prefix == "~":
        del node[name]
    elif isinstance(node.get(name), dict) and "choose" not in node[name]:
        require(
            isinstance(value, dict),
            f"'{override.key}' is a section: set one of {', '.join(_keys(cell, name))}.",
        )
        for key, item in value.items():
            _assign(cell, Override(f"{override.key}.{key}", (), override.prefix), item)
    else:
        node[name] = value


def _keys(cell: Composed, section: str = "") -> list[str]:
    keys = [key for key, _ in leaves(cell.settings) if not key.endswith("_target_")]
    return [key for key in keys if not section or key.startswith(f"{section}.")]


def _unknown_key(cell: Composed, key: str) -> UserError:
    section, everything = key.split(".")[0], [*_keys(cell), *cell.settings, "study"]
    same_name = [known for known in everything if known.endswith(f".{key.split('.')[-1]}")]
    nearest = get_close_matches(key, everything, n=1, cutoff=0.75) or same_name
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    if "." in key and section in cell.choices:
        names = ", ".join(known.removeprefix(f"{section}.") for known in _keys(cell, section))
        return UserError(
            f"{section}={cell.choices[section]} has no setting '{key}'.{hint} It has: {names or 'none'}."
        )
    return UserError(f"Unknown setting '{key}'.{hint} `qexp --cfg job` shows them all.")
