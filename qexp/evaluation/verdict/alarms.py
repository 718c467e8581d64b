"""The verdict on a saved detector's alarms."""

from qexp.evaluation.summary import AlarmScores
from qexp.wording import counted, duration, percent

# A detector floods if it rings on this many times the share of healthy rows that it was set for, or on
# this many times the usual share.
_FLOOD, _USUAL_RATE = 3, 0.02


def alarm_verdict(scores: AlarmScores, always: AlarmScores, rate: float | None) -> list[str]:
    """Sentences that say whether the alarms can be relied on, the gravest first.

    Args:
        scores: The detector's.
        always: Those of always raising an alarm.
        rate: The false-alarm rate that the threshold was set for, if any.
    """
    share, caught = scores.false_alarm_rate, f"{scores.faults_caught:,} of {counted(scores.faults, 'fault')}"
    if share is None:
        return [f"The detector caught {caught}. No row is healthy, so false alarms are not measured."]
    time = f" ({duration(scores.false_alarm_seconds)})" if scores.false_alarm_seconds else ""
    ringing = f"in alarm on {percent(share)} of the healthy rows{time}"
    ringing += f", with {counted(scores.false_events, 'false event')}"
    floods = share > min(_FLOOD * max(rate or 0, _USUAL_RATE), 0.5)
    if floods:
        aim = f" It was set for {percent(rate)}." if rate else ""
        advice = (
            "If the machine or its data has changed, recalibrate it or train it again."
            if scores.false_events
            else "These alarms all belong to the events of faults, which ring on after a fault has ended."
        )
        health = f"The detector raises too many false alarms: it is {ringing}.{aim} {advice}"
    else:
        health = f"The detector is {ringing}."
    if scores.f1 is None or always.f1 is None or scores.missed_alarm_rate is None:
        return [health, "No row is faulty, so detection is not measured."]
    if not scores.faults_caught:
        detection = f"Faults are not detected: the detector caught {caught}."
    elif 1 - scores.missed_alarm_rate < min(2 * share, (1 + share) / 2) or share == 1:
        detection = (
            f"Faults are not told from health: the detector rang during {caught}, but on "
            f"{percent(1 - scores.missed_alarm_rate)} of the faulty rows against {percent(share)} "
            "of the healthy ones."
        )
    else:
        how_many = "Faults are" if 2 * scores.faults_caught > scores.faults else "Only some faults are"
        detection = (
            f"{how_many} detected: the detector caught {caught}, with F1 {scores.f1:.2f} "
            f"against {always.f1:.2f} for always raising an alarm."
        )
    return [health, detection] if floods else [detection, health]
