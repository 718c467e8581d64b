"""The score under each noise channel: the QSVM-RQNN paper's Figures 4 to 7."""

from collections.abc import Mapping, Sequence

from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.verdict.differences import above_chance
from qexp.grouping import grouped
from qexp.reports.blocks import Finding, ReportTable, Section, Value
from qexp.reports.captions import baseline_line, constant_line, line_figures, score_line
from qexp.reports.cells import Cell, contrasts, trusted
from qexp.reports.lines import Line, Panel
from qexp.reports.study import Study
from qexp.reports.style import HEADINGS, NOISE_PLACES, READOUT_NOTE
from qexp.wording import listing

_DROP = 0.05


def section(study: Study) -> Section:
    """A figure and a table for each placement of the noise."""
    result = Section(
        "Noise",
        "Each model is fitted once without noise and scored under every channel and strength with the same "
        "threshold, unless its name says otherwise. Bands and bars are 95 % intervals.",
    )
    # Those that were also trained under their noise are drawn with their twins, in the next section.
    twins = {cell for pair in contrasts(study.cells, "training.noise", "none") for cell in pair}
    cells = [cell for cell in study.cells if cell.quantum and cell.summary.noise and cell not in twins]
    sound = set(trusted(cells))
    for (placement, protocol), group in grouped(cells, lambda cell: (place(cell), cell.protocol)).items():
        title, leaking = f"Noise {placement}, {protocol}", group[0].leaking
        note = READOUT_NOTE if placement == NOISE_PLACES["readout"] else ""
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
    placement = cell.params.get("noise.placement", "readout")
    return NOISE_PLACES.get(placement, f"at {placement}")  # a variable of the environment


def points(cell: Cell) -> dict[str, dict[float, Cell]]:
    """The cell under each channel at each strength, rising."""
    found: dict[str, dict[float, Cell]] = {}
    views = cell.views(lambda run: {(point.channel, point.strength): point for point in run.noise})
    for (channel, strength), view in sorted(views.items(), key=lambda item: item[0][1]):
        found.setdefault(channel, {})[strength] = view
    return found


def noise_metric(cell: Cell) -> str:
    """F1, unless another is asked for: noise that only rescales scores leaves ROC AUC as it was."""
    return cell.metric_or("f1")


def noise_line(series: str, curve: Mapping[float, Cell]) -> Line:
    """The score against the strength of a channel."""
    return score_line(series, curve, noise_metric(next(iter(curve.values()))))


def noise_panel(cell: Cell, title: Sequence[str], lines: Sequence[Line]) -> Panel:
    """Lines against noise strength, beside the best classical reference and the constant predictor."""
    metric, strengths = noise_metric(cell), [point.strength for point in cell.summary.noise]
    baseline = baseline_line({min(strengths): [cell], max(strengths): [cell]}, metric)
    chance = constant_line(cell, strengths, metric)
    # Gate noise does its harm at strengths so small that a linear axis would hide them.
    weakest = min((strength for strength in strengths if strength), default=1)
    log_from = weakest if place(cell) == NOISE_PLACES["gate"] and max(strengths) >= 25 * weakest else None
    label = "Noise strength (log scale)" if log_from else "Noise strength"
    return Panel(title, label, HEADINGS[metric], lines, baseline=baseline, chance=chance, log_from=log_from)


def _name(cell: Cell) -> str:
    return cell.name("noise.placement")


def _table(title: str, cells: Sequence[Cell], note: str) -> ReportTable:
    strengths = sorted({point.strength for point in cells[0].summary.noise})
    rows: list[list[Value]] = [
        [
            *(cell.data, _name(cell), channel, HEADINGS[noise_metric(cell)]),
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
    for (data, metric), group in grouped(cells, lambda cell: (cell.data, noise_metric(cell))).items():
        parts, way = [], METRICS[metric].sign
        for cell in group:
            clean = cell.scores[metric].mean
            harms = [
                (strength, way * view.scores[metric].mean, channel)
                for channel, curve in points(cell).items()
                for strength, view in curve.items()
                if way * (clean - view.scores[metric].mean) > _DROP
            ]
            if harms:
                strength, score, channel = min(harms)
                parts.append(f"{_name(cell)} at {channel} {strength:g} ({clean:.2f} to {way * score:.2f})")
            else:
                parts.append(f"{_name(cell)} at no strength tried")
        said.append(
            f"On {data}, noise first costs over {_DROP} in {METRICS[metric].label} for {listing(parts, 3)}."
        )
    return said
