"""The noise settings that a fitted model is scored under."""

from dataclasses import dataclass

import numpy as np

from qexp.circuits.channels import Noise, Placement
from qexp.errors import UserError, require


@dataclass(frozen=True, kw_only=True)
class NoiseSweep:
    """Each channel at each strength.

    Attributes:
        channels: Names from `CHANNELS`.
        kraus: The 2x2 operators of one more channel, `custom`, whose strength is the probability that it
            acts. An entry is a number, or text such as "0.5j".
    """

    channels: tuple[str, ...] = ()
    strengths: tuple[float, ...] = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
    placement: Placement = "readout"
    kraus: tuple[tuple[tuple[float | str, ...], ...], ...] = ()

    def __post_init__(self) -> None:
        require(self.strengths, "noise.strengths is empty: give some, such as [0,0.1].")
        for strength in self.strengths:
            require(
                0 <= strength <= 1, f"noise.strengths holds {strength}: each is a probability, from 0 to 1."
            )
        self.points()

    def points(self) -> dict[tuple[str, float], Noise]:
        """The noise for each (channel, strength)."""
        points = {
            (channel, strength): Noise.named(channel, strength, self.placement)
            for channel in self.channels
            for strength in self.strengths
        }
        if not self.kraus:
            return points
        try:
            operators = np.vectorize(lambda entry: complex(str(entry).replace(" ", "")))(np.array(self.kraus))
        except ValueError:
            raise UserError('noise.kraus must list 2x2 matrices of numbers, such as 0.5 or "0.5j".') from None
        custom = Noise(operators, self.placement)
        return points | {("custom", strength): custom.diluted(strength) for strength in self.strengths}
