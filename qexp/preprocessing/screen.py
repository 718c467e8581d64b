"""Before any model sees a log's readings, they are checked, and the conditions are allowed for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.plan import Plan
from qexp.data.positions import positions_by
from qexp.errors import require
from qexp.preprocessing.conditions import Conditions, period_of
from qexp.preprocessing.health import RESOLUTION, Health, Runs
from qexp.preprocessing.wild_cells import mend_wild_cells
from qexp.storable import Storable

_BLOCKS, _FEWEST_ROWS, _MOST_NAMED = 5, 30, 3


class Screened(NamedTuple):
    """Rows for the model, and what was found in them.

    Attributes:
        faults: The (rows,) in which a sensor's data is at fault, by sensor and kind of fault.
        expected: Each sensor's (rows,) expected readings, where there are conditions.
        stale: The (rows,) of each sensor that has any; see `Checked`.
    """

    rows: Dataset
    faults: Mapping[tuple[str, str], np.ndarray] = {}
    expected: Mapping[str, Floats] = {}
    stale: Mapping[str, np.ndarray] = {}

    def coarse(self) -> dict[str, np.ndarray]:
        """The (rows,) in which a sensor has lost digits, for each sensor that has any."""
        return {sensor: rows for (sensor, fault), rows in self.faults.items() if fault == RESOLUTION}

    def described(self) -> np.ndarray:
        """(rows,) the first few of each row's faults, as in `flow: frozen; pressure: dead`."""
        texts, counts = np.full(len(self.rows), "", object), np.zeros(len(self.rows), int)
        for (sensor, fault), rows in sorted(self.faults.items(), key=lambda item: item[0][::-1]):
            texts[rows & (counts == 0)] = f"{sensor}: {fault}"
            texts[rows & (counts > 0) & (counts < _MOST_NAMED)] += f"; {sensor}: {fault}"
            counts += rows
        texts[counts > _MOST_NAMED] += "; ..."
        return texts


@dataclass(frozen=True, kw_only=True, eq=False)
class Screen(Storable):
    """Takes the readings that cannot be believed out of a log, and the conditions' effect out of the rest.

    Attributes:
        columns: The log's numbers, which `health` judges.
        given: The conditions among them, by position.
        levels: The values of each condition that is a category.
        explained: The sensors that `conditions` predicts, by position.
    """

    columns: Sequence[str]
    health: Health
    given: Ints
    explained: Ints
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    conditions: Conditions | None = None

    def __call__(self, chunk: Dataset, memory: dict[int, Runs]) -> Screened:
        """The next chunk. `memory` starts empty, and keeps what is needed of each machine."""
        assert chunk.ages is not None and chunk.machines is not None
        written = self._numbers(chunk.X)
        readings, found = written.copy(), dict[str, np.ndarray]()
        gaps = np.zeros(readings.shape, bool)
        for machine, rows in positions_by(chunk.machines).items():
            readings[rows], own, gaps[rows], memory[machine] = self.health.check(
                written[rows], chunk.ages[rows], memory.get(machine)
            )
            for fault, cells in own.items():
                found.setdefault(fault, np.zeros(readings.shape, bool))[rows] = cells
        faults = {
            (self.columns[sensor], fault): cells[:, sensor]
            for fault, cells in found.items()
            for sensor in np.flatnonzero(cells.any(axis=0)).tolist()
        }
        stale = {
            self.columns[sensor]: gaps[:, sensor] for sensor in np.flatnonzero(gaps.any(axis=0)).tolist()
        }
        if self.conditions is None:
            same = np.array_equal(readings, written)
            return Screened(chunk if same else self._with_numbers(chunk, readings), faults, stale=stale)
        given = self._given(chunk.X, readings)
        readings[:, self.explained], expected = self.conditions(given, readings[:, self.explained])
        names = [self.columns[sensor] for sensor in self.explained] if given.shape[1] else []
        by_sensor = dict(zip(names, expected.T, strict=False))
        return Screened(self._with_numbers(chunk, readings), faults, by_sensor, stale)

    @classmethod
    def fit(cls, log: Dataset, plan: Plan, labels: Ints, known: Ints) -> tuple["Screen", Dataset]:
        """The screen for the normal rows among the `known` ones, and the log as a model should see it.

        The conditions' effect on each fifth of those rows is taken from a fit on the others, so that a
        threshold is set on errors like those of later rows. No test row is hidden for a fault of its data.
        """
        assert plan.log is not None and log.ages is not None
        columns = plan.numbers
        tested = ~np.isin(np.arange(len(log)), known)
        normal = np.flatnonzero(~tested & (labels == 0))
        normal = normal if len(normal) else np.flatnonzero(~tested)
        mended, _ = mend_wild_cells(log.X[columns].iloc[normal], np.zeros_like(normal), normal_only=True)
        tame = mended.to_numpy(float)
        conditions, angles = plan.log.conditions, plan.log.angles
        explained = [name for name in columns if name not in conditions and (conditions or name in angles)]
        screen = cls(
            columns=columns,
            health=Health.of(tame, log.ages[normal]),
            given=np.flatnonzero(np.isin(columns, conditions)),
            explained=np.flatnonzero(np.isin(columns, explained)),
            levels={name: plan.categories[name] for name in conditions if name in plan.categories},
        )
        if not explained and not tested.any():
            return screen, log
        readings = screen._numbers(log.X).copy()
        readings[tested] = screen.health.unrounded(readings[tested])
        if explained:
            periods = np.array(
                [period_of(own) * (name in angles) for name, own in zip(columns, tame.T, strict=True)]
            )
            screen = screen._with_conditions(log.X, readings, normal, tame, periods, tested)
        return screen, screen._with_numbers(log, readings)

    def _with_conditions(
        self,
        X: pd.DataFrame,
        readings: Floats,
        normal: Ints,
        tame: Floats,
        periods: Floats,
        tested: np.ndarray,
    ) -> "Screen":
        """With a regression on the `tame` readings of the `normal` rows. `readings` become its errors."""
        given, known = self._given(X, readings), self._given(X.iloc[normal], tame)
        complete = ~np.isnan(known).any(axis=1)
        require(
            complete.sum() >= _FEWEST_ROWS,
            f"dataset.conditions and dataset.angles need {_FEWEST_ROWS} normal rows without a gap in a "
            f"condition, and there are {complete.sum()}.",
        )
        turns = [*periods[self.given], *np.zeros(given.shape[1] - len(self.given))]
        blocks = np.full(len(X), -1)
        blocks[normal[complete]] = np.arange(complete.sum()) * _BLOCKS // complete.sum()
        blocks = np.where(tested, _BLOCKS, np.maximum.accumulate(blocks.clip(0)))
        for block in range(_BLOCKS + 1):  # the last is that of the test rows, and leaves none out
            others, rows = complete & (blocks[normal] != block), np.flatnonzero(blocks == block)
            model = Conditions.of(
                known[others], tame[others][:, self.explained], turns, periods[self.explained]
            )
            cells = np.ix_(rows, self.explained)
            readings[cells] = model(given[rows], readings[cells])[0]
        return replace(self, conditions=model)

    def _given(self, X: pd.DataFrame, readings: Floats) -> Floats:
        """(rows, conditions), with a column for each value of a category. A new value is a gap."""
        parts = [readings[:, self.given]]
        for name, levels in self.levels.items():
            codes = pd.Index(levels).get_indexer(X[name].astype("str"))
            parts.append(np.vstack([np.eye(len(levels)), np.full(len(levels), np.nan)])[codes])
        return np.hstack(parts)

    def _numbers(self, X: pd.DataFrame) -> Floats:
        return (X if X.columns.equals(self._index) else X[self._index]).to_numpy(float)

    def _with_numbers(self, chunk: Dataset, readings: Floats) -> Dataset:
        X = pd.DataFrame(readings, chunk.X.index, self._index, copy=False)
        if chunk.X.shape[1] > len(self.columns):
            X = pd.concat([X, chunk.X.drop(columns=self._index)], axis=1)[chunk.X.columns]
        return replace(chunk, X=X)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.columns, dtype="str")
