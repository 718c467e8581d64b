"""What counts as one piece of evidence: a row, an episode of a fault, a machine or a recording."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from qexp.arrays import Floats, Ints

# A log has fewer slices, since each must be long beside the time over which its rows are alike.
SLICES, SLICES_OF_A_LOG = 30, 20
# A period marks a class out if its share of that class's rows exceeds its share of the others by this much.
ONE_PERIOD = 0.75

UnitName = Literal["row", "episode", "machine", "recording"]


@dataclass(frozen=True, eq=False)
class Units:
    """The rows of a data set, gathered into units that are independent of one another.

    Attributes:
        codes: (rows,) each row's unit, as the intervals count them.
        slices: (rows,) one of at most `SLICES` parts of the data, which are independent of one another too.
            They depend on the data alone, so all runs on it have the same ones.
        across: Other units that a split keeps apart too, such as machines beside periods. Chance then acts
            through each of the two.
        wholes: (rows,) the episodes or recordings that the verdict counts, where `codes` cuts them up.
        times: (rows,) which order the rows, where a fault may be mistaken for a period.
        confined: The classes that lie in one stretch or in under three recordings. They are trained and
            tested on parts of the same ones.
    """

    name: UnitName
    codes: Ints
    slices: Ints
    across: "Units | None" = None
    wholes: Ints | None = None
    times: Floats | None = None
    confined: tuple[int, ...] = ()

    @property
    def ways(self) -> list["Units"]:
        """These units, and any that lie across them."""
        return [self] if self.across is None else [self, self.across]

    def effective(self, rows: Ints, scores: Floats) -> float:
        """How many independent rows would say as much as these rows, which are of one class.

        Where the rows of a slice score alike, they repeat one another. This is Korn and Graubard's
        effective sample size, on the ranks of the (rows,) scores.
        """
        units = len(np.unique(self.codes[rows]))
        if self.name == "row":
            return units
        # One unit is spent on learning how the units differ, which matters where there are only a few.
        if np.ptp(scores) == 0:
            return max(units - 1, 1)
        ranks = pd.Series(scores).rank().to_numpy() - (len(scores) + 1) / 2
        slices = len(np.unique(self.slices[rows]))
        if slices == 1:
            return 1
        between = (np.bincount(self.slices[rows], ranks) ** 2).sum() * slices / (slices - 1)
        doubt = (stdtrit(slices - 1, 0.975) / ndtri(0.975)) ** 2
        design_effect = max(between / (ranks**2).sum(), 1) * doubt
        return max(len(rows) / design_effect, slices - 1)

    def counted(self, by_class: list[Ints]) -> tuple[UnitName, list[int]]:
        """The scarcest kind of unit, and how many hold these rows of each class."""
        found = []
        for way in self.ways:
            codes = way.codes if way.wholes is None else way.wholes
            found.append((way.name, [len(np.unique(codes[rows])) for rows in by_class]))
        return min(found, key=lambda each: min(filter(None, each[1]), default=0))

    def in_one_period(self, labels: Ints, rows: Ints) -> list[int]:
        """The classes that are confined, or that one period marks out among these rows.

        A fault that flickers, or has a few strays elsewhere, makes many episodes and is still one event.
        """
        if self.confined or self.times is None:
            return list(self.confined)
        in_order, found = labels[rows[np.argsort(self.times[rows], kind="stable")]], []
        for label in np.unique(in_order[in_order > 0]).tolist():
            own = in_order == label
            if not own.all():
                lead = np.cumsum(np.where(own, 1 / own.sum(), -1 / (~own).sum()))
                if np.ptp(lead) >= ONE_PERIOD:
                    found.append(label)
        return found
