"""The score against each swept setting, among them the paper's ablation of timesteps and layers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qexp.reports import published
from qexp.reports.blocks import MISSING, Figure, Finding, Leaking, ReportTable, Score, Section, Value
from qexp.reports.captions import line_figures
from qexp.reports.cells import Cell, families
from qexp.reports.effects import effect_table, effects, tally
from qexp.reports.naming import NEUTRAL, grouped, natural, phrase, under
from qexp.reports.plots import Line, Panel
from qexp.reports.study import Study
from qexp.reports.style import METRICS

_ELSEWHERE = ("resampling", *NEUTRAL)
_VALUES, _LINES = 12, 10


@dataclass(frozen=True)
class _Row:
    data: str
    model: str
    name: str
    source: str
    metric: str
    values: dict[str, Score | float]


def section(study: Study) -> Section:
    """A figure and tables for each setting that was varied with all else held."""
    result = Section("Params", "The score against each setting that was varied while all else was held.")
    cells = [cell for cell in study.clean if cell.control == "none"]
    sentences = []
    for key in dict.fromkeys(key for cell in cells for key in cell.shown if not under(key, _ELSEWHERE)):
        swept = sweeps([cell for cell in cells if key in cell.shown], key)
        found = effects(
            (f"{cell.name(key)} at {_change(key, family[0], cell)}", cell, family[0])
            for family in swept
            for cell in family[1:]
        )
        if found:
            result.blocks.extend(sweep_blocks(swept, key, study.planned(key)))
            result.blocks.append(
                effect_table(f"{key}: each value against the first", found, ("First", "This"))
            )
            sentences.append(f"{key}, each value against the first: {tally(found)}")
    if sentences:
        result.findings.append(Finding("Params", sentences))
    return result


def sweeps(cells: Sequence[Cell], key: str) -> list[list[Cell]]:
    """The families in which the setting takes several values, in its order."""
    found = []
    for family in families([cell for cell in cells if key in cell.params], key):
        # Where a group's choice and one of its values both vary, that value has a sweep of its own.
        by_value = {cell.params[key]: cell for cell in reversed(family)}
        if len(by_value) > 1:
            found.append([by_value[value] for value in sorted(by_value, key=natural)])
    return found


def sweep_blocks(swept: Sequence[Sequence[Cell]], key: str, planned: set[str]) -> list[ReportTable | Figure]:
    """Figures with a panel for each data set and model, and tables with a column for each value."""
    rows, stated = [], []
    for twins in grouped(swept, lambda family: (family[0].data, family[0].name(key))).values():
        own = [_measured(family, key) for family in reversed(twins)]
        if row := _published(twins[0][0], key):
            own.insert(0, row)
            stated += own
        rows += own
    values = sorted({value for row in rows for value in row.values} | planned, key=natural)
    few, numeric = len(values) <= _VALUES, not natural(values[-1])[0]
    blocks: list[ReportTable | Figure] = []
    if few or numeric:
        places = {value: place if few else float(value) for place, value in enumerate(values)}
        ticks = [_label(key, value) for value in values] if few else []
        alike = grouped(rows, lambda row: (row.data, row.model, row.metric)).values()
        leaks = [isinstance(row.source, Leaking) for row in rows]
        note = "Dashed lines leak. " * any(leaks)
        note += f"A panel shows its first {_LINES} lines." * any(len(own) > _LINES for own in alike)
        panels = [_panel(own[:_LINES], key, places, ticks) for own in alike]
        blocks += line_figures(f"Score against {key}", panels, note.strip(), leaking=all(leaks))
    if few and stated:
        note = f"The paper's Tables IX to XII. {published.CWRU_NOTE}"
        blocks.append(_table(f"F1 by {key}, beside the paper", stated, key, values, note))
    if few and len(rows) > len(stated):
        ours = [row for row in rows if row.source != published.SOURCE]
        blocks.append(_table(f"Score by {key}", ours, key, values, ""))
    return blocks


def _label(key: str, value: str) -> str:
    return "exact" if (key, value) == ("engine.shots", "null") else value


def _measured(family: Sequence[Cell], key: str) -> _Row:
    first = family[0]
    scores: dict[str, Score | float] = {
        cell.params[key]: cell.scores[first.metric] for cell in family if first.metric in cell.scores
    }
    return _Row(first.data, first.model, first.name(key), first.protocol, first.metric, scores)


def _table(title: str, rows: Sequence[_Row], key: str, values: Sequence[str], note: str) -> ReportTable:
    body: list[list[Value]] = [
        [
            *(row.data, row.name, row.source, METRICS[row.metric]),
            *(row.values.get(value, None if row.source == published.SOURCE else MISSING) for value in values),
        ]
        for row in rows
    ]
    columns: list = ["Data", "Model", "Protocol", "Metric", *((key, _label(key, value)) for value in values)]
    return ReportTable(title, columns, body, note, folded=len(body) > 30)


def _change(key: str, first: Cell, cell: Cell) -> str:
    return f"{phrase(key, cell.params[key])} against {first.params[key]}"


def _published(cell: Cell, key: str) -> _Row | None:
    """The paper's F1 for each value of the setting, if it has the cell's other settings."""
    if key not in published.SHAPE or cell.params.get("resampling") != "qsmote":
        return None
    (held,) = set(published.SHAPE) - {key}
    if not published.comparable(cell.params, {held: published.SHAPE[held]}):
        return None
    values: dict[str, Score | float] = {
        row[key.removeprefix("model.")]: float(row["f1"])
        for row in published.ABLATION.values()
        if (row["model"], row["dataset"]) == (cell.model, published.dataset_of(cell.params))
        and row[held.removeprefix("model.")] == published.SHAPE[held]
    }
    return (
        _Row(cell.data, cell.model, cell.name(key), Leaking(published.SOURCE), "f1", values)
        if values
        else None
    )


def _panel(rows: Sequence[_Row], key: str, places: Mapping[str, float], ticks: Sequence[str]) -> Panel:
    lines = []
    for row in rows:
        points = {places[value]: row.values[value] for value in sorted(row.values, key=natural)}
        scores = [s if isinstance(s, Score) else Score(s, s, s) for s in points.values()]
        low, high = ([s.low for s in scores], [s.high for s in scores]) if len(rows) <= 3 else (None, None)
        variant = row.name.removeprefix(row.model)[2:-1]
        series = f"{variant}, {row.source}" if variant else row.source
        dashed, hue = isinstance(row.source, Leaking), None if row.source == published.SOURCE else variant
        lines.append(Line(series, list(points), [s.mean for s in scores], low, high, dashed, hue))
    return Panel([rows[0].data, rows[0].model], key, METRICS[rows[0].metric], lines, ticks)
