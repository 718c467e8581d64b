"""The score against each swept setting, among them the paper's ablation of timesteps and layers."""

from collections.abc import Sequence
from dataclasses import dataclass

from qexp.reports import published
from qexp.reports.blocks import MISSING, Figure, Finding, Leaking, Section, Table, Value
from qexp.reports.captions import line_figures
from qexp.reports.cells import Cell, families
from qexp.reports.effects import effect_table, effects, tally
from qexp.reports.naming import NEUTRAL, grouped, phrase, under
from qexp.reports.plots import Line, Panel
from qexp.reports.study import Study, natural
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
    values: dict[str, Value]


def section(study: Study) -> Section:
    """A figure and tables for each setting that was varied with all else held."""
    result = Section("Settings", "The score against each setting that was varied while all else was held.")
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
            result.blocks.extend(sweep_blocks(swept, key, study.planned.get(key, [])))
            result.blocks.append(
                effect_table(f"{key}: each value against the first", found, ("First", "This"))
            )
            sentences.append(f"{key}, each value against the first: {tally(found)}")
    if sentences:
        result.findings.append(Finding("Settings", sentences))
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


def sweep_blocks(swept: Sequence[Sequence[Cell]], key: str, planned: Sequence[str]) -> list[Table | Figure]:
    """Figures with a panel for each data set and model, and a table for each model."""
    rows = []
    for family in swept:
        first = family[0]
        scores: dict[str, Value] = {cell.params[key]: cell.scores.get(first.metric) for cell in family}
        rows.append(_Row(first.data, first.model, first.name(key), first.protocol, first.metric, scores))
    stated = {(row.data, row.name): row for family in swept if (row := _published(family[0], key))}
    rows = [*stated.values(), *sorted(rows, key=lambda row: not isinstance(row.source, Leaking))]
    place = {name: n for n, name in enumerate(dict.fromkeys((f[0].data, f[0].name(key)) for f in swept))}
    rows.sort(key=lambda row: place[row.data, row.name])
    values = sorted({value for row in rows for value in row.values} | set(planned), key=natural)
    names = ["exact" if (key, value) == ("engine.shots", "null") else value for value in values]
    panels = [
        _panel(own[:_LINES], key, values, names)
        for own in grouped(rows, lambda row: (row.data, row.model, row.metric)).values()
        if len(values) <= _VALUES or not natural(values[-1])[0]
    ]
    leaking = all(isinstance(row.source, Leaking) for row in rows)
    note = "Dashed lines leak." if any(isinstance(row.source, Leaking) for row in rows) else ""
    note += f" A panel has at most {_LINES} lines." * any(len(panel.lines) == _LINES for panel in panels)
    blocks: list[Table | Figure] = [*line_figures(f"Score against {key}", panels, note, leaking=leaking)]
    if len(values) <= _VALUES:
        columns: list = ["Data", "Model", "Protocol", "Metric", *((key, name) for name in names)]
        body: list[list[Value]] = [
            [
                *(row.data, row.name, row.source, METRICS[row.metric]),
                *(
                    row.values.get(value, None if row.source == published.SOURCE else MISSING)
                    for value in values
                ),
            ]
            for row in rows
        ]
        note = f"Published: the paper's Tables IX to XII. {published.CWRU_NOTE}" if stated else ""
        blocks.append(Table(f"Score by {key}", columns, body, note, folded=len(body) > 15))
    return blocks


def _change(key: str, first: Cell, cell: Cell) -> str:
    return f"{phrase(key, cell.params[key])} against {first.params[key]}"


def _published(cell: Cell, key: str) -> _Row | None:
    """The paper's F1 for each value of the setting, if it has the cell's other settings."""
    if key not in published.SHAPE or cell.params.get("resampling") != "qsmote":
        return None
    (held,) = set(published.SHAPE) - {key}
    if not published.comparable(cell.params, {held: published.SHAPE[held]}):
        return None
    values: dict[str, Value] = {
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


def _panel(rows: Sequence[_Row], key: str, values: Sequence[str], names: Sequence[str]) -> Panel:
    few = len(values) <= _VALUES
    position = {value: place if few else float(value) for place, value in enumerate(values)}
    lines = []
    for row in rows:
        points = {position[value]: score for value, score in row.values.items() if score is not None}
        mean, low, high = ([getattr(s, part, s) for s in points.values()] for part in ("mean", "low", "high"))
        band = (low, high) if len(rows) <= 3 and row.source != published.SOURCE else (None, None)
        series = f"{row.source} {row.name.removeprefix(row.model).strip()}".strip()
        lines.append(Line(series, list(points), mean, *band, dashed=isinstance(row.source, Leaking)))
    return Panel([rows[0].data, rows[0].model], key, METRICS[rows[0].metric], lines, names if few else [])
