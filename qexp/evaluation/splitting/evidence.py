"""What counts as one piece of evidence: a row, an episode of a fault, a machine or a recording."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.evaluation.splitting.partition import Partition, progress
from qexp.evaluation.summary import Evidence
from qexp.wording import counted

# A log has fewer slices, since each must be long beside the time over which its rows are alike.
SLICES, SLICES_OF_A_LOG = 30, 20
# A period marks a class out if its share of that class's rows exceeds its share of the others by this much.
ONE_PERIOD = 0.75


@dataclass(frozen=True, eq=False)
class Units:
    """The rows of a data set, gathered into units that are independent of one another.

    Attributes:
        codes: (rows,) each row's unit.
        slices: (rows,) one of at most `SLICES` parts of the data, which are independent of one another too.
            They depend on the data alone, so all runs on it have the same ones.
        across: The machines, where a split keeps them apart as well as the periods. Chance then acts through
            each of the two.
    """

    name: Literal["row", "episode", "machine", "recording"]
    codes: Ints
    slices: Ints
    across: "Units | None" = None

    @property
    def ways(self) -> list["Units"]:
        """These units, and any that lie across them."""
        return [self] if self.across is None else [self, self.across]

    @classmethod
    def of(cls, partition: Partition) -> "Units":
        """The units that go with a rule for splitting."""
        rows, rng = np.arange(len(partition.labels)), np.random.default_rng(0)
        if partition.rule in ("time", "file order"):
            along = progress(partition.whole_episodes, np.zeros_like(rows))
            slices = (along * SLICES_OF_A_LOG).astype(int)
            groups = partition.groups
            across = None if groups is None else cls("machine", groups, groups % SLICES)
            return cls("episode", partition.episodes * SLICES + slices, slices, across)
        if partition.rule == "shuffled":
            return cls("row", partition.units, partition.folds(rows, SLICES, rng))
        if partition.rule == "groups":
            return cls("machine", partition.units, partition.units % SLICES)
        # A recording that is cut says only how its own further rows would score. Its units are rows, and its
        # blocks show how far they repeat one another.
        codes = np.where(partition.dealt, partition.units, partition.units.max() + 1 + rows)
        return cls("recording", codes, partition.folds(rows, SLICES_OF_A_LOG, rng))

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


def evidence_of(data: Dataset, protocol: str | None, tested: Ints) -> tuple[Units, Evidence]:
    """The units of a data set that has labels, and what the rows that a protocol tested amount to."""
    assert data.y is not None
    partition = Partition(data, data.X if data.signals is None else data.X.iloc[:, :0], data.y)
    units, codes = Units.of(partition), partition.units
    confined = partition.confined
    if units.name == "episode":
        # One event on several machines is one episode.
        codes = units.slices if partition.coinciding else partition.episodes
    if not confined and (units.name == "episode" or (units.name == "machine" and data.dated)):
        confined = _in_one_period(data.y[tested[np.argsort(partition.times[tested], kind="stable")]])
    rows = [tested[data.y[tested] == label] for label in range(len(data.classes))]
    unit, counts = units.name, [len(np.unique(codes[own])) for own in rows]
    if units.across is not None:
        machines = [len(np.unique(units.across.codes[own])) for own in rows]
        if min(filter(None, machines)) < min(filter(None, counts)):
            unit, counts = "machine", machines
    return units, Evidence(
        split=_described(protocol, partition),
        unit=unit,
        units=counts,
        rows=[len(own) for own in rows],
        confined=confined,
    )


def _in_one_period(labels: Ints) -> list[int]:
    """The kinds of fault that one period marks out, among (rows,) labels in time order.

    A fault that flickers, or has a few strays elsewhere, makes many episodes and is still one event.
    """
    found = []
    for label in np.unique(labels[labels > 0]).tolist():
        own = labels == label
        if not own.all():
            lead = np.cumsum(np.where(own, 1 / own.sum(), -1 / (~own).sum()))
            if np.ptp(lead) >= ONE_PERIOD:
                found.append(label)
    return found


def _described(protocol: str | None, partition: Partition) -> str:
    """How the rows were split, and how to have it otherwise where qexp chose."""
    if protocol == "holdout" and partition.data.test_rows is not None:
        return f"The data's own {counted(len(partition.data.test_rows), 'test row')} were held out."
    gap = counted(max(int(partition.gaps.max()), partition.data.overlap), "row")
    blocks = f"The test rows are unbroken blocks, with a gap of {gap} on each side."
    if protocol == "forward":
        blocks = f"Each test block was scored by a model of earlier rows, with a gap of {gap} between them."
    elif protocol == "cv" and partition.rule != "recordings":
        blocks += " Later rows train too; protocol=forward tests on later rows only."
    if partition.rule == "time" and partition.groups is not None:
        said = (
            "The machines have their faults at the same times, so each fold tests half of them in one "
            f"period, and trains on the others in other periods. {blocks}"
        )
        if not partition.data.dated:
            said += " Their sensors suggest that they ran side by side; if not, set dataset.time=none."
        return said
    if partition.rule == "time":
        return f"Rows are in time order. {blocks}"
    if partition.rule == "file order" and partition.data.ordered is None:
        return (
            f"Neighbouring rows are alike, so the file is taken to be in time order. {blocks} "
            "Set dataset.time=none if its order means nothing."
        )
    if partition.rule == "groups":
        machines = counted(len(np.unique(partition.units)), "machine or group", "machines or groups")
        whole = f"Each of {machines} stays on one side of every split."
        return f"{whole} Only earlier rows train." if protocol == "forward" else whole
    if partition.rule == "file order" or protocol == "forward":
        return f"Rows are in the file's order. {blocks}"
    if partition.rule == "shuffled":
        return "Rows are taken to be independent, and were shuffled within each class."
    if not partition.dealt.any():
        return f"There are too few recordings to keep them whole. {blocks}"
    if partition.confined:
        return "A class with three recordings or more keeps them whole. The others are cut in blocks."
    return "Each recording stays on one side of every split."
