"""The starting weights of a given circuit."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qexp.arrays import Floats
from qexp.errors import UserError, require
from qexp.wording import counted

Start = str | Sequence[float]
"""`small`, `uniform`, `zeros`, the path of a file of numbers, or the numbers."""

_RANGES = {"small": (-0.1, 0.1), "uniform": (0.0, 2 * np.pi), "zeros": (0.0, 0.0)}


def starting_weights(start: Start, count: int, rng: np.random.Generator) -> Floats:
    """So many weights, drawn or read as `start` says.

    Example:
        >>> starting_weights("zeros", 2, np.random.default_rng(0))
        array([0., 0.])
    """
    if isinstance(start, str) and start in _RANGES:
        return rng.uniform(*_RANGES[start], count)
    try:
        weights = np.ravel(_read(Path(start)) if isinstance(start, str | Path) else start).astype(float)
    except (OSError, ValueError, EOFError) as error:
        raise UserError(
            f"model.start={start} cannot be read as weights ({error}). Give {', '.join(_RANGES)}, a list of "
            "numbers, or a .npy or text file of them."
        ) from None
    require(
        len(weights) == count and np.isfinite(weights).all(),
        f"model.start has {counted(len(weights), 'value')}, and the circuit has "
        f"{counted(count, 'weight')}: give a finite number for each.",
    )
    return weights


def _read(path: Path) -> np.ndarray:
    path = path.expanduser()
    if path.suffix.lower() == ".npy":
        return np.load(path)
    return np.array(path.read_text("utf-8-sig").replace(",", " ").split(), float)
