"""How well a log's alarms match its faults, row by row and event by event."""

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.data.tabular.clocks import DAY
from qexp.detector.events import Hysteresis
from qexp.evaluation.summary import AlarmScores


def alarm_scores(
    faults: np.ndarray,
    alarms: np.ndarray,
    begins: np.ndarray,
    events: tuple[Ints, Ints],
    *,
    lull: int,
    echo: int,
    interval: float | None,
) -> AlarmScores:
    """Judge the alarms. None is ever credited to another row.

    An event is false if it has no alarm on a faulty row, or if it rings on healthy rows for longer than
    a fault can explain. So an alarm that is stuck on is a false event, whatever faults it happens to cover.

    Args:
        faults: (rows,) which are faulty, each machine's in time order; so too `alarms`.
        begins: (rows,) which begin a new stretch of the log.
        events: The first and the last row of each.
        lull: How many alarms on healthy rows a true event may have, beyond those of `echo`.
        echo: For how many rows after its end a fault stays in the detector's view.
        interval: Seconds from row to row, if known.
    """
    hits, healthy = np.count_nonzero(faults & alarms), np.count_nonzero(~faults)
    false_alarms, (onsets, stops) = np.count_nonzero(alarms) - hits, events
    starts, ends = Hysteresis().spans(faults, begins)
    delays = first_alarms(alarms, starts, ends) - starts
    delays = delays[~np.isnan(delays)]
    delay = float(np.median(delays)) if len(delays) else None

    def in_each_event(flags: np.ndarray) -> Ints:
        before = np.append(0, np.cumsum(flags))
        return before[stops + 1] - before[onsets]

    places = np.arange(len(faults))
    since_fault = places - np.maximum.accumulate(np.where(faults, places, -np.inf))
    stuck = in_each_event(alarms & (since_fault > echo)) > lull
    false_events = int(np.count_nonzero(stuck | (in_each_event(faults & alarms) == 0)))
    return AlarmScores(
        f1=2 * hits / (faults.sum() + alarms.sum()) if faults.any() else None,
        false_alarm_rate=false_alarms / healthy if healthy else None,
        false_alarm_seconds=false_alarms * interval if interval and healthy else None,
        missed_alarm_rate=1 - hits / faults.sum() if faults.any() else None,
        faults=len(starts),
        faults_caught=len(delays),
        delay_rows=delay,
        delay_seconds=None if delay is None or interval is None else delay * interval,
        events=len(onsets),
        false_events=false_events,
        false_events_a_day=false_events / (healthy * interval / DAY) if interval and healthy else None,
    )


def first_alarms(alarms: np.ndarray, starts: Ints, ends: Ints) -> Floats:
    """The row of the first alarm from each start to its end; NaN where there is none.

    Example:
        >>> first_alarms(np.array([0, 1, 1, 0, 0], bool), np.array([0, 3]), np.array([2, 4])).tolist()
        [1.0, nan]
    """
    raised = np.append(np.flatnonzero(alarms), len(alarms))
    first = raised[np.searchsorted(raised, starts)]
    return np.where(first <= ends, first, np.nan)
