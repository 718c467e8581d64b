"""`threshold.false_events`: a threshold for how often someone may be woken for nothing."""

import re
from dataclasses import replace

import numpy as np
from scipy.special import gammaincinv

from qexp.arrays import Floats, Ints
from qexp.data.tabular.clocks import DAY, HOUR
from qexp.detector.decisions import Decision
from qexp.detector.events import Hysteresis
from qexp.errors import UserError
from qexp.wording import duration

_PERIODS = {
    "minute": 60,
    "hour": HOUR,
    "day": DAY,
    "week": 7 * DAY,
    "month": 30.44 * DAY,
    "year": 365.25 * DAY,
}
# How sure it must be that rows like the held-out ones keep to the number of events.
CONFIDENCE = 0.8
# An alarm that is always on is a single event, so the threshold never lets more than this share ring.
_MOST_IN_ALARM = 0.05


def seconds_between(false_events: str) -> float:
    """The time for which one false event is allowed.

    Example:
        >>> seconds_between("2/day") / 3600
        12.0
    """
    match = re.fullmatch(
        rf"\s*(\d+\.?\d*|\.\d+)\s*/\s*({'|'.join(_PERIODS)})s?\s*", str(false_events).lower()
    )
    if not match or not float(match[1]):
        raise UserError(
            f"threshold.false_events={false_events}: give a number above 0 and a period, such as 1/week. "
            f"The periods are {', '.join(_PERIODS)}."
        )
    return _PERIODS[match[2]] / float(match[1])


def for_false_events(
    decision: Decision,
    false_events: str,
    scores: Floats,
    over_time: Floats,
    past: Ints,
    interval: float,
) -> tuple[Decision, str | None]:
    """The decision with the lowest threshold at which these healthy rows promise so few events.

    The events that pass a threshold are taken to come at random, so that a count of them bounds their rate.

    Args:
        decision: One with any threshold. Its limit for the views over time moves in step.
        false_events: Such as `1/week`.
        scores: (rows,) held-out scores in time order, after persistence; `over_time` are the views'.
        past: (rows,) how many of the rows just before each are its own past.
        interval: Seconds from row to row.

    Returns:
        The decision, and why it is no promise if the rows are too few. None of them then raises an alarm.
    """
    assert decision.threshold is not None
    span = max(decision.threshold - decision.typical, 1e-12)
    heights = np.fmax((scores - decision.typical) / span, over_time / (decision.over_time_limit or np.nan))
    seconds, between = len(heights) * interval, seconds_between(false_events)
    rule, ranked = Hysteresis.of(decision.persistence, 0, 1), np.sort(heights)[::-1]
    height = ranked[0]
    for rank in np.unique(np.geomspace(1, max(_MOST_IN_ALARM * len(ranked), 1), 80).astype(int)):
        lower = ranked[rank]
        if lower <= 0:
            break
        events = len(rule.spans(heights > lower, past == 0, heights / lower)[0])
        if gammaincinv(events + 1, CONFIDENCE) * between > seconds:
            break
        height = lower
    height = height * decision.margin if height > 0 else 1.0
    decision = replace(
        decision,
        threshold=float(decision.typical + span * height),
        over_time_limit=decision.over_time_limit and float(decision.over_time_limit * height),
        rate=None,
        false_events=false_events,
    )
    if (needed := gammaincinv(1, CONFIDENCE) * between) <= seconds:
        return decision, None
    return decision, (
        f"The history is too short to promise threshold.false_events={false_events}: that takes "
        f"{duration(needed)} of healthy rows that the model did not learn from, and there are "
        f"{duration(seconds)}. Give a log {needed / seconds:.2g} times as long, or allow more events."
    )
