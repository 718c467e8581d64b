"""A job's settings as a tree of plain dictionaries."""

import re
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from qexp.errors import UserError
from qexp.job import Settings

Place = tuple[str | int, ...]
"""The keys and list indices that lead to a value."""

SEARCHES = ("choose", "uniform", "log", "int")
"""The keys of a mapping that stands for one value to be searched for, as in `{log: [0.001, 0.1]}`."""


def is_search(value: Any) -> bool:
    """Whether the value asks for a search."""
    return isinstance(value, dict) and bool(value) and all(key in SEARCHES for key in value)


def leaves(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value under its dotted key. A search is one value.

    Example:
        >>> dict(leaves({"seed": 0, "model": {"C": {"log": [1, 100]}}}))
        {'seed': 0, 'model.C': {'log': [1, 100]}}
    """
    for key, value in settings.items():
        if isinstance(value, dict) and not is_search(value):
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


def mapped(node: Any, change: Callable[[Place, Any], Any], place: Place = ()) -> Any:
    """A copy of the node, with `change(place, value)` for each value that is no mapping and no list."""
    if isinstance(node, dict):
        return {key: mapped(value, change, (*place, key)) for key, value in node.items()}
    if isinstance(node, list):
        return [mapped(value, change, (*place, index)) for index, value in enumerate(node)]
    return change(place, node)


def differences(one: Any, other: Any, place: Place = ()) -> Iterator[tuple[Place, Any, Any]]:
    """Each place at which two nodes differ, with what each holds there."""
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        for key in one:
            yield from differences(one[key], other[key], (*place, key))
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        for index, pair in enumerate(zip(one, other, strict=True)):
            yield from differences(pair[0], pair[1], (*place, index))
    elif repr(one) != repr(other):  # NaN is not equal to itself
        yield place, one, other


def dotted(place: Place) -> str:
    """A place as the key that a command line would give."""
    return ".".join(map(str, place))


def escaped(text: str) -> str:
    """The text such that nothing in it is interpolated."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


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


def expectation(error: ValidationError) -> str:
    """What Pydantic wanted, as a remedy."""
    wanted = error.errors()[0]["msg"].split(", unable")[0].replace("Input should be", "give")
    return re.sub("^give (?=greater|less)", "give a number ", wanted)


def _keys(settings: Settings, section: str = "") -> list[str]:
    keys = [key for key, _ in leaves(settings) if not key.endswith("_target_")]
    return [key for key in keys if not section or key.startswith(f"{section}.")]
