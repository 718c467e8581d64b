"""A stored object before it is built."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Stored:
    """The name of a `Storable` class, and its fields, among which there may be more of these."""

    name: str
    fields: dict[str, Any]
