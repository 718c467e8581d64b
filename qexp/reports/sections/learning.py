"""Learning curves: the score against the number of training rows, on test rows that stay the same."""

from collections.abc import Sequence

from qexp.grouping import grouped
from qexp.reports.blocks import Finding, ReportTable, Section, Value
from qexp.reports.captions import baseline_line, constant_line, line_figures, score_line
from qexp.reports.cells import Cell, families
from qexp.reports.effects import effects, tally
from qexp.reports.lines import Panel
from qexp.reports.study import Study
from qexp.reports.style import HEADINGS

KEY = "protocol.train_rows"
_LINES = 8


def section(study: Study) -> Section:
    """A panel and a table for each data set on which `protocol.train_rows` was varied."""
    result = Section(
        "Learning curves",
        "Each model learns from more and more rows, and is tested on the same rows each time. A curve that "
        "is still rising at its end means that more data would help.",
    )
    panels, sentences = [], []
    sweeps = curves(study.clean)
    for (data, protocol, metric), own in grouped(sweeps, _place).items():
        sizes = sorted({_rows(cell) for curve in own for cell in curve})
        drawn = [{_rows(cell): cell for cell in curve} for curve in own]
        names = [curve[0].name() for curve in own]
        columns = {size: [curve[size] for curve in drawn if size in curve] for size in sizes}
        panels.append(
            Panel(
                [data, protocol],
                "Training rows (log scale)",
                HEADINGS[metric],
                [score_line(name, curve, metric) for name, curve in zip(names, drawn[:_LINES], strict=False)],
                baseline=baseline_line(columns, metric),
                chance=constant_line(own[0][0], sizes, metric),
                log_ticks=sizes,
            )
        )
        rows: list[list[Value]] = [
            [name, *(curve[size].scores[metric] if size in curve else None for size in sizes)]
            for name, curve in zip(names, drawn, strict=True)
        ]
        heads: list = ["Model", *(("Training rows", f"{size:,}") for size in sizes)]
        result.blocks.append(
            ReportTable(f"{data}, {protocol}: {HEADINGS[metric]} by training rows", heads, rows)
        )
        steps = [(f"{c[0].name()} from {_rows(c[-2]):,} to {_rows(c[-1]):,} rows", c[-1], c[-2]) for c in own]
        sentences.append(f"On {data}, at the last step: {tally(effects(steps, metric))}")
    note = f"Bands and bars are 95 % intervals. A panel shows its first {_LINES} models."
    result.blocks[:0] = line_figures("Score against training rows", panels, note, leaking=False)
    if sentences:
        result.findings.append(Finding("Learning curves", sentences))
    return result


def curves(cells: Sequence[Cell]) -> list[list[Cell]]:
    """The families of cells that differ in their training rows alone, each from the fewest rows up."""
    known = [cell for cell in cells if cell.value(KEY) or cell.params.get(KEY) == "null"]
    found = families([cell for cell in known if cell.control == "none"], KEY)
    return [sorted(family, key=_rows) for family in found if len(family) > 1]


def _place(curve: Sequence[Cell]) -> tuple[str, str, str]:
    return curve[0].data, curve[0].params["protocol"], curve[0].metric


def _rows(cell: Cell) -> int:
    """What was asked for or, where there was no limit, about how many a fold could learn from."""
    summary = cell.summary
    usable = summary.rows - summary.positives if summary.task == "anomaly" else summary.rows
    return cell.value(KEY) or round(usable / (1 + summary.test_train_ratio))
