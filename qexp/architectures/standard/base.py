"""What the four trained models share."""

from dataclasses import dataclass

import numpy as np

from qexp.architectures.base import Architecture, ClassWeight
from qexp.architectures.blueprint import Blueprint
from qexp.arrays import Floats
from qexp.errors import require


@dataclass(frozen=True, kw_only=True)
class Layered(Architecture):
    """A model with so many `layers`, which scales its own rows."""

    layers: int = 5
    class_weight: ClassWeight = "balanced"
    encodes = False
    pads = False

    def __post_init__(self) -> None:
        require(self.layers >= 1, f"model.layers={self.layers}: give 1 or more.")


def any_angles(network: Blueprint, rng: np.random.Generator) -> Floats:
    """A draw from [0, 2 pi] for each of the circuit's weights."""
    return rng.uniform(0, 2 * np.pi, len(network.weights))
