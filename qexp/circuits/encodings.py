"""Maps from components to rotation angles."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qexp.arrays import Floats


@dataclass(frozen=True)
class Encoding:
    """An elementwise map, and the shift that makes its angles positive."""

    angles: Callable[[Floats], Floats]
    shift: float


ENCODINGS = {
    "none": Encoding(lambda z: z, 0.0),
    "raw": Encoding(lambda z: np.minimum(np.maximum(z, -np.pi), np.pi), np.pi),
    "arctan": Encoding(np.arctan, np.pi / 2),
    "arccos": Encoding(lambda z: np.arccos((z / 2).clip(-1, 1)), 0.0),
    "arcsin": Encoding(lambda z: np.arcsin((z / 2).clip(-1, 1)), np.pi / 2),
}
