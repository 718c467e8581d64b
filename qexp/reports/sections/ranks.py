"""Friedman's test over data sets, and the paper's Table XIII."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from qexp.evaluation.scores.intervals import LEVEL
from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.scores.values import Probability
from qexp.grouping import grouped
from qexp.reports import plots, published
from qexp.reports.blocks import Figure, Finding, Leaking, ReportTable, Section, Value, text
from qexp.reports.captions import KINDS
from qexp.reports.cells import Cell
from qexp.reports.naming import phrase
from qexp.reports.statistics import Friedman, friedman
from qexp.reports.study import Study
from qexp.reports.style import HEADINGS
from qexp.wording import listing

_MOST = 40


@dataclass(frozen=True)
class _Ranking:
    names: list[str]
    data: list[str]
    omitted: list[str]
    test: Friedman


def published_test() -> Friedman:
    """The test on the published F1 after QSMOTE, for `published.MODELS`."""
    rows = [
        [published.COMPARISON[data, model, "qsmote"] for model in published.MODELS]
        for data in published.DATASETS
    ]
    return friedman(np.array([[float(row["f1"]) for row in block] for block in rows]))


def section(study: Study) -> Section:
    """Rank the models that ran on all the data sets of a protocol."""
    result = Section(
        "Ranks over data sets",
        "Friedman's test asks whether models keep their order from one data set to the next. Its blocks are "
        "data sets, never folds. With few data sets it has little power, and those at chance add only noise.",
    )
    # The constant predictor would come last everywhere, and so pass for a difference between models.
    cells = [cell for cell in study.clean if cell.control == "none" and cell.model != "constant"]
    cells = [cell for cell in cells if not METRICS[cell.metric].lower_is_better]
    # The benchmark's section ranks its own tables.
    ranked = [cell for cell in cells if cell.params["dataset"] != "adbench"]
    tasks = {cell.summary.task for cell in ranked}
    sentences = []
    for (protocol, resampling, task), group in grouped(
        ranked, lambda c: (c.protocol, c.shown.get("resampling"), c.summary.task)
    ).items():
        metric = group[0].metric
        ranking = _rank([cell for cell in group if metric in cell.scores], metric)
        if not ranking or len({cell.model for cell in group}) < 3:
            continue
        test, leaking = ranking.test, group[0].leaking
        title = f"Mean rank by {HEADINGS[metric]}, {protocol}"
        if len(tasks) > 1:
            title += f", {KINDS[task]}"
        if resampling:
            title += f", {phrase('resampling', resampling)}"
        outcome = f"Friedman statistic {test.statistic:.3f}, p {text(Probability(test.p))}"
        note = f"Over {listing(ranking.data)}. {outcome}."
        if ranking.omitted:
            note += f" Left out for missing cells: {listing(ranking.omitted)}."
        order = sorted(zip(ranking.names, test.ranks.tolist(), strict=True), key=lambda pair: pair[1])
        if len(order) <= _MOST:
            draw = partial(plots.critical_difference, ranking.names, test, leaking=leaking)
            result.blocks.append(
                Figure(title, draw, f"{note} A bar joins models that cannot be told apart.", leaking)
            )
        result.blocks.append(ReportTable(title, ["Model", "Mean rank"], order, note, leaking, folded=True))
        if not leaking:
            verdict = "the models differ" if test.p < LEVEL else "no order is established"
            sentences.append(
                f"{title}, over {len(ranking.data)} data sets: {verdict} ({outcome}). "
                f"First is {order[0][0]}, at {order[0][1]:.2f}."
            )
    if sentences:
        result.findings.append(Finding("Across data sets", sentences))
    result.blocks.extend(_beside_the_paper(cells))
    return result


def _rank(cells: Sequence[Cell], metric: str) -> _Ranking | None:
    data = list(dict.fromkeys(cell.data for cell in cells))
    models = grouped(cells, lambda cell: cell.name("resampling"))
    complete = {name: own for name, own in models.items() if [cell.data for cell in own] == data}
    if len(data) < 2 or len(complete) < 3:
        return None
    scores = np.array([[cell.scores[metric].mean for cell in own] for own in complete.values()])
    return _Ranking(
        list(complete), data, [name for name in models if name not in complete], friedman(scores.T)
    )


def _beside_the_paper(cells: Sequence[Cell]) -> list[ReportTable]:
    """The paper's nine models after QSMOTE, on those of its four data sets that all nine have."""
    cells = [
        cell
        for cell in cells
        if (cell.params["dataset"], cell.model, cell.params.get("resampling")) in published.COMPARISON
        and cell.params["resampling"] == "qsmote"
        and published.comparable(cell.params)
    ]
    tests: dict[str, tuple[Friedman, int]] = {}
    for protocol, group in reversed(grouped(cells, lambda cell: cell.protocol).items()):
        blocks = grouped(group, lambda cell: cell.data).values()
        whole = [block for block in blocks if [cell.model for cell in block] == published.MODELS]
        if len(whole) > 1:
            scores = np.array([[cell.scores["f1"].mean for cell in block] for block in whole])
            tests[type(protocol)(f"Ours: {protocol}")] = friedman(scores), len(whole)
    if not tests:
        return []
    tests = {Leaking(published.SOURCE): (published_test(), len(published.DATASETS))} | tests
    results, sizes = zip(*tests.values(), strict=True)
    rows: list[list[Value]] = [
        [published.MODELS[place], *(float(test.ranks[place]) for test in results)]
        for place in np.argsort(results[0].ranks)
    ]
    rows.append(["Friedman statistic", *(test.statistic for test in results)])
    rows.append(["p", *(Probability(test.p) for test in results)])
    rows.append(["Data sets", *sizes])
    note = "The paper's Table XIII. The published column is computed here from its Tables III to VI."
    columns: list = ["Model", *((source, "Mean rank") for source in tests)]
    return [ReportTable("The paper's nine models by F1 after QSMOTE", columns, rows, note)]
