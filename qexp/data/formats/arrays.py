"""What a file of arrays holds, whatever its format, before it is laid out as a table or as channels."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from qexp.data.tabular.names import name_key

_RATE = re.compile(r"(.*\.)?(fs|sr|srate|fsample|sampl(e|ing)(rate|freq|frequency))(hz)?")


class Size(NamedTuple):
    """The values in a file's arrays, and their bytes once they are decompressed."""

    values: int
    bytes: int


@dataclass(frozen=True)
class Lazy:
    """Stands for an array whose values stay in the file until a part of them is asked for.

    Attributes:
        shape: That of the whole array.
        dtype: That of the values.
        read: Gives the part that a slice, or a tuple with a slice for each leading axis, selects.
        chunks: The shape of the pieces that the file unpacks whole, if it has such.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Any], np.ndarray]
    chunks: tuple[int, ...] | None = None

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    def __getitem__(self, key: Any) -> np.ndarray:
        return self.read(key)


class Variable(NamedTuple):
    """One array of a file.

    Attributes:
        path: The groups or structs that hold it, and then its own name.
        values: A NumPy, HDF5 or `Lazy` array.
        title: A name that the file gives it besides.
        rate: Samples a second, if the file says so of this array.
        in_cell: Whether it is an item of a list, and so no part of a table.
    """

    path: tuple[str, ...]
    values: Any
    title: str = ""
    rate: float | None = None
    in_cell: bool = False

    @property
    def name(self) -> str:
        """Its path, with dots."""
        return ".".join(self.path)


class Arrays(NamedTuple):
    """An open file.

    Attributes:
        variables: Its arrays and single values.
        has_objects: Whether its data may lie in objects that only their own program reads.
    """

    variables: list[Variable]
    has_objects: bool = False


def stated_rate(settings: Mapping[str, Any]) -> float | None:
    """The positive number under a name such as `fs` or `sample_rate`.

    Example:
        >>> stated_rate({"gain": 2, "Sample rate": 12000})
        12000.0
    """
    for name in settings:
        if _RATE.fullmatch(name_key(name)):
            value = np.asarray(settings[name])
            if value.size == 1 and value.dtype.kind in "iuf" and 0 < value.item() < np.inf:
                return float(value.item())
    return None


def same_rate(first: float | None, second: float | None) -> bool:
    """Whether two rates agree within 2 %, or cannot be compared."""
    return first is None or second is None or abs(first - second) <= 0.02 * first
