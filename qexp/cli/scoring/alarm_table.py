"""How alarms match faults, as the terminal shows it."""

from collections.abc import Mapping, Sequence
from statistics import median

from qexp.cli.terminal import say, show_table
from qexp.evaluation.summary import AlarmScores, LeadTime
from qexp.wording import counted, duration

ALWAYS = "always alarm"


def show_alarms(scores: Mapping[str, AlarmScores]) -> None:
    """A column for each scorer, and a row for each measure that the first one has."""
    columns = [_cells(each) for each in scores.values()]
    names = [name for name in columns[0] if any(column[name] for column in columns)]
    show_table(
        ["over all rows", *scores],
        [[name, *(column[name] or "none" for column in columns)] for name in names],
    )


def show_lead_times(leads: Sequence[LeadTime]) -> None:
    """A row for each failure, and their median. It shows nothing without failures."""
    if not leads:
        return

    def shown(lead: float | None) -> str:
        if lead is None:
            return "no warning"
        return duration(lead) if leads[0].in_seconds else f"{lead:g}"

    warned = [each.lead for each in leads if each.lead is not None]
    say("")
    show_table(["failure", "lead time"], [[each.failure, shown(each.lead)] for each in leads])
    middle = f" The median lead time is {shown(median(warned))}." if warned else ""
    say(f"Warned of {len(warned):,} of {counted(len(leads), 'failure')}.{middle}")


def _cells(scores: AlarmScores) -> dict[str, str]:
    def shown(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    ringing = scores.false_alarm_seconds
    delay = "" if scores.delay_rows is None else counted(round(scores.delay_rows), "row")
    if scores.delay_seconds is not None:
        delay += f" ({duration(scores.delay_seconds)})"
    return {
        "F1": shown(scores.f1, ".3f"),
        "false alarms": shown(scores.false_alarm_rate, ".1%"),
        "time in false alarm": "" if ringing is None else duration(ringing),
        "missed alarms": shown(scores.missed_alarm_rate, ".1%"),
        "faults caught": f"{scores.faults_caught:,} of {scores.faults:,}" if scores.faults else "",
        "median delay": delay,
        "false events": f"{scores.false_events:,} of {scores.events:,}",
        "false events a day": shown(scores.false_events_a_day, ",.2f"),
    }
