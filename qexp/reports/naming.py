"""Short names that still tell any two data sets, protocols or models of a report apart."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from qexp.grouping import grouped

Params = Mapping[str, str]

NEUTRAL = {
    "control": "none",
    "engine.shots": "null",
    "engine.device": "null",
    "engine.mitigate_readout": "false",
    "engine.zne": "null",
    "training.noise": "none",
}
_UNSAID = NEUTRAL | {"protocol.train_rows": "null"}
_SHORT = {"model.timesteps": "T", "model.layers": "L", "engine.shots": "shots", "engine.device": "device"}


def under(key: str, names: Iterable[str]) -> bool:
    """Whether a setting is one of `names`, or a value of a group among them."""
    return key in names or key.partition(".")[0] in names


def typed(text: str) -> Any:
    """The value that a parameter spells.

    Example:
        >>> typed("2"), typed("[1, 3]"), typed("qnn")
        (2, [1, 3], 'qnn')
    """
    try:
        return json.loads(text)
    except ValueError:
        return text


def natural(text: str) -> tuple:
    """A sort key for a parameter: numbers come first and in order, and then `none` before other words."""
    if isinstance(value := typed(text), int | float):
        return 0, value, ""
    return 1, text != "none", str(value)


def distinctions(settings: Sequence[Params]) -> list[dict[str, str]]:
    """Of each set of settings, those in which they are not all alike.

    A group's values come with its choice, so `optimizer.restarts` counts only if it differs between
    two that have the same `optimizer`.
    """

    def choice(one: Params, group: str) -> str | None:
        return one.get(group) if group else None

    groups = {key: key.partition(".")[0] if "." in key else "" for one in settings for key in one}
    sizes = Counter((group, choice(one, group)) for group in set(groups.values()) for one in settings)
    counts = Counter((key, choice(one, groups[key]), one[key]) for one in settings for key in one)
    return [
        {
            key: value
            for key, value in one.items()
            if counts[key, (chosen := choice(one, groups[key])), value] < sizes[groups[key], chosen]
        }
        for one in settings
    ]


def describe(name: str, settings: Params) -> str:
    """`name (T=4, qsmote)`: a name with the settings that tell it from its like."""
    words = [phrase(key, value, name) for key, value in settings.items() if _UNSAID.get(key) != value]
    return f"{name} ({', '.join(words)})" if words else name


def phrase(key: str, value: str, owner: str = "") -> str:
    """One setting in few words."""
    if key == "resampling":
        return "no resampling" if value == "none" else value
    if key == "control":
        return value
    if key.endswith("._target_"):
        return value
    group, _, rest = key.partition(".")
    short = rest if owner and group in ("model", "dataset", "protocol") else key
    return f"{_SHORT.get(key, short)}={value}"


def group_names(group: str, settings: Sequence[Params]) -> list[str]:
    """A different name for each different choice and values of `dataset` or `protocol`.

    A user's data is named after its file. A `hash` among the settings shows only where nothing else differs.
    """

    def base(one: Params) -> str:
        path = one.get(f"{group}.path", "null")
        return one[group] if path == "null" else PurePath(path).name or path

    names = [""] * len(settings)
    for name, places in grouped(range(len(settings)), lambda place: base(settings[place])).items():
        plain = [{key: value for key, value in settings[p].items() if key != "hash"} for p in places]
        for place, shown in zip(places, distinctions(plain), strict=True):
            names[place] = describe(name, shown)
    for name, places in grouped(range(len(names)), names.__getitem__).items():
        hashes = [settings[place].get("hash", "") for place in places]
        length = next((n for n in (6, 12) if len({one[:n] for one in hashes}) == len(hashes)), None)
        for place, digest in zip(places, hashes, strict=True):
            names[place] = name if len(places) == 1 else f"{name} (version {digest[:length]})"
    return names
