"""How well a log's alarms match its faults, row by row and event by event."""

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.tabular.clocks import DAY
from qexp.detector.events import Hysteresis
from qexp.evaluation.summary import AlarmScores, LeadTime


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
    raised = np.append(np.flatnonzero(alarms), len(alarms))
    first = raised[np.searchsorted(raised, starts)]
    delays = (first - starts)[first <= ends]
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


def lead_times(failures: pd.DataFrame, alarms: np.ndarray, *, in_seconds: bool) -> list[LeadTime]:
    """One for each failure that some of these rows should warn of; see `Dataset.failures`.

    Example:
        >>> rows = pd.DataFrame({"failure": [None, "a", "a", "b"], "ahead": [np.nan, 2, 1, 1]})
        >>> [each.lead for each in lead_times(rows, np.array([1, 0, 1, 0], bool), in_seconds=False)]
        [1.0, None]
    """
    earliest = failures["ahead"].where(alarms).groupby(failures["failure"], sort=False).max()
    return [
        LeadTime(failure=str(name), lead=None if np.isnan(lead) else lead, in_seconds=in_seconds)
        for name, lead in earliest.items()
    ]
