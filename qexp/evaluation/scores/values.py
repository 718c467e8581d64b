"""Numbers that know how they are shown."""

from dataclasses import dataclass


class Probability(float):
    """A p-value."""


class Change(float):
    """A difference, shown with its sign."""


@dataclass(frozen=True)
class Score:
    """A mean, or a `Change`, with its 95 % interval.

    Example:
        >>> print(Score(0.9, 0.8, 0.95), Score(Change(0.1), -0.02, 0.22), sep=", ")
        0.900 [0.80, 0.95], +0.100 [-0.02, +0.22]
    """

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:{self._sign}z.3f} {self.interval}"

    @property
    def interval(self) -> str:
        """The interval as text."""
        return f"[{self.low:{self._sign}z.2f}, {self.high:{self._sign}z.2f}]"

    @property
    def _sign(self) -> str:
        return "+" if isinstance(self.mean, Change) else ""
