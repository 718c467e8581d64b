"""A job's settings as a tree of plain dictionaries: reading it, and changing one value."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from qexp.errors import UserError
from qexp.job import Settings

SEARCHES = ("choose", "uniform", "log", "int")
"""The keys of a mapping that stands for one value to be searched for, as in `{log: [0.001, 0.1]}`."""


def is_search(value: Any) -> bool:
    """Whether the value asks for a search."""
    return isinstance(value, dict) and bool(value) and all(key in SEARCHES for key in value)


def is_section(value: Any) -> bool:
    """Whether the value holds further settings."""
    return isinstance(value, dict) and not is_search(value)


def leaves(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value under its dotted key. A search is one value.

    Example:
        >>> dict(leaves({"seed": 0, "model": {"C": {"log": [1, 100]}}}))
        {'seed': 0, 'model.C': {'log': [1, 100]}}
    """
    for key, value in settings.items():
        if is_section(value):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def value_at(settings: Any, key: str) -> Any:
    """The value with this dotted key; None if there is none."""
    for name in key.split("."):
        settings = settings.get(name) if isinstance(settings, dict) else None
    return settings


def last_searches(node: Any) -> Any:
    """The node with only the last kind of each search, where Hydra has merged two files' searches."""
    if is_search(node):
        return dict([list(node.items())[-1]])
    if isinstance(node, dict):
        return {key: last_searches(value) for key, value in node.items()}
    return node


def assigned(
    settings: Settings, key: str, value: Any, *, prefix: str, choices: Mapping[str, str]
) -> Settings:
    """The settings with one override applied. What it leaves alone is shared with them, not copied.

    This is what Hydra does, in a thousandth of the time of a composition, but for two things. A search is
    replaced and never merged, and `+` cannot add a key that nothing would read.

    Args:
        prefix: `+` or `++` to add the key, `~` to remove it, or nothing.
        choices: The choice in each group, which the error for an unknown key names.
    """
    *parents, name = key.split(".")
    changed = node = dict(settings)
    may_add = prefix.startswith("+")
    for parent in parents:
        inner = node.get(parent)
        if inner is None and may_add and (parent in node or "_target_" in node):
            inner = {}
        if not isinstance(inner, dict):
            raise unknown_key(settings, key, choices)
        node[parent] = dict(inner)
        node = node[parent]
    # A class's signature judges the arguments that are added for it, and the engine's those of `training`.
    if name not in node and not may_add and not (parents[:1] == ["training"] and prefix != "~"):
        raise unknown_key(settings, key, choices)
    if prefix == "~":
        del node[name]
    elif is_section(node.get(name)) and is_section(value):
        for inner_name, item in value.items():
            if isinstance(inner_name, str):
                changed = assigned(changed, f"{key}.{inner_name}", item, prefix=prefix, choices=choices)
            else:  # such as a class's number, which no dotted key can spell
                node[name] = node[name] | {inner_name: item}
    elif is_section(node.get(name)) and not parents:
        raise UserError(f"'{key}' is a section: set one of {', '.join(_keys(settings, name))}.")
    else:
        node[name] = value
    return changed


def unknown_key(settings: Settings, key: str, choices: Mapping[str, str]) -> UserError:
    """The error for a key that the settings lack, with the nearest that they have."""
    section = key.split(".")[0]
    others = [known for known in (*_keys(settings), *settings, "study") if known != key]
    same_name = [known for known in others if known.endswith(f".{key.split('.')[-1]}")]
    nearest = get_close_matches(key, others, n=1, cutoff=0.75) or same_name
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    if "." in key and section in choices:
        names = ", ".join(known.removeprefix(f"{section}.") for known in _keys(settings, section))
        return UserError(
            f"{section}={choices[section]} has no setting '{key}'.{hint} It has: {names or 'none'}."
        )
    return UserError(f"Unknown setting '{key}'.{hint} `qexp --cfg job` shows them all.")


def _keys(settings: Settings, section: str = "") -> list[str]:
    keys = [key for key, _ in leaves(settings) if not key.endswith("_target_")]
    return [key for key in keys if not section or key.startswith(f"{section}.")]
