"""The score under each noise channel: the QSVM-RQNN paper's Figures 4 to 7."""

from collections.abc import Mapping, Sequence

from qexp.reports.blocks import Finding, ReportTable, Section, Value
from qexp.reports.captions import line_figures
from qexp.reports.cells import Cell, contrasts, trusted
from qexp.reports.naming import grouped, listing
from qexp.reports.plots import Line, Panel
from qexp.reports.statistics import above_chance
from qexp.reports.study import Study
from qexp.reports.style import METRICS, READOUT_NOTE

PLACES = {"readout": "before read-out", "gate": "after every gate"}
_DROP = 0.05


def section(study: Study) -> Section:
    """A figure and a table for each placement of the noise."""
    result = Section(
        "Noise",
        "Each model is fitted once without noise and scored under every channel and strength with the same "
        "threshold, unless its name says otherwise. The dotted line is the constant predictor.",
    )
    # Those that were also trained under their noise are drawn with their twins, in the next section.
    twins = {cell for pair in contrasts(study.cells, "training.noise", "none") for cell in pair}
    cells = [cell for cell in study.cells if cell.quantum and cell.summary.noise and cell not in twins]
    sound = set(trusted(cells))
    for (placement, protocol), group in grouped(cells, lambda cell: (place(cell), cell.protocol)).items():
        title, leaking = f"Noise {placement}, {protocol}", group[0].leaking
        note = READOUT_NOTE if placement == PLACES["readout"] else ""
        panels = [
            noise_panel(
                cell,
                [cell.data, _name(cell)],
                [noise_line(*item) for item in points(cell).items()],
            )
            for cell in group
        ]
        result.blocks.extend(line_figures(title, panels, note, leaking=leaking))
        for alike in grouped(group, lambda cell: frozenset(p.strength for p in cell.summary.noise)).values():
            result.blocks.append(_table(title, alike, note))
        # A model that knew nothing has nothing to lose, and would look robust.
        skilled = [c for c in group if c in sound and "roc_auc" in c.scores and above_chance(c).sign > 0]
        if skilled:
            result.findings.append(Finding(title, _sentences(skilled), leaking))
    return result


def place(cell: Cell) -> str:
    """Where the noise acts, in words."""
    return PLACES[cell.params.get("noise.placement", "readout")]


def points(cell: Cell) -> dict[str, dict[float, Cell]]:
    """The cell under each channel at each strength, rising."""
    found: dict[str, dict[float, Cell]] = {}
    views = cell.views(lambda run: {(point.channel, point.strength): point for point in run.noise})
    for (channel, strength), view in sorted(views.items(), key=lambda item: item[0][1]):
        found.setdefault(channel, {})[strength] = view
    return found


def noise_metric(cell: Cell) -> str:
    """F1 where it is defined: noise that only rescales scores leaves ROC AUC as it was."""
    return "f1" if "f1" in cell.scores else "false_alarm_rate"


def noise_line(series: str, curve: Mapping[float, Cell], *, band: bool = False) -> Line:
    """The score against the strength of a channel."""
    scores = [view.scores[noise_metric(view)] for view in curve.values()]
    low, high = ([s.low for s in scores], [s.high for s in scores]) if band else (None, None)
    return Line(series, list(curve), [score.mean for score in scores], low, high)


def noise_panel(cell: Cell, title: Sequence[str], lines: Sequence[Line]) -> Panel:
    """Lines against noise strength, over the constant predictor's level."""
    constant = cell.references.get("constant")
    level = constant.mean("f1") if constant else None
    strengths = [point.strength for point in cell.summary.noise]
    chance = None if level is None else Line("", [min(strengths), max(strengths)], [level, level])
    # Gate noise does its harm at strengths so small that a linear axis would hide them.
    weakest = min((strength for strength in strengths if strength), default=1)
    log_from = weakest if place(cell) == PLACES["gate"] and max(strengths) >= 25 * weakest else None
    label = "Noise strength" + " (log scale)" * bool(log_from)
    return Panel(title, label, METRICS[noise_metric(cell)], lines, chance=chance, log_from=log_from)


def _name(cell: Cell) -> str:
    return cell.name("noise.placement")


def _table(title: str, cells: Sequence[Cell], note: str) -> ReportTable:
    strengths = sorted({point.strength for point in cells[0].summary.noise})
    rows: list[list[Value]] = [
        [
            *(cell.data, _name(cell), channel, METRICS[noise_metric(cell)]),
            *(curve[s].scores[noise_metric(cell)] if s in curve else None for s in strengths),
        ]
        for cell in cells
        for channel, curve in points(cell).items()
    ]
    columns: list = ["Data", "Model", "Channel", "Metric", *(("Strength", f"{s:g}") for s in strengths)]
    return ReportTable(title, columns, rows, note, cells[0].leaking, folded=len(rows) > 12)


def _sentences(cells: Sequence[Cell]) -> list[str]:
    """For each data set, the weakest noise that costs each model a noticeable amount."""
    said = []
    for data, group in grouped(cells, lambda cell: cell.data).items():
        parts = []
        for cell in group:
            clean = cell.scores["f1"].mean
            falls = [
                (strength, view.scores["f1"].mean, channel)
                for channel, curve in points(cell).items()
                for strength, view in curve.items()
                if view.scores["f1"].mean < clean - _DROP
            ]
            if falls:
                strength, f1, channel = min(falls)
                parts.append(f"{_name(cell)} at {channel} {strength:g} ({clean:.2f} to {f1:.2f})")
            else:
                parts.append(f"{_name(cell)} at no strength tried")
        said.append(f"On {data}, F1 first falls by over {_DROP} for {listing(parts, 3)}.")
    return said
