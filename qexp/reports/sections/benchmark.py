"""The models over ADBench's tables: scores, ranks, and tests whose units are tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from qexp.arrays import Floats
from qexp.data.builtin.adbench import DESIGN_TABLES
from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.scores.values import Change, Probability, Score
from qexp.evaluation.verdict.differences import Difference, holm
from qexp.grouping import grouped
from qexp.reports import plots
from qexp.reports.blocks import Figure, Finding, ReportTable, Section, Value, text
from qexp.reports.cells import Cell
from qexp.reports.statistics import friedman
from qexp.reports.study import Study
from qexp.reports.style import HEADINGS
from qexp.wording import listing

_TWINS = {"qae_density": "gaussian_density", "qkernel_adaptive": "gaussian_adaptive"}
_TASKS = {"anomaly": ("Normal rows only", "roc_auc"), "classification": ("Labelled rows", "pr_auc")}
_DESIGN = {name.lower() for name in DESIGN_TABLES}


@dataclass(frozen=True)
class _Grid:
    """The models that ran on every table.

    Attributes:
        models: One cell of each, best first.
        scores: (tables, models).
        design: (tables,) whether the kernel models were designed on it.
    """

    models: list[Cell]
    tables: list[str]
    scores: Floats
    design: np.ndarray
    omitted: list[str]

    @property
    def names(self) -> list[str]:
        return [cell.name() for cell in self.models]


def section(study: Study) -> Section:
    """Compare the models of each task over the tables."""
    result = Section(
        "Benchmark",
        "Models that learn from normal rows alone are compared apart from those that learn from labels. "
        "Each table counts once. The kernel models were designed on half of the tables, so the held-back "
        "half is the fairer test. A twin is the same method with a Gaussian kernel in place of the circuit.",
    )
    cells = [
        cell
        for cell in study.clean
        if cell.params["dataset"] == "adbench" and cell.control == "none" and not cell.leaking
    ]
    groups = grouped(cells, lambda cell: (cell.summary.task, cell.protocol))
    for (task, protocol), group in groups.items():
        subject, metric = _TASKS[task][0], group[0].metric_or(_TASKS[task][1])
        if METRICS[metric].lower_is_better or not (grid := _grid(group, metric)):
            continue
        if len({protocol for _, protocol in groups}) > 1:
            subject += f", {protocol}"
        test = friedman(grid.scores)
        title = f"{subject}: {METRICS[metric].label}"
        note = f"Friedman statistic {test.statistic:.3f}, p {text(Probability(test.p))}."
        if grid.omitted:
            note += f" Left out for missing cells: {listing(grid.omitted)}."
        result.blocks.append(_means(f"{title} over {len(grid.tables)} tables", grid, test.ranks, note))
        if len(grid.models) > 2:
            draw = partial(plots.critical_difference, grid.names, test, leaking=False)
            caption = "A bar joins models that Nemenyi's test cannot tell apart."
            result.blocks.append(Figure(f"{subject}: mean rank by {METRICS[metric].label}", draw, caption))
        sentences = [
            f"{grid.names[0]} has the best mean {METRICS[metric].label} over {len(grid.tables)} tables, "
            f"{grid.scores[:, 0].mean():.3f}."
        ]
        for place, cell in enumerate(grid.models):
            if cell.model in _TWINS:
                differences = _differences(grid, place)
                result.blocks.append(_contests(grid, place, differences, metric))
                sentences += _sentences(grid, place, differences)
        rows: list[list[Value]] = [
            [table, *map(float, row)] for table, row in zip(grid.tables, grid.scores, strict=True)
        ]
        result.blocks.append(ReportTable(f"{title} on each table", ["Table", *grid.names], rows))
        result.findings.append(Finding(f"Benchmark: {subject.lower()}", sentences))
    return result


def _grid(cells: Sequence[Cell], metric: str) -> _Grid | None:
    cells = [cell for cell in cells if metric in cell.scores]
    tables = {cell.data: str(cell.value("dataset.name")) for cell in cells}
    models = grouped(cells, lambda cell: cell.name())
    complete = {name: own for name, own in models.items() if [cell.data for cell in own] == list(tables)}
    if len(tables) < 2 or len(complete) < 2:
        return None
    best_first = sorted(complete.values(), key=lambda own: -sum(cell.scores[metric].mean for cell in own))
    return _Grid(
        [own[0] for own in best_first],
        list(tables.values()),
        np.array([[cell.scores[metric].mean for cell in own] for own in best_first]).T,
        np.array([name.lower() in _DESIGN for name in tables.values()]),
        [name for name in models if name not in complete],
    )


def _means(title: str, grid: _Grid, ranks: Floats, note: str) -> ReportTable:
    halves = {"Design": grid.design, "Held back": ~grid.design}
    halves = {f"{name} ({chosen.sum()})": chosen for name, chosen in halves.items() if chosen.any()}
    rows: list[list[Value]] = []
    for cell, scores, rank in zip(grid.models, grid.scores.T, ranks, strict=True):
        means = [float(scores[chosen].mean()) for chosen in halves.values()]
        rows.append([cell.name(), _kind(cell), float(scores.mean()), *means, float(rank)])
    return ReportTable(title, ["Model", "Kind", "Mean", *halves, "Mean rank"], rows, note)


def _kind(cell: Cell) -> str:
    if cell.quantum:
        return "quantum"
    return "twin" if cell.model in _TWINS.values() else "classical"


def _differences(grid: _Grid, place: int) -> dict[int, Difference]:
    """One model less each other, by Wilcoxon's signed-rank test and with a t interval for the mean."""
    from scipy.stats import sem, t, wilcoxon

    others, differences = [other for other in range(len(grid.models)) if other != place], []
    for other in others:
        gaps = (grid.scores[:, place] - grid.scores[:, other]).round(12)
        mean, margin = float(gaps.mean()), float(t.ppf(0.975, len(gaps) - 1) * sem(gaps))
        p = wilcoxon(gaps[gaps != 0]).pvalue if gaps.any() else 1.0
        change = Score(Change(mean), mean - margin, mean + margin)
        differences.append(Difference(change=change, p=Probability(p), paired=True))
    return dict(zip(others, holm(differences), strict=True))


def _contests(grid: _Grid, place: int, differences: dict[int, Difference], metric: str) -> ReportTable:
    rows: list[list[Value]] = []
    for other, difference in differences.items():
        gaps = (grid.scores[:, place] - grid.scores[:, other]).round(12)
        counts = int(np.sum(gaps > 0)), int(np.sum(gaps < 0))
        rows.append([grid.names[other], difference.change, *counts, difference.p, difference.verdict])
    return ReportTable(
        f"{grid.names[place]} against each other model",
        ["Against", f"{HEADINGS[metric]} difference", "Tables won", "Tables lost", "p", "Verdict"],
        rows,
        "Wilcoxon's signed-rank test over the tables, with Holm's adjustment.",
    )


def _sentences(grid: _Grid, place: int, differences: dict[int, Difference]) -> list[str]:
    twin = _TWINS[grid.models[place].model]
    rivals = {
        "the best classical baseline": [i for i in differences if _kind(grid.models[i]) == "classical"],
        "its twin": [i for i in differences if grid.models[i].model == twin],
    }
    sentences = []
    for role, others in rivals.items():
        if others:
            difference = differences[others[0]]
            verdict = "is beyond chance" if difference.sign else "could be chance"
            sentences.append(
                f"{grid.names[place]} differs from {role}, {grid.names[others[0]]}, by "
                f"{text(difference.change.mean)}, which {verdict} (p {text(difference.p)})."
            )
    return sentences
