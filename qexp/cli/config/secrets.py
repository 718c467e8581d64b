"""Tokens and passwords among the settings, which reach the object that needs them and nothing else.

They are taken out as the settings are read, so a `Job`, its key, Hydra's files and the store hold only `***`.
"""

import re
from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from typing import Any

MASK = "***"

Place = tuple[str | int, ...]
"""The keys and list indices that lead to a value."""

Secrets = dict[Place, Any]

_NAME = re.compile(
    r"(token|password|passwd|passphrase|secret|(api|access|secret|private)[_-]?key|credentials?|authorization)$",
    re.IGNORECASE,
)
_ADDRESS_WITH_PASSWORD = re.compile(r"://[^/:@\s]*:[^/\s]+@")
# A shorter secret turns up in other text by chance.
_SHORTEST_RECOGNISED = 6


@cache
def is_secret(key: str) -> bool:
    """Whether a part of this dotted key names a secret.

    Example:
        >>> is_secret("engine.backend.api_key"), is_secret("model.max_tokens")
        (True, False)
    """
    return any(_NAME.search(name) for name in key.split("."))


def find_secrets(node: Any, key: str = "") -> Secrets:
    """The values that are named as secrets, and any text that has one or an address's password inside it.

    Args:
        node: Settings, or one value.
        key: The dotted key of the node itself.
    """
    text = f"{key} {node}".lower()
    if not re.search("token|pass|secret|key|credential|authorization|://", text):
        return {}
    values = dict(_values(node, ()))
    found = {place: value for place, value in values.items() if is_secret(f"{key}.{dotted(place)}")}
    for place, value in values.items():
        if isinstance(value, str) and (_ADDRESS_WITH_PASSWORD.search(value) or redact(value, found) != value):
            found[place] = value
    return found


def masked(node: Any, secrets: Secrets) -> Any:
    """The node with `***` in place of each secret."""
    return restored(node, dict.fromkeys(secrets, MASK))


def restored(node: Any, secrets: Secrets) -> Any:
    """The node with each secret in its place. The node that was given is not changed."""
    if not secrets:
        return node
    if () in secrets:
        return secrets[()]
    node = deepcopy(node)
    for (*parents, last), value in secrets.items():
        inner = node
        for parent in parents:
            inner = inner[parent]
        inner[last] = value
    return node


def redact(text: str, secrets: Secrets) -> str:
    """The text, such as a library's error, without the secrets."""
    for secret in sorted(map(str, secrets.values()), key=len, reverse=True):
        if len(secret) >= _SHORTEST_RECOGNISED:
            text = text.replace(secret, MASK)
    return text


def dotted(place: Place) -> str:
    """A place as the key that a command line would give."""
    return ".".join(map(str, place))


def _values(node: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    if isinstance(node, dict):
        for name, value in node.items():
            yield from _values(value, (*place, name))
    elif isinstance(node, list):
        for index, value in enumerate(node):
            yield from _values(value, (*place, index))
    elif node not in (None, "", "???") and not isinstance(node, bool):
        yield place, node
