"""The score against each swept setting, among them the paper's ablation of timesteps and layers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

from qexp.evaluation.scores.values import Score
from qexp.evaluation.verdict.contenders import best_of
from qexp.grouping import grouped
from qexp.reports import plots, published
from qexp.reports.blocks import MISSING, Figure, Finding, Leaking, ReportTable, Section, Value
from qexp.reports.captions import baseline_line, constant_line, line_figures
from qexp.reports.cells import Cell, families, trusted
from qexp.reports.effects import effect_table, effects, tally
from qexp.reports.lines import Line, Panel
from qexp.reports.matrices import HeatMap
from qexp.reports.naming import NEUTRAL, natural, phrase, under
from qexp.reports.study import Study
from qexp.reports.style import HEADINGS

_ELSEWHERE = ("resampling", *NEUTRAL)
_VALUES, _LINES, _MAPS, _PAIRS = 12, 10, 12, 3


@dataclass(frozen=True)
class _Row:
    data: str
    model: str
    name: str
    source: str
    metric: str
    values: dict[str, Score | float]
    cells: Sequence[Cell] = ()


def section(study: Study) -> Section:
    """A figure and tables for each setting that was varied with all else held."""
    result = Section("Settings", "The score against each setting that was varied while all else was held.")
    cells = [cell for cell in study.clean if cell.control == "none"]
    sentences = []
    keys = list(dict.fromkeys(key for cell in cells for key in cell.shown if not under(key, _ELSEWHERE)))
    for across, upwards in list(combinations([key for key in keys if "." in key], 2))[:_PAIRS]:
        result.blocks.extend(_heat_maps(cells, across, upwards))
    for key in keys:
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
        result.findings.append(Finding("Settings", sentences))
    return result


def sweeps(cells: Sequence[Cell], key: str) -> list[list[Cell]]:
    """The families in which the setting takes several values, in its order."""
    found = []
    for family in families([cell for cell in cells if key in cell.params], key):
        # Where a group's choice and one of its values both vary, that value has a sweep of its own.
        by_value = {cell.params[key]: cell for cell in reversed(family)}
        if len(by_value) > 1:
            found.append(sorted(by_value.values(), key=lambda cell: natural(cell.params[key])))
    return found


def sweep_blocks(swept: Sequence[Sequence[Cell]], key: str, planned: set[str]) -> list[ReportTable | Figure]:
    """Figures with a panel for each data set and model, and tables with a column for each value."""
    rows, stated = [], []
    asked = planned | {cell.params[key] for family in swept for cell in family}
    for twins in grouped(swept, lambda family: (family[0].data, family[0].name(key))).values():
        own = [_measured(family, key) for family in reversed(twins)]
        if row := _published(twins[0][0], key, asked):
            own.insert(0, row)
            stated += own
        rows += own
    values = sorted(asked, key=natural)
    few, numeric = len(values) <= _VALUES, not natural(values[-1])[0]
    blocks: list[ReportTable | Figure] = []
    if few or numeric:
        places = {value: place if few else float(value) for place, value in enumerate(values)}
        ticks = [_label(key, value) for value in values] if few else []
        alike = grouped(rows, lambda row: (row.data, row.model, row.metric)).values()
        leaks = [isinstance(row.source, Leaking) for row in rows]
        note = "Bands and bars are 95 % intervals."
        if any(leaks):
            note += " Dashed lines leak."
        if any(len(own) > _LINES for own in alike):
            note += f" A panel shows its first {_LINES} lines."
        panels = [_panel(own[:_LINES], key, places, ticks) for own in alike]
        blocks += line_figures(f"Score against {key}", panels, note, leaking=all(leaks))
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
    return _Row(first.data, first.model, first.name(key), first.protocol, first.metric, scores, family)


def _table(title: str, rows: Sequence[_Row], key: str, values: Sequence[str], note: str) -> ReportTable:
    body: list[list[Value]] = [
        [
            *(row.data, row.name, row.source, HEADINGS[row.metric]),
            *(row.values.get(value, None if row.source == published.SOURCE else MISSING) for value in values),
        ]
        for row in rows
    ]
    columns: list = ["Data", "Model", "Protocol", "Metric", *((key, _label(key, value)) for value in values)]
    return ReportTable(title, columns, body, note, folded=len(body) > 30)


def _change(key: str, first: Cell, cell: Cell) -> str:
    return f"{phrase(key, cell.params[key])} against {first.params[key]}"


def _published(cell: Cell, key: str, asked: set[str]) -> _Row | None:
    """The paper's F1 for these values of the setting, if it has the cell's other settings."""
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
        and row[key.removeprefix("model.")] in asked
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
        low, high = [s.low for s in scores], [s.high for s in scores]
        variant = row.name.removeprefix(row.model)[2:-1]
        series = f"{variant}, {row.source}" if variant else row.source
        dashed, hue = isinstance(row.source, Leaking), None if row.source == published.SOURCE else variant
        lines.append(Line(series, list(points), [s.mean for s in scores], low, high, dashed, hue))
    metric, sound = rows[0].metric, trusted([cell for row in rows for cell in row.cells])
    by_value = grouped(sound, lambda cell: places[cell.params[key]])
    baseline = baseline_line(dict(sorted(by_value.items())), metric)
    chance = constant_line(sound[0], list(by_value), metric) if sound else None
    return Panel([rows[0].data, rows[0].model], _axis(key), HEADINGS[metric], lines, ticks, baseline, chance)


def _heat_maps(cells: Sequence[Cell], across: str, upwards: str) -> list[Figure]:
    """A map for each family in which both settings vary, such as timesteps by layers."""
    maps: dict[tuple[str, bool, str], list[HeatMap]] = {}
    having = [cell for cell in cells if across in cell.params and upwards in cell.params]
    for family in families(having, across, upwards):
        first = family[0]
        x, y = (sorted({cell.params[key] for cell in family}, key=natural) for key in (across, upwards))
        # Settings that move together fill only a line of the map.
        if min(len(x), len(y)) < 2 or max(len(x), len(y)) > min(_VALUES, len(family) - 1):
            continue
        title = [first.data, first.name(across, upwards)]
        if best := best_of(filter(None, (cell.baseline(first.metric) for cell in family)), first.metric):
            title.append(f"best classical reference: {best.scores[first.metric].mean:.3f}")
        scores = {(cell.params[across], cell.params[upwards]): cell.scores[first.metric] for cell in family}
        maps.setdefault((first.protocol, first.leaking, first.metric), []).append(
            HeatMap(title, x, y, scores)
        )
    figures = []
    for (protocol, leaking, metric), own in maps.items():
        note = "Under each score is its 95 % interval. Darker is higher."
        if len(own) > _MAPS:
            note += f" These are the first {_MAPS} of {len(own)} maps."
        draw = partial(plots.heat_maps, own[:_MAPS], (_axis(across), _axis(upwards)), leaking=leaking)
        figures.append(
            Figure(f"{HEADINGS[metric]} by {across} and {upwards}, {protocol}", draw, note, leaking)
        )
    return figures


def _axis(key: str) -> str:
    return {"model.timesteps": "Timesteps T", "model.layers": "Layers L"}.get(key, key)
