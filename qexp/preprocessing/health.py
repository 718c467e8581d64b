"""Faults of the data: a sensor that freezes, dies, overflows or loses digits, judged against training."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.data.sources.past import MOST_ROWS_BACK
from qexp.preprocessing.boundary import varies
from qexp.preprocessing.rounding import Rounding
from qexp.preprocessing.wild_cells import is_error_code
from qexp.storable import Storable

FROZEN, DEAD, OVERFLOW, RESOLUTION = "frozen", "dead", "overflow", "resolution"
# A run is a fault once it is this many times the longest of its kind in training, and has this many rows.
_MARGIN, _FEWEST_ROWS = 3, 15
# A sensor that changed less often than this in training is a setting, which may stay as it is for ever.
_FEWEST_CHANGES = 20
# So many round readings before a repeat show that the sensor is rounded, and did not just freeze on one.
_ROUND_ROWS = 3


class Runs(NamedTuple):
    """What is kept of a machine's last row: its (sensors,) readings, and for how long each has been so.

    Attributes:
        held: For how many rows the reading has been the same, or has been missing.
        coarse: How many readings on end have had fewer digits than in training.
    """

    readings: Floats
    held: Ints
    coarse: Ints


class Checked(NamedTuple):
    """What `Health.check` finds in (rows, sensors) readings.

    Attributes:
        readings: Those to score. One that overflowed or froze becomes a gap. One that froze at zero or far
            outside its training range stays, as the machine may have stopped, unless the whole log has hung.
        faults: The cells that have each kind of fault, for the kinds that occur.
        stale: The gaps that have lasted longer than in training, for which no earlier reading may stand in.
        runs: What the next call needs as `before`.
    """

    readings: Floats
    faults: dict[str, np.ndarray]
    stale: np.ndarray
    runs: Runs


@dataclass(frozen=True, kw_only=True, eq=False)
class Health(Storable):
    """How each sensor behaved in training. Every field has a value for each sensor.

    Attributes:
        low: The least reading; so too `high`.
        rests: (3, sensors) those of zero, `low` and `high` at which it stood still, as a pump that is off
            or at full speed does; otherwise NaN. It may stay there for any time.
        step: A small change from row to row. Rounding that is coarser than this explains a repeat.
        usual_gap: The longest run of missing readings, or two rows.
        frozen_after: The rows after which an unchanged reading is a fault; infinite for never. So too
            `dead_after` for a missing one, and `coarse_after` for one with fewer digits.

    Example:
        >>> healthy = np.random.default_rng(0).normal(size=(500, 2))
        >>> later = healthy[:40].copy()
        >>> later[10:, 1] = later[10, 1]
        >>> readings, faults, *_ = Health.of(healthy, np.arange(500)).check(later, np.arange(40))
        >>> int(faults[FROZEN][:, 1].argmax()), bool(np.isnan(readings[-1, 1]))
        (24, True)
    """

    low: Floats
    high: Floats
    rests: Floats
    step: Floats
    usual_gap: Ints
    frozen_after: Floats
    dead_after: Floats
    coarse_after: Floats
    rounding: Rounding

    @classmethod
    def of(cls, readings: Floats, ages: Ints) -> "Health":
        """Learn from (rows, sensors) readings in time order, whose `ages` are as in a `Dataset`."""
        low, high, missing = np.fmin.reduce(readings), np.fmax.reduce(readings), np.isnan(readings)
        moved = _changed(readings, np.full(len(low), np.inf))
        held = _counted(np.ones_like(moved), moved | (ages == 0)[:, None], 0, restart=1)
        ends = np.array([np.zeros_like(low), low, high])
        rests = np.where([((readings == end) & (held > 1)).any(axis=0) for end in ends], ends, np.nan)
        telling = ~missing & ~_resting(readings, rests)
        lively = (telling & moved).sum(axis=0) >= _FEWEST_CHANGES
        steps = np.abs(np.diff(readings, axis=0))
        step = np.array([np.quantile(each[each > 0], 0.25) if (each > 0).any() else 0 for each in steps.T])
        rounding = Rounding.of(readings, telling & lively)
        coarse = _coarse(readings, rounding.units(readings), step, moved=moved, telling=telling, before=0)

        def limit(runs: Ints, judged: np.ndarray) -> Floats:
            rows = np.maximum(_MARGIN * runs.max(axis=0), _FEWEST_ROWS)
            return np.where(judged & (rows <= MOST_ROWS_BACK), rows, np.inf)

        return cls(
            low=low,
            high=high,
            rests=rests,
            step=step,
            usual_gap=(held * missing).max(axis=0, initial=2),
            frozen_after=limit(held * telling, lively),
            dead_after=limit(held * missing, varies(low, high)),
            coarse_after=limit(coarse, lively),
            rounding=rounding,
        )

    @property
    def reach(self) -> int:
        """How many earlier rows can decide whether a reading is believed."""
        limits = np.concatenate([self.frozen_after, self.dead_after, self.coarse_after])
        return int(limits[np.isfinite(limits)].max(initial=0))

    def check(self, readings: Floats, ages: Ints, before: Runs | None = None) -> Checked:
        """Judge one machine's next (rows, sensors) readings."""
        nothing = np.zeros(len(self.low), np.int64)
        before = before or Runs(np.full(len(self.low), np.inf), nothing, nothing)
        missing, moved = np.isnan(readings), _changed(readings, before.readings)
        held = _counted(np.ones_like(moved), moved | (ages == 0)[:, None], before.held, restart=1)
        far = (readings < self._bounds[0]) | (readings > self._bounds[1])
        overflow = far.copy()
        if far.any():
            overflow[far] = is_error_code(readings[far])
        telling, units = ~(missing | overflow | _resting(readings, self.rests)), self.rounding.units(readings)
        coarse = _coarse(readings, units, self.step, moved=moved, telling=telling, before=before.coarse)
        # A unit that is as wide as much of the sensor's range leaves it nothing to do but repeat.
        rounded = (coarse - held >= _ROUND_ROWS) | (4 * units > self.high - self.low)
        frozen = (held >= self.frozen_after) & telling & ~(rounded & ((units > self.step) | (readings == 0)))
        found = {
            FROZEN: frozen,
            DEAD: (held >= self.dead_after) & missing,
            OVERFLOW: overflow,
            RESOLUTION: (coarse >= self.coarse_after) & rounded,
        }
        found = {fault: cells for fault, cells in found.items() if cells.any()}
        runs = Runs(readings[-1].copy(), held[-1].copy(), coarse[-1].copy())
        if FROZEN in found or OVERFLOW in found:
            stopped = frozen & (far | ((readings == 0) & ((self.low > 0) | (self.high < 0))))
            moving = telling & ~frozen & np.isfinite(self.frozen_after)
            hung = (frozen & ~stopped).any(axis=1) & ~moving.any(axis=1)
            readings = np.where(overflow | (frozen & (~stopped | hung[:, None])), np.nan, readings)
        stale = np.isnan(readings) & (frozen | (held > self.usual_gap))
        return Checked(self._undone(readings, units * telling), found, stale, runs)

    def unrounded(self, readings: Floats) -> Floats:
        """The (rows, sensors) readings with only their rounding undone."""
        return self._undone(readings, self.rounding.units(readings) * ~_resting(readings, self.rests))

    def _undone(self, readings: Floats, units: Floats) -> Floats:
        """A round number that no training reading could have been rounded to is taken at its word."""
        if not (units > self.rounding.telling).any():
            return readings
        possible = (readings + units / 2 >= self.low) & (readings - units / 2 <= self.high)
        return self.rounding.undone(readings, units * possible)

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        """A reading beyond these is a whole range outside the training readings."""
        return 2 * self.low - self.high, 2 * self.high - self.low


def _changed(readings: Floats, before: Floats) -> np.ndarray:
    """(rows, sensors) which differ from the row above. Two gaps are the same."""
    above = np.concatenate([before[None], readings[:-1]])
    return (readings != above) & ~(np.isnan(readings) & np.isnan(above))


def _resting(readings: Floats, rests: Floats) -> np.ndarray:
    return (readings == rests[0]) | (readings == rests[1]) | (readings == rests[2])


def _coarse(
    readings: Floats,
    units: Floats,
    step: Floats,
    *,
    moved: np.ndarray,
    telling: np.ndarray,
    before: Ints | int,
) -> Ints:
    """(rows, sensors) `Runs.coarse`. A zero is round in any unit."""
    zero = readings == 0
    counts = zero | ((units > 0) & (moved | (units > step)))
    return _counted(counts & telling, (units == 0) & ~zero & telling, before)


def _counted(counts: np.ndarray, resets: np.ndarray, before: Ints | int, restart: int = 0) -> Ints:
    """(rows, sensors) running sums of `counts` from `before`, which go back to `restart` at each reset."""
    total = before + np.cumsum(counts, axis=0)
    return total - np.maximum.accumulate(np.where(resets, total - restart, 0), axis=0)
