"""Logs: alarms as events, beside always alarming and SKAB's leaderboard, and what steps in time add."""

from collections.abc import Sequence

import numpy as np

from qexp.evaluation.summary import AlarmScores
from qexp.grouping import grouped
from qexp.reports import published
from qexp.reports.blocks import Finding, ReportTable, Section, Value
from qexp.reports.cells import Cell, families
from qexp.reports.effects import effects, tally
from qexp.reports.study import Study

_COLUMNS = {
    "f1": "F1",
    "false_alarm_rate": "False alarms",
    "missed_alarm_rate": "Missed alarms",
    "faults_caught": "Faults caught",
    "delay_rows": "Delay in rows",
    "false_events_a_day": "False events a day",
}
_STEPS = "dataset.steps"


def section(study: Study) -> Section:
    """A table for each log that was tested."""
    result = Section(
        "Alarms over time",
        "All test rows are counted together, and an alarm counts only on its own row. A fault is caught if "
        "any of its rows raises an alarm, and the delay is the median over the faults that were caught.",
    )
    logs = [cell for cell in study.clean if cell.summary.alarms]
    for (data, protocol), cells in grouped(logs, lambda cell: (cell.data, cell.params["protocol"])).items():
        rows = [[cell.name(), *_values([run.alarms["model"] for run in cell.runs])] for cell in cells]
        rows.append(["Always alarm", *_values([cells[0].summary.alarms["constant"]])])
        if _on_the_leaderboard(cells[0]):
            for (name,), scores in published.SKAB.items():
                rows.append(
                    [
                        f"{name} (published)",
                        *(float(scores[key]) if key in scores else None for key in _COLUMNS),
                    ]
                )
        note = f"Faults among the test rows: {cells[0].summary.alarms['model'].faults:,}."
        result.blocks.append(
            ReportTable(f"{data}, {protocol}: alarms", ["Detector", *_COLUMNS.values()], rows, note)
        )
    pairs = []
    for family in families([cell for cell in logs if _STEPS in cell.params], _STEPS):
        fewest, *others = sorted(family, key=lambda cell: cell.value(_STEPS))
        pairs += [(f"{cell.model} with {cell.value(_STEPS)} steps", cell, fewest) for cell in others]
    if pairs:
        sentence = f"Real steps in time, against the fewest: {tally(effects(pairs, pairs[0][1].metric))}"
        result.findings.append(Finding("Steps in time", [sentence]))
    return result


def _values(seeds: Sequence[AlarmScores]) -> list[Value]:
    """Means over the seeds. A count that they agree on stays a whole number."""
    values: list[Value] = []
    for key in _COLUMNS:
        defined = [value for scores in seeds if (value := getattr(scores, key)) is not None]
        if not defined or len(set(defined)) == 1:
            values.append(defined[0] if defined else None)
        else:
            values.append(float(np.mean(defined)))
    return values


def _on_the_leaderboard(cell: Cell) -> bool:
    theirs = {"dataset": "skab", "dataset.logs": "null", "protocol": "each_log", "protocol.start_rows": "400"}
    return all(cell.params.get(key) == value for key, value in theirs.items())
